// Package rewrite holds the rules that make a logical plan cheaper without changing its rows.
package rewrite

import (
	"slices"

	"skep/exec/plan"
	"skep/planner/logical"
)

// PushConditions moves every condition as near to the tables as it can go.
func PushConditions(q *logical.Query) {
	inlineShared(q)
	q.Apply(func(n *logical.Node) *logical.Node { return (&pusher{q: q}).push(n, nil) })
	pushIntoShared(q)
}

// Simplify applies the rules that come between that and the ordering of joins.
func Simplify(q *logical.Query) {
	PruneColumns(q)
	dropSharedRepeats(q)
	for _, rule := range []func(*logical.Query, *logical.Node) *logical.Node{pruneFiles, joinWindowTotals, limitRanks, countRows, filterCases, splitDistinct} {
		q.Apply(func(n *logical.Node) *logical.Node {
			return bottomUp(n, func(n *logical.Node) *logical.Node { return rule(q, n) })
		})
	}
}

func bottomUp(n *logical.Node, rule func(*logical.Node) *logical.Node) *logical.Node {
	return rule(n.MapInputs(func(input *logical.Node) *logical.Node { return bottomUp(input, rule) }))
}

// inlineShared copies a shared plan to its reader if it has only one, or if it is cheaper to run again than to keep.
func inlineShared(q *logical.Query) {
	_, readers := q.SharedPlans()
	inLoop := func(n *logical.Node) bool { return n.Op == logical.LastRound }
	q.Apply(func(n *logical.Node) *logical.Node {
		return bottomUp(n, func(n *logical.Node) *logical.Node {
			if n.Op == logical.Reuse && (readers[n.Shared] == 1 && !n.Shared.Plan.Any(inLoop) || !n.Shared.Plan.Any(logical.Costly)) {
				return q.Inline(n)
			}
			return n
		})
	})
}

// pushIntoShared filters a shared plan by the OR of its readers' filters, if they all have one.
func pushIntoShared(q *logical.Query) {
	ordered, readers := q.SharedPlans()
	wanted := map[*logical.Shared][]*plan.Expr{}
	collect := func(n *logical.Node) bool {
		if n.Op == logical.Filter && n.Inputs[0].Op == logical.Reuse && !n.IsVolatile() {
			reader := n.Inputs[0]
			condition := logical.Substitute(plan.And(n.Conditions...), logical.Definitions(reader.Columns, q.Refs(reader.Sources[0])))
			wanted[reader.Shared] = append(wanted[reader.Shared], condition)
		}
		return false
	}
	for _, root := range q.Roots {
		root.Plan.Any(collect)
	}
	for _, shared := range slices.Backward(ordered) {
		if filters := wanted[shared]; len(filters) == readers[shared] {
			// What each column must satisfy can go deeper than the whole condition.
			either := plan.Or(filters...)
			var conditions []*plan.Expr
			for _, column := range either.Columns() {
				if part := implied(either, logical.SetOf(column)); part != nil {
					conditions = append(conditions, part)
				}
			}
			shared.Plan = (&pusher{q: q}).push(shared.Plan, conditions)
		}
		shared.Plan.Any(collect)
	}
}
