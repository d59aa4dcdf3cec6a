package ast

import "time"

// Assert fails unless Condition is true.
type Assert struct {
	At
	Condition Expr
	// Message is the user's, or else the text of the condition.
	Message string
}

// ScheduleStatement is a statement that the scheduler carries out.
type ScheduleStatement interface {
	Statement
	// Command is the statement's tag.
	Command() string
}

// ScheduleClauses are those of CREATE and ALTER SCHEDULED QUERY. One that was not written is nil.
type ScheduleClauses struct {
	Timing *Timing
	// Ends is "" for NO ENDS.
	Zone, Starts, Ends *string
	Wait               *Wait
	Retry              *Retry
	Deadline           *Deadline
	CatchUp            *bool
	Concurrency        *int
	Alert              *Alert
	Owner              *string
	Switch             *Switch
	// Body is a script. It is parsed once its nominal times have been filled in.
	Body *string
}

// Timing is CRON 'expression', or EVERY with a Period or a number of Months.
type Timing struct {
	Cron   string
	Period time.Duration
	Months int
	// Weekly periods start on a Monday.
	Weekly bool
	// Offset is the text after AT or OFFSET BY.
	Offset string
	// Text is the clause as it was written.
	Text string
}

// Wait is WAIT FOR. It has no Inputs for NO WAIT, and no Timeout if it waits for ever.
type Wait struct {
	Inputs  []Input
	Timeout *time.Duration
	Skip    bool
}

// Input has one of Table, File and Schedule.
type Input struct {
	Table          *ObjectName
	Partition      map[string]string
	File, Schedule string
}

// Retry is RETRY n TIMES AFTER pause.
type Retry struct {
	Times int
	Pause time.Duration
}

// Deadline says how long after its nominal time a run is late, and whether it then fails. After is zero for NO DEADLINE.
type Deadline struct {
	After time.Duration
	Fail  bool
}

// Alert says who hears of failures and lateness.
type Alert struct{ Emails, Webhooks []string }

// Switch stops or starts a schedule.
type Switch uint8

// Resume makes up for the times that were missed, and Enable does not.
const (
	Suspend Switch = iota
	Resume
	Enable
)

// DefineSchedule is CREATE or ALTER SCHEDULED QUERY.
type DefineSchedule struct {
	At
	Name                         string
	Create, Replace, IfNotExists bool
	ScheduleClauses
}

// DropSchedule is DROP SCHEDULED QUERY.
type DropSchedule struct {
	At
	Name     string
	IfExists bool
}

// RunAction is what ControlRuns does.
type RunAction uint8

// The actions on runs.
const (
	ExecuteRun RunAction = iota
	RerunRun
	CancelRuns
	CancelBackfill
)

// ControlRuns is ALTER SCHEDULED QUERY name EXECUTE, RERUN 'time' or CANCEL. Time is a nominal date or time, or "".
type ControlRuns struct {
	At
	Name   string
	Action RunAction
	Time   string
	Force  bool
}

// Backfill is BACKFILL. From and To are dates or times, and both are included.
type Backfill struct {
	At
	Name, From, To               string
	Only, Missing, Force, DryRun bool
}

// ControlOozieJob is ALTER OOZIE JOB.
type ControlOozieJob struct {
	At
	// Action is start, suspend, resume, kill, ignore or rerun.
	ID, Action string
	// From and To are the nominal times of a coordinator's rerun, or "".
	From, To              string
	FailedOnly, NoCleanup bool
}

// Command implements ScheduleStatement.
func (d *DefineSchedule) Command() string {
	if d.Create {
		return "CREATE SCHEDULED QUERY"
	}
	return "ALTER SCHEDULED QUERY"
}

// Command implements ScheduleStatement.
func (*DropSchedule) Command() string { return "DROP SCHEDULED QUERY" }

// Command implements ScheduleStatement.
func (*ControlRuns) Command() string { return "ALTER SCHEDULED QUERY" }

// Command implements ScheduleStatement.
func (*Backfill) Command() string { return "BACKFILL" }

// Command implements ScheduleStatement.
func (*ControlOozieJob) Command() string { return "ALTER OOZIE JOB" }

func (*Assert) statement()          {}
func (*DefineSchedule) statement()  {}
func (*DropSchedule) statement()    {}
func (*ControlRuns) statement()     {}
func (*Backfill) statement()        {}
func (*ControlOozieJob) statement() {}
