package bind

import (
	"fmt"
	"slices"

	"skep/exec/files"
	"skep/exec/function"
	"skep/exec/plan"
	"skep/planner/catalog"
	"skep/planner/logical"
	"skep/sql/ast"
	"skep/sql/parser"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// Target is a table that the statement writes.
type Target struct {
	Table     *catalog.Table
	Overwrite bool
	// Partition holds the values of the leading partition columns that the statement fixes.
	Partition []types.Value
	// Rewrites is set for UPDATE, DELETE and MERGE. Candidates lists, by FileNumber, the files that they may replace.
	Rewrites   bool
	Candidates []files.Ref
}

// Insert binds INSERT, with any number of targets.
func (b *Binder) Insert(insert *ast.Insert) {
	defer b.with(insert.With, nil)()
	if insert.From != nil {
		b.multiInsert = b.share("FROM", b.source(insert.From, nil))
	}
	for _, target := range insert.Targets {
		b.insertInto(target, b.writable(target.Table))
	}
}

// Into binds a query whose columns fill those of a new table, in order.
func (b *Binder) Into(query *ast.Query, table *catalog.Table) {
	b.insertInto(ast.InsertTarget{At: query.At, Query: query}, table)
}

func (b *Binder) writable(name ast.ObjectName) *catalog.Table {
	table := b.lookUp(name)
	if table.View != nil || table.Rows != nil {
		fail(name, sqlerr.WrongObjectType, "%s is a view, and cannot be written to", table.Name)
	}
	return table
}

func columnIndex(at placed, table *catalog.Table, name string) int {
	index := slices.IndexFunc(table.Columns, func(column catalog.Column) bool { return column.Name == name })
	if index < 0 {
		fail(at, sqlerr.UndefinedColumn, "table %s has no column %q", table.Name, name)
	}
	return index
}

// filledColumns lists the columns that a statement gives values for: those that it names, or all that row lacks.
func filledColumns(at placed, table *catalog.Table, names []string, row []*plan.Expr) []int {
	var filled []int
	for _, name := range names {
		index := columnIndex(at, table, name)
		if slices.Contains(filled, index) || row[index] != nil {
			fail(at, sqlerr.DuplicateColumn, "column %q is given more than once", name)
		}
		filled = append(filled, index)
	}
	for index := range table.Columns {
		if names == nil && row[index] == nil {
			filled = append(filled, index)
		}
	}
	return filled
}

func (b *Binder) insertInto(insert ast.InsertTarget, table *catalog.Table) {
	if table.Columns == nil {
		b.insertAsIs(insert, *table)
		return
	}
	target, row := Target{Table: table, Overwrite: insert.Overwrite}, make([]*plan.Expr, len(table.Columns))
	stored := len(table.Columns) - table.PartitionColumns
	names := insert.Columns
	for _, term := range insert.Partition {
		index := columnIndex(term, table, term.Column)
		switch {
		case index < stored:
			fail(term, sqlerr.InvalidColumnReference, "%q is not a partition column of %s", term.Column, table.Name)
		case term.Value != nil:
			t := table.Columns[index].Type
			row[index] = b.partitionValue(plan.Const(b.Constant(term.Value, t), t))
		case names != nil && !slices.Contains(names, term.Column):
			names = append(slices.Clip(names), term.Column)
		}
	}
	for index := stored; index < len(row) && row[index] != nil; index++ {
		target.Partition = append(target.Partition, *row[index].Value)
	}
	filled := filledColumns(insert, table, names, row)
	source := b.insertSource(insert.Query, table, filled)
	b.checkCount(insert, table, len(source.columns), len(filled), names == nil)
	for i, column := range source.columns {
		row[filled[i]] = b.assign(insert.Query, column.expr, table.Columns[filled[i]])
	}
	b.write(insert, target, source.node, b.withDefaults(insert, table, row))
}

// checkCount lets PostgreSQL's statements leave out trailing columns.
func (b *Binder) checkCount(at placed, table *catalog.Table, given, wanted int, mayOmit bool) {
	if given > wanted || given < wanted && (!mayOmit || b.Dialect.HiveOutput || table.PartitionColumns > 0) {
		fail(at, sqlerr.SyntaxError, "the statement gives %d values for %d columns of %s", given, wanted, table.Name)
	}
}

// insertAsIs writes to a target that has no columns of its own, such as a directory: it takes the query's.
func (b *Binder) insertAsIs(insert ast.InsertTarget, table catalog.Table) {
	source := b.query(insert.Query, nil)
	for _, column := range source.columns {
		table.Columns = append(table.Columns, catalog.Column{Column: files.Column{Name: column.name, Type: column.expr.Type}})
	}
	b.write(insert, Target{Table: &table, Overwrite: insert.Overwrite}, source.node, source.exprs())
}

// insertSource converts each value of a plain VALUES list straight to its column's type.
func (b *Binder) insertSource(query *ast.Query, table *catalog.Table, filled []int) relation {
	values, ok := query.Body.(*ast.Values)
	if !ok || query.With != nil || query.OrderBy != nil || query.Limit != nil || query.Skip != nil {
		return b.query(query, nil)
	}
	b.checkCount(values, table, max(len(values.Rows[0]), len(filled)), len(filled), false)
	return b.values(values, nil, func(k *block, c int, e ast.Expr) *plan.Expr { return k.assigned(e, table, filled[c]) })
}

// assigned binds what a statement stores in a column, which may be DEFAULT.
func (k *block) assigned(e ast.Expr, table *catalog.Table, index int) *plan.Expr {
	if _, ok := e.(*ast.Default); ok {
		return k.defaultOf(e, table, table.Columns[index])
	}
	return k.assign(e, k.expr(e), table.Columns[index])
}

func (b *Binder) assign(at placed, e *plan.Expr, column catalog.Column) *plan.Expr {
	if _, err := function.ResolveCast(b.describe(e)[0], column.Type, function.Assignment, b.Dialect); err != nil && !e.IsNull() {
		check(at, sqlerr.From(err).WithDetail("The value is for column %s.", column.Name))
	}
	return b.convert(at, e, column.Type, function.Assignment, b.Dialect)
}

func (b *Binder) defaultOf(at placed, table *catalog.Table, column catalog.Column) *plan.Expr {
	if column.Default == "" {
		return plan.Null(column.Type)
	}
	return b.assign(at, b.storedExpr(at, table, column.Default, relation{}), column)
}

func (b *Binder) storedExpr(at placed, table *catalog.Table, text string, row relation) (bound *plan.Expr) {
	b.expand(at, "the definition of table "+table.Name, table.Dialect, nil, func() {
		parsed, err := parser.Expression(text, table.Dialect)
		check(at, err)
		k := b.newBlock(row, nil, "a table's definition")
		if bound = k.expr(parsed); k.steps != nil {
			unsupported(at, "a subquery in a table's definition")
		}
	})
	return bound
}

func (b *Binder) withDefaults(at placed, table *catalog.Table, row []*plan.Expr) []*plan.Expr {
	for i, column := range table.Columns {
		if row[i] == nil {
			row[i] = b.defaultOf(at, table, column)
		}
	}
	return row
}

// partitionValue makes NULL of the strings that name Hive's default partition.
func (b *Binder) partitionValue(e *plan.Expr) *plan.Expr {
	if !e.Type.IsText() {
		return e
	}
	isDefault := b.fold(plan.Test(function.In, e, text("").As(e.Type), text(defaultPartition).As(e.Type)))
	return b.fold(plan.If(isDefault, plan.Null(e.Type), e))
}

// write adds the root that checks rows against the table's constraints, and stores them.
func (b *Binder) write(at placed, target Target, node *logical.Node, row []*plan.Expr) {
	table := target.Table
	sink := &plan.Write{Target: len(b.Targets), Format: table.Format, MaxPartitions: b.MaxPartitions}
	rows := relation{node: node}
	for i, column := range table.Columns {
		rows.columns = append(rows.columns, named{table: table.Name, name: column.Name, expr: row[i]})
	}
	rows, _ = b.materialize(rows)
	row = rows.exprs()
	for i, column := range table.Columns {
		if i < len(row)-table.PartitionColumns {
			sink.Columns = append(sink.Columns, column.Column)
		} else {
			row[i] = b.partitionValue(row[i])
		}
		if column.NotNull {
			message := fmt.Sprintf("null value in column %q of table %s violates its NOT NULL constraint", column.Name, table.Name)
			row[i] = plan.Coalesce(row[i], raise(column.Type, sqlerr.NotNullViolation, message))
		}
	}
	for _, text := range table.Checks {
		broken := plan.Test(function.Not, b.truth(at, b.storedExpr(at, table, text, rows)))
		message := fmt.Sprintf("a new row of table %s violates its constraint CHECK (%s)", table.Name, text)
		row[0] = plan.If(broken, raise(row[0].Type, sqlerr.CheckViolation, message), row[0])
	}
	b.Targets = append(b.Targets, target)
	b.q.Roots = append(b.q.Roots, logical.Root{Plan: rows.node, Exprs: row, Sink: plan.Sink{Write: sink}, Name: table.Name})
}
