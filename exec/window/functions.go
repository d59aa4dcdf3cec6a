package window

import (
	"slices"

	"skep/exec/function"
	"skep/exec/vector"
	"skep/sql/dialect"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// Function declares a function that exists only over a window.
type Function struct {
	Name, Usage, Summary string
	minArgs, maxArgs     int
	// A function either ranks rows, giving a result of its own type, or picks the row whose argument is its result.
	result types.Type
	rank   func(at *place, args *vector.Batch, out *vector.Vector)
	pick   func(among *rowSet, at *place, frame span, n int64) (row int32, found bool)
}

// All lists the window functions.
var All = []*Function{
	{
		Name: "row_number", Usage: "row_number()", Summary: "The row's place in its partition, from 1.", result: types.BigInt,
		rank: func(at *place, _ *vector.Batch, out *vector.Vector) {
			out.Ints[at.index] = int64(at.row-at.partition.from) + 1
		},
	},
	{
		Name: "rank", Usage: "rank()", Summary: "The place of the row's first peer.", result: types.BigInt,
		rank: func(at *place, _ *vector.Batch, out *vector.Vector) {
			out.Ints[at.index] = int64(at.peers.from-at.partition.from) + 1
		},
	},
	{
		Name: "dense_rank", Usage: "dense_rank()", Summary: "The rank, without gaps.", result: types.BigInt,
		rank: func(at *place, _ *vector.Batch, out *vector.Vector) {
			out.Ints[at.index] = int64(at.group-at.groups.from) + 1
		},
	},
	{
		Name: "percent_rank", Usage: "percent_rank()", Summary: "(rank - 1) / (rows - 1).", result: types.Double,
		rank: func(at *place, _ *vector.Batch, out *vector.Vector) {
			out.Floats[at.index] = float64(at.peers.from-at.partition.from) / float64(max(at.partition.len()-1, 1))
		},
	},
	{
		Name: "cume_dist", Usage: "cume_dist()", Summary: "The share of rows that come before this one or with it.", result: types.Double,
		rank: func(at *place, _ *vector.Batch, out *vector.Vector) {
			out.Floats[at.index] = float64(at.peers.to-at.partition.from) / float64(at.partition.len())
		},
	},
	{
		Name: "ntile", Usage: "ntile(n)", Summary: "Which of n nearly equal buckets the row is in, from 1.",
		minArgs: 1, maxArgs: 1, result: types.BigInt, rank: ntile,
	},
	{
		Name: "lag", Usage: "lag(x[, n[, default]])", Summary: "The value n rows earlier.", minArgs: 1, maxArgs: 3,
		pick: func(among *rowSet, at *place, _ span, n int64) (int32, bool) { return lead(among, at, -n) },
	},
	{
		Name: "lead", Usage: "lead(x[, n[, default]])", Summary: "The value n rows later.", minArgs: 1, maxArgs: 3,
		pick: func(among *rowSet, at *place, _ span, n int64) (int32, bool) { return lead(among, at, n) },
	},
	{
		Name: "first_value", Usage: "first_value(x)", Summary: "The value in the frame's first row.", minArgs: 1, maxArgs: 1,
		pick: func(among *rowSet, _ *place, frame span, _ int64) (int32, bool) { return among.nth(frame, 1) },
	},
	{
		Name: "last_value", Usage: "last_value(x)", Summary: "The value in the frame's last row.", minArgs: 1, maxArgs: 1,
		pick: func(among *rowSet, _ *place, frame span, _ int64) (int32, bool) { return among.nth(frame, -1) },
	},
	{
		Name: "nth_value", Usage: "nth_value(x, n)", Summary: "The value in the frame's nth row.", minArgs: 2, maxArgs: 2,
		pick: func(among *rowSet, _ *place, frame span, n int64) (int32, bool) { return among.nth(frame, max(n, 0)) },
	},
}

func ntile(at *place, args *vector.Batch, out *vector.Vector) {
	buckets := args.Columns[0].Ints[at.index]
	if args.Columns[0].IsNull(int(at.index)) || buckets <= 0 {
		out.SetNull(int(at.index))
		return
	}
	index, rows := int64(at.row-at.partition.from), int64(at.partition.len())
	size, larger := rows/buckets, rows%buckets
	if index < larger*(size+1) {
		out.Ints[at.index] = index/(size+1) + 1
	} else {
		out.Ints[at.index] = (index-larger)/size + 1
	}
}

func lead(among *rowSet, at *place, n int64) (int32, bool) {
	switch {
	case n > 0:
		return among.nth(span{at.row + 1, at.partition.to}, n)
	case n < 0:
		return among.nth(span{at.partition.from, at.row}, n)
	}
	return at.row, true
}

// Named finds a window function, or returns nil.
func Named(name string) *Function {
	if at := slices.IndexFunc(All, func(f *Function) bool { return f.Name == name }); at >= 0 {
		return All[at]
	}
	return nil
}

// Resolve settles a call's types.
func (f *Function) Resolve(args []function.Arg, d *dialect.Features) (function.Resolved, error) {
	if len(args) < f.minArgs || len(args) > f.maxArgs {
		return function.Resolved{}, sqlerr.New(sqlerr.UndefinedFunction, "function %s does not take %d arguments", f.Name, len(args)).
			WithHint("Usage: %s", f.Usage)
	}
	if f.rank != nil {
		return function.Resolved{ID: function.ID(f.Name), Args: []types.Type{types.BigInt}[:len(args)], Result: f.result}, nil
	}
	result := args[0].Type
	var err error
	if len(args) == 3 {
		result, err = function.CommonType([]function.Arg{args[0], args[2]}, d)
	}
	return function.Resolved{ID: function.ID(f.Name), Args: []types.Type{result, types.BigInt, result}[:len(args)], Result: result}, err
}
