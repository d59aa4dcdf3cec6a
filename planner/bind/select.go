package bind

import (
	"slices"
	"strconv"

	"skep/exec/function"
	"skep/exec/plan"
	"skep/planner/logical"
	"skep/sql/ast"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// selectBlock binds a SELECT together with the clauses of its query that can see its input.
func (b *Binder) selectBlock(s *ast.Select, clauses *ast.Query, outer *scope) relation {
	input := relation{node: logical.OneRow()}
	if s.From != nil {
		input = b.source(s.From, outer)
	}
	k := b.newBlock(input, outer, "WHERE")
	k.filter(s.Where)
	k.clause, k.grouping, k.windows = "", &grouping{}, s.Windows
	k.groupBy(s)
	k.outputs = k.selectList(s.Items)

	// HAVING may use the select list's aliases, but comes before its windows and generators.
	var having, qualify []*plan.Expr
	barrier := slices.IndexFunc(append(slices.Clone(k.steps), nil), func(s *step) bool { return s == nil || s.node.Op != logical.Join })
	afterHaving := slices.Clone(k.steps[barrier:])
	if k.steps = k.steps[:barrier]; s.Having != nil {
		having = append(having, k.condition(s.Having))
	}
	beforeHaving := k.steps
	if k.steps = afterHaving; s.Qualify != nil {
		qualify = append(qualify, k.condition(s.Qualify))
	}
	outputs := relation{columns: k.outputs}.exprs()
	sorting := k.sorting(clauses, s.DistinctOn)

	if s.GroupBy != nil || s.Having != nil || k.grouping.calls != nil {
		lift := k.group(s)
		for _, exprs := range [][]*plan.Expr{having, qualify, outputs, sorting.exprs} {
			for i, e := range exprs {
				exprs[i] = lift(e)
			}
		}
		for _, step := range slices.Concat(beforeHaving, k.steps) {
			step.node = liftPlan(step.node, lift)
		}
	}
	for _, step := range beforeHaving {
		k.apply(step)
	}
	k.node = k.node.Where(having...)
	k.flush()
	result := relation{columns: k.outputs}.over(k.node.Where(qualify...), outputs)
	if s.Distinct && s.DistinctOn == nil {
		result = b.distinct(s, result, sorting.exprs)
	}
	return b.sorted(result, sorting)
}

func liftPlan(n *logical.Node, lift func(*plan.Expr) *plan.Expr) *logical.Node {
	if n == nil {
		return nil
	}
	if n.Op == logical.Reuse && !n.Free().IsEmpty() {
		n.Shared.Plan = liftPlan(n.Shared.Plan, lift)
	}
	return n.MapInputs(func(input *logical.Node) *logical.Node { return liftPlan(input, lift) }).MapExprs(lift)
}

// filter applies the conditions without subqueries first, so that a subquery sees only the rows that matter.
func (k *block) filter(where ast.Expr) {
	if where == nil {
		return
	}
	var now, later []*plan.Expr
	conditions := k.condition(where).Operands(plan.OpAnd)
	var pending logical.Set
	for _, step := range k.steps {
		pending = pending.Union(step.node.Inputs[1].Output()).Union(logical.SetOf(step.node.Columns...))
	}
	for _, condition := range conditions {
		if pending.Touches(condition) {
			later = append(later, condition)
		} else {
			now = append(now, condition)
		}
	}
	k.node = k.node.Where(now...)
	k.flush()
	k.node = k.node.Where(later...)
}

func position(e ast.Expr, count int) (index int, ok bool) {
	literal, ok := e.(*ast.Literal)
	if !ok || literal.Kind != ast.NumberLiteral {
		return 0, false
	}
	n, err := strconv.Atoi(literal.Text)
	if err == nil && (n < 1 || n > count) {
		fail(e, sqlerr.InvalidColumnReference, "position %d is not in the select list", n)
	}
	return n - 1, err == nil
}

func (k *block) groupBy(s *ast.Select) {
	if s.GroupBy == nil {
		return
	}
	k.below("GROUP BY", func(inner *block) {
		// Items has an entry for each output column, with each * spelled out.
		var items []func() *plan.Expr
		aliases := map[string]int{}
		for _, item := range s.Items {
			if star, ok := item.Expr.(*ast.Star); ok {
				for _, column := range inner.star(star) {
					items = append(items, func() *plan.Expr { return column.expr })
				}
				continue
			}
			if len(item.Aliases) == 1 {
				aliases[item.Aliases[0]] = len(items)
			}
			items = append(items, func() *plan.Expr { return inner.expr(item.Expr) })
		}
		for _, key := range s.GroupBy.Keys {
			index, isItem := position(key, len(items))
			if name, ok := key.(*ast.Name); ok && len(name.Parts) == 1 {
				if column, _ := inner.scope.find(name); column == nil {
					index, isItem = aliases[name.Parts[0]]
				}
			}
			if isItem {
				k.grouping.keys = append(k.grouping.keys, items[index]())
			} else {
				k.grouping.keys = append(k.grouping.keys, inner.expr(key))
			}
		}
	})
	if k.grouping.sets = s.GroupBy.Sets; k.grouping.sets != nil && len(k.grouping.keys) > 62 {
		fail(s, sqlerr.TooManyColumns, "grouping sets may have at most 62 different expressions")
	}
}

func (k *block) selectList(items []ast.SelectItem) []named {
	var outputs []named
	for _, item := range k.inLockstep(items) {
		var columns []named
		if star, ok := item.Expr.(*ast.Star); ok {
			columns = k.star(star)
		} else if call, ok := item.Expr.(*ast.Call); ok && k.isGenerator(call.Name) {
			columns = k.addGenerator(call, k.exprs(call.Args))
		} else {
			columns = []named{{name: k.outputName(item.Expr, len(outputs)), expr: k.expr(item.Expr)}}
		}
		if item.Aliases != nil && len(item.Aliases) != len(columns) {
			fail(item.Expr, sqlerr.SyntaxError, "%d names are given for %d columns", len(item.Aliases), len(columns))
		}
		for i, alias := range item.Aliases {
			columns[i].name = alias
		}
		outputs = append(outputs, columns...)
	}
	return outputs
}

func (b *Binder) outputName(e ast.Expr, index int) string {
	switch e := e.(type) {
	case *ast.Name:
		return e.Parts[len(e.Parts)-1]
	case *ast.Field:
		return e.Name
	}
	if b.Dialect.HiveOutput {
		return "_c" + strconv.Itoa(index)
	}
	switch e := e.(type) {
	case *ast.Call:
		if !e.Operator {
			return e.Name
		}
	case *ast.Cast:
		return b.outputName(e.Operand, index)
	case *ast.Subscript:
		return b.outputName(e.Operand, index)
	case *ast.Case:
		return "case"
	}
	return "?column?"
}

// outputNamed finds the item of the select list that a bare name refers to.
func (k *block) outputNamed(name *ast.Name) *plan.Expr {
	if len(name.Parts) != 1 {
		return nil
	}
	found, _ := (&scope{columns: k.outputs}).find(name)
	return found
}

// prefersAlias is true when an input column could not be used anyway, because it is not grouped.
func (k *block) prefersAlias(column *plan.Expr) bool {
	g := k.grouping
	return g != nil && (g.keys != nil || g.calls != nil) && !slices.ContainsFunc(g.keys, logical.ColumnsOf(column).Touches)
}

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
