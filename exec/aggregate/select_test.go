package aggregate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"skep/exec/vector"
	"skep/sql/types"
)

func TestSelectingAgreesWithSorting(t *testing.T) {
	for seed := range uint64(500) {
		random, column := rand.New(rand.NewPCG(seed, 0)), vector.New(types.Double)
		pool := []float64{math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), math.MaxFloat64}[:seed%6]
		for range 1 + random.IntN(1<<random.IntN(9)) {
			pool = append(pool, random.NormFloat64())
		}
		for range 1 + random.IntN(300) {
			column.AppendValue(types.Value{Float: pool[random.IntN(len(pool))]})
		}
		var s selector
		s.load(column, vector.AllRows(column.Len))
		want := slices.Sorted(slices.Values(column.Floats))
		for _, rank := range random.Perm(column.Len) {
			if got := s.at(rank).Float; got != want[rank] {
				t.Fatalf("seed %d: rank %d is %g, not %g", seed, rank, got, want[rank])
			}
		}
	}
}
