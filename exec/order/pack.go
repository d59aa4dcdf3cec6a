package order

import (
	"math/bits"

	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/types"
)

// packKeys replaces the leading integer keys by one number, if they fit in it. The rows are then read once, in their own order,
// and not again for each run of ties.
func (s *sorter) packKeys(rows int) {
	type digit struct {
		least, span uint64
		width       int
	}
	var digits []digit
	width := 0
	for _, key := range s.keys {
		column := s.in.Columns[key.Column]
		if column.Type.Layout() != types.LayoutInt || column.Highs != nil || len(s.keys) == 1 {
			break
		}
		least, most := column.Bounds()
		span := uint64(max(most, least) - least)
		// NULL goes before or after the values, which count from one.
		own := digit{least: uint64(least), span: span, width: bits.Len64(min(span, sign) + 2)}
		if width += own.width; width > 63 {
			break
		}
		digits = append(digits, own)
	}
	if len(digits) < 2 {
		return
	}
	packed := make([]int64, rows)
	for k, d := range digits {
		key := s.keys[k]
		column, flip := s.in.Columns[key.Column], -uint64(vector.Bit(key.Descending))
		// In a descending key, the complement of value-least is least-value-1.
		base, null := 1+(d.span+1)&flip, (d.span+2)*uint64(vector.Bit(!key.NullsFirst))
		for i, value := range column.Ints[:rows] {
			own := ((uint64(value) - d.least) ^ flip) + base
			if column.IsNull(i) {
				own = null
			}
			packed[i] = packed[i]<<(d.width&63) | int64(own)
		}
	}
	s.keys = append([]plan.SortKey{{Column: plan.Column(len(s.in.Columns))}}, s.keys[len(digits):]...)
	s.in.Columns = append(s.in.Columns, &vector.Vector{Type: types.BigInt, Len: rows, Ints: packed})
}
