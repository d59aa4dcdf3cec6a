package bind

import (
	"slices"

	"skep/exec/function"
	"skep/exec/plan"
	"skep/planner/logical"
	"skep/sql/ast"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// sortKeys binds an ORDER BY to columns of the block's plan.
func (k *block) sortKeys(items []ast.OrderItem, bind func(ast.Expr) *plan.Expr) []plan.SortKey {
	var keys []plan.SortKey
	for _, item := range items {
		e := bind(item.Expr)
		k.flush()
		var columns []plan.Column
		k.node, columns = k.q.Materialize(k.node, e)
		keys = append(keys, withColumns([]plan.SortKey{direction(item)}, columns)...)
	}
	return keys
}

// sorting is the clauses that arrange a query's rows. Exprs has the keys of DISTINCT ON, DISTRIBUTE BY and the order.
type sorting struct {
	exprs                  []*plan.Expr
	distinctOn, distribute int
	order                  []plan.SortKey
	eachTask               bool
}

func (k *block) sorting(clauses *ast.Query, distinctOn []ast.Expr) sorting {
	s := sorting{distinctOn: len(distinctOn), distribute: len(clauses.DistributeBy), eachTask: clauses.OrderBy == nil}
	keys := slices.Concat(distinctOn, clauses.DistributeBy)
	for _, item := range slices.Concat(clauses.OrderBy, clauses.SortBy) {
		keys, s.order = append(keys, item.Expr), append(s.order, direction(item))
	}
	for _, key := range keys {
		var e *plan.Expr
		if index, ok := position(key, len(k.outputs)); ok {
			e = k.outputs[index].expr
		} else if name, ok := key.(*ast.Name); ok {
			e = k.outputNamed(name)
		}
		if e == nil {
			e = k.expr(key)
		}
		s.exprs = append(s.exprs, e)
	}
	return s
}

// inTermsOf rewrites each of exprs, in place, to use the columns that hold the values of before.
func inTermsOf(exprs, before, columns []*plan.Expr) {
	for i, e := range exprs {
		if at := slices.IndexFunc(before, e.Equal); at >= 0 {
			exprs[i] = columns[at]
		} else if len(e.Args) > 0 {
			exprs[i] = e.WithArgs(slices.Clone(e.Args))
			inTermsOf(exprs[i].Args, before, columns)
		}
	}
}

func (b *Binder) distinct(at placed, r relation, sortKeys []*plan.Expr) relation {
	result, ids := b.materialize(r)
	inTermsOf(sortKeys, r.exprs(), result.exprs())
	if slices.ContainsFunc(sortKeys, result.node.Output().Minus(logical.SetOf(ids...)).Touches) {
		fail(at, sqlerr.InvalidColumnReference, "for SELECT DISTINCT, ORDER BY expressions must appear in the select list")
	}
	result.node = result.node.Distinct(ids)
	return result
}

func (b *Binder) sorted(r relation, s sorting) relation {
	if s.exprs == nil {
		return r
	}
	before := r.exprs()
	r, _ = b.materialize(r)
	inTermsOf(s.exprs, before, r.exprs())
	node, keys := b.q.Materialize(r.node, s.exprs...)
	order := withColumns(s.order, keys[s.distinctOn+s.distribute:])
	if s.distinctOn > 0 {
		node = b.q.NumberRows(node, keys[:s.distinctOn], order)
		node = node.Where(plan.Test(function.Equal, b.q.Ref(node.Columns[0]), plan.BigInt(1)))
	}
	if r.node = node; s.distribute > 0 && s.eachTask {
		r.node = &logical.Node{Op: logical.Distribute, Inputs: []*logical.Node{node}, Keys: keys[s.distinctOn:][:s.distribute], Order: order}
	} else if len(order) > 0 {
		// SORT BY alone promises less than a total order, so a total order will do.
		r.node = &logical.Node{Op: logical.Sort, Inputs: []*logical.Node{node}, Order: order}
	}
	return r
}

func (b *Binder) limit(r relation, clauses *ast.Query) relation {
	count := func(e ast.Expr, otherwise int64) int64 {
		if e == nil {
			return otherwise
		}
		value := b.Constant(e, types.BigInt)
		if value.Null {
			return otherwise
		}
		if value.Int < 0 {
			fail(e, sqlerr.InvalidParameterValue, "LIMIT and OFFSET must not be negative")
		}
		// Capped so that the two can be added.
		return min(value.Int, 1<<60)
	}
	if bounds := (plan.Limit{Offset: count(clauses.Skip, 0), Count: count(clauses.Limit, plan.NoLimit)}); bounds != (plan.Limit{Count: plan.NoLimit}) {
		r.node = &logical.Node{Op: logical.Limit, Inputs: []*logical.Node{r.node}, Bounds: bounds}
	}
	return r
}
