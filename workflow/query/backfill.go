package query

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"skep/internal/journal"
	"skep/sql/ast"
	"skep/sql/sqlerr"
	"skep/workflow/recur"
)

const maxBackfillRuns = 100_000

// stage is one schedule's part of a backfill.
type stage struct {
	*Schedule
	// step is one more than that of any stage that it depends on.
	step int
	runs []*Run
}

// Backfill queues the runs of a range, and those downstream of them, and returns them in the order of their steps.
func (st Statements) Backfill(request *ast.Backfill) (rows [][]string, _ error) {
	state := st.Catalog.State()
	root, err := findOwn(state, st.User, request.Name)
	if err != nil {
		return nil, err
	}
	first := &stage{Schedule: root, step: 1}
	if first.runs, err = st.askedFor(state, root, request); err != nil {
		return nil, err
	}
	stages := []*stage{first}
	if !request.Only {
		if stages, err = st.addDownstream(first); err != nil {
			return nil, err
		}
	}
	for _, stage := range stages {
		for _, run := range stage.runs {
			old, err := FindRun(state, RunID{stage.Name, run.Nominal})
			if err != nil {
				return nil, err
			}
			rows = append(rows, []string{strconv.Itoa(stage.step), stage.Name, stage.show(run.Nominal), string(cmp.Or(old, &Run{State: "NONE"}).State)})
		}
	}
	queue := func(txn *journal.Txn) error {
		for _, stage := range stages {
			if err := st.queue(txn, stage, request.Force); err != nil {
				return err
			}
		}
		return nil
	}
	if request.DryRun {
		return rows, st.warnOfDoubling(state, stages, request.Force)
	}
	return rows, st.carry(root.Name, queue)
}

func tooManyRuns() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "a backfill may have at most %d runs", maxBackfillRuns).WithHint("Take a shorter range.")
}

func (st Statements) askedFor(state journal.Reader, d *Schedule, request *ast.Backfill) (runs []*Run, _ error) {
	start, _, startErr := ReadSpan(request.From, d.Zone())
	_, end, endErr := ReadSpan(request.To, d.Zone())
	rule, err := d.Rule()
	if err = cmp.Or(startErr, endErr, err); err != nil {
		return nil, err
	}
	var times []time.Time
	for nominal := range recur.Between(rule, start, earliest(end, st.Now)) {
		if times = append(times, nominal); len(times) > maxBackfillRuns {
			return nil, tooManyRuns()
		}
	}
	// The exact time of a run of EXECUTE, or of an earlier timing, names it too.
	if _, exists := state.Get(RunID{d.Name, start}.key()); exists && end.Sub(start) == time.Second {
		times = []time.Time{start}
	}
	if len(times) == 0 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%q has no past nominal time from %s to %s", d.Name, request.From, request.To).
			WithHint("It runs %s, in %s.", d.Timing.Text, d.Zone())
	}
	for _, nominal := range times {
		old, err := FindRun(state, RunID{d.Name, nominal})
		if err != nil {
			return nil, err
		}
		if !request.Missing || old == nil || old.State != Succeeded {
			runs = append(runs, &Run{Nominal: nominal})
		}
	}
	return runs, nil
}

// addDownstream returns the stages in an order in which each follows those that it depends on.
func (st Statements) addDownstream(first *stage) ([]*stage, error) {
	graph, err := newGraph(st.Catalog)
	if err != nil {
		return nil, err
	}
	stages, total := []*stage{first}, len(first.runs)
	for _, d := range graph.downstreamOf(first.Name) {
		// In a circle, one that an earlier stage waits for cannot also come after it.
		if waiters := graph.waitingFor(d.Name); slices.ContainsFunc(stages, func(earlier *stage) bool { return waiters[earlier.Name] }) {
			continue
		}
		next := &stage{Schedule: d}
		for _, upstream := range stages {
			if feeds, waits := graph.feeds(upstream.Schedule, d); feeds {
				if err := next.follow(upstream, waits, st.Now); err != nil {
					return nil, err
				}
			}
		}
		if len(next.runs) == 0 {
			continue
		}
		if d.Authorize(st.User) != nil {
			st.Notice(fmt.Sprintf("a scheduled query of %s's is downstream, and is left out: only its owner can rerun it", d.Owner))
			continue
		}
		if stages, total = append(stages, next), total+len(next.runs); total > maxBackfillRuns {
			return nil, tooManyRuns()
		}
	}
	slices.SortStableFunc(stages, func(a, b *stage) int { return cmp.Compare(a.step, b.step) })
	return stages, nil
}

// follow adds the past runs that depend on a run of upstream. Without WAIT FOR, those are the ones that could have seen it.
func (s *stage) follow(upstream *stage, waits bool, now time.Time) error {
	edge, err := newLink(upstream.Schedule, s.Schedule, waits)
	if len(upstream.runs) == 0 || err != nil {
		return err
	}
	// Pairing by date, in two zones, can reach two days either way.
	const slack = 2 * recur.Day
	start, end := upstream.runs[0].Nominal, upstream.runs[len(upstream.runs)-1].Nominal
	if end = latest(edge.up.After(end), edge.down.After(end)).Add(time.Second); waits && recur.AloneInDay(edge.down, recur.From(edge.down, start), edge.downZone) {
		start, end = start.Add(-slack), end.Add(slack)
	}
	byNominal := func(run *Run, t time.Time) int { return run.Nominal.Compare(t) }
	for nominal := range recur.Between(edge.down, start, earliest(end, now)) {
		var after []RunID
		for _, source := range edge.sources(nominal) {
			if _, reruns := slices.BinarySearchFunc(upstream.runs, source, byNominal); reruns {
				after = append(after, RunID{upstream.Name, source})
			}
		}
		if after == nil || !s.Covers(nominal) {
			continue
		}
		i, known := slices.BinarySearchFunc(s.runs, nominal, byNominal)
		if !known {
			if s.runs = slices.Insert(s.runs, i, &Run{Nominal: nominal}); len(s.runs) > maxBackfillRuns {
				return tooManyRuns()
			}
		}
		s.runs[i].After, s.step = append(s.runs[i].After, after...), max(s.step, upstream.step+1)
	}
	return nil
}

// doubling is the error of a rerun that would add its rows a second time.
func (d *Schedule) doubling(nominal time.Time, old *Run) error {
	if landed := old != nil && old.Landed || old == nil && nominal.Before(d.Forgotten); !landed || len(d.Lineage.Appends) == 0 {
		return nil
	}
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "running %q again for %s would add its rows to %s a second time", d.Name, d.show(nominal), d.Lineage.Appends[0]).
		WithHint("Have it use INSERT OVERWRITE, or DELETE first. MISSING leaves out the runs that succeeded, and FORCE runs them anyway.")
}

func (st Statements) warnOfDoubling(state journal.Reader, stages []*stage, force bool) error {
	for _, stage := range stages {
		for i := 0; i < len(stage.runs) && !force; i++ {
			old, err := FindRun(state, RunID{stage.Name, stage.runs[i].Nominal})
			if err != nil {
				return err
			}
			if refusal := stage.doubling(stage.runs[i].Nominal, old); refusal != nil {
				st.Notice("this backfill needs FORCE: " + refusal.Error())
				break
			}
		}
	}
	return nil
}

// queue replaces the runs. An attempt at one that is under way loses its token, and so cannot commit.
func (st Statements) queue(txn *journal.Txn, stage *stage, force bool) error {
	d, err := findOwn(txn, st.User, stage.Name)
	if err != nil {
		return err
	}
	for _, planned := range stage.runs {
		run := &Run{Nominal: planned.Nominal, State: Waiting, Trigger: ByBackfill, Created: st.Now, After: planned.After, WaitingFor: "its turn"}
		old, err := FindRun(txn, RunID{d.Name, run.Nominal})
		if err != nil {
			return err
		}
		if err := d.doubling(run.Nominal, old); err != nil && !force {
			return err
		}
		if old != nil {
			txn.Delete(old.openKey(d.Name))
			if run.Landed, run.Log = old.Landed, old.Log; old.IsOpen() && old.Trigger == ByClock && d.Suspended.IsZero() {
				// It keeps its place ahead of the backfill, and its deadline.
				run.Trigger, run.Created, run.Late = ByClock, old.Created, old.Late
			}
			run.Log.Add(st.Now, "%s asked for it to run again.", st.User.Name)
		}
		run.save(txn, d.Name)
	}
	return nil
}
