package placement

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"skep/internal/seeds"
)

func randomWorkers(random *rand.Rand) []Worker {
	workers := make([]Worker, 1+random.IntN(12))
	rackCount := 1 + random.IntN(4)
	for i := range workers {
		workers[i] = Worker{ID: fmt.Sprint("w", i), Rack: fmt.Sprint("r", random.IntN(rackCount)), Free: 100, Stored: random.Int64N(100), Reachable: true, Counts: true}
	}
	return workers
}

func TestNewBlocksStartAtTheWriterAndSpanTwoRacks(t *testing.T) {
	seeds.Each(t, 200, func(t *testing.T, random *rand.Rand) {
		workers := randomWorkers(random)
		chosen := Choose(random, workers, nil, "w0", 3, 1)
		if len(chosen) != min(3, len(workers)) || chosen[0].ID != "w0" || racks(chosen) < min(2, racks(workers)) {
			t.Fatalf("chose %v of %v", chosen, workers)
		}
		if got := Choose(random, workers, nil, "w0", 3, 101); len(got) > 0 {
			t.Fatalf("chose full workers: %v", got)
		}
	})
}

// The model of the journal is the list of a block's holders, which follows each plan while workers come and go.
func TestRepairsNeverEndangerABlockAndConverge(t *testing.T) {
	seeds.Each(t, 200, func(t *testing.T, random *rand.Rand) {
		workers, want := randomWorkers(random), 1+random.IntN(4)
		held := map[string]bool{"w0": true}
		holders := func() []Worker { return filter(workers, func(w Worker) bool { return held[w.ID] }) }
		step := func() bool {
			plan := Plan(random, workers, holders(), want, 1)
			for _, added := range plan.Add {
				if held[added.ID] || !added.accepts(1) {
					t.Fatalf("added %v", added)
				}
				held[added.ID] = true
			}
			for _, dropped := range plan.Drop {
				delete(held, dropped.ID)
			}
			if safe := filter(holders(), func(w Worker) bool { return w.Reachable && w.Counts }); len(plan.Drop) > 0 && len(safe) < want {
				t.Fatalf("dropped %v, and left %v", plan.Drop, safe)
			}
			return len(plan.Add)+len(plan.Drop) > 0
		}
		for range 50 {
			worker := &workers[random.IntN(len(workers))]
			worker.Reachable, worker.Counts, want = random.IntN(3) > 0, random.IntN(3) > 0, max(1, want+random.IntN(3)-1)
			step()
		}
		for i := range workers {
			workers[i].Reachable, workers[i].Counts = true, true
		}
		if moved := []bool{step(), step(), step(), step()}; !slices.Contains(moved, false) {
			t.Fatal("the repairs do not end")
		}
		if got := holders(); len(got) != min(want, len(workers)) || racks(got) < min(2, want, racks(workers)) {
			t.Fatalf("want %d: %v of %v", want, got, workers)
		}
	})
}
