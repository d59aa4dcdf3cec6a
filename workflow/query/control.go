package query

import (
	"time"

	"skep/internal/journal"
	"skep/sql/ast"
	"skep/sql/sqlerr"
	"skep/workflow/core"
)

// Control is ALTER SCHEDULED QUERY with EXECUTE, RERUN or CANCEL.
func (st Statements) Control(control *ast.ControlRuns) error {
	if control.Action == ast.RerunRun {
		_, err := st.Backfill(&ast.Backfill{Name: control.Name, From: control.Time, To: control.Time, Only: true, Force: control.Force})
		return err
	}
	return st.carry(control.Name, func(txn *journal.Txn) error {
		d, err := findOwn(txn, st.User, control.Name)
		if err != nil {
			return err
		}
		if control.Action == ast.ExecuteRun {
			return st.execute(txn, d)
		}
		return st.cancel(txn, d, control)
	})
}

// execute adds a run at the first second that has none. That is not one of the schedule's own times, unless all are.
func (st Statements) execute(txn *journal.Txn, d *Schedule) error {
	run := &Run{Nominal: st.Now.Truncate(time.Second), State: Waiting, Trigger: ByHand, Created: st.Now}
	for {
		if _, taken := txn.Get(RunID{d.Name, run.Nominal}.key()); !taken {
			break
		}
		run.Nominal = run.Nominal.Add(time.Second)
	}
	run.Log.Add(st.Now, "%s asked for this run.", st.User.Name)
	run.save(txn, d.Name)
	d.Unpruned++
	d.save(txn)
	return nil
}

func (st Statements) cancel(txn *journal.Txn, d *Schedule, control *ast.ControlRuns) (err error) {
	var start, end time.Time
	if control.Time != "" {
		if start, end, err = ReadSpan(control.Time, d.Zone()); err != nil {
			return err
		}
	}
	open, cancelled := openPrefix+d.Name+"\x00", 0
	if control.Action == ast.CancelBackfill {
		open = openOf(d.Name, core.Backfill)
	}
	for key := range txn.Scan(open) {
		run, err := core.Load[Run](txn, runsOf(d.Name)+key[len(key)-len(timeKey):])
		if err != nil {
			return err
		}
		if end.IsZero() || !run.Nominal.Before(start) && run.Nominal.Before(end) {
			run.end(st.Now, Killed, "cancelled by "+st.User.Name)
			run.save(txn, d.Name)
			cancelled++
		}
	}
	if cancelled == 0 && control.Time != "" {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "no run of %q for %s is waiting or running", d.Name, control.Time)
	}
	return nil
}
