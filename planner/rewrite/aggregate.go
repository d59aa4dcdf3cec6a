package rewrite

import (
	"slices"

	"skep/exec/aggregate"
	"skep/exec/plan"
	"skep/planner/logical"
)

// countRows makes count(*) of each count(x) whose x is never NULL. Counts that become alike are computed once.
func countRows(_ *logical.Query, n *logical.Node) *logical.Node {
	if n.Op != logical.Aggregate {
		return n
	}
	n = n.Copy()
	calls, columns := n.Calls, n.Columns
	n.Calls, n.Columns = nil, nil
	var count *plan.Expr
	var copies []plan.Column
	for i, call := range calls {
		mayBeNull := func(arg *plan.Expr) bool { return !neverNull(n.Inputs[0], arg) }
		if call.Func == aggregate.Count && !call.Distinct && call.Filter == nil && !slices.ContainsFunc(call.Args, mayBeNull) {
			if call.Args = nil; count != nil {
				copies = append(copies, columns[i])
				continue
			}
			count = plan.Ref(columns[i], call.Type)
		}
		n.Calls, n.Columns = append(n.Calls, call), append(n.Columns, columns[i])
	}
	return n.Define(copies, slices.Repeat([]*plan.Expr{count}, len(copies)))
}

// filterCases makes sum(CASE WHEN c THEN x END) into sum(x) FILTER (WHERE c), which adds up only the rows that count.
// Not if x can fail: it would then be computed for rows that the CASE protects.
func filterCases(_ *logical.Query, n *logical.Node) *logical.Node {
	if n.Op != logical.Aggregate {
		return n
	}
	n = n.Copy()
	n.Calls = slices.Clone(n.Calls)
	for i, call := range n.Calls {
		if call.Func != aggregate.Sum && call.Func != aggregate.Count || call.Distinct || call.Filter != nil || len(call.Args) != 1 {
			continue
		}
		if arg := call.Args[0]; arg.Op == plan.OpCase && len(arg.Args) == 3 && arg.Args[2].IsNull() && !arg.Args[1].CanFail() && !arg.IsVolatile() {
			n.Calls[i].Filter, n.Calls[i].Args = arg.Args[0], []*plan.Expr{arg.Args[1].As(arg.Type)}
		}
	}
	return n
}

// splitDistinct computes f(DISTINCT x) as two aggregations, both of which combine map-side and can spill. Calls on
// different arguments each get their own pair, and their results are merged by key.
func splitDistinct(q *logical.Query, n *logical.Node) *logical.Node {
	if n.Op != logical.Aggregate || n.Order != nil || !slices.ContainsFunc(n.Calls, func(call plan.WindowCall) bool { return call.Distinct }) {
		return n
	}
	var parts []*logical.Node
	for i, call := range n.Calls {
		if call.Distinct && (call.Filter != nil || slices.ContainsFunc(call.Args, func(e *plan.Expr) bool { return e.Op == plan.OpConst })) {
			return n
		}
		at := slices.IndexFunc(parts, func(part *logical.Node) bool {
			other := part.Calls[0]
			return other.Distinct == call.Distinct && (!call.Distinct || slices.EqualFunc(other.Args, call.Args, (*plan.Expr).Equal))
		})
		if at < 0 {
			at, parts = len(parts), append(parts, &logical.Node{Op: logical.Aggregate, Inputs: n.Inputs, Keys: n.Keys})
		}
		parts[at].Calls, parts[at].Columns = append(parts[at].Calls, call), append(parts[at].Columns, n.Columns[i])
	}
	if len(parts) == 1 {
		return overDistinctRows(q, parts[0])
	}
	input := n.Inputs[0]
	if input.Any(logical.Costly) {
		input = logical.ReadAgain("aggregated rows", input)
	}
	union := &logical.Node{Op: logical.Union, Columns: slices.Concat(n.Keys, q.Twins(n.Columns))}
	for _, part := range parts {
		exprs := q.Refs(slices.Concat(n.Keys, n.Columns))
		for i, column := range n.Columns {
			if !slices.Contains(part.Columns, column) {
				exprs[len(n.Keys)+i] = plan.Null(n.Calls[i].Type)
			}
		}
		branch, source := q.Materialize(overDistinctRows(q, part.Copy(input)), exprs...)
		union.Inputs, union.Sources = append(union.Inputs, branch), append(union.Sources, source)
	}
	merged := n.Copy(union)
	merged.Calls = nil
	for _, result := range q.Refs(union.Columns[len(n.Keys):]) {
		merged.Calls = append(merged.Calls, plan.WindowCall{AggregateCall: plan.AggregateCall{Func: aggregate.Max, Type: result.Type, Args: []*plan.Expr{result}}})
	}
	return merged
}

// overDistinctRows takes an aggregate whose calls are all DISTINCT on the same arguments, or none is.
func overDistinctRows(q *logical.Query, n *logical.Node) *logical.Node {
	if !n.Calls[0].Distinct {
		return n
	}
	input, columns := q.Materialize(n.Inputs[0], n.Calls[0].Args...)
	n = n.Copy(input.Distinct(slices.Concat(n.Keys, columns)))
	n.Calls = slices.Clone(n.Calls)
	for i := range n.Calls {
		n.Calls[i].Distinct, n.Calls[i].Args = false, q.Refs(columns)
	}
	return n
}
