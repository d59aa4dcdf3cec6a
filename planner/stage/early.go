package stage

import (
	"slices"

	"skep/exec/plan"
	"skep/planner/logical"
)

// combineBeforeJoins gives a plan with n's keys and states, in which the combiner runs below the joins that only look up keys:
// sales are added up by customer number, and then each total gets the customer's name. A state that a join drops or repeats
// stands for rows that it would have dropped or repeated. It gives nil unless that is expected to save work.
func (b *builder) combineBeforeJoins(n *logical.Node, states []plan.Column) (best *logical.Node) {
	combiner, keys := &logical.Node{Op: logical.Combine, Calls: n.Calls, Columns: states}, logical.SetOf(n.Keys...)
	var above []*logical.Node
	looksUp := false
	for at := n.Inputs[0]; !at.IsVolatile() && !n.IsVolatile(); at = at.Inputs[0] {
		switch {
		case at.Op == logical.Compute:
			defined := logical.Definitions(at.Columns, at.Exprs)
			combiner = combiner.MapExprs(func(e *plan.Expr) *plan.Expr { return logical.Substitute(e, defined) })
			// Definitions that each use the last twice would double an expression without end.
			if slices.ContainsFunc(combiner.AllExprs(), func(e *plan.Expr) bool { return e.Exceeds(1000) }) {
				return best
			}
			above = append(above, computing(at, keys))
		case at.Op == logical.Join && (at.Kind == logical.Inner || at.Kind == logical.Left) && combiner.Uses().Minus(at.Inputs[0].Output()).IsEmpty():
			looksUp = looksUp || !keys.Intersect(at.Inputs[1].Output()).IsEmpty()
			above = append(above, at)
		default:
			return best
		}
		keys = keys.Union(above[len(above)-1].Uses()).Intersect(at.Inputs[0].Output())
		if at.Op != logical.Join || !looksUp || keys.IsEmpty() || !b.combiningPays(n, b.model.Groups(at.Inputs[0], keys)) {
			continue
		}
		if input := guarded(at.Inputs[0], combiner, above); input != nil {
			best = combiner.Copy(input)
			best.Keys = keys.List()
			for _, step := range slices.Backward(above) {
				best = step.Copy(append([]*logical.Node{best}, step.Inputs[1:]...)...)
			}
		}
	}
	return best
}

// combiningPays weighs so many early groups, which all cross the shuffle, against n's rows and its own groups.
func (b *builder) combiningPays(n *logical.Node, groups float64) bool {
	const minRows, leastShrinking, greatShrinking = 50_000, 3, 64
	rows := b.model.Rows(n.Inputs[0])
	return b.cluster.ManyTasks || rows > minRows && (greatShrinking*groups < rows || leastShrinking*groups < rows && groups < 2*b.model.Rows(n))
}

// computing narrows a Compute to the wanted columns.
func computing(n *logical.Node, wanted logical.Set) *logical.Node {
	narrowed := &logical.Node{Op: logical.Compute, Inputs: n.Inputs}
	for i, column := range n.Columns {
		if wanted.Has(column) {
			narrowed.Columns, narrowed.Exprs = append(narrowed.Columns, column), append(narrowed.Exprs, n.Exprs[i])
		}
	}
	return narrowed
}

// guarded keeps the rows that the joins above would drop from a combiner that could fail on them, as sum(a / b) could. It
// gives nil if that would be costly.
func guarded(input, combiner *logical.Node, above []*logical.Node) *logical.Node {
	if !slices.ContainsFunc(combiner.AllExprs(), (*plan.Expr).CanFail) {
		return input
	}
	for _, step := range slices.Backward(above) {
		if step.Op != logical.Join || step.Kind != logical.Inner {
			continue
		}
		if other := step.Inputs[1]; other.Any(logical.Costly) || !step.Uses().Minus(input.Output().Union(other.Output())).IsEmpty() {
			return nil
		}
		input = logical.NewJoin(logical.Semi, input, step.Inputs[1], step.Conditions...)
	}
	return input
}
