package query

import (
	"context"

	"skep/internal/journal"
	"skep/workflow/core"
	"skep/workflow/script"
)

// Machine makes the runs of scheduled queries, and runs them. Only Work uses its field.
type Machine struct{ SQL script.Runner }

// Work implements core.Machine. The body's commit holds the run's success, so a body lands once.
func (m Machine) Work(ctx context.Context, task core.Task) {
	log, err := m.runBody(ctx, task)
	if err == nil || script.IsInterruption(ctx, err) {
		return
	}
	core.Conclude(ctx, m.SQL.Journal, func(txn *journal.Txn) error {
		return conclude(txn, task, func(run *Run) {
			run.Log.Append(log...)
			run.Token, run.Error, run.Failures = "", core.Cause(err), run.Failures+1
		})
	})
}

func (m Machine) runBody(ctx context.Context, task core.Task) (core.Log, error) {
	view := m.SQL.Journal.View()
	d, err := Find(view, task.Entity)
	run, _ := core.Load[Run](view, runsOf(task.Entity)+task.Part) // The step has just written it.
	if d == nil || run == nil {
		return nil, err
	}
	body, err := fillIn(d.Body, run.Nominal, d.Zone())
	if err != nil {
		return nil, err
	}
	session, err := m.SQL.Open(d.Owner, "scheduled query "+d.Name, d.Settings)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	err = session.Commit(ctx, body, func(txn *journal.Txn) error {
		return conclude(txn, task, func(run *Run) {
			run.Log.Append(session.Log()...)
			run.end(m.SQL.Clock.Now(), Succeeded, "")
			run.Landed = true
		})
	})
	return session.Log(), err
}

// conclude changes a run, unless the attempt is no longer its own.
func conclude(txn *journal.Txn, task core.Task, change func(*Run)) error {
	run, err := core.Load[Run](txn, runsOf(task.Entity)+task.Part)
	if err != nil {
		return err
	}
	if run == nil || run.Token != task.Token {
		return core.ErrReplaced
	}
	change(run)
	run.save(txn, task.Entity)
	return nil
}
