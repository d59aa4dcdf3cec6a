package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"skep/internal/tail"
	"skep/sql/sqlerr"
)

const (
	// maxErrorBytes is how much of the end of a program's standard error is shown when it fails.
	maxErrorBytes = 4000
	// drainPatience is how long a pipe may stay silent once all who should write to it are dead.
	drainPatience = time.Second
)

// ErrTimeout is the cause of a program's end when it has run for longer than its Timeout.
var ErrTimeout = errors.New("the program ran out of time")

// Command describes a program to run.
type Command struct {
	// Args[0] is looked for in the folder, and then in PATH. No shell reads them.
	Args []string
	// Name is for messages. It is Args by default.
	Name string
	// Env has NAME=value entries. The program inherits only PATH from the server, whose environment holds its secrets.
	Env []string
	// Stdout and Stderr are written on goroutines of their own, and may be nil. An error from either ends the program.
	Stdout, Stderr io.Writer
	// AwaitOutput lets what the program has left in the background live for as long as it holds the standard output.
	AwaitOutput bool
	// Timeout is zero for none.
	Timeout time.Duration
}

// Failure is the end of a program that did not exit with 0. It wraps an *sqlerr.Error whose detail is Stderr.
type Failure struct {
	// Status is the exit status, or 128 plus the number of a signal.
	Status int
	// Stderr is the end of the standard error.
	Stderr string
	cause  *sqlerr.Error
}

func (f *Failure) Error() string { return f.cause.Message }

// Unwrap returns the failure as a client of SQL sees it.
func (f *Failure) Unwrap() error { return f.cause }

// Process is a running program. Wait or Kill must be called.
type Process struct {
	// Stdin fails with syscall.EPIPE once the program has stopped reading.
	Stdin io.WriteCloser

	stop   context.CancelCauseFunc
	over   atomic.Bool
	done   chan struct{}
	err    error
	stderr tail.Buffer
}

// Run runs a program without input, to its end.
func (f *Folder) Run(ctx context.Context, command Command) error {
	process, err := f.Start(ctx, command)
	if err != nil {
		return err
	}
	return process.Wait()
}

// Start starts a program in the folder. When it exits, its process group is killed. When it fails, ctx ends or this
// process dies, so is what has left the group.
func (f *Folder) Start(ctx context.Context, command Command) (*Process, error) {
	command.Name = cmp.Or(command.Name, strings.Join(command.Args, " "))
	var ours, theirs [3]*os.File
	defer closeAll(theirs[:])
	group, err := startGroup()
	if err != nil {
		return nil, err
	}
	var child *exec.Cmd
	if err = openPipes(&ours, &theirs); err == nil {
		child, err = f.launch(command, group, theirs)
	}
	if err != nil {
		group.end()
		closeAll(ours[:])
		return nil, err
	}
	p := &Process{Stdin: input{ours[0]}, done: make(chan struct{}), stderr: tail.Buffer{Limit: maxErrorBytes}}
	ctx, p.stop = context.WithCancelCause(ctx)
	go p.supervise(ctx, command, child, group, ours)
	return p, nil
}

func openPipes(ours, theirs *[3]*os.File) (err error) {
	theirs[0], ours[0], err = os.Pipe()
	for i := 1; i < len(ours) && err == nil; i++ {
		ours[i], theirs[i], err = os.Pipe()
	}
	if err == nil {
		widen(theirs[0])
		widen(theirs[1])
	}
	return err
}

func closeAll(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

func (f *Folder) launch(command Command, group *group, streams [3]*os.File) (*exec.Cmd, error) {
	env := append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + f.Path, "PWD=" + f.Path, "TMPDIR=" + f.Path, "LANG=C.UTF-8"}, command.Env...)
	executable, err := f.lookUp(command.Args, env)
	if err != nil {
		return nil, err
	}
	args := command.Args
	if interpreter, needed := interpreterOf(executable); needed {
		executable, args = interpreter[0], slices.Concat(interpreter, []string{executable}, args[1:])
	}
	for tries := 0; ; tries++ {
		child := &exec.Cmd{
			Path: executable, Args: args, Env: append(env, group.mark), Dir: f.Path, Stdin: streams[0], Stdout: streams[1], Stderr: streams[2],
			SysProcAttr: &syscall.SysProcAttr{Setpgid: true, Pgid: group.id()},
		}
		switch err := child.Start(); {
		case err == nil:
			return child, nil
		case errors.Is(err, syscall.ETXTBSY) && tries < 100:
			// Another task forked while the file was being written, and its child has yet to let go of it.
			time.Sleep(10 * time.Millisecond)
		default:
			return nil, sqlerr.New(sqlerr.ExternalRoutineException, "cannot start the program %q: %v", command.Name, err)
		}
	}
}

// interpreterOf gives what runs a script that the kernel would not: one with no "#!" line, which execvp hands to the
// shell, or one whose line has a BOM before it or a CR after it.
func interpreterOf(script string) (args []string, needed bool) {
	file, err := os.Open(script)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 256))
	text, marked := strings.CutPrefix(string(head), "\ufeff")
	line, _, _ := strings.Cut(text, "\n")
	if rest, named := strings.CutPrefix(line, "#!"); named && strings.TrimSpace(rest) != "" {
		return strings.Fields(rest), marked || strings.HasSuffix(line, "\r")
	}
	return []string{"/bin/sh"}, !strings.Contains(text, "\x00")
}

func (f *Folder) lookUp(args, env []string) (string, error) {
	if len(args) == 0 {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "the command is empty")
	}
	folders := []string{""}
	for _, entry := range env {
		if list, isPath := strings.CutPrefix(entry, "PATH="); isPath && !strings.Contains(args[0], "/") {
			folders = append(folders[:1], filepath.SplitList(list)...)
		}
	}
	for _, folder := range folders {
		candidate := filepath.Join(folder, args[0])
		if !filepath.IsAbs(candidate) {
			candidate = filepath.Join(f.Path, candidate)
		}
		if _, err := exec.LookPath(candidate); err == nil {
			return candidate, nil
		}
	}
	return "", sqlerr.New(sqlerr.ExternalRoutineException, "the program %q is not among the shipped files, nor installed on the worker", args[0])
}

func (p *Process) supervise(ctx context.Context, command Command, child *exec.Cmd, group *group, pipes [3]*os.File) {
	defer close(p.done)
	defer p.stop(nil)
	defer closeAll(pipes[:])
	if command.Timeout > 0 {
		defer time.AfterFunc(command.Timeout, func() { p.stop(fmt.Errorf("%w: %s took more than %v", ErrTimeout, command.Name, command.Timeout)) }).Stop()
	}
	var succeeded atomic.Bool
	end := sync.OnceFunc(func() {
		if _ = child.Process.Kill(); succeeded.Load() {
			group.kill()
		}
		group.end()
		p.over.Store(true)
		for _, pipe := range pipes[1:] {
			_ = pipe.SetReadDeadline(time.Now().Add(drainPatience))
		}
	})
	defer context.AfterFunc(ctx, end)()
	var stdout, stderr sync.WaitGroup
	stdout.Go(func() { p.drain(cmp.Or(command.Stdout, io.Discard), pipes[1]) })
	stderr.Go(func() { p.drain(io.MultiWriter(&p.stderr, cmp.Or(command.Stderr, io.Discard)), pipes[2]) })
	exit := child.Wait()
	if exit == nil && command.AwaitOutput {
		stdout.Wait()
	}
	succeeded.Store(exit == nil && ctx.Err() == nil)
	end()
	stdout.Wait()
	stderr.Wait()
	if p.err = context.Cause(ctx); p.err == nil && exit != nil {
		failure := &Failure{Status: child.ProcessState.ExitCode(), Stderr: p.Stderr()}
		if status, ok := child.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			failure.Status = 128 + int(status.Signal())
		}
		failure.cause = sqlerr.New(sqlerr.ExternalRoutineException, "the program %q failed: %v", command.Name, exit).WithDetail("%s", failure.Stderr)
		p.err = failure
	}
}

func (p *Process) drain(to io.Writer, pipe *os.File) {
	if _, err := io.Copy(to, output{p, pipe}); err != nil {
		p.stop(err)
	}
}

// output ends, if not before, when it has been silent for a while after the program's end.
type output struct {
	process *Process
	pipe    *os.File
}

func (o output) Read(buffer []byte) (int, error) {
	if o.process.over.Load() {
		_ = o.pipe.SetReadDeadline(time.Now().Add(drainPatience))
	}
	n, err := o.pipe.Read(buffer)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = io.EOF
	}
	return n, err
}

type input struct{ pipe *os.File }

func (i input) Write(data []byte) (int, error) {
	n, err := i.pipe.Write(data)
	if errors.Is(err, os.ErrClosed) {
		err = syscall.EPIPE
	}
	return n, err
}

func (i input) Close() error { return i.pipe.Close() }

// Wait closes the standard input, and returns when the program and all that it started are gone. The error is a
// *Failure, the cause of the context's end, ErrTimeout, or what a writer returned.
func (p *Process) Wait() error {
	p.Stdin.Close()
	<-p.done
	return p.err
}

// Kill ends the program, if it still runs, and waits until it is gone.
func (p *Process) Kill() {
	p.stop(context.Canceled)
	<-p.done
}

// Stderr gives the end of what the program has written to its standard error.
func (p *Process) Stderr() string { return strings.TrimSpace(p.stderr.String()) }
