// Package workflow is the scheduler as the server sees it. It puts scheduled queries (query), Oozie's jobs (oozie) and
// alerts (alert) on one core, and gives the engine their statements and system tables.
package workflow

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"skep/engine"
	"skep/internal/journal"
	"skep/internal/vfs"
	"skep/workflow/action"
	"skep/workflow/alert"
	"skep/workflow/core"
	"skep/workflow/oozie"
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
)

// Config is what a Scheduler runs on.
type Config struct {
	Journal *journal.Journal
	Engine  *engine.Engine
	Clock   vfs.Clock
	Logger  *slog.Logger
	// Actions needs all but its SQL.
	Actions action.Runner
	Scope   Scope
	// MaxRuns is how many runs and actions are under way at once, apart from backfills.
	MaxRuns int
	// MaxRetries caps the retry-max of Oozie's actions.
	MaxRetries int
}

// Scheduler is one master's part of the scheduler.
type Scheduler struct {
	Oozie *oozie.Service

	config Config
}

// New must be called before the engine has sessions.
func New(config Config) *Scheduler {
	config.Actions.SQL = script.Runner{Engine: config.Engine, Journal: config.Journal, Clock: config.Clock}
	s := &Scheduler{config: config, Oozie: &oozie.Service{Journal: config.Journal, Clock: config.Clock, Actions: &config.Actions, MaxRetries: config.MaxRetries}}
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
		Journal: c.Journal, Clock: c.Clock, Logger: c.Logger, Prepare: s.SuspendIfRestored, Limits: s.limits,
		Machines: []core.Machine{query.Machine{SQL: c.Actions.SQL}},
	}
	if c.Scope == Everything {
		runner.Machines = append(append(runner.Machines, s.Oozie.Machines()...), alert.Machine{Journal: c.Journal, Sender: c.Actions.Sender})
	}
	runner.Run(ctx)
}

// limits starts no run while there is no worker, as after a restart of the whole cluster: it could only fail.
func (s *Scheduler) limits() core.Limits {
	if workers, _ := s.config.Actions.Cluster.Capacity(); workers == 0 {
		return core.Limits{core.Delivery: deliveriesAtOnce}
	}
	return core.Limits{core.Fresh: s.config.MaxRuns, core.Backfill: backfillsAtOnce, core.Delivery: deliveriesAtOnce}
}

// SuspendIfRestored keeps a warehouse that has come from a backup from running what its original may still be running.
func (s *Scheduler) SuspendIfRestored(ctx context.Context) error {
	if _, restored := s.config.Journal.View().Get(journal.RestoredKey); !restored {
		return nil
	}
	return s.config.Journal.Update(ctx, func(txn *journal.Txn) error {
		if _, restored := txn.Get(journal.RestoredKey); !restored {
			return nil
		}
		txn.Delete(journal.RestoredKey)
		return errors.Join(query.SuspendAll(txn, s.now()), oozie.SuspendAll(txn, s.now()))
	})
}

func (s *Scheduler) now() time.Time { return s.config.Clock.Now().UTC() }
