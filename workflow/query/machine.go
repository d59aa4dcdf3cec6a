package query

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"skep/workflow/alert"
	"skep/workflow/core"
	"skep/workflow/recur"
)

const (
	// A schedule that is behind makes runs while fewer than maxQueued are on their way, and fewer than maxOpen are open.
	maxQueued = 8
	maxOpen   = 1000
	// maxInterruptions stops a body that takes its master down from doing so for ever.
	maxInterruptions = 20
	keptRuns         = 1000
	pruneEvery       = 100
	keptBackfills    = 7 * recur.Day
)

// Prefix implements core.Machine.
func (Machine) Prefix() string { return schedulePrefix }

// stepper is one step of one schedule.
type stepper struct {
	*core.Step
	*Schedule
	// running counts the attempts under way, and full is set once a run that is ready has had to stay behind.
	running int
	full    bool
}

// Step implements core.Machine.
func (Machine) Step(step *core.Step) error {
	d, err := Find(step, step.ID)
	if err != nil {
		return err
	}
	s := &stepper{Step: step, Schedule: d}
	fresh, err := s.openRuns()
	if err != nil {
		return err
	}
	if fresh, err = s.makeRuns(fresh); err != nil {
		return err
	}
	if err := s.countRunning(); err != nil {
		return err
	}
	for _, run := range fresh {
		if _, err := s.advance(run); err != nil {
			return err
		}
	}
	if err := s.advanceBackfill(); err != nil {
		return err
	}
	return s.prune()
}

func (s *stepper) runAt(openKey string) (*Run, error) {
	return core.Load[Run](s, runsOf(s.Name)+openKey[len(openKey)-len(timeKey):])
}

func (s *stepper) openRuns() (runs []*Run, _ error) {
	for key := range s.Scan(openOf(s.Name, core.Fresh)) {
		run, err := s.runAt(key)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}

// makeRuns adds a run for each nominal time that has come.
func (s *stepper) makeRuns(open []*Run) ([]*Run, error) {
	if !s.Suspended.IsZero() {
		s.alertIfForgotten()
		return open, nil
	}
	queued := 0
	for _, run := range open {
		if !run.Stalled && run.NotBefore.IsZero() {
			queued++
		}
	}
	for made := 0; s.Covers(s.Next) && s.Reached(s.Next) && queued < maxQueued+s.Concurrency && len(open) < maxOpen && made < maxOpen; made++ {
		rule, err := s.Rule()
		if err != nil {
			return nil, err
		}
		if s.NoCatchUp {
			if queued > 0 {
				break
			}
			s.Next = latest(s.Next, recur.Before(rule, earliest(s.Now, cmp.Or(s.Ends, s.Now))))
		}
		// A backfill may have been there first.
		if _, exists := s.Get(RunID{s.Name, s.Next}.key()); !exists {
			run := &Run{Nominal: s.Next, State: Waiting, Trigger: ByClock, Created: s.Now}
			run.save(s, s.Name)
			open, queued = append(open, run), queued+1
		}
		s.Last, s.Next, s.Unpruned = s.Next, rule.After(s.Next), s.Unpruned+1
		s.save(s)
	}
	return open, nil
}

// alertIfForgotten tells, once, that a suspension has kept a run from being in time.
func (s *stepper) alertIfForgotten() {
	if s.Deadline == 0 || s.Alert.IsEmpty() || s.Alerted.Equal(s.Suspended) || !s.Covers(s.Next) || !s.Reached(latest(s.Next, s.Suspended).Add(s.Deadline)) {
		return
	}
	s.raise("LATE", s.Next, "is late", "It never started: the schedule is suspended.")
	s.Alerted = s.Suspended
	s.save(s)
}

func (s *stepper) raise(kind string, nominal time.Time, predicate, detail string) {
	summary := fmt.Sprintf("The run of %s for %s %s", s.Name, s.show(nominal), predicate)
	alert.Raise(s, s.Now, alert.Event{Kind: kind, Source: s.Name, Owner: s.Owner, Nominal: nominal, Summary: summary, Detail: detail}, s.Alert)
}

// countRunning keeps the attempts that their runs still want. A backfill's may lie behind runs that a step does not reach.
func (s *stepper) countRunning() error {
	for _, task := range s.Tasks() {
		run, err := core.Load[Run](s, runsOf(s.Name)+task.Part)
		if err != nil {
			return err
		}
		if run != nil && run.Token == task.Token && s.Keep(task.Token) {
			s.running++
		}
	}
	return nil
}

// advanceBackfill goes in order, and only as far as the first run that will start without anybody's help.
func (s *stepper) advanceBackfill() error {
	looked := 0
	for key := range s.Scan(openOf(s.Name, core.Backfill)) {
		run, err := s.runAt(key)
		if err != nil {
			return err
		}
		if looked++; looked > maxOpen {
			break
		}
		if inLine, err := s.advance(run); inLine || err != nil {
			return err
		}
	}
	return nil
}

// advance takes a run as far as it can go, and reports whether it now only awaits its turn or a run upstream.
func (s *stepper) advance(run *Run) (inLine bool, err error) {
	before := core.Fingerprint(run)
	if run.State == Running && !s.Keep(run.Token) {
		s.afterAttempt(run)
	}
	if run.State == Waiting {
		inLine, err = s.tryToStart(run)
	}
	if run.IsOpen() {
		s.checkDeadline(run)
	}
	if core.Fingerprint(run) != before {
		run.save(s, s.Name)
	}
	return inLine, err
}

func (s *stepper) afterAttempt(run *Run) {
	interrupted := run.Token != ""
	run.State, run.Token = Waiting, ""
	switch {
	case interrupted && run.Attempts-run.Failures >= maxInterruptions:
		s.fail(run, fmt.Sprintf("its master stopped while it ran, %d times", maxInterruptions))
	case interrupted:
		run.Log.Add(s.Now, "The master that ran it has stopped or no longer leads. Nothing was committed, so it starts again.")
	case run.Failures > s.Retries:
		s.fail(run, run.Error)
	default:
		run.NotBefore = s.Now.Add(s.RetryPause)
		run.Log.Add(s.Now, "Attempt %d failed: %s", run.Attempts, run.Error)
	}
}

func (s *stepper) fail(run *Run, cause string) {
	run.end(s.Now, Failed, cause)
	if run.Trigger == ByBackfill {
		if s.Alerted.Equal(run.Created) {
			return
		}
		s.Alerted = run.Created
		s.save(s)
		cause += "\nIt is the first failure of a backfill. sys.schedule_runs shows any others."
	}
	s.raise("FAILED", run.Nominal, "has failed", cause)
}

func (s *stepper) tryToStart(run *Run) (inLine bool, err error) {
	run.Stalled = false
	switch {
	case !s.Suspended.IsZero() && (run.Trigger == ByClock || !run.Created.After(s.Suspended)):
		run.WaitingFor, run.Stalled = "the schedule to be resumed", true
		return false, nil
	case !s.Reached(run.NotBefore):
		run.WaitingFor = "its retry at " + s.show(run.NotBefore)
		return false, nil
	}
	found, err := s.obstacle(s, run)
	if err != nil {
		return false, err
	}
	if found.kind != none {
		s.await(run, found)
		return run.IsOpen() && !run.Stalled, nil
	}
	if s.full = s.full || s.running >= s.Concurrency; !s.full {
		if token, admitted := s.Start(run.lane(), run.Nominal.UTC().Format(timeKey)); admitted {
			s.running++
			run.State, run.Token, run.Started, run.Attempts, run.WaitingFor = Running, token, s.Now, run.Attempts+1, ""
			return false, nil
		}
	}
	run.WaitingFor, s.full = "its turn", true
	return true, nil
}

// isHistory reports whether a run was asked for after its time, so that its inputs are there by now or never will be.
func (s *stepper) isHistory(run *Run) bool {
	return run.Trigger == ByBackfill || run.Trigger == ByClock && run.Nominal.Before(s.Created)
}

func (s *stepper) await(run *Run, found obstacle) {
	run.WaitingFor, run.Stalled = found.what, found.kind != upstreamPending
	since := run.Created
	if s.isHistory(run) {
		since = run.Nominal
	}
	switch {
	case found.kind == upstreamSkipped:
		run.end(s.Now, Skipped, "it needs "+found.what)
	case found.kind == upstreamFailed && run.Trigger == ByBackfill:
		s.fail(run, "it needs "+found.what)
	case s.Timeout == nil || s.isHistory(run) && found.kind < dataMissing || !s.Reached(since.Add(*s.Timeout)):
	case s.SkipOnTimeout:
		run.end(s.Now, Skipped, "timed out waiting for "+found.what)
	default:
		s.fail(run, "timed out waiting for "+found.what)
	}
}

func (s *stepper) checkDeadline(run *Run) {
	due := run.Nominal.Add(s.Deadline)
	if s.Deadline == 0 || run.Late || run.Trigger == ByBackfill || due.Before(s.Created) || !s.Reached(due) {
		return
	}
	doing := "It is still running."
	if run.State == Waiting {
		if doing = "It is waiting for " + run.WaitingFor + "."; run.Attempts == 0 {
			doing = "It has not started. " + doing
		}
	}
	if run.Late = true; s.FailAtDeadline {
		s.fail(run, "it missed its deadline. "+strings.ReplaceAll(doing, " is ", " was "))
		return
	}
	run.Log.Add(s.Now, "The deadline has passed. %s", doing)
	s.raise("LATE", run.Nominal, "is late", doing)
}

// prune removes the oldest runs that have ended, beyond those that are kept.
func (s *stepper) prune() error {
	if s.Unpruned < pruneEvery {
		return nil
	}
	runs, err := s.Runs(s.Unwatched())
	for _, run := range runs[:max(0, len(runs)-keptRuns)] {
		if !run.IsOpen() && (run.Trigger != ByBackfill || s.Now.Sub(run.Ended) > keptBackfills) {
			s.Delete(RunID{s.Name, run.Nominal}.key())
			s.Forgotten = latest(s.Forgotten, run.Nominal.Add(time.Second))
		}
	}
	s.Since, s.Unpruned = latest(s.Since, s.Forgotten), 0
	s.save(s)
	return err
}
