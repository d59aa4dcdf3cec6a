package aggregate

import (
	"cmp"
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
	)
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
				return &intExtreme{t: t, flip: -int64(vector.Bit(direction < 0))}
			}
			return &extreme{direction: direction, pool: vector.Of(t, types.NullValue)}
		},
	}
}

// intExtreme keeps the greatest value; for a minimum, flip complements the values, which reverses their order.
type intExtreme struct {
	t        types.Type
	flip     int64
	best     []int64
	presence presence
}

func (e *intExtreme) Grow(groups int) {
	e.presence.grow(groups)
	old := len(e.best)
	e.best = grow(e.best, groups)
	for group := old; group < groups; group++ {
		e.best[group] = math.MinInt64
	}
}

func (e *intExtreme) Size() int64              { return 8 * int64(cap(e.best)) }
func (e *intExtreme) StateTypes() []types.Type { return []types.Type{e.t} }

func (e *intExtreme) Update(groups []int32, args *vector.Batch) error {
	column := args.Columns[0]
	e.presence.note(groups, column)
	best, flip := e.best, e.flip
	for row, value := range column.Ints {
		if group := groupOf(groups, row); !column.IsNull(row) {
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

// extreme works on any type. Each group points into a pool of the values that have been best, whose row 0 is NULL.
type extreme struct {
	direction int
	pool      *vector.Vector
	best      []int32
}

func (e *extreme) Grow(groups int)          { e.best = grow(e.best, groups) }
func (e *extreme) Size() int64              { return e.pool.Size() + 4*int64(cap(e.best)) }
func (e *extreme) StateTypes() []types.Type { return []types.Type{e.pool.Type} }

func (e *extreme) Update(groups []int32, args *vector.Batch) error {
	column := args.Columns[0]
	for row := range column.Len {
		best := &e.best[groupOf(groups, row)]
		if !column.IsNull(row) && (*best == 0 || e.compare(column, row, int(*best))*e.direction > 0) {
			*best = int32(e.pool.Len)
			e.pool.AppendRange(column, row, row+1)
		}
	}
	if e.pool.Len > 2*len(e.best)+vector.BatchSize {
		e.dropBeaten()
	}
	return nil
}

func (e *extreme) compare(column *vector.Vector, row, best int) int {
	if column.Ints != nil && column.Highs == nil && e.pool.Highs == nil {
		return cmp.Compare(column.Ints[row], e.pool.Ints[best])
	}
	return vector.Compare(column, row, e.pool, best)
}

func (e *extreme) dropBeaten() {
	kept := vector.Of(e.pool.Type, types.NullValue)
	kept.AppendRows(e.pool, e.best)
	for group, best := range e.best {
		e.best[group] = int32((group + 1) * vector.Bit(best != 0))
	}
	e.pool = kept
}

func (e *extreme) Merge(groups []int32, state *vector.Batch) error { return e.Update(groups, state) }

func (e *extreme) State(first int, out []*vector.Vector) {
	rows := e.best[first : first+out[0].Len]
	out[0].Reset(0)
	out[0].AppendRows(e.pool, rows)
}

func (e *extreme) Final(first int, out *vector.Vector) error {
	e.State(first, []*vector.Vector{out})
	return nil
}
