// Package placement decides which workers hold a block's replicas. It does no I/O, and takes its randomness from the
// caller, so that a simulation can replay it.
package placement

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// Worker is a place for replicas.
type Worker struct {
	ID, Rack string
	// Free and Stored are in bytes.
	Free, Stored int64
	// Reachable workers can be read from and written to now.
	Reachable bool
	// Counts is set if the worker's replicas count as copies: it is neither dead nor retiring.
	Counts bool
}

func (w Worker) accepts(size int64) bool { return w.Reachable && w.Counts && w.Free >= size }

func hasID(workers []Worker, id string) bool {
	return slices.ContainsFunc(workers, func(w Worker) bool { return w.ID == id })
}

func racks(workers []Worker) int {
	seen := map[string]bool{}
	for _, worker := range workers {
		seen[worker.Rack] = true
	}
	return len(seen)
}

// Choose adds workers to those that hold a block until there are want, or no more can take it, and returns the added
// ones. The writer comes first, then a worker on another rack, then its neighbour: a rack can be lost, and the block
// crosses between racks once.
func Choose(random *rand.Rand, workers, holders []Worker, writer string, want int, size int64) []Worker {
	all := slices.Clone(holders)
	for len(all) < want {
		open := filter(workers, func(w Worker) bool { return w.accepts(size) && !hasID(all, w.ID) })
		if len(open) == 0 {
			break
		}
		oneRack := racks(all) == 1
		preferred := filter(open, func(w Worker) bool {
			switch {
			case len(all) == 0:
				return w.ID == writer
			case oneRack:
				return w.Rack != all[0].Rack
			}
			return len(all) == 2 && w.Rack == all[1].Rack
		})
		if len(preferred) > 0 {
			open = preferred
		}
		// The emptier of two random workers evens the load without sending every writer to the same one.
		a, b := open[random.IntN(len(open))], open[random.IntN(len(open))]
		if b.Stored < a.Stored {
			a = b
		}
		all = append(all, a)
	}
	return all[len(holders):]
}

func filter(workers []Worker, keep func(Worker) bool) (kept []Worker) {
	for _, worker := range workers {
		if keep(worker) {
			kept = append(kept, worker)
		}
	}
	return kept
}

// Repair is the next step towards a block's target: replicas to add or, once none are needed, replicas to drop.
type Repair struct{ Add, Drop []Worker }

// Plan compares a block's good replicas with its target. A replica is dropped only if want others are reachable.
func Plan(random *rand.Rand, workers, holders []Worker, want int, size int64) Repair {
	counted := filter(holders, func(w Worker) bool { return w.Counts })
	if len(counted) < want {
		return Repair{Add: Choose(random, workers, counted, "", want, size)}
	}
	if want > 1 && racks(counted) == 1 {
		elsewhere := filter(workers, func(w Worker) bool { return w.Rack != counted[0].Rack })
		if added := Choose(random, elsewhere, counted, "", len(counted)+1, size); len(added) > 0 {
			return Repair{Add: added}
		}
	}
	kept := filter(counted, func(w Worker) bool { return w.Reachable })
	if len(kept) < want {
		return Repair{}
	}
	slices.SortStableFunc(kept, func(a, b Worker) int { return cmp.Compare(b.Stored, a.Stored) })
	for spread := min(racks(kept), want, 2); len(kept) > want; {
		for i := range kept {
			if rest := slices.Delete(slices.Clone(kept), i, i+1); racks(rest) >= spread {
				kept = rest
				break
			}
		}
	}
	// A silent worker's replica is left alone until the worker is back, or dead.
	return Repair{Drop: filter(holders, func(w Worker) bool { return !hasID(kept, w.ID) && (w.Reachable || !w.Counts) })}
}

// Rebalance proposes to move one replica from a worker that is fuller than the average by more than threshold, a
// fraction of its capacity, to one that is emptier than the average. The block stays on as many racks as it needs.
func Rebalance(workers, holders []Worker, size int64, threshold float64) (from, to Worker, ok bool) {
	var stored, capacity float64
	usable := filter(workers, func(w Worker) bool { return w.Reachable && w.Counts })
	for _, worker := range usable {
		stored, capacity = stored+float64(worker.Stored), capacity+float64(worker.Stored+worker.Free)
	}
	excess := func(w Worker, change int64) float64 {
		return float64(w.Stored+change)/float64(w.Stored+w.Free) - stored/capacity
	}
	slices.SortStableFunc(usable, func(a, b Worker) int { return cmp.Compare(excess(a, 0), excess(b, 0)) })
	for _, from := range slices.Backward(usable) {
		if !hasID(holders, from.ID) || excess(from, 0) <= 0 {
			continue
		}
		rest := filter(holders, func(w Worker) bool { return w.ID != from.ID })
		for _, to := range usable {
			needed := excess(from, 0) > threshold || excess(to, 0) < -threshold
			helps := excess(to, 0) < 0 && excess(to, size) <= excess(from, -size)
			if needed && helps && to.accepts(size) && !hasID(holders, to.ID) && racks(append(rest, to)) >= min(racks(holders), 2) {
				return from, to, true
			}
		}
	}
	return from, to, false
}
