// Package unnest turns a join whose right side reads the left side's columns into an ordinary join.
//
// The general method is Neumann and Kemper's: evaluate the right side once for the set of distinct outer values, the
// domain, by pushing a join with that set down to where nothing depends on it.
package unnest

import (
	"slices"

	"skep/exec/aggregate"
	"skep/exec/function"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/planner/logical"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

type unnester struct {
	q    *logical.Query
	left *logical.Node
	// outer lists the columns of left that the right side reads.
	outer    []plan.Column
	outerSet logical.Set
	// shared says that the domain has been needed, and left now reads the plan that the two share.
	shared bool
	err    error
}

// Join gives a plan with the same rows as the dependent join.
func Join(q *logical.Query, join *logical.Node) (*logical.Node, error) {
	left, right := join.Inputs[0], join.Inputs[1]
	outer := right.Free().Intersect(left.Output())
	if outer.IsEmpty() {
		return join, nil
	}
	if grafted := graft(left, right); grafted != nil && join.Kind == logical.Inner {
		return grafted.Where(join.Conditions...), nil
	}
	u := &unnester{q: q, left: left, outer: outer.List(), outerSet: outer}
	if hoisted := u.hoistFilters(join); hoisted != nil {
		return hoisted, nil
	}
	if join.Kind == logical.Single && len(join.Conditions) == 0 {
		if result := u.scalarAggregate(right); result != nil {
			return result, u.err
		}
	}
	right, inner := u.push(right)
	join = join.Copy(u.left, right)
	join.Conditions = append(q.NullSafeEqual(u.outer, inner), join.Conditions...)
	return join, u.err
}

// graft handles a right side that only computes from the outer row, as FROM t, unnest(t.a) does. It gives nil for any other.
func graft(left, right *logical.Node) *logical.Node {
	switch right.Op {
	case logical.Values:
		if len(right.Rows) == 1 && len(right.Columns) == 0 {
			return left
		}
	case logical.Compute, logical.Filter, logical.Generate:
		if input := graft(left, right.Inputs[0]); input != nil {
			return right.Copy(input)
		}
	}
	return nil
}

func (u *unnester) depends(n *logical.Node) bool { return !n.Free().Intersect(u.outerSet).IsEmpty() }

// hoistFilters handles the commonest case, where only the topmost filters depend on the left: they become the join's
// conditions. It gives nil in any other.
func (u *unnester) hoistFilters(join *logical.Node) *logical.Node {
	join = join.Copy()
	var strip func(n *logical.Node) *logical.Node
	strip = func(n *logical.Node) *logical.Node {
		switch {
		case !u.depends(n):
			return n
		case n.Op == logical.Filter:
			var kept []*plan.Expr
			for _, condition := range n.Conditions {
				if u.outerSet.Touches(condition) {
					join.Conditions = append(slices.Clip(join.Conditions), condition)
				} else {
					kept = append(kept, condition)
				}
			}
			if input := strip(n.Inputs[0]); input != nil {
				return input.Where(kept...)
			}
		case n.Op == logical.Compute && !slices.ContainsFunc(n.Exprs, u.outerSet.Touches):
			if input := strip(n.Inputs[0]); input != nil {
				return n.Copy(input)
			}
		}
		return nil
	}
	right := strip(join.Inputs[1])
	if right == nil {
		return nil
	}
	return join.Copy(u.left, right)
}

// scalarAggregate handles (SELECT f(aggregates) FROM ...), which has exactly one row. The left side itself can then
// supply the outer values that have no group, so no domain is needed for them. It gives nil for any other shape.
func (u *unnester) scalarAggregate(n *logical.Node) *logical.Node {
	switch {
	case n.Op == logical.Compute:
		if input := u.scalarAggregate(n.Inputs[0]); input != nil {
			return n.Copy(input)
		}
	case n.Op == logical.Aggregate && len(n.Keys) == 0:
		grouped, inner := u.pushThrough(n)
		return u.restoreEmptyGroups(u.left, u.outer, grouped, inner)
	}
	return nil
}

// restoreEmptyGroups joins groups to all the outer values, giving those without one the aggregates of no rows.
func (u *unnester) restoreEmptyGroups(all *logical.Node, outer []plan.Column, grouped *logical.Node, inner []plan.Column) *logical.Node {
	grouped = grouped.Copy()
	grouped.Columns = slices.Clone(grouped.Columns)
	var columns []plan.Column
	var exprs []*plan.Expr
	for i, call := range grouped.Calls {
		if empty := ofNoRows(call.AggregateCall); !empty.Null {
			columns = append(columns, grouped.Columns[i])
			grouped.Columns[i] = u.q.NewColumn(string(call.Func), call.Type)
			exprs = append(exprs, plan.Coalesce(u.q.Ref(grouped.Columns[i]), plan.Const(empty, call.Type)))
		}
	}
	return logical.NewJoin(logical.Left, all, grouped, u.q.NullSafeEqual(outer, inner)...).Define(columns, exprs)
}

func ofNoRows(call plan.AggregateCall) types.Value {
	state, result := aggregate.NewCall(call), vector.New(call.Type)
	state.Grow(1)
	result.Reset(1)
	if state.Final(0, result) != nil {
		return types.NullValue
	}
	return result.Value(0)
}

// domain reads the distinct outer values, under new ids.
func (u *unnester) domain() (*logical.Node, []plan.Column) {
	if !u.shared {
		u.left, u.shared = logical.ReadAgain("outer rows", u.left), true
	}
	values := u.q.Reuse(u.left.Shared, u.outer)
	return values.Distinct(values.Columns), values.Columns
}

// push gives a plan that has n's rows for every outer value, and the columns that say which value a row is for.
func (u *unnester) push(n *logical.Node) (*logical.Node, []plan.Column) {
	if !u.depends(n) {
		domain, inner := u.domain()
		return logical.NewJoin(logical.Inner, n, domain), inner
	}
	switch n.Op {
	case logical.Filter:
		if result, inner := u.substitute(n); result != nil {
			return result, inner
		}
	case logical.Reuse:
		return u.push(u.q.Inline(n))
	case logical.Join:
		return u.pushIntoJoin(n)
	case logical.Union:
		return u.pushIntoUnion(n)
	case logical.Sort, logical.Distribute:
		return u.push(n.Inputs[0])
	case logical.Limit:
		return u.pushThroughLimit(n)
	case logical.Recursive, logical.Transform:
		u.err = sqlerr.Unsupported("a recursive query or a TRANSFORM that refers to an outer query")
		return n, u.outer
	case logical.Aggregate:
		if len(n.Keys) == 0 {
			grouped, inner := u.pushThrough(n)
			domain, all := u.domain()
			return u.restoreEmptyGroups(domain, all, grouped, inner), all
		}
	}
	return u.pushThrough(n)
}

// rebind makes n's own expressions read inner in place of the outer columns.
func (u *unnester) rebind(n *logical.Node, inner []plan.Column) *logical.Node {
	definitions := map[plan.Column]*plan.Expr{}
	for i, column := range u.outer {
		definitions[column] = u.q.Ref(inner[i])
	}
	return n.MapExprs(func(e *plan.Expr) *plan.Expr { return logical.Substitute(e, definitions) })
}

func (u *unnester) pushThrough(n *logical.Node) (*logical.Node, []plan.Column) {
	input, inner := u.push(n.Inputs[0])
	n = u.rebind(n, inner).Copy(input)
	if n.Op == logical.Aggregate || n.Op == logical.Window {
		n.Keys = logical.SetOf(slices.Concat(n.Keys, inner)...).List()
	}
	return n, inner
}

// substitute does without the domain where a filter equates every outer column to something of its input.
func (u *unnester) substitute(filter *logical.Node) (*logical.Node, []plan.Column) {
	input := filter.Inputs[0]
	if u.depends(input) {
		return nil, nil
	}
	equals, conditions := make([]*plan.Expr, len(u.outer)), slices.Clone(filter.Conditions)
	for i, condition := range conditions {
		outer, inner, ok := logical.EquiJoin(condition, u.outerSet, input.Output())
		if !ok || outer.Op != plan.OpColumn || condition.Func != function.Equal {
			continue
		}
		if at := slices.Index(u.outer, outer.Column); equals[at] == nil {
			equals[at], conditions[i] = inner, plan.IsNotNull(outer)
		}
	}
	if slices.Contains(equals, nil) {
		return nil, nil
	}
	input, inner := u.q.Materialize(input, equals...)
	return u.rebind(input.Where(conditions...), inner), inner
}

func (u *unnester) pushIntoJoin(n *logical.Node) (*logical.Node, []plan.Column) {
	left, right := n.Inputs[0], n.Inputs[1]
	if n.Kind == logical.Inner && !u.depends(left) {
		left, right = right, left
	}
	left, inner := u.push(left)
	n = u.rebind(n, inner)
	if !u.depends(right) && n.Kind != logical.Full {
		return n.Copy(left, right), inner
	}
	right, ofRight := u.push(right)
	n.Conditions = append(u.q.NullSafeEqual(inner, ofRight), n.Conditions...)
	if n = n.Copy(left, right); n.Kind != logical.Full {
		return n, inner
	}
	either := make([]*plan.Expr, len(inner))
	for i := range inner {
		either[i] = plan.Coalesce(u.q.Ref(inner[i]), u.q.Ref(ofRight[i]))
	}
	return u.q.Materialize(n, either...)
}

func (u *unnester) pushIntoUnion(n *logical.Node) (*logical.Node, []plan.Column) {
	n = n.Copy(slices.Clone(n.Inputs)...)
	n.Sources = slices.Clone(n.Sources)
	for i, input := range n.Inputs {
		var inner []plan.Column
		n.Inputs[i], inner = u.push(input)
		n.Sources[i] = slices.Concat(n.Sources[i], inner)
	}
	inner := u.q.Twins(u.outer)
	n.Columns = slices.Concat(n.Columns, inner)
	return n, inner
}

func (u *unnester) pushThroughLimit(n *logical.Node) (*logical.Node, []plan.Column) {
	input, inner := u.push(n.Inputs[0])
	var order []plan.SortKey
	if n.Inputs[0].Op == logical.Sort || n.Inputs[0].Op == logical.Distribute {
		order = n.Inputs[0].Order
	}
	numbered := u.q.NumberRows(input, inner, order)
	number := u.q.Ref(numbered.Columns[0])
	conditions := []*plan.Expr{plan.Test(function.Greater, number, plan.BigInt(n.Bounds.Offset))}
	if n.Bounds.Count != plan.NoLimit {
		conditions = append(conditions, plan.Test(function.LessEqual, number, plan.BigInt(n.Bounds.Offset+n.Bounds.Count)))
	}
	return numbered.Where(conditions...), inner
}
