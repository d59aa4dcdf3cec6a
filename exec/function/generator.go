package function

import (
	"fmt"
	"slices"

	"skep/exec/calendar"
	"skep/exec/vector"
	"skep/sql/types"
)

// rowMaker is the body of a table-generating function. For one row of arguments, count says how many rows there are,
// and write appends those from one number up to another to every column.
type rowMaker struct {
	count func(r *row) int64
	write func(r *row, out []*vector.Vector, from, to int64)
}

func (m rowMaker) generator(s *site) (Generator, error) {
	r := &row{site: s}
	var made int64 // of the rows for r.i
	return func(args []*vector.Vector, out *vector.Batch, origins *[]int32) (bool, error) {
		for r.in = args; r.i < args[0].Len; r.i, made = r.i+1, 0 {
			total := m.count(r)
			n := min(total-made, int64(vector.BatchSize-out.Len))
			if n > 0 && r.err == nil {
				m.write(r, out.Columns, made, made+n)
				out.Len += int(n)
				for range n {
					*origins = append(*origins, int32(r.i))
				}
			}
			if made += n; made < total || r.err != nil {
				return false, r.err
			}
		}
		r.i = 0
		return true, nil
	}, nil
}

func countElements(r *row) int64 {
	if r.null(0) {
		return 0
	}
	return int64(r.in[0].Spans[r.i].Len)
}

func copyElements(r *row, out []*vector.Vector, from, to int64) {
	first, _ := r.elements(0)
	for c, child := range r.in[0].Children {
		out[c].AppendRange(child, first+int(from), first+int(to))
	}
}

func appendSeries(out *vector.Vector, first, step, n int64) {
	values := out.Extend(int(n))
	for k := range n {
		out.Ints[values+int(k)] = first + k*step
	}
}

func (r *row) anyNull() bool {
	return slices.ContainsFunc(r.in, func(v *vector.Vector) bool { return v.IsNull(r.i) })
}

func anyList(c *call, arg Arg) (types.Type, bool) {
	if arg.Type.Kind == types.KindMap {
		return arg.Type, true
	}
	return anyArray(c, arg)
}

func entryColumns(list types.Type, element string) []types.Field {
	if list.Kind == types.KindMap {
		return []types.Field{{Name: "key", Type: list.Key()}, {Name: "value", Type: list.Element()}}
	}
	return []types.Field{{Name: element, Type: list.Element()}}
}

func oneColumn(name string, t types.Type) types.Type {
	return types.Struct(types.Field{Name: name, Type: t})
}

func numberedColumns(prefix string, columns []types.Type) types.Type {
	fields := make([]types.Field, len(columns))
	for i, t := range columns {
		fields[i] = types.Field{Name: fmt.Sprint(prefix, i), Type: t}
	}
	return types.Struct(fields...)
}

// In a generator's Manual, Result parts rows with "; " and columns with ", ".
var generators = []declaration{
	exploding(Manual{"explode(list)", "A row for each element of an array or entry of a map.", "explode(array(1, 2))", "1; 2"}, "col"),
	exploding(Manual{"unnest(list)", "PostgreSQL's name for explode.", "unnest(array(1, 2))", "1; 2"}, "unnest"),
	{
		Manual: Manual{"posexplode(list)", "explode with each position, from 0.", "posexplode(array('a', 'b'))", "0, a; 1, b"},
		typing: takes(anyList).then(func(_ *call, args []types.Type) (types.Type, error) {
			return types.Struct(append([]types.Field{{Name: "pos", Type: types.Int}}, entryColumns(args[0], "val")...)...), nil
		}),
		generator: rowMaker{countElements, func(r *row, out []*vector.Vector, from, to int64) {
			appendSeries(out[0], from, 1, to-from)
			copyElements(r, out[1:], from, to)
		}}.generator,
	},
	{
		Manual: Manual{"inline(structs)", "A row for each struct of an array, with a column for each field.",
			"inline(array(struct(1, 'a'), struct(2, 'b')))", "1, a; 2, b"},
		typing: takes(anyArray).then(func(_ *call, args []types.Type) (types.Type, error) {
			if args[0].Element().Kind != types.KindStruct {
				return types.Null, errMismatch
			}
			return args[0].Element(), nil
		}),
		generator: rowMaker{countElements, inlineStructs}.generator,
	},
	{
		Manual: Manual{"stack(n, value, ...)", "The values laid out in n rows.", "stack(2, 1, 'a', 2, 'b')", "1, a; 2, b"},
		typing: takes(anInteger, anything).repeating(anything).then(stackType),
		generator: rowMaker{func(r *row) int64 { return r.int(0) }, func(r *row, out []*vector.Vector, from, to int64) {
			for cell := int(from) * len(out); cell < int(to)*len(out); cell++ {
				if column := out[cell%len(out)]; r.has(1 + cell) {
					column.AppendRange(r.in[1+cell], r.i, r.i+1)
				} else {
					column.AppendValue(types.NullValue)
				}
			}
		}}.generator,
	},
	{
		Manual: Manual{"replicate_rows(n, value, ...)", "The arguments, n times.", "replicate_rows(2, 'a')", "2, a; 2, a"},
		typing: takes(anInteger).repeating(anything).then(func(_ *call, args []types.Type) (types.Type, error) {
			return numberedColumns("col", args), nil
		}),
		generator: rowMaker{
			func(r *row) int64 { return max(r.int(0), 0) * int64(vector.Bit(!r.null(0))) },
			func(r *row, out []*vector.Vector, from, to int64) {
				rows := slices.Repeat([]int32{int32(r.i)}, int(to-from))
				for c, column := range out {
					column.AppendRows(r.in[c], rows)
				}
			},
		}.generator,
	},
	{
		Manual: Manual{"generate_series(first, last[, step])", "The numbers from first to last.", "generate_series(1, 5, 2)", "1; 3; 5"},
		typing: takes(anyInteger, anyInteger).optional(anyInteger).then(func(_ *call, args []types.Type) (types.Type, error) {
			return oneColumn("generate_series", types.Type{Kind: max(args[0].Kind, args[1].Kind, types.KindInt)}), nil
		}),
		generator: rowMaker{
			func(r *row) int64 { return countSteps(r, r.intOr(2, 1)) },
			func(r *row, out []*vector.Vector, from, to int64) {
				appendSeries(out[0], r.int(0)+from*r.intOr(2, 1), r.intOr(2, 1), to-from)
			},
		}.generator,
	},
	{
		Manual: Manual{"generate_series(first, last, interval)", "The times from first to last.",
			"generate_series(DATE '2024-01-01', DATE '2024-01-02', INTERVAL '1' DAY)", "2024-01-01 00:00:00; 2024-01-02 00:00:00"},
		variant:   "time",
		typing:    takes(aTimestamp, aTimestamp, anyInterval).gives(oneColumn("generate_series", types.Timestamp)),
		generator: timeSeries,
	},
	{
		Manual: Manual{"_pg_expandarray(array)", "Each element x with its position n, from 1, as a struct. PostgreSQL's drivers use it.",
			"_pg_expandarray(array(7))", `{"x":7,"n":1}`},
		typing: takes(anyArray).then(func(_ *call, args []types.Type) (types.Type, error) {
			return oneColumn("_pg_expandarray", types.Struct(types.Field{Name: "x", Type: args[0].Element()}, types.Field{Name: "n", Type: types.Int})), nil
		}),
		generator: rowMaker{countElements, func(r *row, out []*vector.Vector, from, to int64) {
			first, _ := r.elements(0)
			for at := from; at < to; at++ {
				out[0].AppendValue(types.Value{Items: []types.Value{r.in[0].Children[0].Value(first + int(at)), {Int: at + 1}}})
			}
		}}.generator,
	},
	{
		Manual: Manual{"generate_subscripts(array, dimension)", "An array's positions, from 1.", "generate_subscripts(array(7, 8), 1)", "1; 2"},
		typing: takes(anyArray, anInteger).gives(oneColumn("generate_subscripts", types.Int)),
		generator: rowMaker{
			func(r *row) int64 { return countElements(r) * int64(vector.Bit(!r.null(1) && r.int(1) == 1)) },
			func(_ *row, out []*vector.Vector, from, to int64) { appendSeries(out[0], from+1, 1, to-from) },
		}.generator,
	},
}

func exploding(manual Manual, column string) declaration {
	return declaration{
		Manual: manual, generator: newExplode,
		typing: takes(anyList).then(func(_ *call, args []types.Type) (types.Type, error) {
			return types.Struct(entryColumns(args[0], column)...), nil
		}),
	}
}

func inlineStructs(r *row, out []*vector.Vector, from, to int64) {
	first, _ := r.elements(0)
	structs := r.in[0].Children[0]
	for c, column := range out {
		column.AppendRange(structs.Children[c], first+int(from), first+int(to))
		for at := from; at < to; at++ {
			if structs.IsNull(first + int(at)) {
				column.SetNull(column.Len - int(to-at))
			}
		}
	}
}

func stackType(c *call, args []types.Type) (types.Type, error) {
	rows, ok := constant(c.args, 0)
	if !ok || rows.Int < 1 || rows.Int > maxResultBytes/elementBytes {
		return types.Null, badArgument("the first argument of stack must be a positive constant")
	}
	values := c.args[1:]
	columns := make([]types.Type, (len(values)+int(rows.Int)-1)/int(rows.Int))
	for column := range columns {
		var cells []Arg
		for n := column; n < len(values); n += len(columns) {
			cells = append(cells, values[n])
		}
		var err error
		if columns[column], err = CommonType(cells, c.dialect); err != nil {
			return types.Null, err
		}
	}
	for n := range values {
		args[1+n] = columns[n%len(columns)]
	}
	return numberedColumns("col", columns), nil
}

// countSteps counts the values from argument 0 to argument 1.
func countSteps(r *row, step int64) int64 {
	if r.anyNull() {
		return 0
	}
	if step == 0 {
		r.invalid("step size cannot equal zero")
		return 0
	}
	distance := r.wide(1).Sub(r.wide(0))
	if distance.Sign()*types.Int128From(step).Sign() < 0 {
		return 0
	}
	steps, _ := distance.QuoRem(types.Int128From(step))
	return int64(min(steps.Low, 1<<62)) + 1
}

// timeSeries adds a step with months to each time in turn, as PostgreSQL does, and so lists those times beforehand.
func timeSeries(s *site) (Generator, error) {
	var times []int64
	return rowMaker{
		count: func(r *row) int64 {
			step := r.interval(2)
			if r.anyNull() || step.Months == 0 {
				return countSteps(r, step.Micros)
			}
			if step.Months > 0 != (step.Micros > 0) && step.Micros != 0 {
				r.invalid("the months and days of a step must have one sign")
				return 0
			}
			times = times[:0]
			for at := r.int(0); calendar.ValidTimestamp(at) && (at == r.int(1) || at < r.int(1) == (step.Months > 0)); {
				times = append(times, at)
				at = calendar.AddMonths(calendar.DateOf(at), step.Months)*calendar.Day + calendar.TimeOf(at) + step.Micros
			}
			return int64(len(times))
		},
		write: func(r *row, out []*vector.Vector, from, to int64) {
			step := r.interval(2)
			appendSeries(out[0], r.int(0)+from*step.Micros, step.Micros, to-from)
			if step.Months != 0 {
				copy(out[0].Ints[out[0].Len-int(to-from):], times[from:to])
			}
		},
	}.generator(s)
}
