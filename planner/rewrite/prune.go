package rewrite

import (
	"slices"

	"skep/exec/function"
	"skep/exec/plan"
	"skep/planner/catalog"
	"skep/planner/logical"
	"skep/sql/types"
)

// PruneColumns drops every column that nothing reads.
func PruneColumns(q *logical.Query) {
	ordered, _ := q.SharedPlans()
	for _, shared := range ordered {
		shared.Needed = nil
	}
	for i, root := range q.Roots {
		q.Roots[i].Plan = prune(root.Plan, logical.ColumnsOf(root.Exprs...))
	}
	for _, shared := range slices.Backward(ordered) {
		shared.Plan = prune(shared.Plan, shared.Needed)
	}
}

func keepWhere[T any](items []T, keep []bool) []T {
	var kept []T
	for i, item := range items {
		if keep[i] {
			kept = append(kept, item)
		}
	}
	return kept
}

func prune(n *logical.Node, needed logical.Set) *logical.Node {
	n = n.Copy()
	if n.Op == logical.Scan {
		needed = needed.Union(n.Uses())
	}
	keep := make([]bool, len(n.Columns))
	for i, column := range n.Columns {
		keep[i] = needed.Has(column)
	}
	switch n.Op {
	case logical.Compute, logical.Window:
		if !slices.Contains(keep, true) {
			return prune(n.Inputs[0], needed)
		}
		fallthrough
	case logical.Scan, logical.Values, logical.Aggregate, logical.Union, logical.Reuse:
		n.Columns, n.Fields, n.Exprs, n.Calls = keepWhere(n.Columns, keep), keepWhere(n.Fields, keep), keepWhere(n.Exprs, keep), keepWhere(n.Calls, keep)
		n.Sources, n.Rows = slices.Clone(n.Sources), slices.Clone(n.Rows)
		for i := range n.Sources {
			n.Sources[i] = keepWhere(n.Sources[i], keep)
		}
		for i := 0; i < len(n.Rows) && len(n.Columns) < len(keep); i++ {
			n.Rows[i] = keepWhere(n.Rows[i], keep)
		}
	}
	needed = needed.Union(n.Uses())
	switch n.Op {
	case logical.Reuse:
		n.Shared.Needed = n.Shared.Needed.Union(n.Uses())
	case logical.Aggregate, logical.Union, logical.Recursive, logical.Transform:
		needed = n.Uses()
	}
	return n.MapInputs(func(input *logical.Node) *logical.Node { return prune(input, needed) })
}

// pruneFiles drops the partitions and files of a scan that cannot have a row that meets its conditions.
func pruneFiles(q *logical.Query, n *logical.Node) *logical.Node {
	if n.Op != logical.Scan || len(n.Conditions) == 0 {
		return n
	}
	n = n.Copy()
	table := *n.Table
	n.Table = &table
	field := func(column plan.Column) plan.ScanColumn { return n.Fields[slices.Index(n.Columns, column)] }
	onPartitions, rest := split(n.Conditions, func(e *plan.Expr) bool {
		return !slices.ContainsFunc(e.Columns(), func(column plan.Column) bool { return field(column).Kind != plan.PartitionColumn })
	})
	if len(onPartitions) > 0 {
		// An error is left for the scan to raise, if any row reaches the condition.
		place := func(column plan.Column) int { return field(column).Index }
		valuesOf := func(partition catalog.Partition) []types.Value { return partition.Values }
		if kept, err := matching(q, table.Partitions, plan.And(onPartitions...), place, valuesOf); err == nil {
			table.Partitions, n.Conditions = kept, rest
		}
	}
	n.Conditions = slices.DeleteFunc(slices.Clone(n.Conditions), func(e *plan.Expr) bool {
		return e.IsCall(function.Not) && e.Args[0].IsCall(function.IsNull) && neverNull(n, e.Args[0].Args[0])
	})
	all, partitions := plan.And(n.Conditions...), slices.Clone(table.Partitions)
	for p, partition := range partitions {
		cannotMatch := func(file catalog.File) bool {
			return file.Stats != nil && !all.MayHold(func(column plan.Column) types.ColumnStats {
				if f := field(column); f.Kind == plan.StoredColumn {
					return file.Stats[f.Index]
				}
				return types.ColumnStats{Nulls: -1}
			})
		}
		if slices.ContainsFunc(partition.Files, cannotMatch) {
			partitions[p].Files = slices.DeleteFunc(slices.Clone(partition.Files), cannotMatch)
		}
	}
	table.Partitions = partitions
	return n
}

// neverNull reports whether e is a column that the statistics of its files show to have no NULL.
func neverNull(n *logical.Node, e *plan.Expr) bool {
	if e.Op != plan.OpColumn {
		return e.Op == plan.OpConst && !e.IsNull()
	}
	at := slices.Index(n.Columns, e.Column)
	switch {
	case n.Op == logical.Scan:
		return n.Fields[at].Kind == plan.StoredColumn && !slices.ContainsFunc(n.Table.Partitions, func(partition catalog.Partition) bool {
			return slices.ContainsFunc(partition.Files, func(file catalog.File) bool { return file.Stats == nil || file.Stats[n.Fields[at].Index].Nulls != 0 })
		})
	case at >= 0 || n.Op != logical.Filter && n.Op != logical.Compute && (n.Op != logical.Join || n.Kind != logical.Inner):
		return false
	}
	return slices.ContainsFunc(n.Inputs, func(input *logical.Node) bool { return input.Output().Has(e.Column) && neverNull(input, e) })
}
