package query

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"skep/dfs"
	"skep/engine"
	"skep/internal/auth"
	"skep/internal/journal"
	"skep/workflow/recur"
)

// obstacle is why a run cannot start. Its zero value means that it can.
type obstacle struct {
	kind obstacleKind
	what string
}

// obstacleKind rises with how final it is.
type obstacleKind uint8

const (
	none obstacleKind = iota
	// upstreamPending is a run that is on its way, and upstreamStalled one that waits for data itself.
	upstreamPending
	upstreamStalled
	dataMissing
	upstreamFailed
	upstreamSkipped
)

func (o *obstacle) add(kind obstacleKind, format string, args ...any) {
	if kind > o.kind {
		*o = obstacle{kind, fmt.Sprintf(format, args...)}
	}
}

// obstacle looks at a run's inputs with its owner's rights.
func (d *Schedule) obstacle(state journal.Reader, run *Run) (found obstacle, _ error) {
	upstreams := map[string][]time.Time{}
	for _, id := range run.After {
		upstreams[id.Schedule] = append(upstreams[id.Schedule], id.Nominal)
	}
	for _, name := range slices.Sorted(maps.Keys(upstreams)) {
		if err := found.addBackfilled(state, name, upstreams[name]); err != nil {
			return found, err
		}
	}
	for _, input := range d.Inputs {
		if input.Schedule != "" {
			if err := found.addUpstream(state, d, input.Schedule, run.Nominal); err != nil {
				return found, err
			}
		}
	}
	// What a run upstream will bring is not yet missing.
	for i := 0; i < len(d.Inputs) && found.kind == none; i++ {
		if input := d.Inputs[i]; input.Schedule == "" {
			if what, present, err := input.hasData(state, d, run.Nominal); err != nil {
				found.add(dataMissing, "%s (%v)", what, err)
			} else if !present {
				found.add(dataMissing, "%s", what)
			}
		}
	}
	return found, nil
}

func (in Input) hasData(state journal.Reader, d *Schedule, nominal time.Time) (what string, present bool, err error) {
	owner, err := auth.Lookup(state, d.Owner)
	if err != nil {
		return in.String(), false, err
	}
	if in.File == "" {
		return in.hasPartition(state, owner, nominal, d.Zone())
	}
	path, err := fillIn(in.File, nominal, d.Zone())
	if what = "file " + path; err != nil {
		return what, false, err
	}
	matches, err := dfs.NewTree(state, dfs.As(owner)).Glob(path)
	if errors.Is(err, dfs.ErrNotFound) {
		err = nil
	}
	return what, slices.ContainsFunc(matches, func(file dfs.Status) bool { return !strings.HasSuffix(file.Path, "._COPYING_") }), err
}

func (in Input) hasPartition(state journal.Reader, who auth.Principal, nominal time.Time, zone *time.Location) (what string, present bool, err error) {
	filled := Input{Table: in.Table, Partition: map[string]string{}}
	for column, value := range in.Partition {
		if filled.Partition[column], err = fillIn(value, nominal, zone); err != nil {
			return in.String(), false, err
		}
	}
	present, err = engine.HasPartition(state, who, in.Table, filled.Partition)
	return filled.String(), present, err
}

func (in Input) String() string {
	switch {
	case in.File != "":
		return "file " + in.File
	case in.Schedule != "":
		return "scheduled query " + in.Schedule
	}
	var terms []string
	for _, column := range slices.Sorted(maps.Keys(in.Partition)) {
		terms = append(terms, column+"="+in.Partition[column])
	}
	return fmt.Sprintf("partition %s of %s", strings.Join(terms, "/"), in.Table)
}

func (o *obstacle) addBackfilled(state journal.Reader, name string, times []time.Time) error {
	upstream, err := Find(state, name)
	if upstream == nil {
		o.add(upstreamFailed, "scheduled query %s, which has been dropped", name)
		return err
	}
	return o.addRuns(state, upstream, times)
}

func (o *obstacle) addUpstream(state journal.Reader, d *Schedule, name string, nominal time.Time) error {
	upstream, err := Find(state, name)
	if upstream == nil {
		o.add(dataMissing, "scheduled query %s, which does not exist", name)
		return err
	}
	edge, err := newLink(upstream, d, true)
	if err != nil {
		return err
	}
	return o.addRuns(state, upstream, edge.sources(nominal))
}

// addRuns needs every run to have succeeded or been skipped, and one at least not to have been skipped.
func (o *obstacle) addRuns(state journal.Reader, upstream *Schedule, times []time.Time) error {
	skipped := 0
	for _, nominal := range times {
		run, err := FindRun(state, RunID{upstream.Name, nominal})
		if err != nil {
			return err
		}
		kind, remark := none, ""
		switch {
		case run == nil && (nominal.Before(upstream.Since) || !upstream.Covers(nominal)):
		case run == nil && (!upstream.Suspended.IsZero() || nominal.Before(upstream.Next)):
			kind, remark = dataMissing, ", which has not been made"
		case run == nil || run.IsOpen() && !run.Stalled:
			kind = upstreamPending
		case run.IsOpen():
			kind = upstreamStalled
		case run.State == Skipped:
			if skipped++; skipped == len(times) {
				kind, remark = upstreamSkipped, ", which was skipped"
			}
		case run.State != Succeeded:
			kind, remark = upstreamFailed, ", which is "+string(run.State)
		}
		if kind > o.kind {
			o.add(kind, "the run of %s for %s%s", upstream.Name, upstream.show(nominal), remark)
		}
	}
	return nil
}

// link says which runs of one schedule a run of another depends on.
type link struct {
	up, down         recur.Rule
	upZone, downZone *time.Location
	// byDate pairs runs of the same date when each is the only one of its day, whichever is the earlier.
	byDate bool
}

func newLink(upstream, downstream *Schedule, byDate bool) (link, error) {
	up, upErr := upstream.Rule()
	down, downErr := downstream.Rule()
	return link{up, down, upstream.Zone(), downstream.Zone(), byDate}, errors.Join(upErr, downErr)
}

// reach is the latest upstream time that a run downstream takes in.
func (l link) reach(nominal time.Time) time.Time {
	if !l.byDate || !recur.AloneInDay(l.down, nominal, l.downZone) {
		return nominal
	}
	start, end := recur.DayOf(recur.Instant(recur.Wall(nominal, l.downZone), l.upZone), l.upZone)
	if same := recur.From(l.up, start); !same.IsZero() && same.Before(end) && recur.AloneInDay(l.up, same, l.upZone) {
		return same
	}
	return nominal
}

// maxSources bounds the work of a step. Of more runs than this upstream, only the newest are waited for.
const maxSources = 2000

// sources lists the upstream runs since the last one downstream or, if there are none, the latest before.
func (l link) sources(nominal time.Time) (times []time.Time) {
	reach := l.reach(nominal)
	if previous := recur.Before(l.down, nominal); !previous.IsZero() {
		times = slices.Collect(recur.Between(l.up, l.reach(previous).Add(time.Second), reach.Add(time.Second)))
	}
	if len(times) > 0 {
		return times[max(0, len(times)-maxSources):]
	}
	if last := recur.Until(l.up, reach); !last.IsZero() {
		return []time.Time{last}
	}
	return nil
}
