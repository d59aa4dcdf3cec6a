package streaming

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"skep/exec/format/text"
	"skep/exec/program"
	"skep/sql/sqlerr"
)

const pipeBytes = 256 << 10

// errStoppedReading is no failure: a program may stop early, as head does. Its exit status decides.
var errStoppedReading = errors.New("the program has stopped reading")

// pipe feeds records to a program, and makes records of what it prints.
type pipe struct {
	attempt *attempt
	step    step
	// emit is called on a goroutine of its own. If exclusive, turn keeps it from running while the feeder does.
	emit      sink
	exclusive bool
	turn      sync.Mutex

	// process is nil until it is needed.
	process *program.Process
	stop    context.CancelCauseFunc
	input   []byte
	// partial is output that has no line ending yet.
	partial []byte
	reports reports
	// activity changes whenever the program reads, writes or reports. waiting counts what is the task's turn to do.
	activity, waiting atomic.Int64
}

func (p *pipe) feed(source func(sink) error) error {
	if p.exclusive {
		p.turn.Lock()
		defer p.turn.Unlock()
	}
	p.waiting.Add(1)
	defer p.waiting.Add(-1)
	if err := source(p.add); err != nil {
		return err
	}
	return p.flush()
}

func (p *pipe) add(key, value []byte) error {
	switch {
	case p.step.OnlyKeys || value == nil:
		p.input = append(p.input, key...)
	case p.step.OnlyValues:
		p.input = append(p.input, value...)
	default:
		p.input = append(append(append(p.input, key...), p.step.In...), value...)
	}
	if p.input = append(p.input, '\n'); len(p.input) < pipeBytes {
		return nil
	}
	return p.flush()
}

func (p *pipe) flush() error {
	if len(p.input) == 0 && !p.step.RunsWithoutInput {
		return nil
	}
	if p.process == nil {
		if err := p.start(); err != nil {
			return err
		}
	}
	if p.exclusive {
		p.turn.Unlock()
		defer p.turn.Lock()
	}
	p.waiting.Add(-1)
	defer p.waiting.Add(1)
	for piece := range slices.Chunk(p.input, pipeBytes/4) {
		if _, err := p.process.Stdin.Write(piece); errors.Is(err, syscall.EPIPE) {
			return errStoppedReading
		} else if err != nil {
			return err
		}
		p.activity.Add(1)
	}
	p.input = p.input[:0]
	return nil
}

func (p *pipe) start() (err error) {
	a := p.attempt
	if a.folder == nil {
		if a.folder, err = a.Programs.NewFolder(a.ctx, a.Shipped); err != nil {
			return err
		}
	}
	ctx, stop := context.WithCancelCause(a.ctx)
	p.stop, p.reports = stop, reports{task: a.runtime, activity: &p.activity}
	p.process, err = a.folder.Start(ctx, program.Command{
		Args: p.step.Command, Env: slices.Concat(a.environment, a.own.environment(), a.Env), Stdout: p, Stderr: &p.reports, AwaitOutput: true,
	})
	if err == nil && a.Timeout > 0 {
		go p.watch(ctx)
	}
	return err
}

// watch ends a program that shows no sign of life while the task waits for it.
func (p *pipe) watch(ctx context.Context) {
	const looks = 8
	ticker := time.NewTicker(p.attempt.Timeout / looks)
	defer ticker.Stop()
	for seen, idle := int64(-1), 0; idle < looks; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if idle++; p.waiting.Load() > 0 || p.activity.Load() != seen {
			seen, idle = p.activity.Load(), 0
		}
	}
	p.stop(sqlerr.New(sqlerr.ExternalRoutineException, "the program %q has not read, written or reported anything for %v", p.step.Command[0], p.attempt.Timeout).
		WithDetail("%s", p.process.Stderr()).WithHint("Print reporter:status:TEXT to the standard error now and then, or raise mapreduce.task.timeout."))
}

// Write takes the program's standard output.
func (p *pipe) Write(data []byte) (_ int, err error) {
	p.activity.Add(1)
	p.waiting.Add(1)
	defer p.waiting.Add(-1)
	if p.exclusive {
		p.turn.Lock()
		defer p.turn.Unlock()
	}
	defer func() {
		// This goroutine is not the task's, whose panics the runtime recovers.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	for rest := data; ; {
		end := bytes.IndexByte(rest, '\n')
		if end < 0 {
			if p.partial = append(p.partial, rest...); len(p.partial) > text.MaxRecordBytes {
				return 0, sqlerr.New(sqlerr.ProgramLimitExceeded, "the program %q printed a line of more than %d MiB", p.step.Command[0], text.MaxRecordBytes>>20)
			}
			return len(data), nil
		}
		line := rest[:end]
		if rest = rest[end+1:]; len(p.partial) > 0 {
			line = append(p.partial, line...)
			p.partial = line[:0]
		}
		if err := p.emitLine(line); err != nil {
			return 0, err
		}
	}
}

func (p *pipe) emitLine(line []byte) error {
	if len(line) > 0 && line[len(line)-1] == '\r' {
		line = line[:len(line)-1]
	}
	if p.step.KeyFields == 0 {
		return p.emit(line, nil)
	}
	cut := nthSeparator(line, []byte(p.step.Out), p.step.KeyFields)
	if cut < 0 {
		return p.emit(line, emptyValue)
	}
	return p.emit(line[:cut], line[cut+len(p.step.Out):])
}

func (p *pipe) finish() error {
	if p.process == nil {
		return nil
	}
	err := p.process.Wait()
	p.stop(nil)
	if _, exited := errors.AsType[*program.Failure](err); exited && p.attempt.IgnoresExitStatus {
		err = nil
	}
	if err = cmp.Or(err, p.reports.finish()); err != nil || len(p.partial) == 0 {
		return err
	}
	return p.emitLine(p.partial)
}

func (p *pipe) kill() {
	if p.process != nil {
		p.process.Kill()
	}
	if p.stop != nil {
		p.stop(nil)
	}
}
