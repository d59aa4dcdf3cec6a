package query

import (
	"slices"
	"time"

	"skep/internal/journal"
	"skep/workflow/recur"
)

// maxGaps bounds the times without a run that Missing lists for one schedule.
const maxGaps = 10_000

// NotRun is the state that Missing gives a nominal time that has no run.
const NotRun State = "NOT RUN"

// Missing lists, oldest first, the past nominal times that have no run that succeeded and none that is running.
func (d *Schedule) Missing(state journal.Reader, now time.Time) ([]*Run, error) {
	rule, err := d.Rule()
	if err != nil {
		return nil, err
	}
	missing, err := d.Runs(state)
	if err != nil {
		return nil, err
	}
	missing = slices.DeleteFunc(missing, func(run *Run) bool { return run.State == Succeeded || run.State == Running || run.Trigger == ByHand })
	gaps := 0
	for nominal := range recur.Between(rule, d.Since, now) {
		if d.Since.IsZero() || !d.Covers(nominal) || gaps == maxGaps {
			break
		}
		if _, exists := state.Get(RunID{d.Name, nominal}.key()); !exists {
			missing, gaps = append(missing, &Run{Nominal: nominal, State: NotRun}), gaps+1
		}
	}
	slices.SortFunc(missing, func(a, b *Run) int { return a.Nominal.Compare(b.Nominal) })
	return missing, nil
}
