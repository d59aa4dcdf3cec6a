package rewrite

import (
	"slices"

	"skep/exec/aggregate"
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
