// Package transform runs the programs of TRANSFORM ... USING: a task's rows go to one as text, and what it prints is read
// back as rows.
package transform

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"skep/exec/files"
	"skep/exec/format/text"
	"skep/exec/operator"
	"skep/exec/plan"
	"skep/exec/program"
	"skep/exec/vector"
)

// Program is an operator that must be closed.
type Program struct {
	task   *operator.Task
	spec   *plan.Transform
	emit   operator.Emit
	notify func(notices []string)

	host    *program.Host
	log     io.Writer
	folder  *program.Folder
	process *program.Process
	rows    *text.Writer
	// output is a file, so that the program never waits for the task that is feeding it.
	output *os.File
}

// New prepares a program, which starts when the first rows come. Its standard error goes to log.
func New(task *operator.Task, host *program.Host, log io.Writer, spec *plan.Transform, emit operator.Emit, notify func([]string)) *Program {
	return &Program{task: task, host: host, log: log, spec: spec, emit: emit, notify: notify}
}

func (p *Program) start() (err error) {
	if p.folder, err = p.host.NewFolder(p.task.Context, nil); err != nil {
		return err
	}
	if p.output, err = os.Create(filepath.Join(p.folder.Path, ".stdout")); err != nil {
		return err
	}
	command := program.Command{Args: []string{"/bin/sh", "-c", p.spec.Command}, Name: p.spec.Command, Stdout: p.output, Stderr: p.log}
	if p.process, err = p.folder.Start(p.task.Context, command); err != nil {
		return err
	}
	p.rows = text.NewWriter(p.process.Stdin, p.spec.Inputs, files.Format{Text: &p.spec.InputFormat})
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
	if err := p.process.Wait(); err != nil {
		return err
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
	if p.process != nil {
		p.process.Kill()
	}
	if p.output != nil {
		p.output.Close()
	}
	if p.folder != nil {
		p.folder.Close()
	}
}
