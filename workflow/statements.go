package workflow

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"skep/engine"
	"skep/internal/journal"
	"skep/sql/ast"
	"skep/workflow/alert"
	"skep/workflow/el"
	"skep/workflow/oozie"
	"skep/workflow/query"
)

// Execute implements engine.Scheduler.
func (s *Scheduler) Execute(call engine.ScheduleCall, statement ast.ScheduleStatement) ([][]string, error) {
	statements := query.Statements{ScheduleCall: call, Now: s.now(), Sender: s.config.Actions.Sender}
	backfill, _ := statement.(*ast.Backfill)
	if _, drops := statement.(*ast.DropSchedule); s.config.Scope == Nothing && !drops && (backfill == nil || !backfill.DryRun) {
		call.Notice("no server runs on this data folder: runs start under skep serve, or while skep backfill waits for them")
	}
	switch statement := statement.(type) {
	case *ast.DefineSchedule:
		return nil, statements.Define(statement)
	case *ast.DropSchedule:
		return nil, statements.Drop(statement)
	case *ast.ControlRuns:
		return nil, statements.Control(statement)
	case *ast.Backfill:
		return statements.Backfill(statement)
	case *ast.ControlOozieJob:
		return nil, s.controlJob(call, statement)
	}
	return nil, fmt.Errorf("no way to run a %T", statement)
}

func (s *Scheduler) controlJob(call engine.ScheduleCall, control *ast.ControlOozieJob) error {
	id, _, _ := strings.Cut(control.ID, "@")
	job, err := oozie.FindOwn(call.Catalog.State(), call.User, id)
	if err != nil {
		return err
	}
	command := oozie.Command{ID: control.ID, Verb: control.Action, FailedOnly: control.FailedOnly, NoCleanup: control.NoCleanup}
	if control.From != "" {
		zone, _ := el.Zone(job.Zone) // A bundle has none, and its dates are in UTC.
		start, _, startErr := query.ReadSpan(control.From, zone)
		_, end, endErr := query.ReadSpan(control.To, zone)
		if err := cmp.Or(startErr, endErr); err != nil {
			return err
		}
		command.Times = [][2]time.Time{{start, end.Add(-time.Second)}}
	}
	return call.Catalog.Carry("job "+id, func(txn *journal.Txn) error {
		_, err := s.Oozie.Apply(txn, call.User, command)
		return err
	})
}

// ForgetUser implements engine.Scheduler.
func (s *Scheduler) ForgetUser(txn *journal.Txn, user string) (owned string, _ error) {
	schedules, err := query.List(txn)
	for _, d := range schedules {
		if d.Owner == user {
			return "the scheduled query " + d.Name, nil
		}
	}
	id, jobsErr := oozie.OwnedBy(txn, user)
	if id != "" {
		return "the job " + id, nil
	}
	return "", cmp.Or(err, jobsErr, oozie.Forget(txn, user), alert.Forget(txn, user))
}
