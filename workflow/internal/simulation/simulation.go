// Package simulation plays the scheduler's core out one event at a time, with crashes and a clock that jumps, from a seed.
package simulation

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"skep/internal/journal"
	"skep/workflow/core"
)

// World is a leader, the work that it has started, and the work of leaders before it, which may yet try to commit.
type World struct {
	Journal  *journal.Journal
	Random   *rand.Rand
	Machines []core.Machine
	// Time is also what Now gives.
	Time time.Time
	// Do does a task. It is the machine's Work by default.
	Do func(core.Launch)

	core             *core.Core
	view             *journal.View
	changed          []string
	running, zombies []core.Launch
}

// Now implements vfs.Clock.
func (w *World) Now() time.Time { return w.Time }

// Run goes through random events while the clock moves to end, and then lets everything finish.
func (w *World) Run(t *testing.T, end time.Time, events int) {
	w.Journal.Subscribe("", func(view *journal.View, writes []journal.Write) {
		w.view = view
		for _, write := range writes {
			w.changed = append(w.changed, write.Key)
		}
	})
	if w.Do == nil {
		w.Do = func(launch core.Launch) { launch.Machine.Work(context.Background(), launch.Task) }
	}
	w.crash()
	stride := end.Sub(w.Time) * 10 / time.Duration(events)
	for range events {
		switch chance := w.Random.IntN(100); {
		case chance < 40:
			w.round(t, true)
		case chance < 70:
			w.finish()
		case chance < 75:
			w.Time = w.Time.Add(-time.Duration(w.Random.Int64N(int64(2 * stride))))
		case chance < 90:
			w.Time = slices.MinFunc([]time.Time{end, w.Time.Add(stride)}, time.Time.Compare)
		case chance < 94:
			w.crash()
		case len(w.zombies) > 0:
			w.Do(w.take(&w.zombies))
		}
	}
	w.Time = end
	for rounds := 0; w.round(t, false) || w.finish(); rounds++ {
		if rounds > 100*events {
			t.Fatal("the scheduler does not come to rest")
		}
	}
	for _, zombie := range w.zombies {
		w.Do(zombie)
	}
}

func (w *World) take(from *[]core.Launch) core.Launch {
	i := w.Random.IntN(len(*from))
	taken := (*from)[i]
	*from = slices.Delete(*from, i, i+1)
	return taken
}

func (w *World) crash() {
	w.core = core.New(w.view, core.Limits{3, 2, 1}, w.Machines...)
	w.zombies, w.running, w.changed = append(w.zombies, w.running...), nil, nil
}

func (w *World) observe() {
	w.core.Observe(w.view, w.changed)
	w.changed = nil
}

// round may have its commit overtaken by that of work, be lost, or land without the leader hearing of it.
func (w *World) round(t *testing.T, faulty bool) bool {
	w.observe()
	round := w.core.Round(w.Time)
	if round == nil {
		return false
	}
	if round.Errors != nil {
		t.Fatal(round.Errors)
	}
	chance := w.Random.IntN(20)
	if faulty && chance == 0 && len(w.zombies) > 0 {
		w.Do(w.take(&w.zombies))
	}
	var err error
	if batch := round.Batch(); len(batch.Writes) > 0 && (!faulty || chance != 1) {
		_, err = w.Journal.Commit(t.Context(), batch)
	}
	if err != nil || faulty && (chance == 1 || chance == 2) {
		round.Refused()
		return true
	}
	// Work that is told to stop may be too far gone.
	started, _ := round.Committed()
	w.running = append(w.running, started...)
	return true
}

func (w *World) finish() bool {
	if len(w.running) == 0 {
		return false
	}
	launch := w.take(&w.running)
	w.Do(launch)
	w.observe()
	w.core.Finished(launch.Task.Token)
	return true
}
