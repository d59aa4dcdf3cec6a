// Package script runs SQL for the scheduler: in a session of a job's owner, with a log, and in the commit that records it.
package script

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"skep/engine"
	"skep/exec/vector"
	"skep/internal/auth"
	"skep/internal/journal"
	"skep/internal/rpc"
	"skep/internal/vfs"
	"skep/sql/sqlerr"
	"skep/workflow/core"
)

const (
	loggedRows = 10
	// maxConflicts is how often a transaction starts again because another changed what it replaces.
	maxConflicts = 20
)

// Runner opens sessions.
type Runner struct {
	Engine  *engine.Engine
	Journal *journal.Journal
	Clock   vfs.Clock
}

// Session is for one goroutine, and must be closed.
type Session struct {
	*engine.Session
	clock vfs.Clock

	mu  sync.Mutex
	log core.Log
}

// Open starts a session with a user's rights as they are now. The name shows in pg_stat_activity.
func (r Runner) Open(user, name string, settings map[string]string) (*Session, error) {
	owner, err := auth.Lookup(r.Journal.View(), user)
	if err != nil {
		return nil, err
	}
	s := &Session{clock: r.Clock}
	// Connections count their IDs up from the bottom.
	client := engine.Client{ID: 1<<30 + rand.N[uint32](1<<30), Principal: owner, Settings: map[string]string{"application_name": name}}
	maps.Copy(client.Settings, settings)
	client.Notify = func(notice *sqlerr.Error) { s.note(notice.Message) }
	s.Session, err = r.Engine.Connect(client)
	return s, err
}

func (s *Session) note(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log.Add(s.clock.Now(), "%s", text)
}

// Log tells what the last Commit did.
func (s *Session) Log() core.Log {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log
}

// Commit runs a script as one transaction, whose commit also holds what record writes.
func (s *Session) Commit(ctx context.Context, text string, record func(*journal.Txn) error) error {
	for conflicts := 0; ; conflicts++ {
		s.mu.Lock()
		s.log = nil
		s.mu.Unlock()
		err := s.RunAndRecord(ctx, text, s.consume, record)
		if !sqlerr.HasCode(err, sqlerr.SerializationFailure) || conflicts == maxConflicts {
			return err
		}
		if err := rpc.Pause(ctx, rand.N(10*time.Millisecond<<min(conflicts, 8))); err != nil {
			return err
		}
	}
}

func (s *Session) consume(result *engine.Result) error {
	logged := 0
	err := result.Stream(func(batch *vector.Batch) error {
		for row := 0; row < batch.Len && logged < loggedRows; row, logged = row+1, logged+1 {
			cells := make([]string, len(batch.Columns))
			for i, column := range batch.Columns {
				cells[i] = result.Style.Format(result.Columns[i].Type, column.Value(row))
			}
			s.note(strings.Join(cells, "\t"))
		}
		return nil
	})
	if err == nil {
		s.note(result.Tag())
	}
	return err
}

// IsInterruption reports whether an error says nothing of the SQL: the master was stopping, or had lost the others.
func IsInterruption(ctx context.Context, err error) bool {
	return ctx.Err() != nil || sqlerr.HasCode(err, sqlerr.AdminShutdown) || errors.Is(err, journal.ErrUnknownOutcome)
}
