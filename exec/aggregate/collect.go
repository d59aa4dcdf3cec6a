package aggregate

import (
	"fmt"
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
	all        *vector.Batch
	// Each group's rows are a chain from its last through previous. Both count from 1, so that 0 ends the chain.
	last, previous []int32
}

func collecting(finish finisher, keepsNulls bool) func([]function.Arg, types.Type) Accumulator {
	return func(args []function.Arg, _ types.Type) Accumulator {
		return &collector{finish: finish, keepsNulls: keepsNulls, all: vector.NewBatch(typesOf(args))}
	}
}

func (c *collector) Grow(groups int) { c.last = grow(c.last, groups) }
func (c *collector) Size() int64     { return c.all.Size() + 4*int64(cap(c.last)+cap(c.previous)) }

func (c *collector) Update(groups []int32, args *vector.Batch) error {
	for row := range args.Len {
		last := &c.last[groupOf(groups, row)]
		if c.previous = append(c.previous, *last); c.keepsNulls || !args.Columns[0].IsNull(row) {
			*last = int32(len(c.previous))
		}
	}
	c.all.Append(args)
	return nil
}

func (c *collector) Final(first int, out *vector.Vector) error {
	var rows []int32
	for i := range out.Len {
		rows = rows[:0]
		for link := c.last[first+i]; link != 0; link = c.previous[link-1] {
			rows = append(rows, link-1)
		}
		slices.Reverse(rows)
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

func byValue(values *vector.Vector) func(a, b int32) int {
	return func(a, b int32) int { return vector.Compare(values, int(a), values, int(b)) }
}

// sortByValue keeps ties in order.
func sortByValue(values *vector.Vector, rows []int32) {
	const worthVectorizing = 64
	if len(rows) < worthVectorizing {
		slices.SortStableFunc(rows, byValue(values))
		return
	}
	own := &vector.Vector{Type: values.Type}
	own.Gather(values, rows)
	vector.GatherSlice(rows, slices.Clone(rows), order.Rows(&vector.Batch{Len: len(rows), Columns: []*vector.Vector{own}}, []plan.SortKey{{}}))
}

func toArray(all *vector.Batch, rows []int32, out *vector.Vector, i int) error {
	out.Spans[i] = vector.Span{Start: uint32(out.Children[0].Len), Len: uint32(len(rows))}
	out.Children[0].AppendRows(all.Columns[0], rows)
	return nil
}

func toSet(all *vector.Batch, rows []int32, out *vector.Vector, i int) error {
	compare := byValue(all.Columns[0])
	sortByValue(all.Columns[0], rows)
	rows = slices.CompactFunc(rows, func(a, b int32) bool { return compare(a, b) == 0 })
	slices.Sort(rows)
	return toArray(all, rows, out, i)
}

func joinText(all *vector.Batch, rows []int32, out *vector.Vector, i int) error {
	data := out.Data
	for n, row := range rows {
		if n > 0 && len(all.Columns) > 1 && !all.Columns[1].IsNull(int(row)) {
			data = append(data, all.Columns[1].Bytes(int(row))...)
		}
		data = append(data, all.Columns[0].Bytes(int(row))...)
	}
	out.SetAppended(i, data)
	return nil
}

func mode(all *vector.Batch, rows []int32, out *vector.Vector, i int) error {
	compare := byValue(all.Columns[0])
	sortByValue(all.Columns[0], rows)
	if len(all.Columns) > 1 && all.Columns[1].Ints[0] != 0 {
		slices.Reverse(rows)
	}
	best, longest := rows[0], 0
	for start, end := 0, 0; start < len(rows); start = end {
		for end < len(rows) && compare(rows[start], rows[end]) == 0 {
			end++
		}
		if end-start > longest {
			best, longest = rows[start], end-start
		}
	}
	out.SetValue(i, all.Columns[0].Value(int(best)))
	return nil
}

// atExtreme gives the first argument of the row that pick chooses by the second.
func atExtreme(pick func([]int32, func(a, b int32) int) int32) finisher {
	return func(all *vector.Batch, rows []int32, out *vector.Vector, i int) error {
		value := types.NullValue
		if rows = slices.DeleteFunc(rows, func(row int32) bool { return all.Columns[1].IsNull(int(row)) }); len(rows) > 0 {
			value = all.Columns[0].Value(int(pick(rows, byValue(all.Columns[1]))))
		}
		out.SetValue(i, value)
		return nil
	}
}

func bitwise(name, summary, result string, combine func(a, b int64) int64) *Function {
	return &Function{
		ID: function.ID(name), Usage: name + "(n)", Summary: summary, Example: "SELECT " + name + "(n) FROM (VALUES (6), (3)) t(n)", Result: result,
		MinArgs: 1, MaxArgs: 1,
		Types: func(args []function.Arg, d *dialect.Features) ([]types.Type, types.Type, error) {
			if !args[0].Type.IsInteger() {
				return nil, types.Type{}, fmt.Errorf("%s is not an integer", args[0].Type)
			}
			return sameType(args, d)
		},
		New: collecting(nullIfEmpty(func(all *vector.Batch, rows []int32, out *vector.Vector, i int) error {
			out.Ints[i] = all.Columns[0].Ints[rows[0]]
			for _, row := range rows[1:] {
				out.Ints[i] = combine(out.Ints[i], all.Columns[0].Ints[row])
			}
			return nil
		}), false),
	}
}

func arrayType(args []function.Arg, _ *dialect.Features) ([]types.Type, types.Type, error) {
	return typesOf(args), types.Array(args[0].Type), nil
}

func init() {
	const rows = " FROM (VALUES (2, 'b'), (NULL, 'c'), (1, 'a'), (2, 'd')) t(x, s)"
	declare(&Function{
		ID: "collect_list", Usage: "collect_list(x)", Summary: "An array of the values that are not NULL.",
		Example: "SELECT collect_list(x)" + rows, Result: "[2,1,2]", MinArgs: 1, MaxArgs: 1, Types: arrayType, New: collecting(toArray, false),
	}, &Function{
		ID: "collect_set", Usage: "collect_set(x)", Summary: "collect_list without repeats.",
		Example: "SELECT collect_set(x)" + rows, Result: "[2,1]", MinArgs: 1, MaxArgs: 1, Types: arrayType, New: collecting(toSet, false),
	}, &Function{
		ID: "array_agg", Usage: "array_agg(x [ORDER BY ...])", Summary: "An array of all the values; NULL if there are no rows.",
		Example: "SELECT array_agg(x ORDER BY s)" + rows, Result: "[1,2,null,2]", MinArgs: 1, MaxArgs: 1, Types: arrayType,
		New: collecting(nullIfEmpty(toArray), true),
	}, &Function{
		ID: "string_agg", Names: []string{"string_agg", "listagg"}, Usage: "string_agg(s[, separator] [ORDER BY ...])", Summary: "The strings, joined.",
		Example: "SELECT string_agg(s, '-' ORDER BY s)" + rows, Result: "a-b-c-d", MinArgs: 1, MaxArgs: 2, New: collecting(nullIfEmpty(joinText), false),
		Types: func(args []function.Arg, _ *dialect.Features) ([]types.Type, types.Type, error) {
			return slices.Repeat([]types.Type{types.String}, len(args)), types.String, nil
		},
	}, &Function{
		ID: "mode", Usage: "mode() WITHIN GROUP (ORDER BY x)", Summary: "The commonest value; of several, the first.", WithinGroup: true,
		Example: "SELECT mode() WITHIN GROUP (ORDER BY x)" + rows, Result: "2", MinArgs: 1, MaxArgs: 2, New: collecting(nullIfEmpty(mode), false),
		Types: func(args []function.Arg, _ *dialect.Features) ([]types.Type, types.Type, error) {
			return []types.Type{args[0].Type, types.Boolean}[:len(args)], args[0].Type, nil
		},
	}, &Function{
		ID: "min_by", Usage: "min_by(x, y)", Summary: "x in a row with the least y.", Example: "SELECT min_by(s, x)" + rows, Result: "a",
		MinArgs: 2, MaxArgs: 2, Types: sameType, New: collecting(atExtreme(slices.MinFunc), true),
	}, &Function{
		ID: "max_by", Usage: "max_by(x, y)", Summary: "x in a row with the greatest y.", Example: "SELECT max_by(x, s)" + rows, Result: "2",
		MinArgs: 2, MaxArgs: 2, Types: sameType, New: collecting(atExtreme(slices.MaxFunc), true),
	},
		bitwise("bit_and", "The bits that every value has.", "2", func(a, b int64) int64 { return a & b }),
		bitwise("bit_or", "The bits that any value has.", "7", func(a, b int64) int64 { return a | b }),
		bitwise("bit_xor", "The bits that an odd number of values have.", "5", func(a, b int64) int64 { return a ^ b }),
	)
}
