package query

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"skep/internal/journal"
	"skep/internal/seeds"
	"skep/workflow/core"
	"skep/workflow/internal/simulation"
)

// Whatever crashes, and wherever the clock jumps, each nominal time lands once, and after the run that it waits for.
func TestSimulatedCrashes(t *testing.T) {
	seeds.Each(t, 20, func(t *testing.T, random *rand.Rand) {
		j, err := journal.OpenInMemory()
		if err != nil {
			t.Fatal(err)
		}
		defer j.Close()
		// The clocks of London go back on the 26th, and so show 01:30 twice.
		start, days := time.Date(2025, 10, 20, 12, 0, 0, 0, time.UTC), 12
		world := &simulation.World{Journal: j, Random: random, Machines: []core.Machine{Machine{}}, Time: start}
		err = j.Update(t.Context(), func(txn *journal.Txn) error {
			for name, inputs := range map[string][]Input{"first": nil, "second": {{Schedule: "first"}}} {
				d := &Schedule{
					Name: name, Created: start, Inputs: inputs, Concurrency: 1 + len(inputs), Retries: 100,
					Settings: map[string]string{zoneSetting: "Europe/London"}, Timing: Timing{Cron: "30 1 * * *"},
				}
				if err := d.place(nil, nil, start); err != nil {
					return err
				}
				d.save(txn)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		var landed []string
		world.Do = func(launch core.Launch) {
			fails := random.IntN(5) == 0
			err := j.Update(t.Context(), func(txn *journal.Txn) error {
				return conclude(txn, launch.Task, func(run *Run) {
					if fails {
						run.Token, run.Error, run.Failures = "", "it failed", run.Failures+1
					} else {
						run.end(world.Time, Succeeded, "")
					}
				})
			})
			if err == nil && !fails {
				landed = append(landed, launch.Task.Entity+launch.Task.Part)
			} else if err != nil && !errors.Is(err, core.ErrReplaced) {
				t.Fatal(err)
			}
		}
		world.Run(t, start.AddDate(0, 0, days), 400)
		for day := range days {
			nominal := time.Date(2025, 10, 21+day, 0, 30, 0, 0, time.UTC)
			if day > 5 {
				nominal = nominal.Add(time.Hour)
			}
			first, second := slices.Index(landed, "first"+nominal.Format(timeKey)), slices.Index(landed, "second"+nominal.Format(timeKey))
			if first < 0 || second < first || len(landed) != 2*days {
				t.Fatalf("%s is not there once for each, in order: %v", nominal, landed)
			}
		}
	})
}
