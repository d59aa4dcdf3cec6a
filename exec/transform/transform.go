// Package transform runs the programs of TRANSFORM ... USING: a task's rows go to one as text, and what it prints is read
// back as rows.
package transform

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"skep/exec/files"
	"skep/exec/format/text"
	"skep/exec/operator"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/sqlerr"
)

// maxErrorBytes is how much of the end of a program's standard error is shown when it fails.
const maxErrorBytes = 2000

// Program is an operator that must be closed.
type Program struct {
	task   *operator.Task
	spec   *plan.Transform
	emit   operator.Emit
	notify func(notices []string)

	dir     string
	process *exec.Cmd
	stop    context.CancelFunc
	stdin   io.WriteCloser
	rows    *text.Writer
	// output is a file, so that the program never waits for the task that is feeding it.
	output *os.File
	errors tail
}

type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	*t = append(*t, data...)
	*t = (*t)[max(0, len(*t)-maxErrorBytes):]
	return len(data), nil
}

// New prepares a program, which starts when the first rows come.
func New(task *operator.Task, spec *plan.Transform, emit operator.Emit, notify func([]string)) *Program {
	return &Program{task: task, spec: spec, emit: emit, notify: notify}
}

func (p *Program) start() (err error) {
	if p.dir, err = os.MkdirTemp("", "skep-transform-"); err != nil {
		return err
	}
	if p.output, err = os.Create(filepath.Join(p.dir, ".stdout")); err != nil {
		return err
	}
	var ctx context.Context
	ctx, p.stop = context.WithCancel(p.task.Context)
	process := exec.CommandContext(ctx, "/bin/sh", "-c", p.spec.Command)
	// The server's environment holds its secrets, so the program gets one of its own.
	process.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.dir, "LANG=C.UTF-8"}
	process.Dir, process.Stdout, process.Stderr, process.WaitDelay = p.dir, p.output, &p.errors, time.Second
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	process.Cancel = func() error { return syscall.Kill(-process.Process.Pid, syscall.SIGKILL) }
	if p.stdin, err = process.StdinPipe(); err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	p.process, p.rows = process, text.NewWriter(p.stdin, p.spec.Inputs, files.Format{Text: &p.spec.InputFormat})
	return nil
}

// Push implements operator.Operator.
func (p *Program) Push(in *vector.Batch) error {
	if p.process == nil {
		if err := p.start(); err != nil {
			return err
		}
	}
	for _, column := range in.Columns {
		column.Flatten()
	}
	// A program may stop reading, as head does. Whether that is a failure is for its exit status to say.
	err := p.rows.Write(in)
	if errors.Is(err, syscall.EPIPE) {
		return operator.ErrEnough
	}
	return err
}

// Finish implements operator.Operator.
func (p *Program) Finish() error {
	if p.process == nil {
		return nil
	}
	if _, err := p.rows.Close(); err != nil && !errors.Is(err, syscall.EPIPE) {
		return err
	}
	p.stdin.Close()
	if err := p.process.Wait(); err != nil {
		failure := sqlerr.New(sqlerr.ExternalRoutineException, "the program %q failed: %v", p.spec.Command, err)
		return cmp.Or(p.task.Context.Err(), error(failure.WithDetail("%s", strings.TrimSpace(string(p.errors)))))
	}
	info, err := p.output.Stat()
	if err != nil {
		return err
	}
	wanted := make([]int, len(p.spec.Outputs))
	for i := range wanted {
		wanted[i] = i
	}
	ref := files.Ref{Path: "the program's output", Size: info.Size()}
	notices, err := text.Scan(p.task.Context, p.output, ref, 0, ref.Size, p.spec.OutputFormat, p.spec.Outputs, wanted, p.emit)
	p.notify(notices)
	return err
}

// Close ends the program if it still runs, and removes its folder.
func (p *Program) Close() {
	if p.stop != nil {
		p.stop()
	}
	if p.process != nil && p.process.ProcessState == nil {
		_ = p.process.Wait() // It was just killed.
	}
	if p.output != nil {
		p.output.Close()
	}
	os.RemoveAll(p.dir)
}
