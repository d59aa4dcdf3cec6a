package cost

import (
	"slices"

	"skep/exec/plan"
	"skep/planner/logical"
)

// Groups estimates how many different values some of n's columns take together. Columns of one table take no more than it
// has rows, however many they are.
func (m *Model) Groups(n *logical.Node, columns logical.Set) float64 {
	columns = columns.Intersect(n.Output())
	if columns.IsEmpty() {
		return 1
	}
	rows, independent := m.Rows(n), 1.0
	for _, column := range columns.List() {
		distinct := m.Distinct(m.q.Ref(column), rows)
		if n.Op == logical.Scan || n.Op == logical.Filter {
			distinct = max(distinct*m.selectivity(conditionsOn(n.Conditions, column)), 1)
		}
		independent = min(independent*distinct, rows)
	}
	switch n.Op {
	case logical.Compute:
		for i, column := range n.Columns {
			if columns.Has(column) && n.Exprs[i].IsVolatile() {
				return independent
			} else if columns.Has(column) {
				columns = columns.Union(logical.ColumnsOf(n.Exprs[i]))
			}
		}
	case logical.Join, logical.Filter, logical.Barrier, logical.Aggregate, logical.Combine:
		if !columns.Intersect(logical.SetOf(n.Columns...)).IsEmpty() {
			return independent
		}
	default:
		return independent
	}
	ofInputs := 1.0
	for _, input := range n.Inputs {
		ofInputs *= m.Groups(input, columns)
	}
	return min(independent, ofInputs)
}

func conditionsOn(conditions []*plan.Expr, column plan.Column) []*plan.Expr {
	return slices.DeleteFunc(slices.Clone(conditions), func(e *plan.Expr) bool { return !slices.Equal(e.Columns(), []plan.Column{column}) })
}
