package query

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"skep/dfs"
	"skep/engine"
	"skep/exec/calendar"
	"skep/exec/convert"
	"skep/exec/function/timeformat"
	"skep/internal/auth"
	"skep/internal/journal"
	"skep/sql/ast"
	"skep/sql/parser"
	"skep/sql/sqlerr"
	"skep/workflow/alert"
	"skep/workflow/core"
	"skep/workflow/recur"
)

const (
	maxBodyBytes = 1 << 20
	maxInputs    = 100
)

// Statements carries out one statement about scheduled queries.
type Statements struct {
	engine.ScheduleCall
	Now    time.Time
	Sender alert.Sender
}

// carry runs a change now, and again on the newest state at the commit.
func (st Statements) carry(name string, change func(*journal.Txn) error) error {
	return st.Catalog.Carry("scheduled query "+name, change)
}

// Define is CREATE and ALTER SCHEDULED QUERY.
func (st Statements) Define(define *ast.DefineSchedule) error {
	if len(define.Name) > engine.MaxNameBytes || define.Name == "" || strings.Contains(define.Name, "\x00") {
		return sqlerr.New(sqlerr.InvalidName, "a scheduled query's name has from 1 to %d bytes", engine.MaxNameBytes)
	}
	if present, _ := Find(st.Catalog.State(), define.Name); present != nil && define.IfNotExists {
		st.Notice("scheduled query " + strconv.Quote(define.Name) + " already exists, skipping")
		return nil
	}
	edits, err := st.edits(define)
	if err != nil {
		return err
	}
	return st.carry(define.Name, func(txn *journal.Txn) error {
		old, d, err := st.startFrom(txn, define)
		for i := 0; i < len(edits) && err == nil; i++ {
			err = edits[i](d)
		}
		if err == nil {
			err = cmp.Or(checkReferences(txn, d), d.place(old, define.Switch, st.Now))
		}
		if err == nil {
			d.save(txn)
		}
		return err
	})
}

// startFrom returns the schedule as it is, if it exists, and the copy to which the clauses apply.
func (st Statements) startFrom(txn *journal.Txn, define *ast.DefineSchedule) (old, d *Schedule, err error) {
	old, err = Find(txn, define.Name)
	switch {
	case err != nil:
		return nil, nil, err
	case old == nil && !define.Create:
		return nil, nil, undefined(define.Name)
	case old == nil:
		return nil, &Schedule{Name: define.Name, Owner: st.User.Name, Created: st.Now, Concurrency: 1}, nil
	case define.Create && !define.Replace:
		return nil, nil, sqlerr.New(sqlerr.DuplicateObject, "scheduled query %q already exists", define.Name).WithHint("Use CREATE OR REPLACE, which keeps its runs.")
	case define.Create:
		d = &Schedule{
			Name: old.Name, Owner: old.Owner, Created: old.Created, Concurrency: 1,
			Suspended: old.Suspended, Next: old.Next, Last: old.Last, Since: old.Since, Forgotten: old.Forgotten, Unpruned: old.Unpruned,
		}
	default:
		d = new(*old)
	}
	// A member of a role that owns it may run SQL with the role's rights, which it has anyway, unless the role administers.
	owner, _ := auth.Lookup(txn, old.Owner)
	if owner.Admin {
		err = auth.Authorize(st.User, auth.Administer, auth.Object{Name: "scheduled query " + old.Name})
	}
	return old, d, cmp.Or(old.Authorize(st.User), err)
}

type edit func(*Schedule) error

// edits checks the clauses against the session, and returns what they do to a schedule, in the order in which they must.
func (st Statements) edits(define *ast.DefineSchedule) (edits []edit, err error) {
	settings := st.Settings
	if present, _ := Find(st.Catalog.State(), define.Name); present != nil && !define.Create {
		// A new body is in the session's dialect and search path, and keeps the schedule's zone.
		if settings[zoneSetting] = present.Settings[zoneSetting]; define.Body == nil {
			settings = present.Settings
		}
	}
	if define.Zone != nil {
		if _, known := calendar.Zone(*define.Zone); !known {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "unknown time zone %q", *define.Zone).WithHint("Use a name such as Europe/London.")
		}
		settings[zoneSetting] = *define.Zone
	}
	if define.Zone != nil || define.Body != nil {
		edits = append(edits, func(d *Schedule) error { d.Settings = settings; return nil })
	}
	if define.Body != nil {
		lineage, err := st.checkBody(*define.Body, settings)
		if err != nil {
			return nil, err
		}
		edits = append(edits, func(d *Schedule) error { d.Body, d.Lineage = *define.Body, lineage; return nil })
	}
	if wait := define.Wait; wait != nil {
		inputs, err := st.inputs(wait.Inputs)
		if err != nil {
			return nil, err
		}
		edits = append(edits, func(d *Schedule) error {
			d.Inputs, d.Timeout, d.SkipOnTimeout = inputs, wait.Timeout, wait.Skip
			return nil
		})
	}
	return append(edits, func(d *Schedule) error { return st.applyTimes(d, define.ScheduleClauses) },
		func(d *Schedule) error { return st.applyOptions(d, define.ScheduleClauses) }), nil
}

func (st Statements) checkBody(body string, settings map[string]string) (engine.Lineage, error) {
	if len(body) > maxBodyBytes {
		return engine.Lineage{}, sqlerr.New(sqlerr.ProgramLimitExceeded, "a scheduled query may be at most %d bytes long", maxBodyBytes)
	}
	if !parser.NewScript(body).More() {
		return engine.Lineage{}, sqlerr.New(sqlerr.SyntaxError, "the scheduled query has no statement")
	}
	sample, err := fillIn(body, st.Now, time.UTC)
	if err != nil {
		return engine.Lineage{}, err
	}
	lineage, err := st.Lineage(sample, settings)
	for _, name := range lineage.Reads {
		table, _ := st.Catalog.Table(name.Schema, name.Name) // The notice is a courtesy.
		if isSystem := name.Schema == "sys" || name.Schema == "information_schema" || strings.HasPrefix(name.Name, "pg_"); table == nil && !isSystem && !slices.Contains(lineage.Writes, name) {
			st.Notice("the scheduled query reads " + name.String() + ", which does not exist yet")
		}
	}
	return lineage, err
}

func (st Statements) inputs(written []ast.Input) (inputs []Input, err error) {
	if len(written) > maxInputs {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a scheduled query may wait for at most %d things", maxInputs)
	}
	for _, in := range written {
		input := Input{File: in.File, Schedule: in.Schedule, Partition: in.Partition}
		switch {
		case in.Table != nil:
			if input.Table, err = st.PartitionedTable(*in.Table, slices.Sorted(maps.Keys(in.Partition))); err == nil {
				_, _, err = input.hasPartition(st.Catalog.State(), st.User, st.Now, time.UTC)
			}
		case strings.Contains(in.File, "://") && !strings.HasPrefix(in.File, "hdfs://") || strings.HasPrefix(in.File, "file:"):
			err = sqlerr.Unsupported("waiting for a file outside the DFS").WithHint("Upload it with skep dfs -put, which shows it only when it is whole.")
		case in.File != "":
			var sample string
			if sample, err = fillIn(in.File, st.Now, time.UTC); err == nil {
				_, err = dfs.Resolve(sample, st.User.Name)
			}
		default:
			if upstream, _ := Find(st.Catalog.State(), in.Schedule); upstream == nil {
				err = undefined(in.Schedule)
			}
		}
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, input)
	}
	return inputs, nil
}

func (st Statements) applyOptions(d *Schedule, c ast.ScheduleClauses) error {
	if c.Retry != nil {
		d.Retries, d.RetryPause = c.Retry.Times, c.Retry.Pause
	}
	if c.Deadline != nil {
		d.Deadline, d.FailAtDeadline = c.Deadline.After, c.Deadline.Fail
	}
	if c.CatchUp != nil {
		d.NoCatchUp = !*c.CatchUp
	}
	if c.Concurrency != nil {
		d.Concurrency = *c.Concurrency
	}
	if c.Owner != nil && *c.Owner != d.Owner {
		if err := auth.Authorize(st.User, auth.Administer, auth.Object{Name: "EXECUTED AS"}); err != nil {
			return err
		}
		d.Owner = *c.Owner
	}
	if c.Alert != nil {
		d.Alert = alert.Targets{Emails: c.Alert.Emails, Webhooks: c.Alert.Webhooks}
		return st.Sender.Authorize(st.User, d.Alert)
	}
	return nil
}

func (st Statements) applyTimes(d *Schedule, c ast.ScheduleClauses) (err error) {
	if c.Starts != nil {
		if d.Starts, _, err = ReadSpan(*c.Starts, d.Zone()); err != nil {
			return err
		}
	}
	if c.Ends != nil && *c.Ends == "" {
		d.Ends = time.Time{}
	} else if c.Ends != nil {
		if _, d.Ends, err = ReadSpan(*c.Ends, d.Zone()); err != nil {
			return err
		}
	}
	if !d.Ends.IsZero() && !d.Ends.After(d.Starts) {
		return sqlerr.New(sqlerr.InvalidParameterValue, "the schedule ends before it starts")
	}
	if t := c.Timing; t != nil {
		d.Timing = Timing{Text: t.Text, Cron: t.Cron, Period: t.Period, Months: t.Months}
		if t.Period > 0 || t.Months > 0 {
			d.Timing.Anchor, err = d.anchor(t)
		}
	}
	return err
}

// anchor finds one wall-clock time at which EVERY fires.
func (d *Schedule) anchor(t *ast.Timing) (time.Time, error) {
	start := recur.Wall(cmp.Or(d.Starts, d.Created), d.Zone())
	if t.Offset == "" && !d.Starts.IsZero() {
		return start, nil
	}
	if wall, _, ok := convert.ParseTimestamp(t.Offset); ok {
		return time.UnixMicro(wall).UTC().Truncate(time.Second), nil
	}
	dayText, clock := strings.TrimSpace(t.Offset), "0:00"
	if strings.Contains(dayText, ":") {
		split := strings.LastIndex(dayText, " ") + 1
		dayText, clock = strings.TrimSpace(dayText[:split]), dayText[split:]
	}
	day, dayKnown := anchorDay(t, start.Truncate(recur.Day), dayText, d.Starts.IsZero())
	micros, clockKnown := convert.ParseTime(clock)
	if !dayKnown || !clockKnown {
		return day, sqlerr.New(sqlerr.InvalidParameterValue, "cannot read %q as an offset of the period", t.Offset).
			WithHint("Write '06:30', or 'MON 06:30' for weeks, or '15 06:30' for months.")
	}
	return day.Add(time.Duration(micros) * time.Microsecond).Truncate(time.Second), nil
}

func anchorDay(t *ast.Timing, start time.Time, text string, alignYear bool) (time.Time, bool) {
	switch {
	case t.Weekly:
		text = strings.ToLower(cmp.Or(text, "mon"))
		weekday := slices.IndexFunc(timeformat.WeekdayNames, func(name string) bool { return len(text) >= 3 && strings.HasPrefix(strings.ToLower(name), text) })
		return start.AddDate(0, 0, (weekday-int(start.Weekday())+7)%7), weekday >= 0
	case t.Months == 0:
		return start, text == ""
	}
	day, err := strconv.Atoi(cmp.Or(text, "1"))
	month := start.Month()
	if alignYear && 12%t.Months == 0 {
		month = time.January
	}
	for range 48 {
		if anchor := time.Date(start.Year(), month, day, 0, 0, 0, 0, time.UTC); anchor.Day() == day {
			return anchor, err == nil
		}
		month -= time.Month(t.Months)
	}
	return start, false
}

// checkReferences needs the owner to exist, and refuses schedules that would wait for each other.
func checkReferences(txn *journal.Txn, d *Schedule) error {
	if _, err := auth.Lookup(txn, d.Owner); err != nil {
		return err
	}
	seen := map[string]bool{}
	for pending := slices.Clone(d.Inputs); len(pending) > 0; pending = pending[1:] {
		name := pending[0].Schedule
		if name == d.Name {
			return sqlerr.New(sqlerr.InvalidRecursion, "scheduled query %q would wait for itself", d.Name)
		}
		if name != "" && !seen[name] {
			seen[name] = true
			if upstream, _ := Find(txn, name); upstream != nil {
				pending = append(pending, upstream.Inputs...)
			}
		}
	}
	return nil
}

// place decides where the schedule goes on, after a change from old, which is nil for a new one.
func (d *Schedule) place(old *Schedule, change *ast.Switch, now time.Time) error {
	rule, err := d.Rule()
	if err != nil {
		return err
	}
	if rule.After(time.Unix(0, 0)).IsZero() {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%s names no time that ever comes", d.Timing.Text)
	}
	switch {
	case old == nil || d.Last.IsZero() && !d.Starts.IsZero():
		d.Next = recur.From(rule, cmp.Or(d.Starts, now))
		d.Since = d.Next
	case !d.sameTimes(old):
		if err := d.retime(old, rule, now); err != nil {
			return err
		}
	}
	switch suspended := !d.Suspended.IsZero(); {
	case change == nil || suspended == (*change == ast.Suspend):
	case *change == ast.Suspend:
		d.Suspended = now
	default:
		d.Suspended = time.Time{}
		if startsLate := d.Last.IsZero() && !d.Starts.IsZero(); *change == ast.Enable && !startsLate && d.Covers(d.Next) && d.Next.Before(now) {
			d.Next = recur.From(rule, now)
		}
	}
	return nil
}

func (d *Schedule) sameTimes(old *Schedule) bool {
	a, b := d.Timing, old.Timing
	a.Text, b.Text, a.Anchor, b.Anchor = "", "", time.Time{}, time.Time{}
	return a == b && d.Timing.Anchor.Equal(old.Timing.Anchor) && d.Settings[zoneSetting] == old.Settings[zoneSetting] && !d.Starts.After(d.Next)
}

// retime moves to new nominal times. A daily schedule that is moved to another hour neither repeats its day nor skips it.
func (d *Schedule) retime(old *Schedule, rule recur.Rule, now time.Time) error {
	before, err := old.Rule()
	if err != nil {
		return err
	}
	from := now
	if !old.Next.IsZero() && old.Next.Before(now) {
		from = old.Next
	}
	if !old.Last.IsZero() {
		dayAfter := recur.Instant(recur.Wall(old.Last, old.Zone()).Truncate(recur.Day).Add(recur.Day), d.Zone())
		if recur.AloneInDay(before, old.Last, old.Zone()) && recur.AloneInDay(rule, recur.From(rule, dayAfter), d.Zone()) {
			from = latest(dayAfter, earliest(from, recur.Days.Start(old.Next, 0, old.Zone())))
		}
		from = latest(from, old.Last.Add(time.Second))
		d.Forgotten = from
	}
	d.Next = recur.From(rule, latest(from, d.Starts))
	d.Since = d.Next
	return nil
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }

// Drop is DROP SCHEDULED QUERY. A run that is under way can no longer commit.
func (st Statements) Drop(drop *ast.DropSchedule) error {
	if present, err := Find(st.Catalog.State(), drop.Name); present == nil && err == nil && drop.IfExists {
		st.Notice("scheduled query " + strconv.Quote(drop.Name) + " does not exist, skipping")
		return nil
	}
	return st.carry(drop.Name, func(txn *journal.Txn) error {
		if _, err := findOwn(txn, st.User, drop.Name); err != nil {
			return err
		}
		txn.Delete(schedulePrefix + drop.Name)
		core.DeleteAll(txn, runsOf(drop.Name))
		core.DeleteAll(txn, openPrefix+drop.Name+"\x00")
		return nil
	})
}

// SuspendAll holds every schedule, and the runs that have been asked for.
func SuspendAll(txn *journal.Txn, now time.Time) error {
	schedules, err := List(txn)
	for _, d := range schedules {
		d.Suspended = now
		d.save(txn)
	}
	return err
}
