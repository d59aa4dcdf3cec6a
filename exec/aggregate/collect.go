package aggregate

import (
	"slices"

	"skep/exec/function"
	"skep/exec/order"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/dialect"
	"skep/sql/types"
)

// A finisher sets row i of out from a group's rows, which are in the order that they came, and which it may reorder.
type finisher func(all *vector.Batch, rows []int32, out *vector.Vector, i int) error

// collector keeps every row, for the functions that need all of a group at once.
type collector struct {
	finish     finisher
	keepsNulls bool
	// all has just one row of each argument that is constant.
	all      *vector.Batch
	constant []bool
	// Each group's rows are a chain from its last through previous. Both count from 1, so that 0 ends the chain.
	last, previous []int32
}

func collecting(finish finisher, keepsNulls bool) func([]function.Arg, types.Type) Accumulator {
	return func(args []function.Arg, _ types.Type) Accumulator {
		c := newCollector(args)
		c.finish, c.keepsNulls = finish, keepsNulls
		return &c
	}
}

func newCollector(args []function.Arg) collector {
	c := collector{all: vector.NewBatch(typesOf(args))}
	for i, arg := range args {
		// A long separator is kept for every row, so that Size tells how large the result will be.
		c.constant = append(c.constant, i > 0 && arg.Const != nil && len(arg.Const.Bytes) <= 8)
	}
	return c
}

// placeIn finds a row in a column that may be constant.
func placeIn(column *vector.Vector, row int32) int { return min(int(row), column.Len-1) }

// sortBy has each group's rows sorted by the last of their columns, which the finisher then does not see.
func (c *collector) sortBy(keys []plan.SortKey) {
	finish := c.finish
	c.finish = func(all *vector.Batch, rows []int32, out *vector.Vector, i int) error {
		slices.SortStableFunc(rows, func(a, b int32) int { return order.CompareRows(keys, all, int(a), all, int(b)) })
		return finish(&vector.Batch{Len: all.Len, Columns: all.Columns[:keys[0].Column]}, rows, out, i)
	}
}

func (c *collector) Grow(groups int) { c.last = grow(c.last, groups) }
func (c *collector) Size() int64     { return c.all.Size() + 4*int64(cap(c.last)+cap(c.previous)) }

func (c *collector) Update(groups []int32, args *vector.Batch) error {
	first := len(c.previous)
	c.previous = grow(c.previous, first+args.Len)
	for row := range args.Len {
		last := &c.last[groupOf(groups, row)]
		if c.previous[first+row] = *last; c.keepsNulls || !args.Columns[0].IsNull(row) {
			*last = int32(first + row + 1)
		}
	}
	c.all.Len += args.Len
	for i, column := range c.all.Columns {
		if !c.constant[i] {
			column.Append(args.Columns[i])
		} else if column.Len == 0 {
			column.AppendRange(args.Columns[i], 0, 1)
		}
	}
	return nil
}

// rowsOf lists a group's rows in the order that they came, in the storage of rows.
func (c *collector) rowsOf(group int, rows []int32) []int32 {
	rows = rows[:0]
	for link := c.last[group]; link != 0; link = c.previous[link-1] {
		rows = append(rows, link-1)
	}
	slices.Reverse(rows)
	return rows
}

func (c *collector) Final(first int, out *vector.Vector) error {
	var rows []int32
	for i := range out.Len {
		rows = c.rowsOf(first+i, rows)
		if err := c.finish(c.all, rows, out, i); err != nil {
			return err
		}
	}
	return nil
}

func nullIfEmpty(finish finisher) finisher {
	return func(all *vector.Batch, rows []int32, out *vector.Vector, i int) error {
		if len(rows) == 0 {
			out.SetValue(i, types.NullValue)
			return nil
		}
		return finish(all, rows, out, i)
	}
}

func toArray(all *vector.Batch, rows []int32, out *vector.Vector, i int) error {
	out.Spans[i] = vector.Span{Start: uint32(out.Children[0].Len), Len: uint32(len(rows))}
	out.Children[0].AppendRows(all.Columns[0], rows)
	return nil
}

func joinText(all *vector.Batch, rows []int32, out *vector.Vector, i int) error {
	size := 0
	for _, column := range all.Columns {
		for _, row := range rows {
			size += len(column.Bytes(placeIn(column, row)))
		}
	}
	data := slices.Grow(out.Data, size)
	for n, row := range rows {
		if separator := all.Columns[len(all.Columns)-1]; n > 0 && len(all.Columns) > 1 && !separator.IsNull(placeIn(separator, row)) {
			data = append(data, separator.Bytes(placeIn(separator, row))...)
		}
		data = append(data, all.Columns[0].Bytes(int(row))...)
	}
	out.SetAppended(i, data)
	return nil
}

func arrayType(args []function.Arg, _ *dialect.Features) ([]types.Type, types.Type, error) {
	return typesOf(args), types.Array(args[0].Type), nil
}

func init() {
	const rows = " FROM (VALUES (2, 'b'), (NULL, 'c'), (1, 'a'), (2, 'd')) t(x, s)"
	declare(&Function{
		ID: "collect_list", SeesOrder: true, Usage: "collect_list(x)", Summary: "An array of the values that are not NULL.",
		Example: "SELECT collect_list(x)" + rows, Result: "[2,1,2]", MinArgs: 1, MaxArgs: 1, Types: arrayType, New: collecting(toArray, false),
	}, &Function{
		ID: "collect_set", SeesOrder: true, Usage: "collect_set(x)", Summary: "collect_list without repeats.",
		Example: "SELECT collect_set(x)" + rows, Result: "[2,1]", MinArgs: 1, MaxArgs: 1, Types: arrayType, New: collecting(toArray, false),
		distinct: true,
	}, &Function{
		ID: "array_agg", SeesOrder: true, Usage: "array_agg(x [ORDER BY ...])", Summary: "An array of all the values; NULL if there are no rows.",
		Example: "SELECT array_agg(x ORDER BY s)" + rows, Result: "[1,2,null,2]", MinArgs: 1, MaxArgs: 1, Types: arrayType,
		New: collecting(nullIfEmpty(toArray), true),
	}, &Function{
		ID: "string_agg", SeesOrder: true, Names: []string{"string_agg", "listagg"}, Usage: "string_agg(s[, separator] [ORDER BY ...])", Summary: "The strings, joined.",
		Example: "SELECT string_agg(s, '-' ORDER BY s)" + rows, Result: "a-b-c-d", MinArgs: 1, MaxArgs: 2, New: collecting(nullIfEmpty(joinText), false),
		Types: func(args []function.Arg, _ *dialect.Features) ([]types.Type, types.Type, error) {
			return slices.Repeat([]types.Type{types.String}, len(args)), types.String, nil
		},
	})
}
