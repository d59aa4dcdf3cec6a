package bind

import (
	"slices"

	"skep/exec/aggregate"
	"skep/exec/function"
	"skep/exec/plan"
	"skep/planner/catalog"
	"skep/planner/logical"
	"skep/sql/ast"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// Update binds UPDATE, as a MERGE with one clause.
func (b *Binder) Update(update *ast.Update) {
	clause := ast.MergeClause{At: update.At, Matched: true, Action: ast.MergeUpdate, Set: update.Set}
	b.change(&ast.Merge{At: update.At, With: update.With, Table: update.Table, Source: update.From, On: update.Where, Clauses: []ast.MergeClause{clause}}, false)
}

// Delete binds DELETE, as a MERGE with one clause.
func (b *Binder) Delete(del *ast.Delete) {
	clause := ast.MergeClause{At: del.At, Matched: true, Action: ast.MergeDelete}
	b.change(&ast.Merge{At: del.At, With: del.With, Table: del.Table, Source: del.Using, On: del.Where, Clauses: []ast.MergeClause{clause}}, true)
}

// A row of changes has the file and number of the row that it replaces, if any; whether it stores a row; and that row.
const (
	changeFile = iota
	changeRow
	changeStores
	changeValues
)

// Merge binds MERGE.
func (b *Binder) Merge(merge *ast.Merge) { b.change(merge, false) }

// change finds the changes, and writes them together with the other rows of the files that they touch. Only for DELETE may
// a row match several of the source, since they all say the same.
func (b *Binder) change(merge *ast.Merge, mayMatchTwice bool) {
	defer b.with(merge.With, nil)()
	table := b.writable(merge.Table.ObjectName)
	contents, numbers := b.contents(merge, table), map[string]int{}
	target := Target{Table: table, Rewrites: true, Candidates: filesOf(contents)}
	for number, file := range target.Candidates {
		numbers[file.Identity] = number
	}
	scan := func() (rows relation, identity []plan.Column) {
		rows = b.scan(table, contents).aliased(merge.Table, merge.Table.Alias)
		rows.node.Table.Numbers = numbers
		return rows, []plan.Column{
			b.addField(rows.node, "file", plan.ScanColumn{Kind: plan.FileNumber, Type: types.BigInt}),
			b.addField(rows.node, "row", plan.ScanColumn{Kind: plan.RowNumber, Type: types.BigInt}),
		}
	}
	old, identity := scan()
	changes := b.share("changes", b.changes(merge, table, old, identity))

	kept, identity := scan()
	touched, replaced, stored := changes(), changes(), changes()
	same := func(changed relation, part int) *plan.Expr {
		return plan.Test(function.Equal, b.q.Ref(identity[part]), changed.columns[part].expr)
	}
	kept.node = logical.NewJoin(logical.Semi, kept.node, touched.node.Distinct([]plan.Column{touched.columns[changeFile].expr.Column}), same(touched, changeFile))
	kept.node = logical.NewJoin(logical.Anti, kept.node, replaced.node, same(replaced, changeFile), same(replaced, changeRow))
	kept.columns = kept.columns[:len(table.Columns)]
	stored = relation{node: stored.node.Where(stored.columns[changeStores].expr), columns: stored.columns[changeValues:]}
	all := b.q.Union(b.align(merge, []relation{kept, stored}))
	b.write(merge, target, all, b.q.Refs(all.Columns))
	b.reportChanges(merge, table, changes(), mayMatchTwice)
}

func (b *Binder) changes(merge *ast.Merge, table *catalog.Table, old relation, identity []plan.Column) relation {
	var source relation
	k := b.newBlock(old, nil, "a condition of UPDATE, DELETE or MERGE")
	if merge.Source != nil {
		source = b.source(merge.Source, nil)
		k.node, k.scope.columns = logical.NewJoin(logical.Inner, source.node, old.node), slices.Concat(old.columns, source.columns)
	}
	if slices.ContainsFunc(merge.Clauses, func(clause ast.MergeClause) bool { return !clause.Matched }) {
		if k.node = logical.NewJoin(logical.Left, source.node, old.node, k.condition(merge.On)); k.steps != nil {
			unsupported(merge.On, "a subquery in the ON condition of a MERGE that inserts")
		}
	} else {
		k.filter(merge.On)
	}
	both, matched := k.scope, plan.IsNotNull(b.q.Ref(identity[changeFile]))
	// Each of these is a CASE with a branch for each clause.
	applies, stores, values := []*plan.Expr{}, []*plan.Expr{}, make([][]*plan.Expr, len(table.Columns))
	for _, clause := range merge.Clauses {
		condition := matched
		if k.scope = both; !clause.Matched {
			k.scope, condition = &scope{columns: source.columns}, plan.Test(function.Not, matched)
		}
		if clause.Condition != nil {
			condition = plan.And(condition, k.condition(clause.Condition))
		}
		applies = append(applies, condition, plan.Bool(clause.Action != ast.MergeNothing))
		stores = append(stores, condition, plan.Bool(clause.Action != ast.MergeDelete))
		for c, e := range k.newRow(clause, table, old) {
			values[c] = append(values[c], condition, e)
		}
	}
	k.flush()
	pick := func(branches []*plan.Expr) *plan.Expr {
		return &plan.Expr{Op: plan.OpCase, Type: branches[1].Type, Args: append(branches, plan.Null(branches[1].Type))}
	}
	result := relation{node: k.node.Where(pick(applies))}
	for _, e := range append(b.q.Refs(identity), pick(stores)) {
		result.columns = append(result.columns, named{expr: e})
	}
	for c, branches := range values {
		result.columns = append(result.columns, named{name: table.Columns[c].Name, expr: pick(branches)})
	}
	return result
}

func (k *block) newRow(clause ast.MergeClause, table *catalog.Table, old relation) []*plan.Expr {
	row := make([]*plan.Expr, len(table.Columns))
	if clause.Action == ast.MergeInsert {
		filled := filledColumns(clause, table, clause.Columns, row)
		k.checkCount(clause, table, len(clause.Values), len(filled), clause.Columns == nil)
		for i, e := range clause.Values {
			row[filled[i]] = k.assigned(e, table, filled[i])
		}
		return k.withDefaults(clause, table, row)
	}
	for _, assignment := range clause.Set {
		index := filledColumns(assignment, table, []string{assignment.Column}, row)[0]
		row[index] = k.assigned(assignment.Value, table, index)
	}
	for c := range row {
		if row[c] == nil {
			row[c] = old.columns[c].expr
		}
	}
	return row
}

// reportChanges adds the root that counts each file's changes, and fails if one row would be changed twice.
func (b *Binder) reportChanges(merge *ast.Merge, table *catalog.Table, changes relation, mayMatchTwice bool) {
	file, row := changes.columns[changeFile].expr, changes.columns[changeRow].expr
	k := b.newBlock(changes, nil, "")
	k.grouping = &grouping{}
	count := aggregate.Named(string(aggregate.Count), b.Dialect)
	changed := k.addAggregate(merge, count, plan.AggregateCall{})
	if merge.Source != nil {
		distinct := k.addAggregate(merge, count, plan.AggregateCall{Args: []*plan.Expr{row}, Distinct: true})
		twice := plan.And(plan.IsNotNull(file), plan.Test(function.Less, distinct, changed))
		changed = plan.If(twice, raise(types.BigInt, sqlerr.CardinalityViolation, "a row of "+table.Name+" matches more than one source row"), changed)
		if mayMatchTwice {
			changed = distinct
		}
	}
	b.q.Roots = append(b.q.Roots, logical.Root{
		Plan: k.grouping.over(changes.node, []plan.Column{file.Column}), Exprs: []*plan.Expr{file, changed},
		Sink: plan.Sink{Replace: &plan.Replace{Target: len(b.Targets) - 1}}, Name: table.Name,
	})
}
