package bind

import (
	"slices"

	"skep/exec/function"
	"skep/exec/plan"
	"skep/planner/logical"
	"skep/sql/ast"
	"skep/sql/types"
)

// recursive binds seed UNION step. It gives no plan if the step does not refer to the table after all.
func (b *Binder) recursive(table ast.CommonTable, union *ast.SetOperation, outer *scope) relation {
	defer b.with(table.Query.With, outer)()
	seed := b.body(union.Left, outer).aliased(table, ast.Alias{Name: table.Name, Columns: table.Columns})
	return b.recursiveFrom(seed, table, union, outer, 0)
}

// recursiveFrom starts again, a few times, while the step's numbers would not fit the seed's types.
func (b *Binder) recursiveFrom(seed relation, table ast.CommonTable, union *ast.SetOperation, outer *scope, widenings int) relation {
	const maxWidenings = 3
	seed, seedColumns := b.materialize(seed)
	b.loops++
	loop, reads := b.loops, 0
	round := func(all bool) relation {
		node := &logical.Node{Op: logical.LastRound, Loop: loop, AllRounds: all, Columns: b.q.Twins(seedColumns)}
		return seed.over(node, b.q.Refs(node.Columns))
	}
	b.commons = &commonTable{name: table.Name, next: b.commons, read: func() relation {
		reads++
		return round(false)
	}}
	next := b.body(union.Right, outer)
	if reads == 0 {
		return relation{}
	}
	if table.Query.OrderBy != nil || table.Query.Limit != nil || table.Query.Skip != nil {
		unsupported(table, "ORDER BY or LIMIT on a recursive query")
	}
	b.checkWidths(union, seed, next)
	exprs, widened := next.exprs(), seed.exprs()
	for i, e := range exprs {
		widened[i] = b.convert(union.Left, widened[i], holdingBoth(widened[i].Type, e.Type, widenings > 0), function.Assignment, b.Dialect)
	}
	if widenings < maxWidenings && !slices.EqualFunc(widened, seed.exprs(), func(x, y *plan.Expr) bool { return x.Type.Equal(y.Type) }) {
		return b.recursiveFrom(seed.over(seed.node, widened), table, union, outer, widenings+1)
	}
	for i, e := range exprs {
		exprs[i] = b.convert(union.Right, e, seed.columns[i].expr.Type, function.Assignment, b.Dialect)
	}
	next, nextColumns := b.materialize(next.over(next.node, exprs))
	if !union.All {
		earlier := round(true).node
		seed.node = seed.node.Distinct(seedColumns)
		next.node = logical.NewJoin(logical.Anti, next.node.Distinct(nextColumns), earlier, b.q.NullSafeEqual(nextColumns, earlier.Columns)...)
	}
	node := b.q.Union([]*logical.Node{seed.node, next.node}, [][]plan.Column{seedColumns, nextColumns})
	node.Op, node.Loop = logical.Recursive, loop
	return seed.over(node, b.q.Refs(node.Columns))
}

// holdingBoth gives the type in which a recursive query keeps a column. A scale that grows again will grow with every
// round, as in amount * 1.05, and gets the digits of a quotient.
func holdingBoth(seed, step types.Type, again bool) types.Type {
	switch {
	case !seed.IsNumeric() || !step.IsNumeric() || seed.Equal(step) || step.IsInteger():
		return seed
	case seed.IsFloating() || step.IsFloating():
		return types.Double
	}
	scale := int(seed.AsDecimal().Scale)
	if grown := int(step.Scale); grown > scale && again {
		scale = max(scale, unboundedScale)
	} else {
		scale = max(scale, grown)
	}
	return types.Decimal(types.MaxPrecision, scale)
}
