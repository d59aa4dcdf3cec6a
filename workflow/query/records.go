// Package query owns scheduled queries: their statements, the state machine that makes and starts their runs, backfills,
// and the running of a body in the commit that records it.
package query

import (
	"fmt"
	"time"

	"skep/engine"
	"skep/exec/calendar"
	"skep/internal/auth"
	"skep/internal/journal"
	"skep/sql/sqlerr"
	"skep/workflow/alert"
	"skep/workflow/core"
	"skep/workflow/recur"
)

const (
	schedulePrefix = core.Root + "query/" // + name → Schedule
	runPrefix      = core.Root + "run/"   // + name, time → Run
	openPrefix     = core.Root + "open/"  // + name, lane, time → nothing, for each run that has not ended
)

// Schedule is a scheduled query.
type Schedule struct {
	Name, Owner string
	Created     time.Time
	// Settings are those of the body's session. They hold the time zone.
	Settings map[string]string
	Body     string
	Lineage  engine.Lineage
	Timing   Timing
	// Starts and Ends are zero if they were not given.
	Starts, Ends time.Time
	Inputs       []Input
	// Timeout is nil if a run waits for its inputs for ever.
	Timeout        *time.Duration
	SkipOnTimeout  bool
	Retries        int
	RetryPause     time.Duration
	Deadline       time.Duration
	FailAtDeadline bool
	// NoCatchUp leaves out a nominal time if the next has come before its run could be made.
	NoCatchUp   bool
	Concurrency int
	Alert       alert.Targets

	// Suspended is since when, or zero.
	Suspended time.Time
	// Next is the first nominal time that has no run yet, or zero if there is none. It is what keeps a clock that
	// steps back from repeating a run. Last is the one before it.
	Next, Last time.Time
	// Since is the first nominal time that is expected to have a run.
	Since time.Time
	// Forgotten is the time before which runs may have succeeded that are not on record under today's nominal times.
	Forgotten time.Time
	// Unpruned counts the runs made since old ones were last removed.
	Unpruned int
	// Alerted is the suspension, or the backfill, for which an alert has been raised. One is enough.
	Alerted time.Time
}

// Timing has Cron, or a Period or Months from a wall-clock Anchor.
type Timing struct {
	Text, Cron string
	Period     time.Duration
	Months     int
	Anchor     time.Time
}

// Input is something that a run waits for. It has one of File, Schedule and Partition, which may hold ${nominal_date}.
type Input struct {
	File, Schedule string
	Table          engine.TableName
	Partition      map[string]string
}

// State is how far a run has come.
type State string

// The states of a run. It has ended in all but the first two.
const (
	Waiting   State = "WAITING"
	Running   State = "RUNNING"
	Succeeded State = "SUCCEEDED"
	Failed    State = "FAILED"
	Skipped   State = "SKIPPED"
	Killed    State = "KILLED"
)

// Trigger is what asked for a run.
type Trigger string

// The triggers.
const (
	ByClock    Trigger = "schedule"
	ByHand     Trigger = "execute"
	ByBackfill Trigger = "backfill"
)

// Run is a schedule's work for one nominal time. A rerun takes the place of the run before it.
type Run struct {
	Nominal time.Time `cbor:"1,keyasint"`
	State   State     `cbor:"2,keyasint"`
	Trigger Trigger   `cbor:"3,keyasint"`
	Created time.Time `cbor:"4,keyasint"`
	Started time.Time `cbor:"5,keyasint,omitzero"`
	Ended   time.Time `cbor:"6,keyasint,omitzero"`
	// Attempts counts the starts, and Failures those that ended in an error.
	Attempts int `cbor:"7,keyasint,omitempty"`
	Failures int `cbor:"8,keyasint,omitempty"`
	// Token is the running attempt's. An attempt that fails clears it and sets Error.
	Token      core.Token `cbor:"9,keyasint,omitempty"`
	Error      string     `cbor:"10,keyasint,omitempty"`
	NotBefore  time.Time  `cbor:"11,keyasint,omitzero"`
	WaitingFor string     `cbor:"12,keyasint,omitempty"`
	// Stalled is set while it waits for something that no run under way will bring.
	Stalled bool `cbor:"13,keyasint,omitempty"`
	Late    bool `cbor:"14,keyasint,omitempty"`
	// After lists the runs of its backfill that come first.
	After []RunID `cbor:"15,keyasint,omitempty"`
	// Landed is set once this nominal time's body has been committed, by this run or by one that it replaced.
	Landed bool     `cbor:"16,keyasint,omitempty"`
	Log    core.Log `cbor:"17,keyasint,omitempty"`
}

// RunID names a run.
type RunID struct {
	Schedule string    `cbor:"1,keyasint"`
	Nominal  time.Time `cbor:"2,keyasint"`
}

// timeKey sorts as the times do, and can be read back.
const timeKey = "20060102150405"

func runsOf(name string) string { return runPrefix + name + "\x00" }

func openOf(name string, lane core.Lane) string {
	return fmt.Sprintf("%s%s\x00%d", openPrefix, name, lane)
}

func (id RunID) key() string { return runsOf(id.Schedule) + id.Nominal.UTC().Format(timeKey) }

func (r *Run) lane() core.Lane {
	if r.Trigger == ByBackfill {
		return core.Backfill
	}
	return core.Fresh
}

func (r *Run) openKey(name string) string {
	return openOf(name, r.lane()) + r.Nominal.UTC().Format(timeKey)
}

// IsOpen reports whether the run has yet to end.
func (r *Run) IsOpen() bool { return r.State == Waiting || r.State == Running }

func (r *Run) save(txn core.Txn, name string) {
	core.Save(txn, RunID{name, r.Nominal}.key(), r)
	if r.IsOpen() {
		txn.Put(r.openKey(name), nil)
	} else {
		txn.Delete(r.openKey(name))
	}
}

func (r *Run) end(now time.Time, state State, cause string) {
	r.State, r.Ended, r.Error, r.Token, r.WaitingFor, r.Stalled, r.After = state, now, cause, "", "", false, nil
	if cause != "" {
		cause = ": " + cause
	}
	r.Log.Add(now, "%s%s", state, cause)
}

// Find returns nil if there is no schedule of that name.
func Find(state journal.Reader, name string) (*Schedule, error) {
	return core.Load[Schedule](state, schedulePrefix+name)
}

// List returns every schedule, by name.
func List(state journal.Reader) ([]*Schedule, error) {
	return core.List[Schedule](state, schedulePrefix)
}

// FindRun returns nil if there is none.
func FindRun(state journal.Reader, id RunID) (*Run, error) { return core.Load[Run](state, id.key()) }

// Runs returns a schedule's runs, oldest first.
func (d *Schedule) Runs(state journal.Reader) ([]*Run, error) {
	return core.List[Run](state, runsOf(d.Name))
}

// NewestRun returns the run with the latest nominal time, or nil.
func (d *Schedule) NewestRun(state journal.Reader) (*Run, error) {
	var newest string
	for newest = range state.Scan(runsOf(d.Name)) {
	}
	return core.Load[Run](state, newest)
}

func (d *Schedule) save(txn core.Txn) { core.Save(txn, schedulePrefix+d.Name, d) }

// Zone is the zone of the schedule's times and of its body.
func (d *Schedule) Zone() *time.Location {
	if zone, known := calendar.Zone(d.Settings[zoneSetting]); known {
		return zone
	}
	return time.UTC
}

const zoneSetting = "timezone"

// Rule gives the nominal times, without regard to Starts and Ends.
func (d *Schedule) Rule() (recur.Rule, error) {
	switch t := d.Timing; {
	case t.Months > 0:
		return recur.EveryMonths(t.Months, t.Anchor, d.Zone()), nil
	case t.Period > 0:
		return recur.Every(t.Period, t.Anchor, d.Zone()), nil
	}
	return recur.Cron(d.Timing.Cron, d.Zone())
}

// Covers reports whether a time lies between Starts and Ends.
func (d *Schedule) Covers(t time.Time) bool {
	return !t.IsZero() && !t.Before(d.Starts) && (d.Ends.IsZero() || t.Before(d.Ends))
}

// show writes a time as the schedule's statements read it. Only one that the clocks repeat needs its offset.
func (d *Schedule) show(t time.Time) string {
	if zone := d.Zone(); !recur.Instant(recur.Wall(t, zone), zone).Equal(t.Truncate(time.Microsecond)) {
		return t.In(zone).Format(time.DateTime + "-07:00")
	}
	return t.In(d.Zone()).Format(time.DateTime)
}

// Authorize allows the schedule's owner and the administrators to see it and to change it.
func (d *Schedule) Authorize(who auth.Principal) error {
	return auth.Authorize(who, auth.Define, auth.Object{Name: "scheduled query " + d.Name, Owner: d.Owner})
}

func undefined(name string) error {
	return sqlerr.New(sqlerr.UndefinedObject, "scheduled query %q does not exist", name).WithHint("sys.schedules lists them.")
}

// findOwn finds a schedule that the user may change.
func findOwn(state journal.Reader, who auth.Principal, name string) (*Schedule, error) {
	d, err := Find(state, name)
	if err != nil {
		return nil, err
	}
	if d == nil {
		return nil, undefined(name)
	}
	return d, d.Authorize(who)
}
