package aggregate

import (
	"skep/exec/expr"
	"skep/exec/keys"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/types"
)

// NewCall makes the state of a call, with its DISTINCT and FILTER. Update takes the values of Inputs.
func NewCall(call plan.AggregateCall) Accumulator {
	inner := New(call.Func, plan.Describe(call.Args), call.Type)
	if call.Order != nil {
		inner.(*collector).sortBy(call.Order)
	}
	if call.Distinct = call.Distinct || byID[call.Func].distinct; !call.Distinct && call.Filter == nil {
		return inner
	}
	picky := &selective{Accumulator: inner, filtered: call.Filter != nil, picked: vector.NewBatch(plan.TypesOf(call.Args))}
	if call.Distinct {
		picky.compared = len(call.Args) - len(call.Order)
		picky.seen = keys.NewGrouper(append(plan.TypesOf(call.Args[:picky.compared]), types.Int))
		picky.groupColumn = vector.New(types.Int)
	}
	if combiner, ok := inner.(Combiner); ok && !call.Distinct {
		return filteredCombiner{selective: picky, inner: combiner}
	}
	return picky
}

// filteredCombiner filters rows, and leaves states as they are.
type filteredCombiner struct {
	*selective
	inner Combiner
}

func (f filteredCombiner) StateTypes() []types.Type              { return f.inner.StateTypes() }
func (f filteredCombiner) State(first int, out []*vector.Vector) { f.inner.State(first, out) }
func (f filteredCombiner) Merge(groups []int32, state *vector.Batch) error {
	return f.inner.Merge(groups, state)
}

// Inputs lists what a call reads: its arguments, then its filter.
func Inputs(call plan.AggregateCall) []*plan.Expr {
	if call.Filter == nil {
		return call.Args
	}
	return append(call.Args[:len(call.Args):len(call.Args)], call.Filter)
}

// StateTypes gives the columns of a call's partial state, or false if it must see all of a group's rows in one task.
func StateTypes(call plan.AggregateCall) ([]types.Type, bool) {
	if combiner, ok := NewCall(call).(Combiner); ok {
		return combiner.StateTypes(), true
	}
	return nil, false
}

// Combines reports whether a call, which may be of a window function, is an aggregate with a partial state.
func Combines(call plan.AggregateCall) bool {
	if byID[call.Func] == nil {
		return false
	}
	_, combines := StateTypes(call)
	return combines
}

// ExpectEmptyGroups tells an accumulator that a group may be made and get no row.
func ExpectEmptyGroups(a Accumulator) {
	switch a := a.(type) {
	case *exactSum:
		a.presence.track()
	case *floatSum:
		a.presence.track()
	case *intExtreme:
		a.presence.track()
	}
}

// selective passes on only the rows that satisfy a filter, or that are new to their group.
type selective struct {
	Accumulator
	filtered bool
	// compared counts the arguments that must differ, which sort keys need not.
	compared          int
	seen              *keys.Grouper
	groupColumn       *vector.Vector
	picked            *vector.Batch
	rows, groups, ids []int32
}

func (s *selective) Grow(groups int) {
	if s.filtered {
		ExpectEmptyGroups(s.Accumulator)
	}
	s.Accumulator.Grow(groups)
}

func (s *selective) Size() int64 {
	if s.seen == nil {
		return s.Accumulator.Size()
	}
	return s.Accumulator.Size() + s.seen.Size()
}

func (s *selective) Update(groups []int32, args *vector.Batch) error {
	rows := vector.AllRows(args.Len)
	if s.filtered {
		s.rows = expr.KeepTrue(s.rows, rows, args.Columns[len(args.Columns)-1])
		rows = s.rows
	}
	if s.seen != nil && len(rows) > 0 {
		rows = s.keepNew(rows, groups, args)
	}
	if len(rows) == 0 {
		return nil
	}
	s.picked.Gather(args, rows)
	if groups != nil {
		s.groups = vector.Resize(s.groups, len(rows))
		vector.GatherSlice(s.groups, groups, rows)
		groups = s.groups
	}
	return s.Accumulator.Update(groups, s.picked)
}

func (s *selective) keepNew(rows, groups []int32, args *vector.Batch) []int32 {
	s.picked.Gather(args, rows)
	s.groupColumn.Reset(len(rows))
	for i, row := range rows {
		s.groupColumn.Ints[i] = int64(groupOf(groups, int(row)))
	}
	s.ids, s.rows = vector.Resize(s.ids, len(rows)), vector.Resize(s.rows, len(rows))
	known := s.seen.Len()
	s.seen.Assign(&vector.Batch{Len: len(rows), Columns: append(s.picked.Columns[:s.compared:s.compared], s.groupColumn)}, s.ids)
	var taken [vector.BatchSize]bool
	n := 0
	for i, id := range s.ids {
		if fresh := int(id) - known; fresh >= 0 && !taken[fresh] {
			taken[fresh], s.rows[n] = true, rows[i]
			n++
		}
	}
	return s.rows[:n]
}
