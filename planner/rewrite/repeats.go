package rewrite

import (
	"skep/planner/cost"
	"skep/planner/logical"
)

// dropSharedRepeats keeps only the distinct rows of a shared plan that has many repeats, if it is read only to ask whether
// there is a row.
func dropSharedRepeats(q *logical.Query) {
	const worthwhile = 4
	ordered, _ := q.SharedPlans()
	counted := map[*logical.Shared]bool{}
	var visit func(n *logical.Node, counts bool)
	visit = func(n *logical.Node, counts bool) {
		if n.Op == logical.Reuse && counts {
			counted[n.Shared] = true
		}
		passes := n.Op == logical.Filter || n.Op == logical.Compute || n.Op == logical.Join && n.Kind == logical.Inner
		for i, input := range n.Inputs {
			asksWhether := n.Op == logical.Join && i == 1 && !n.Kind.EmitsRight()
			visit(input, n.IsVolatile() || !asksWhether && (counts || !passes))
		}
	}
	for _, root := range q.Roots {
		visit(root.Plan, true)
	}
	for _, shared := range ordered {
		visit(shared.Plan, true)
	}
	model := cost.NewModel(q)
	for _, shared := range ordered {
		if counted[shared] || shared.Needed.IsEmpty() {
			continue
		}
		if distinct := shared.Plan.Distinct(shared.Needed.List()); worthwhile*model.Rows(distinct) < model.Rows(shared.Plan) {
			shared.Plan = distinct
		}
	}
}
