package plan

import (
	"slices"

	"skep/exec/function"
	"skep/sql/types"
)

// MayHold reports whether any row that stats describes could make the condition true. It prunes files and row groups.
func (e *Expr) MayHold(stats func(Column) types.ColumnStats) bool {
	switch {
	case e.Op == OpAnd:
		return !slices.ContainsFunc(e.Args, func(arg *Expr) bool { return !arg.MayHold(stats) })
	case e.Op == OpOr:
		return slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.MayHold(stats) })
	case e.IsCall(function.IsNull) && e.Args[0].Op == OpColumn:
		return stats(e.Args[0].Column).Nulls != 0
	case e.IsCall(function.In) && e.Args[0].Op == OpColumn && !e.Args[0].Type.IsFloating():
		bounds := stats(e.Args[0].Column)
		return slices.ContainsFunc(e.Args[1:], func(item *Expr) bool { return mayCompare(bounds, function.Equal, *item.Value) })
	}
	// Parquet's bounds leave NaN out, and NaN is above every number, so floats are not pruned.
	if column, op, constant, ok := e.Comparison(); ok && !e.Args[0].Type.IsFloating() {
		return mayCompare(stats(column), op, constant)
	}
	return true
}

func mayCompare(bounds types.ColumnStats, op function.ID, constant types.Value) bool {
	if !bounds.HasRange {
		return true
	}
	low, high := bounds.Min.Compare(constant), bounds.Max.Compare(constant)
	switch op {
	case function.Equal:
		return low <= 0 && high >= 0
	case function.Less:
		return low < 0
	case function.LessEqual:
		return low <= 0
	case function.Greater:
		return high > 0
	case function.GreaterEqual:
		return high >= 0
	}
	return true
}
