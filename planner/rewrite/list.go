package rewrite

import (
	"cmp"
	"slices"

	"skep/exec/expr"
	"skep/exec/function"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/planner/logical"
	"skep/sql/types"
)

// ListRows fetches the rows of system tables, now that the conditions on them are known, and keeps those that pass.
func ListRows(q *logical.Query) (failure error) {
	var visit func(n *logical.Node) *logical.Node
	visit = func(n *logical.Node) *logical.Node {
		table, conditions := n, []*plan.Expr(nil)
		if n.Op == logical.Filter && !n.IsVolatile() {
			table, conditions = n.Inputs[0], n.Conditions
		}
		if table.List == nil {
			return skipEmpty(q, n, visit)
		}
		equal := map[int]types.Value{}
		for _, condition := range conditions {
			if column, op, constant, ok := condition.Comparison(); ok && op == function.Equal {
				equal[slices.Index(table.Columns, column)] = constant
			}
		}
		rows, err := table.List(equal)
		failure = cmp.Or(failure, err)
		listed := &logical.Node{Op: logical.Values, Columns: table.Columns, Rows: rows}
		if len(conditions) == 0 {
			return listed
		}
		place := func(column plan.Column) int { return slices.Index(table.Columns, column) }
		kept, err := matching(q, rows, plan.And(conditions...), place, func(row []types.Value) []types.Value { return row })
		if err != nil {
			return listed.Where(conditions...)
		}
		listed.Rows = kept
		return listed
	}
	q.Apply(visit)
	return failure
}

func isEmpty(n *logical.Node) bool {
	return n.Op == logical.Values && n.List == nil && len(n.Rows) == 0
}

func noRows(like *logical.Node) *logical.Node {
	return &logical.Node{Op: logical.Values, Columns: like.Output().List()}
}

// skipEmpty visits n's inputs, until one that has no rows settles what n gives.
func skipEmpty(q *logical.Query, n *logical.Node, visit func(*logical.Node) *logical.Node) *logical.Node {
	if n.Op == logical.Reuse && isEmpty(n.Shared.Plan) {
		return noRows(n)
	}
	if len(n.Inputs) == 0 {
		return n
	}
	n = n.Copy(slices.Clone(n.Inputs)...)
	isJoin := n.Op == logical.Join && n.Kind != logical.Full
	passesRows := n.Op == logical.Filter || n.Op == logical.Compute || n.Op == logical.Sort || n.Op == logical.Aggregate && len(n.Keys) > 0
	for i := range n.Inputs {
		if n.Inputs[i] = visit(n.Inputs[i]); !isEmpty(n.Inputs[i]) {
			continue
		}
		switch {
		case passesRows, isJoin && (i == 0 || n.Kind == logical.Inner || n.Kind == logical.Semi):
			return noRows(n)
		case isJoin && (n.Kind == logical.Left || n.Kind == logical.Single):
			padded := n.Inputs[1].Columns
			nulls := q.Refs(padded)
			for c, column := range nulls {
				nulls[c] = plan.Null(column.Type)
			}
			return n.Inputs[0].Define(padded, nulls)
		}
	}
	return n
}

// matching keeps the items that meet a condition. place says where among an item's values a column is.
func matching[T any](q *logical.Query, all []T, condition *plan.Expr, place func(plan.Column) int, valuesOf func(T) []types.Value) ([]T, error) {
	columns := condition.Columns()
	program, err := expr.Compile(q.Env, condition.Renumber(func(column plan.Column) plan.Column { return plan.Column(slices.Index(columns, column)) }))
	if err != nil {
		return nil, err
	}
	values := vector.NewBatch(plan.TypesOf(q.Refs(columns)))
	var kept []T
	for items := range slices.Chunk(all, vector.BatchSize) {
		values.Reset(len(items))
		for c, column := range columns {
			index := place(column)
			for row, item := range items {
				values.Columns[c].SetValue(row, valuesOf(item)[index])
			}
		}
		outcome, err := program.Eval(values)
		if err != nil {
			return nil, err
		}
		for _, row := range expr.KeepTrue(nil, vector.AllRows(values.Len), outcome.Columns[0]) {
			kept = append(kept, items[row])
		}
	}
	return kept, nil
}
