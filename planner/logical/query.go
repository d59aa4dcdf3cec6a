package logical

import (
	"skep/exec/function"
	"skep/exec/plan"
	"skep/sql/types"
)

// Query holds what the nodes of one statement share.
type Query struct {
	Env     function.Env
	Columns []ColumnInfo
	Roots   []Root
}

// ColumnInfo describes a column. Its statistics are of the table that it comes from, and serve only for estimates.
type ColumnInfo struct {
	Name      string
	Type      types.Type
	Stats     types.ColumnStats
	TableRows float64
}

// Root is a plan and where its rows go.
type Root struct {
	Plan  *Node
	Exprs []*plan.Expr
	Sink  plan.Sink
	// Name describes a sink that writes.
	Name string
}

// NewColumn makes an id.
func (q *Query) NewColumn(name string, t types.Type) plan.Column {
	q.Columns = append(q.Columns, ColumnInfo{Name: name, Type: t, Stats: types.ColumnStats{Nulls: -1}})
	return plan.Column(len(q.Columns) - 1)
}

// Twins makes new ids for columns that will have the same values as these.
func (q *Query) Twins(columns []plan.Column) []plan.Column {
	return mapped(columns, func(column plan.Column) plan.Column {
		q.Columns = append(q.Columns, q.Columns[column])
		return plan.Column(len(q.Columns) - 1)
	})
}

// Ref reads a column.
func (q *Query) Ref(column plan.Column) *plan.Expr { return plan.Ref(column, q.Columns[column].Type) }

// Refs reads some columns.
func (q *Query) Refs(columns []plan.Column) []*plan.Expr {
	refs := make([]*plan.Expr, len(columns))
	for i, column := range columns {
		refs[i] = q.Ref(column)
	}
	return refs
}

// Materialize gives a column of the returned plan for each expression, computing those that n lacks.
func (q *Query) Materialize(n *Node, exprs ...*plan.Expr) (*Node, []plan.Column) {
	columns := make([]plan.Column, len(exprs))
	var added []plan.Column
	var definitions []*plan.Expr
	for i, e := range exprs {
		if e.Op == plan.OpColumn && n.Output().Has(e.Column) && e.Type.Equal(q.Columns[e.Column].Type) {
			columns[i] = e.Column
			continue
		}
		columns[i] = q.NewColumn("", e.Type)
		// A function of one column has no more distinct values than the column.
		if read := e.Columns(); len(read) == 1 {
			source := q.Columns[read[0]]
			q.Columns[columns[i]].Stats.Distinct, q.Columns[columns[i]].TableRows = source.Stats.Distinct, source.TableRows
		} else if e.Op == plan.OpConst {
			q.Columns[columns[i]].Stats.Distinct = 1
		}
		added, definitions = append(added, columns[i]), append(definitions, e)
	}
	return n.Define(added, definitions), columns
}

// Reuse reads some columns of a shared plan, under new ids.
func (q *Query) Reuse(shared *Shared, columns []plan.Column) *Node {
	return &Node{Op: Reuse, Shared: shared, Sources: [][]plan.Column{columns}, Columns: q.Twins(columns)}
}

// Union joins the rows of some plans, given the columns of each.
func (q *Query) Union(inputs []*Node, sources [][]plan.Column) *Node {
	n := &Node{Op: Union, Inputs: inputs, Sources: sources, Columns: q.Twins(sources[0])}
	for c, column := range n.Columns {
		stats := &q.Columns[column].Stats
		for _, source := range sources[1:] {
			if other := q.Columns[source[c]].Stats.Distinct; other == 0 || stats.Distinct == 0 {
				stats.Distinct = 0
			} else if other == 1 {
				stats.Distinct++
			} else {
				stats.Distinct = max(stats.Distinct, other)
			}
		}
	}
	return n
}

// NullSafeEqual pairs up two lists of columns.
func (q *Query) NullSafeEqual(left, right []plan.Column) []*plan.Expr {
	conditions := make([]*plan.Expr, len(left))
	for i := range left {
		conditions[i] = plan.Test(function.NotDistinct, q.Ref(left[i]), q.Ref(right[i]))
	}
	return conditions
}

// NumberRows adds each row's place in its partition.
func (q *Query) NumberRows(n *Node, partition []plan.Column, order []plan.SortKey) *Node {
	return &Node{
		Op: Window, Inputs: []*Node{n}, Keys: partition, Order: order, Columns: []plan.Column{q.NewColumn("row_number", types.BigInt)},
		Calls: []plan.WindowCall{{AggregateCall: plan.AggregateCall{Func: "row_number", Type: types.BigInt}}},
	}
}

// Inline replaces a Reuse with its own copy of the shared plan.
func (q *Query) Inline(reuse *Node) *Node {
	renamed := map[plan.Column]plan.Column{}
	for i, source := range reuse.Sources[0] {
		renamed[source] = reuse.Columns[i]
	}
	return q.clone(reuse.Shared.Plan, renamed)
}

// clone copies a plan. The columns that it defines get the ids in renamed, or new ones.
func (q *Query) clone(n *Node, renamed map[plan.Column]plan.Column) *Node {
	if n.Op == Reuse && !n.Free().IsEmpty() {
		n = q.Inline(n)
	}
	n = n.MapInputs(func(input *Node) *Node { return q.clone(input, renamed) })
	for _, column := range n.Columns {
		if _, chosen := renamed[column]; !chosen {
			renamed[column] = q.Twins([]plan.Column{column})[0]
		}
	}
	rename := func(column plan.Column) plan.Column {
		if other, ok := renamed[column]; ok {
			return other
		}
		return column
	}
	n = n.MapExprs(func(e *plan.Expr) *plan.Expr { return e.Renumber(rename) })
	n.Columns, n.Keys = mapped(n.Columns, rename), mapped(n.Keys, rename)
	n.Order = mapped(n.Order, func(key plan.SortKey) plan.SortKey {
		key.Column = rename(key.Column)
		return key
	})
	if n.Op != Reuse {
		n.Sources = mapped(n.Sources, func(source []plan.Column) []plan.Column { return mapped(source, rename) })
	}
	return n
}

// SharedPlans lists the shared plans in use, each after those that it reads, and counts their readers.
func (q *Query) SharedPlans() (ordered []*Shared, readers map[*Shared]int) {
	readers = map[*Shared]int{}
	var visit func(*Node) bool
	visit = func(n *Node) bool {
		if n.Op == Reuse {
			if readers[n.Shared]++; readers[n.Shared] == 1 {
				n.Shared.Plan.Any(visit)
				ordered = append(ordered, n.Shared)
			}
		}
		return false
	}
	for _, root := range q.Roots {
		root.Plan.Any(visit)
	}
	return ordered, readers
}

// Apply rewrites every shared plan and then every root.
func (q *Query) Apply(rule func(*Node) *Node) {
	ordered, _ := q.SharedPlans()
	for _, shared := range ordered {
		shared.Plan = rule(shared.Plan)
	}
	for i := range q.Roots {
		q.Roots[i].Plan = rule(q.Roots[i].Plan)
	}
}
