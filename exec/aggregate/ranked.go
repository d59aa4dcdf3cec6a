package aggregate

import (
	"cmp"
	"slices"

	"skep/exec/function"
	"skep/exec/order"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/types"
)

// ordered is a group's values, in order and without NULLs. There is at least one.
type ordered struct {
	count int
	at    func(rank int) types.Value
}

// A ranker makes a result of a group's values, and of the other arguments in its first row.
type ranker func(values ordered, others []types.Value, result types.Type) (types.Value, error)

// Overflow sorts rows of a group's number and a value on the disk. After Finish it gives the value in any row.
type Overflow interface {
	Push(*vector.Batch) error
	Finish() error
	Value(row int) (types.Value, error)
}

// ranked is the state of a function that needs its values in order.
type ranked struct {
	collector
	rank ranker
	// descends says that the last argument asks for the reverse order.
	descends bool

	// Once values have been shed, counts and others hold what is known of each group.
	overflow Overflow
	finished bool
	counts   []int
	others   [][]types.Value
}

func ranking(rank ranker) func([]function.Arg, types.Type) Accumulator {
	return func(args []function.Arg, _ types.Type) Accumulator {
		return &ranked{
			collector: newCollector(args), rank: rank,
			descends: len(args) > 1 && args[len(args)-1].Type.Kind == types.KindBoolean,
		}
	}
}

// Shed has an accumulator move what it can to an Overflow. It may be given no rows after its first Final.
func Shed(a Accumulator, open func(columns []types.Type) Overflow) error {
	if picky, ok := a.(*selective); ok {
		a = picky.Accumulator
	}
	r, ok := a.(*ranked)
	if !ok || r.all.Len == 0 {
		return nil
	}
	if r.overflow == nil {
		r.overflow = open([]types.Type{types.Int, r.all.Columns[0].Type})
	}
	return r.shed()
}

func (r *ranked) othersAt(row int32) (others []types.Value) {
	for _, column := range r.all.Columns[1:] {
		others = append(others, column.Value(placeIn(column, row)))
	}
	return others
}

func (r *ranked) shed() error {
	r.counts, r.others = grow(r.counts, len(r.last)), grow(r.others, len(r.last))
	out := vector.NewBatch([]types.Type{types.Int, r.all.Columns[0].Type})
	var rows []int32
	for group := range r.last {
		if rows = r.rowsOf(group, rows); len(rows) > 0 && r.counts[group] == 0 {
			r.others[group] = r.othersAt(rows[0])
		}
		r.counts[group] += len(rows)
		for part := range slices.Chunk(rows, vector.BatchSize) {
			out.Len, out.Columns[0] = len(part), vector.Repeat(types.Int, types.Value{Int: int64(group)}, len(part))
			out.Columns[1].Gather(r.all.Columns[0], part)
			if err := r.overflow.Push(out); err != nil {
				return err
			}
		}
	}
	clear(r.last)
	r.all, r.previous = vector.NewBatch(r.all.Types()), nil
	return nil
}

func (r *ranked) Final(first int, out *vector.Vector) (err error) {
	if r.overflow != nil {
		return r.finalFromOverflow(first, out)
	}
	var rows []int32
	var floats selector
	values := r.all.Columns[0]
	at := func(rank int) types.Value { return values.Value(int(rows[rank])) }
	for i := 0; i < out.Len && err == nil; i++ {
		var others []types.Value
		if rows = r.rowsOf(first+i, rows); len(rows) > 0 {
			others = r.othersAt(rows[0])
		}
		group := ordered{len(rows), at}
		if floats.load(values, rows) {
			group.at = floats.at
		} else {
			sortByValue(values, rows)
		}
		err = r.finishGroup(group, others, out, i)
	}
	return err
}

func (r *ranked) finalFromOverflow(first int, out *vector.Vector) (err error) {
	if !r.finished {
		r.finished, err = true, cmp.Or(r.shed(), r.overflow.Finish())
	}
	start := 0
	for _, count := range r.counts[:first] {
		start += count
	}
	var readErr error
	at := func(rank int) (value types.Value) {
		if readErr == nil {
			value, readErr = r.overflow.Value(start + rank)
		}
		return value
	}
	for i := 0; i < out.Len && err == nil; i++ {
		err = r.finishGroup(ordered{r.counts[first+i], at}, r.others[first+i], out, i)
		start += r.counts[first+i]
	}
	return cmp.Or(readErr, err)
}

func (r *ranked) finishGroup(values ordered, others []types.Value, out *vector.Vector, i int) (err error) {
	result := types.NullValue
	if ascending := values; values.count > 0 {
		if r.descends && others[len(others)-1].Int != 0 {
			values.at = func(rank int) types.Value { return ascending.at(ascending.count - 1 - rank) }
		}
		result, err = r.rank(values, others, out.Type)
	}
	if err == nil {
		out.SetValue(i, result)
	}
	return err
}

func sortByValue(values *vector.Vector, rows []int32) {
	const worthVectorizing = 64
	if len(rows) < worthVectorizing {
		slices.SortFunc(rows, func(a, b int32) int { return vector.Compare(values, int(a), values, int(b)) })
		return
	}
	own := &vector.Vector{Type: values.Type}
	own.Gather(values, rows)
	vector.GatherSlice(rows, slices.Clone(rows), order.Rows(&vector.Batch{Len: len(rows), Columns: []*vector.Vector{own}}, []plan.SortKey{{}}))
}
