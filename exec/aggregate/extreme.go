package aggregate

import (
	"fmt"
	"math"

	"skep/exec/function"
	"skep/exec/vector"
	"skep/sql/dialect"
	"skep/sql/types"
)

func init() {
	const numbers = " FROM (VALUES (1, 'a'), (NULL, 'b'), (3, 'c')) t(x, y)"
	declare(
		extremeOf(Min, nil, -1, "min(x)", "The least value.", "SELECT min(x)"+numbers, "1", sameType),
		extremeOf(Max, nil, 1, "max(x)", "The greatest value.", "SELECT max(x)"+numbers, "3", sameType),
		extremeOf("any_value", nil, -1, "any_value(x)", "One of the values that are not NULL.", "SELECT any_value(7)", "7", sameType),
		extremeOf("bool_and", []string{"bool_and", "every"}, -1, "bool_and(b)", "Whether all values are true.",
			"SELECT bool_and(x > 1)"+numbers, "false", booleanType),
		extremeOf("bool_or", nil, 1, "bool_or(b)", "Whether any value is true.", "SELECT bool_or(x > 1)"+numbers, "true", booleanType),
		atExtreme("min_by", -1, "x in a row with the least y.", "SELECT min_by(y, x)"+numbers, "a"),
		atExtreme("max_by", 1, "x in a row with the greatest y.", "SELECT max_by(y, x)"+numbers, "c"),
		bitwise("bit_and", "The bits that every value has.", "2", -1, func(a, b int64) int64 { return a & b }),
		bitwise("bit_or", "The bits that any value has.", "7", 0, func(a, b int64) int64 { return a | b }),
		bitwise("bit_xor", "The bits that an odd number of values have.", "5", 0, func(a, b int64) int64 { return a ^ b }),
	)
}

func atExtreme(name string, direction int, summary, example, result string) *Function {
	return &Function{
		ID: function.ID(name), Usage: name + "(x, y)", Summary: summary, Example: example, Result: result, MinArgs: 2, MaxArgs: 2, Types: sameType,
		New: func(args []function.Arg, _ types.Type) Accumulator { return newExtreme(direction, typesOf(args)...) },
	}
}

func bitwise(name, summary, result string, start int64, fold func(a, b int64) int64) *Function {
	return &Function{
		ID: function.ID(name), Usage: name + "(n)", Summary: summary, Example: "SELECT " + name + "(n) FROM (VALUES (6), (3)) t(n)", Result: result,
		MinArgs: 1, MaxArgs: 1,
		Types: func(args []function.Arg, d *dialect.Features) ([]types.Type, types.Type, error) {
			if !args[0].Type.IsInteger() {
				return nil, types.Type{}, fmt.Errorf("%s is not an integer", args[0].Type)
			}
			return sameType(args, d)
		},
		New: func(_ []function.Arg, t types.Type) Accumulator { return &intExtreme{t: t, start: start, fold: fold} },
	}
}

func sameType(args []function.Arg, _ *dialect.Features) ([]types.Type, types.Type, error) {
	return typesOf(args), args[0].Type, nil
}

func booleanType([]function.Arg, *dialect.Features) ([]types.Type, types.Type, error) {
	return []types.Type{types.Boolean}, types.Boolean, nil
}

func extremeOf(id function.ID, names []string, direction int, usage, summary, example, result string,
	typing func([]function.Arg, *dialect.Features) ([]types.Type, types.Type, error),
) *Function {
	return &Function{
		ID: id, Names: names, Usage: usage, Summary: summary, Example: example, Result: result, MinArgs: 1, MaxArgs: 1, Types: typing,
		New: func(_ []function.Arg, t types.Type) Accumulator {
			if t.Layout() == types.LayoutInt && !t.MayBeWide() {
				return &intExtreme{t: t, start: math.MinInt64, flip: -int64(vector.Bit(direction < 0))}
			}
			return newExtreme(direction, t)
		},
	}
}

// intExtreme keeps the greatest value; for a minimum, flip complements the values, which reverses their order.
type intExtreme struct {
	t           types.Type
	flip, start int64
	// fold, if set, takes the place of the maximum.
	fold     func(a, b int64) int64
	best     []int64
	presence presence
}

func (e *intExtreme) Grow(groups int) {
	e.presence.grow(groups)
	old := len(e.best)
	e.best = grow(e.best, groups)
	for group := old; group < groups; group++ {
		e.best[group] = e.start
	}
}

func (e *intExtreme) Size() int64              { return 8 * int64(cap(e.best)) }
func (e *intExtreme) StateTypes() []types.Type { return []types.Type{e.t} }

func (e *intExtreme) Update(groups []int32, args *vector.Batch) error {
	column := args.Columns[0]
	e.presence.note(groups, column)
	best, flip := e.best, e.flip
	if e.fold != nil {
		for row, value := range column.Ints {
			if group := groupOf(groups, row); !column.IsNull(row) {
				best[group] = e.fold(best[group], value)
			}
		}
		return nil
	}
	if groups == nil {
		if least, most := column.Bounds(); least <= most {
			best[0] = max(best[0], least^flip, most^flip)
		}
		return nil
	}
	nulls := column.Nulls
	for row, value := range column.Ints {
		if group := groups[row]; nulls == nil || !nulls[row] {
			best[group] = max(best[group], value^flip)
		}
	}
	return nil
}

func (e *intExtreme) Merge(groups []int32, state *vector.Batch) error { return e.Update(groups, state) }

func (e *intExtreme) State(first int, out []*vector.Vector) {
	for i := range out[0].Ints {
		out[0].Ints[i] = e.best[first+i] ^ e.flip
	}
	e.presence.markNulls(first, out[0])
}

func (e *intExtreme) Final(first int, out *vector.Vector) error {
	e.State(first, []*vector.Vector{out})
	return nil
}
