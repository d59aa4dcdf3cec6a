// Package sketch estimates distinct counts in a form that can be merged, and merges column statistics.
package sketch

import (
	"math"
	"math/bits"

	"skep/sql/types"
)

const indexBits = 8

// Sketch is a HyperLogLog of 256 registers, with a standard error of 6.5%. Its zero value is empty. Sketches are
// stored, so the hashes that feed them must never change.
type Sketch [1 << indexBits]uint8

// Add counts a well-mixed hash.
func (s *Sketch) Add(hash uint64) {
	rank := uint8(bits.TrailingZeros64(hash|1<<(63-indexBits))) + 1
	if register := &s[hash>>(64-indexBits)]; rank > *register {
		*register = rank
	}
}

// Mix turns a number into a hash, by SplitMix64's steps.
func Mix(n uint64) uint64 {
	n += 0x9e3779b97f4a7c15
	n = (n ^ n>>30) * 0xbf58476d1ce4e5b9
	n = (n ^ n>>27) * 0x94d049bb133111eb
	return n ^ n>>31
}

// Merge adds all that another sketch has seen.
func (s *Sketch) Merge(other *Sketch) {
	for i, rank := range other {
		s[i] = max(s[i], rank)
	}
}

// Estimate is the number of distinct hashes seen.
func (s *Sketch) Estimate() int64 {
	const m = float64(len(s))
	var sum, empty float64
	for _, rank := range s {
		sum += 1 / float64(uint64(1)<<(rank&63))
		if rank == 0 {
			empty++
		}
	}
	estimate := 0.7213 / (1 + 1.079/m) * m * m / sum
	if estimate <= 2.5*m && empty > 0 {
		estimate = m * math.Log(m/empty)
	}
	return int64(math.Round(min(estimate, 1<<62)))
}

func decode(stored []byte) *Sketch {
	if len(stored) != len(Sketch{}) {
		return nil
	}
	return (*Sketch)(stored)
}

// MergeStats describes two sets of rows together. Neither argument is changed. A set without a range leaves the whole
// without one, unless its sketch shows that it has no values.
func MergeStats(a, b types.ColumnStats) types.ColumnStats {
	sketchA, sketchB := decode(a.Sketch), decode(b.Sketch)
	merged := types.ColumnStats{Nulls: a.Nulls + b.Nulls, Distinct: max(a.Distinct, b.Distinct)}
	if a.Nulls < 0 || b.Nulls < 0 {
		merged.Nulls = -1
	}
	switch {
	case a.HasRange && b.HasRange:
		merged.HasRange, merged.Min, merged.Max = true, a.Min, a.Max
		if b.Min.Compare(a.Min) < 0 {
			merged.Min = b.Min
		}
		if b.Max.Compare(a.Max) > 0 {
			merged.Max = b.Max
		}
	case sketchA != nil && *sketchA == Sketch{}:
		merged.HasRange, merged.Min, merged.Max = b.HasRange, b.Min, b.Max
	case sketchB != nil && *sketchB == Sketch{}:
		merged.HasRange, merged.Min, merged.Max = a.HasRange, a.Min, a.Max
	}
	if sketchA != nil && sketchB != nil {
		union := *sketchA
		union.Merge(sketchB)
		merged.Sketch, merged.Distinct = union[:], union.Estimate()
	}
	return merged
}

// NoRows describes an empty set, from which MergeStats can start.
func NoRows() types.ColumnStats { return types.ColumnStats{Sketch: make([]byte, len(Sketch{}))} }
