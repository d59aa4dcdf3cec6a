package bind

import (
	"slices"
	"strconv"

	"skep/exec/plan"
	"skep/planner/logical"
	"skep/sql/ast"
	"skep/sql/sqlerr"
)

// selectBlock binds a SELECT together with the clauses of its query that can see its input.
func (b *Binder) selectBlock(s *ast.Select, clauses *ast.Query, outer *scope) relation {
	input := relation{node: logical.OneRow()}
	if s.From != nil {
		marked := b.marksRows
		b.marksRows = b.countsRowsOfATable(s, clauses)
		input = b.source(s.From, outer)
		b.marksRows = marked
	}
	k := b.newBlock(input, outer, "WHERE")
	k.filter(s.Where)
	k.clause, k.grouping, k.windows = "", &grouping{}, s.Windows
	k.groupBy(s)
	k.outputs = k.selectList(s.Items)

	// HAVING may use the select list's aliases, but comes before its windows and generators.
	var having, qualify []*plan.Expr
	barrier := slices.IndexFunc(append(slices.Clone(k.steps), nil), func(s *step) bool { return s == nil || s.node.Op == logical.Window || s.node.Op == logical.Generate })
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
		lift, keys := k.group(s)
		for item, key := range k.grouping.items {
			// Lift leaves constants alone, but one that is a key is NULL in the sets that lack it.
			if k.grouping.sets != nil && outputs[item].Op == plan.OpConst {
				if at := slices.Index(sorting.exprs, outputs[item]); at >= 0 {
					sorting.exprs[at] = k.q.Ref(keys[key])
				}
				outputs[item] = k.q.Ref(keys[key])
			}
		}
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
	k.generateLast()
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
		pending = pending.Union(step.adds())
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
	k.grouping.items = map[int]int{}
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
				k.grouping.items[index] = len(k.grouping.keys)
				k.grouping.keys = append(k.grouping.keys, items[index]())
			} else {
				k.grouping.keys = append(k.grouping.keys, inner.expr(key))
			}
		}
		k.drawnForKeys = inner.drawn
	})
	if k.grouping.sets = s.GroupBy.Sets; k.grouping.sets != nil && len(k.grouping.keys) > 62 {
		fail(s, sqlerr.TooManyColumns, "grouping sets may have at most 62 different expressions")
	}
}

func (k *block) selectList(items []ast.SelectItem) []named {
	var outputs []named
	for _, item := range k.inLockstep(items) {
		var columns []named
		key, isKey := k.grouping.items[len(outputs)]
		if star, ok := item.Expr.(*ast.Star); ok {
			columns = k.star(star)
		} else if call, ok := item.Expr.(*ast.Call); ok && k.isGenerator(call.Name) {
			if columns = k.addGenerator(call, k.exprs(call.Args)); len(columns) != 1 && len(k.grouping.items) > 0 {
				unsupported(call, "GROUP BY a position or an alias, beside "+call.Name)
			}
		} else if isKey {
			// Binding it again would make a second subquery, which is no key.
			columns = []named{{name: k.outputName(item.Expr, len(outputs)), expr: k.grouping.keys[key]}}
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
