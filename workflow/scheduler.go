// Package workflow is the scheduler as the server sees it. It puts scheduled queries (query), Oozie's jobs (oozie) and
// alerts (alert) on one core, and gives the engine their statements and system tables.
package workflow

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"skep/engine"
	"skep/internal/journal"
	"skep/internal/vfs"
	"skep/sql/ast"
	"skep/workflow/alert"
	"skep/workflow/core"
	"skep/workflow/query"
	"skep/workflow/script"
	"skep/workflow/tables"
)

// Scope is what a process runs. Whatever it is, statements can define and show everything.
type Scope uint8

// A command that opens a data folder for a moment must not start work that it would cut short.
const (
	Everything Scope = iota
	QueriesOnly
	Nothing
)

const (
	backfillsAtOnce  = 4
	deliveriesAtOnce = 8
	restoredKey      = "restored"
)

// Config is what a Scheduler runs on.
type Config struct {
	Journal *journal.Journal
	Engine  *engine.Engine
	Clock   vfs.Clock
	Logger  *slog.Logger
	Sender  alert.Sender
	Scope   Scope
	// MaxRuns is how many runs and actions are under way at once, apart from backfills.
	MaxRuns int
}

// Scheduler is one master's part of the scheduler.
type Scheduler struct {
	config Config
	sql    script.Runner
}

// New must be called before the engine has sessions.
func New(config Config) *Scheduler {
	s := &Scheduler{config: config, sql: script.Runner{Engine: config.Engine, Journal: config.Journal, Clock: config.Clock}}
	config.Engine.SetScheduler(s)
	config.Engine.AddSystemTables(tables.All(config.Clock)...)
	return s
}

// Run schedules whenever this master leads. It returns when the context has ended and its work has stopped.
func (s *Scheduler) Run(ctx context.Context) {
	c := s.config
	if c.Scope == Nothing {
		return
	}
	runner := &core.Runner{
		Journal: c.Journal, Clock: c.Clock, Logger: c.Logger, Prepare: s.SuspendIfRestored,
		Limits:   core.Limits{core.Fresh: c.MaxRuns, core.Backfill: backfillsAtOnce, core.Delivery: deliveriesAtOnce},
		Machines: []core.Machine{query.Machine{SQL: s.sql}},
	}
	if c.Scope == Everything {
		runner.Machines = append(runner.Machines, alert.Machine{Journal: c.Journal, Sender: c.Sender})
	}
	runner.Run(ctx)
}

// SuspendIfRestored keeps a warehouse that has come from a backup from running what its original may still be running.
func (s *Scheduler) SuspendIfRestored(ctx context.Context) error {
	if _, restored := s.config.Journal.View().Get(restoredKey); !restored {
		return nil
	}
	return s.config.Journal.Update(ctx, func(txn *journal.Txn) error {
		if _, restored := txn.Get(restoredKey); !restored {
			return nil
		}
		txn.Delete(restoredKey)
		return query.SuspendAll(txn, s.now())
	})
}

func (s *Scheduler) now() time.Time { return s.config.Clock.Now().UTC() }

// Execute implements engine.Scheduler.
func (s *Scheduler) Execute(call engine.ScheduleCall, statement ast.ScheduleStatement) ([][]string, error) {
	statements := query.Statements{ScheduleCall: call, Now: s.now(), Sender: s.config.Sender}
	switch statement := statement.(type) {
	case *ast.DefineSchedule:
		return nil, statements.Define(statement)
	case *ast.DropSchedule:
		return nil, statements.Drop(statement)
	case *ast.ControlRuns:
		return nil, statements.Control(statement)
	case *ast.Backfill:
		return statements.Backfill(statement)
	}
	return nil, fmt.Errorf("no way to run a %T", statement)
}

// OwnedBy implements engine.Scheduler.
func (s *Scheduler) OwnedBy(state journal.Reader, user string) (string, error) {
	schedules, err := query.List(state)
	for _, d := range schedules {
		if d.Owner == user {
			return "the scheduled query " + d.Name, nil
		}
	}
	return "", err
}
