package logical

import (
	"math/bits"
	"slices"

	"skep/exec/plan"
)

// Set is a set of columns. Only Add changes one.
type Set []uint64

// SetOf makes a set.
func SetOf(columns ...plan.Column) (s Set) {
	s.Add(columns...)
	return s
}

// ColumnsOf gives the columns that some expressions read; nil entries are skipped.
func ColumnsOf(exprs ...*plan.Expr) (s Set) {
	for _, e := range exprs {
		if e != nil {
			e.VisitColumns(func(column plan.Column) { s.Add(column) })
		}
	}
	return s
}

// Add puts columns in the set.
func (s *Set) Add(columns ...plan.Column) {
	for _, column := range columns {
		for int(column/64) >= len(*s) {
			*s = append(*s, 0)
		}
		(*s)[column/64] |= 1 << (column % 64)
	}
}

func (s Set) word(i int) uint64 {
	if i < len(s) {
		return s[i]
	}
	return 0
}

func (s Set) combine(other Set, op func(a, b uint64) uint64) Set {
	result := make(Set, max(len(s), len(other)))
	for i := range result {
		result[i] = op(s.word(i), other.word(i))
	}
	return result
}

// Has tests one column.
func (s Set) Has(column plan.Column) bool { return s.word(int(column/64))>>(column%64)&1 != 0 }

// Union gives the columns in either.
func (s Set) Union(other Set) Set { return s.combine(other, func(a, b uint64) uint64 { return a | b }) }

// Intersect gives the columns in both.
func (s Set) Intersect(other Set) Set {
	return s.combine(other, func(a, b uint64) uint64 { return a & b })
}

// Minus gives the columns that other lacks.
func (s Set) Minus(other Set) Set {
	return s.combine(other, func(a, b uint64) uint64 { return a &^ b })
}

// IsEmpty reports whether there are no columns.
func (s Set) IsEmpty() bool {
	return !slices.ContainsFunc(s, func(word uint64) bool { return word != 0 })
}

// Covers reports whether e reads only columns of the set.
func (s Set) Covers(e *plan.Expr) bool {
	return !e.Any(func(part *plan.Expr) bool { return part.Op == plan.OpColumn && !s.Has(part.Column) })
}

// Touches reports whether e reads any column of the set.
func (s Set) Touches(e *plan.Expr) bool {
	return e.Any(func(part *plan.Expr) bool { return part.Op == plan.OpColumn && s.Has(part.Column) })
}

// List gives the columns in rising order.
func (s Set) List() []plan.Column {
	var columns []plan.Column
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			columns = append(columns, plan.Column(i*64+bits.TrailingZeros64(word)))
		}
	}
	return columns
}
