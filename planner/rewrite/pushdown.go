package rewrite

import (
	"slices"

	"skep/exec/function"
	"skep/exec/plan"
	"skep/planner/logical"
)

// pusher moves conditions as near to the scans as they can go.
type pusher struct{ q *logical.Query }

// maxSubstituted bounds a condition's growth as definitions are substituted into it, which could be exponential.
const maxSubstituted = 500

func split(conditions []*plan.Expr, test func(*plan.Expr) bool) (passing, others []*plan.Expr) {
	for _, condition := range conditions {
		if test(condition) && !condition.IsVolatile() {
			passing = append(passing, condition)
		} else {
			others = append(others, condition)
		}
	}
	return passing, others
}

// push gives a plan for the rows of n that meet the conditions.
func (p *pusher) push(n *logical.Node, conditions []*plan.Expr) *logical.Node {
	conditions, possible := normalize(p.q.Env, conditions)
	if !possible {
		return noRows(n)
	}
	var down, stay []*plan.Expr
	switch n.Op {
	case logical.Filter:
		if !n.IsVolatile() {
			return p.push(n.Inputs[0], slices.Concat(n.Conditions, conditions))
		}
		down, stay = split(n.Conditions, func(*plan.Expr) bool { return true })
		stay = append(stay, conditions...)
		return p.push(n.Inputs[0], down).Where(stay...)
	case logical.Scan:
		n = n.Copy()
		n.Conditions = slices.Concat(n.Conditions, conditions)
		return n
	case logical.Join:
		return p.pushIntoJoin(n, conditions)
	case logical.Compute:
		down, stay = p.substitute(n, conditions)
	case logical.Union:
		inputs := make([]*logical.Node, len(n.Inputs))
		for i, input := range n.Inputs {
			renamed := logical.Definitions(n.Columns, p.q.Refs(n.Sources[i]))
			down = nil
			for _, condition := range conditions {
				down = append(down, logical.Substitute(condition, renamed))
			}
			inputs[i] = p.push(input, down)
		}
		return n.Copy(inputs...)
	case logical.Aggregate, logical.Window:
		// Not without keys: SELECT count(*) FROM t HAVING 1/0 > 0 has a row even when t has none.
		keys := logical.SetOf(n.Keys...)
		down, stay = split(conditions, func(e *plan.Expr) bool { return keys.Covers(e) && keys.Touches(e) })
	case logical.Sort, logical.Distribute, logical.Generate:
		down, stay = split(conditions, n.Inputs[0].Output().Covers)
	case logical.Barrier:
		down, stay = split(conditions, func(e *plan.Expr) bool { return !e.CanFail() })
	default:
		stay = conditions
	}
	return n.MapInputs(func(input *logical.Node) *logical.Node { return p.push(input, down) }).Where(stay...)
}

func (p *pusher) substitute(compute *logical.Node, conditions []*plan.Expr) (down, stay []*plan.Expr) {
	defined := logical.Definitions(compute.Columns, compute.Exprs)
	for _, condition := range conditions {
		substituted := logical.Substitute(condition, defined)
		if substituted != condition && substituted.Exceeds(maxSubstituted) || substituted.IsVolatile() {
			stay = append(stay, condition)
		} else {
			down = append(down, substituted)
		}
	}
	return down, stay
}

func (p *pusher) pushIntoJoin(n *logical.Node, conditions []*plan.Expr) *logical.Node {
	if n.Kind == logical.Mark {
		if simpler := p.withoutMark(n, conditions); simpler != nil {
			return simpler
		}
	}
	n = narrowKind(n, conditions)
	left, right := n.Inputs[0].Output(), n.Inputs[1].Output()
	own, above := n.Conditions, conditions
	if n.Kind == logical.Inner {
		var movable []*plan.Expr
		movable, above = split(conditions, func(*plan.Expr) bool { return true })
		own = slices.Concat(own, movable)
	}
	own, possible := normalize(p.q.Env, own)
	if n.Kind == logical.Inner || n.Kind == logical.Semi {
		n = n.MapInputs(func(input *logical.Node) *logical.Node { return narrowJoins(input, own) })
	}
	var toLeft, toRight []*plan.Expr
	if !possible {
		own = []*plan.Expr{plan.Bool(false)}
	}
	if n.Kind == logical.Full {
		n.Conditions = own
		return n.Copy(p.push(n.Inputs[0], nil), p.push(n.Inputs[1], nil)).Where(above...)
	}
	toLeft, above = split(above, left.Covers)
	toRight, own = split(own, right.Covers)
	toRight = append(toRight, impliedBy(own, right)...)
	if n.Kind == logical.Inner || n.Kind == logical.Semi {
		var more []*plan.Expr
		more, own = split(own, left.Covers)
		toLeft = slices.Concat(toLeft, more, impliedBy(own, left))
		more, _ = split(transferred(toRight, own), left.Covers)
		toLeft = append(toLeft, more...)
	}
	more, _ := split(transferred(toLeft, own), right.Covers)
	n.Conditions = own
	return n.Copy(p.push(n.Inputs[0], toLeft), p.push(n.Inputs[1], append(toRight, more...))).Where(above...)
}

func impliedBy(conditions []*plan.Expr, columns logical.Set) []*plan.Expr {
	var derived []*plan.Expr
	for _, condition := range conditions {
		if part := implied(condition, columns); part != nil && condition.Op == plan.OpOr {
			derived = append(derived, part)
		}
	}
	return derived
}

// withoutMark makes a semi or an anti join of a mark join whose mark is one of the conditions, and gives nil otherwise.
// NOT IN is not an anti join: x NOT IN (SELECT NULL) keeps no row.
func (p *pusher) withoutMark(n *logical.Node, conditions []*plan.Expr) *logical.Node {
	mark := p.q.Ref(n.Columns[0])
	kind, own := logical.Semi, n.Conditions
	switch {
	case slices.ContainsFunc(conditions, mark.Equal):
		if n.Test != nil {
			own = append(slices.Clip(own), n.Test)
		}
	case n.Test == nil && slices.ContainsFunc(conditions, plan.Test(function.Not, mark).Equal):
		kind = logical.Anti
	default:
		return nil
	}
	join := logical.NewJoin(kind, n.Inputs[0], n.Inputs[1], own...)
	return p.push(join.Define(n.Columns, []*plan.Expr{plan.Bool(kind == logical.Semi)}), conditions)
}

// narrowJoins narrows the outer joins at the top of a plan by conditions that cannot be moved into it.
func narrowJoins(n *logical.Node, conditions []*plan.Expr) *logical.Node {
	if n.Op != logical.Join || !slices.ContainsFunc(conditions, n.Output().Touches) || !n.Any(isOuterJoin) {
		return n
	}
	if n = narrowKind(n, conditions); n.Kind == logical.Inner || n.Kind == logical.Left {
		n.Inputs = []*logical.Node{narrowJoins(n.Inputs[0], conditions), n.Inputs[1]}
	}
	return n
}

func isOuterJoin(n *logical.Node) bool {
	return n.Op == logical.Join && (n.Kind == logical.Left || n.Kind == logical.Full)
}

// narrowKind copies a join, leaving out the unmatched rows that the conditions above it would drop anyway.
func narrowKind(n *logical.Node, conditions []*plan.Expr) *logical.Node {
	n = n.Copy()
	rejects := func(side int) bool { return rejectsNulls(plan.And(conditions...), n.Inputs[side].Output()) }
	if n.Kind == logical.Single && n.Inputs[1].HasOneRow(false) {
		if n.Kind = logical.Left; len(n.Conditions) == 0 && n.Inputs[1].HasOneRow(true) {
			n.Kind = logical.Inner
		}
	}
	if n.Kind == logical.Full && rejects(0) {
		n.Kind = logical.Left
	} else if n.Kind == logical.Full && rejects(1) {
		n.Kind, n.Inputs = logical.Left, []*logical.Node{n.Inputs[1], n.Inputs[0]}
	}
	if n.Kind == logical.Left && rejects(1) {
		n.Kind = logical.Inner
	}
	return n
}
