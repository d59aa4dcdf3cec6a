package bind

import (
	"slices"

	"skep/exec/aggregate"
	"skep/exec/function"
	"skep/exec/plan"
	"skep/planner/logical"
	"skep/planner/unnest"
	"skep/sql/ast"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// flush adds the pending steps to the block's plan.
func (k *block) flush() {
	steps := k.steps
	k.steps = nil
	for _, step := range steps {
		k.apply(step)
	}
}

func (k *block) apply(s *step) {
	node := s.node.Copy(append([]*logical.Node{k.node}, s.node.Inputs[1:]...)...)
	switch node.Op {
	case logical.Join:
		k.node = k.dependentJoin(s.at, node)
	case logical.Window:
		input, keys := k.q.Materialize(k.node, node.Exprs...)
		partition := len(keys) - len(node.Order)
		node.Inputs[0], node.Exprs, node.Keys, node.Order = input, nil, keys[:partition], withColumns(node.Order, keys[partition:])
		k.node = node
	default:
		k.node = node
	}
}

func withColumns(order []plan.SortKey, columns []plan.Column) []plan.SortKey {
	order = slices.Clone(order)
	for i := range order {
		order[i].Column = columns[i]
	}
	return order
}

func (b *Binder) dependentJoin(at placed, join *logical.Node) *logical.Node {
	node, err := unnest.Join(b.q, join)
	check(at, err)
	return node
}

func (k *block) addJoin(at placed, kind logical.JoinKind, right *logical.Node) *logical.Node {
	join := logical.NewJoin(kind, nil, right)
	k.steps = append(k.steps, &step{at: at, node: join})
	return join
}

func (k *block) addMark(at placed, right *logical.Node, test *plan.Expr) *plan.Expr {
	join := k.addJoin(at, logical.Mark, right)
	join.Test, join.Columns = test, []plan.Column{k.q.NewColumn("mark", types.Boolean)}
	return k.q.Ref(join.Columns[0])
}

func (k *block) subquery(subquery *ast.Subquery) *plan.Expr {
	result := k.query(subquery.Query, k.scope)
	if subquery.Kind == ast.ExistsSubquery {
		return k.addMark(subquery, result.node, nil)
	}
	if len(result.columns) != 1 {
		fail(subquery, sqlerr.SyntaxError, "the subquery must return one column, not %d", len(result.columns))
	}
	result, ids := k.materialize(result)
	if subquery.Kind == ast.ArraySubquery {
		collected := k.newBlock(result, nil, "")
		collected.grouping = &grouping{}
		array := collected.addAggregate(subquery, aggregate.Named("array_agg", k.Dialect), plan.AggregateCall{Args: result.exprs()})
		if result.node.Op == logical.Sort {
			collected.grouping.order = result.node.Order
		}
		k.addJoin(subquery, logical.Single, collected.grouping.over(collected.node, nil))
		return plan.Coalesce(array, plan.Const(types.Value{}, array.Type))
	}
	if result.node.Free().IsEmpty() && !result.node.HasOneRow(true) {
		// As an aggregate it has exactly one row, so it can be joined anywhere that pays.
		only := k.newBlock(result, nil, "")
		only.grouping = &grouping{}
		rows := only.addAggregate(subquery, aggregate.Named("count", k.Dialect), plan.AggregateCall{})
		value := only.addAggregate(subquery, aggregate.Named("any_value", k.Dialect), plan.AggregateCall{Args: result.exprs()})
		tooMany := raise(value.Type, sqlerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")
		k.addJoin(subquery, logical.Single, only.grouping.over(result.node, nil))
		return plan.If(plan.Test(function.Greater, rows, plan.BigInt(1)), tooMany, value)
	}
	k.addJoin(subquery, logical.Single, result.node)
	return k.q.Ref(ids[0])
}

// quantified binds x op ANY (...). ALL is the negation of ANY over the negated test.
func (k *block) quantified(q *ast.Quantified) *plan.Expr {
	operand := k.drawnOnce(q, k.row(q.Operand))
	var candidates relation
	if q.Query != nil {
		candidates, _ = k.materialize(k.query(q.Query, k.scope))
	} else {
		if list, ok := q.Array.(*ast.Call); ok && list.Name == "array" {
			return k.quantifiedOverList(q, operand, k.exprs(list.Args))
		}
		array := k.expr(q.Array)
		if k.describe(array)[0].Untyped {
			array = k.convert(q, array, types.Array(operand[0].Type), function.Implicit, k.Dialect)
		}
		if array.Type.Kind != types.KindArray {
			fail(q, sqlerr.WrongObjectType, "ANY and ALL need an array or a subquery, not %s", array.Type)
		}
		if array.Op != plan.OpConst {
			elements := k.generate(q, "explode", []*plan.Expr{array}, logical.OneRow())
			return plan.If(plan.IsNotNull(array), k.quantifiedOverRows(q, operand, elements), plan.Null(types.Boolean))
		}
		if array.IsNull() {
			return plan.Null(types.Boolean)
		}
		var items []*plan.Expr
		for _, item := range array.Value.Items {
			items = append(items, plan.Const(item, array.Type.Element()))
		}
		return k.quantifiedOverList(q, operand, items)
	}
	return k.quantifiedOverRows(q, operand, candidates)
}

func (k *block) quantifiedOverRows(q *ast.Quantified, operand []*plan.Expr, candidates relation) *plan.Expr {
	switch {
	case !q.All:
		return k.addMark(q, candidates.node, k.compare(q, q.Operator, operand, candidates.exprs()))
	case q.Operator == "<>":
		return plan.Test(function.Not, k.addMark(q, candidates.node, k.compare(q, "=", operand, candidates.exprs())))
	}
	return plan.Test(function.Not, k.addMark(q, candidates.node, plan.Test(function.Not, k.compare(q, q.Operator, operand, candidates.exprs()))))
}

func (k *block) quantifiedOverList(q *ast.Quantified, operand, items []*plan.Expr) *plan.Expr {
	candidates := slices.Collect(slices.Chunk(items, 1))
	if q.Operator == "=" && !q.All {
		return k.among(q, operand, candidates)
	}
	tests := make([]*plan.Expr, len(items))
	for i, candidate := range candidates {
		tests[i] = k.compare(q, q.Operator, operand, candidate)
	}
	if q.All {
		return k.fold(plan.And(tests...))
	}
	return k.fold(plan.Or(tests...))
}
