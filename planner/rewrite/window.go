package rewrite

import (
	"slices"

	"skep/exec/aggregate"
	"skep/exec/function"
	"skep/exec/plan"
	"skep/planner/cost"
	"skep/planner/logical"
)

// joinWindowTotals computes f(x) OVER (PARTITION BY k) by grouping and joining, where the partitions are large. The rows
// then need no sort and no shuffle.
func joinWindowTotals(q *logical.Query, n *logical.Node) *logical.Node {
	const minRows, minRowsPerPartition = 20_000, 20
	needsRows := func(call plan.WindowCall) bool {
		// Without an order, all of a partition's rows are peers.
		whole := call.Frame.Start.Unbounded && (call.Frame.End.Unbounded || call.Frame.Unit == plan.RangeFrame)
		return !whole || !aggregate.Combines(call.AggregateCall)
	}
	if n.Op != logical.Window || len(n.Order) > 0 || slices.ContainsFunc(n.Calls, needsRows) {
		return n
	}
	model, totals := cost.NewModel(q), n.Copy()
	totals.Op = logical.Aggregate
	if rows := model.Rows(n); rows < minRows || rows < minRowsPerPartition*model.Rows(totals) {
		return n
	}
	input := n.Inputs[0]
	if input.Any(logical.Costly) {
		input = logical.ReadAgain("windowed rows", input)
	}
	keys := q.Twins(n.Keys)
	totals = totals.Copy(input.Define(keys, q.Refs(n.Keys)))
	totals.Keys = keys
	return logical.NewJoin(logical.Inner, input, totals, q.NullSafeEqual(n.Keys, keys)...)
}

// limitRanks tells a window that only numbers its rows how many of them a filter wants. Not if it has a call such as
// count(*) OVER (PARTITION BY k), which needs them all.
func limitRanks(_ *logical.Query, n *logical.Node) *logical.Node {
	const maxCount = 1000
	counts := func(call plan.WindowCall) bool { return call.Func == "row_number" || call.Func == "rank" }
	if n.Op != logical.Filter || n.Inputs[0].Op != logical.Window || len(n.Inputs[0].Order) == 0 ||
		slices.ContainsFunc(n.Inputs[0].Calls, func(call plan.WindowCall) bool { return !counts(call) }) {
		return n
	}
	for _, condition := range n.Conditions {
		column, op, constant, ok := condition.Comparison()
		if !ok || !slices.Contains(n.Inputs[0].Columns, column) || op != function.Equal && op != function.Less && op != function.LessEqual {
			continue
		}
		if op == function.Less {
			constant.Int--
		}
		if constant.Int > 0 && constant.Int <= maxCount {
			window := n.Inputs[0].Copy()
			window.Bounds.Count = constant.Int
			return n.Copy(window)
		}
	}
	return n
}
