package action

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"skep/exec/program"
	"skep/internal/codec"
	"skep/internal/memory"
	"skep/internal/tail"
	"skep/mrruntime"
	"skep/workflow/core"
	"skep/workflow/el"
)

// KindName is the kind of job whose one task runs the program of a shell, java or ssh action.
const KindName = "action"

const (
	// maxCapturedBytes is 32 times what Oozie allows.
	maxCapturedBytes = 64 << 10
	settingsFile     = "action.xml"
	outputFile       = "action-output.properties"
)

// launch is the job's payload.
type launch struct {
	Args, Env []string
	Files     []program.File
	Settings  map[string]string
	// Captures asks for the standard output or, with FromFile, for outputFile.
	Captures, FromFile bool
}

// outcome is the task's report. A program that fails is no failure of the task, which would have no report.
type outcome struct {
	Captured   []byte
	Log, Error string
}

// Kind is a worker's side of such jobs.
type Kind struct{ Programs *program.Host }

// OpenJob implements mrruntime.Kind.
func (k Kind) OpenJob(payload []byte, _ *memory.Budget) (mrruntime.JobRunner, error) {
	l, err := codec.Decode[launch](payload)
	return launcher{k.Programs, l}, err
}

// DecodeBlock implements mrruntime.Kind.
func (Kind) DecodeBlock([]byte) (mrruntime.Block, error) {
	return nil, errors.New("an action has no blocks")
}

type launcher struct {
	programs *program.Host
	launch
}

func (launcher) Close() {}

func (l launcher) Run(ctx context.Context, task mrruntime.Task) ([]byte, error) {
	folder, err := l.programs.NewFolder(ctx, l.Files)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	// A shipped file of that name is a link into the worker's cache, and must not be written through.
	settings := filepath.Join(folder.Path, settingsFile)
	if _, err := os.Lstat(settings); err != nil {
		if err := os.WriteFile(settings, []byte(el.ConfigurationXML(l.Settings)), 0o600); err != nil {
			return nil, err
		}
	}
	log, stdout := &tail.Buffer{Limit: keptOutputBytes}, &tail.Buffer{Limit: maxCapturedBytes + 1}
	logs := io.MultiWriter(log, task.Log())
	// Arguments may hold passwords, so messages name only the program.
	err = folder.Run(ctx, program.Command{Args: l.Args, Name: l.Args[0], Env: l.Env, Stdout: io.MultiWriter(stdout, logs), Stderr: logs})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	ended := outcome{Log: log.String()}
	if err == nil && l.Captures {
		ended.Captured, err = l.capture(folder, stdout.String())
	}
	if err != nil {
		ended.Error = core.Cause(err)
	}
	return codec.Encode(ended), nil
}

func (l launcher) capture(folder *program.Folder, stdout string) (captured []byte, err error) {
	if captured = []byte(stdout); l.FromFile {
		file, err := os.Open(filepath.Join(folder.Path, outputFile))
		if err != nil {
			return nil, nil // The program had nothing to say.
		}
		defer file.Close()
		if captured, err = io.ReadAll(io.LimitReader(file, maxCapturedBytes+1)); err != nil {
			return nil, err
		}
	}
	if len(captured) > maxCapturedBytes {
		return nil, fmt.Errorf("the captured output is longer than %d KiB", maxCapturedBytes>>10)
	}
	return captured, nil
}
