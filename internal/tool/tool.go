// Package tool is the contract between Hadoop's command-line programs (streaming, pig, sqoop, distcp) and their callers.
// A tool runs on a master, so the command line and a workflow's action share one implementation.
package tool

import (
	"context"
	"errors"
	"io"

	"skep/internal/auth"
)

// Tool is one program. The server keeps them by the name of their command.
type Tool interface {
	// Check refuses, without running or reading anything, the arguments that Run could never accept.
	Check(args []string) error
	// Run returns when the work is over; ending ctx stops it. An error that is not an Exit means exit status 1.
	Run(ctx context.Context, call Call) (Outcome, error)
}

// Call is one use of a tool.
type Call struct {
	User auth.Principal
	// Args follow the command's name.
	Args []string
	// Properties are Hadoop's job properties. A -D in Args wins over them.
	Properties map[string]string
	// Files stands in for the caller's disk: it maps a local name, as Args spells it, to a copy in the DFS.
	Files          map[string]string
	Stdout, Stderr io.Writer
}

// Outcome describes what a tool did, also when it failed.
type Outcome struct {
	// Jobs are the ids of the jobs that it ran.
	Jobs []string
	// Counters are by group and name, as Hadoop spells them.
	Counters map[string]map[string]int64
}

// Exit is a failure with an exit status of its own.
type Exit struct {
	Status int
	Cause  error
}

func (e Exit) Error() string { return e.Cause.Error() }

// Unwrap returns the cause.
func (e Exit) Unwrap() error { return e.Cause }

// Status gives the exit status for what Run returned.
func Status(err error) int {
	if exit, ok := errors.AsType[Exit](err); ok {
		return exit.Status
	} else if err != nil {
		return 1
	}
	return 0
}
