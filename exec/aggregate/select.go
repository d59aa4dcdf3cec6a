package aggregate

import (
	"math"
	"slices"

	"skep/exec/vector"
	"skep/sql/types"
)

// selector finds floats by rank. It sorts only as far as it must, until it has been asked for too many.
type selector struct {
	values []float64
	// credit is how many more values may be moved before they are all sorted.
	credit int
	sorted bool
}

// load reports false unless the rows are floats that all have a place in the order.
func (s *selector) load(column *vector.Vector, rows []int32) bool {
	const passes = 16
	if !column.Type.IsFloating() {
		return false
	}
	s.values, s.credit, s.sorted = vector.Resize(s.values, len(rows)), passes*len(rows), false
	vector.GatherSlice(s.values, column.Floats, rows)
	return !slices.ContainsFunc(s.values, math.IsNaN)
}

func (s *selector) at(rank int) types.Value {
	part, wanted := s.values, rank
	for !s.sorted {
		if s.credit -= len(part); s.credit < 0 {
			slices.Sort(s.values)
			s.sorted = true
			break
		}
		a, b, c := part[0], part[len(part)/2], part[len(part)-1]
		pivot := max(min(a, b), min(max(a, b), c))
		below := moveBelow(part, pivot)
		if wanted < below {
			part = part[:below]
			continue
		}
		if below == 0 {
			// The pivot is the least, so this parts its equals from the rest.
			if below = moveBelow(part, math.Nextafter(pivot, math.Inf(1))); wanted < below || below == 0 {
				return types.Value{Float: pivot}
			}
		}
		part, wanted = part[below:], wanted-below
	}
	return types.Value{Float: s.values[rank]}
}

// moveBelow brings the values that are less than the pivot to the front, and counts them. It does not branch.
//
//go:noinline
func moveBelow(values []float64, pivot float64) (count int) {
	for i, value := range values {
		values[i], values[count] = values[count], value
		count += vector.Bit(value < pivot)
	}
	return count
}
