package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"skep/metastore"
	"skep/sql/ast"
	"skep/sql/dialect"
	"skep/sql/parser"
	"skep/sql/sqlerr"
)

func constraintIndex(table *metastore.Table, name string) int {
	return slices.IndexFunc(table.Constraints, func(constraint metastore.Constraint) bool { return constraint.Name == name })
}

func (x *execution) addConstraint(table *metastore.Table, declared ast.Constraint) (err error) {
	constraint := metastore.Constraint{Name: declared.Name, Kind: string(declared.Kind), Text: declared.Text}
	if constraintIndex(table, declared.Name) >= 0 {
		return sqlerr.New(sqlerr.DuplicateObject, "constraint %q already exists", declared.Name).At(declared.Offset())
	}
	for n := 1; constraint.Name == "" || constraintIndex(table, constraint.Name) >= 0; n++ {
		word, _, _ := strings.Cut(strings.ToLower(constraint.Kind), " ")
		constraint.Name = fmt.Sprintf("%s_%s%d", table.Name, word, n)
	}
	if declared.Kind == ast.Check {
		constraint.Enforced = !declared.Disabled
		declared.Columns, err = mentionedColumns(table, declared.Text, x.settings.dialect)
	} else if !declared.Disabled {
		x.notify(sqlerr.New(sqlerr.Warning, "%s is recorded but not enforced", declared.Kind).WithHint("Add DISABLE NOVALIDATE to say so."))
	}
	if err == nil {
		constraint.Columns, err = columnIDs(table, declared.Columns)
	}
	if err != nil {
		return sqlerr.From(withoutPosition(err)).At(declared.Offset())
	}
	table.Constraints = append(table.Constraints, constraint)
	return nil
}

// mentionedColumns lists the columns that a check reads.
func mentionedColumns(table *metastore.Table, text string, d *dialect.Features) (names []string, err error) {
	condition, err := parser.Expression(text, d)
	ast.Walk(condition, func(e ast.Expr) bool {
		if name, ok := e.(*ast.Name); ok {
			if names = append(names, name.Parts[0]); findColumn(table, name.Parts[0]) == nil {
				err = undefinedColumn(table, name.Parts[0])
			}
		}
		return true
	})
	return slices.Compact(slices.Sorted(slices.Values(names))), cmp.Or(refuseSubqueries(condition), err)
}

// refuseSubqueries keeps a default or a check from reading tables, which it would do with the rights of whoever writes.
func refuseSubqueries(e ast.Expr) (err error) {
	ast.Walk(e, func(e ast.Expr) bool {
		_, isSubquery := e.(*ast.Subquery)
		if quantified, ok := e.(*ast.Quantified); isSubquery || ok && quantified.Query != nil {
			err = sqlerr.Unsupported("a subquery in a DEFAULT or a CHECK")
		}
		return true
	})
	return err
}

func holdsExpressions(table *metastore.Table) bool {
	return slices.ContainsFunc(table.AllColumns(), func(column metastore.Column) bool { return column.Default != "" }) ||
		slices.ContainsFunc(table.Constraints, func(constraint metastore.Constraint) bool { return constraint.Kind == string(ast.Check) })
}

// adoptDialect prepares a table for a new default or check, since all of them are read in one dialect.
func (x *execution) adoptDialect(table *metastore.Table) error {
	if table.Dialect != x.settings.dialect.Name && holdsExpressions(table) {
		return sqlerr.Unsupported("mixing dialects in a table's defaults and checks").WithHint("SET dialect = %s first.", table.Dialect)
	}
	table.Dialect = x.settings.dialect.Name
	return nil
}

func (x *execution) sourceOf(table *metastore.Table) (ast.Source, error) {
	described, err := x.forPlanner(table)
	return &ast.Table{ObjectName: x.addSynthetic(described), Alias: ast.Alias{Name: table.Name}}, err
}

// checkExpressions binds a table's defaults and checks, so that a mistake in one shows now and not at the next INSERT.
func (x *execution) checkExpressions(ctx context.Context, table *metastore.Table) error {
	if !holdsExpressions(table) || table.Dialect != x.settings.dialect.Name {
		return nil
	}
	source, err := x.sourceOf(table)
	if err != nil {
		return err
	}
	bind := func(text string, query func(ast.Expr) *ast.Query) error {
		e, err := x.parseExpression(text)
		if err = cmp.Or(err, refuseSubqueries(e)); err == nil {
			_, err = x.describePlan(ctx, query(e))
		}
		return withoutPosition(err)
	}
	for _, column := range table.AllColumns() {
		if column.Default != "" && err == nil {
			err = bind(column.Default, func(e ast.Expr) *ast.Query { return selectFrom(&ast.Cast{Operand: e, Type: column.Type}, nil, nil) })
		}
	}
	for _, constraint := range table.Constraints {
		if constraint.Kind == string(ast.Check) && err == nil {
			err = bind(constraint.Text, func(e ast.Expr) *ast.Query { return selectFrom(&ast.Literal{}, source, e) })
		}
	}
	return err
}

// anyRow reports whether some row meets a condition, and makes the commit fail if the rows change.
func (x *execution) anyRow(ctx context.Context, table *metastore.Table, condition ast.Expr) (bool, error) {
	source, err := x.sourceOf(table)
	if err != nil {
		return false, err
	}
	one := &ast.Literal{Kind: ast.NumberLiteral, Text: "1"}
	query := selectFrom(one, source, condition)
	query.Limit = one
	rows, err := x.collect(ctx, query)
	if err != nil {
		return false, withoutPosition(err)
	}
	return len(rows) > 0, x.store.RequireContents(table)
}

// checkRows verifies the present rows against what an ALTER TABLE newly demands of them.
func (x *execution) checkRows(ctx context.Context, old, table *metastore.Table) error {
	before := old.AllColumns()
	for _, column := range table.AllColumns() {
		i := slices.IndexFunc(before, func(c metastore.Column) bool { return c.ID == column.ID })
		var condition ast.Expr
		var violation error
		switch {
		case i < 0 && column.Default != "" && !x.settings.dialect.HiveOutput:
			// Hive leaves the present rows NULL. PostgreSQL's users would expect the default there.
			violation = sqlerr.Unsupported("adding a column with a DEFAULT to a table that has rows").
				WithHint("Add the column, then SET DEFAULT and UPDATE it.")
		case column.NotNull && (i < 0 || !before[i].NotNull):
			condition = &ast.Call{Name: ast.IsNull, Args: []ast.Expr{&ast.Name{Parts: []string{column.Name}}}}
			violation = sqlerr.New(sqlerr.NotNullViolation, "column %q of %q contains null values", column.Name, table.Name)
		default:
			continue
		}
		if err := x.refuseRows(ctx, table, condition, violation); err != nil {
			return err
		}
	}
	for _, constraint := range table.Constraints {
		if i := constraintIndex(old, constraint.Name); !constraint.Enforced || i >= 0 && old.Constraints[i].Text == constraint.Text {
			continue
		}
		condition, err := x.parseExpression(constraint.Text)
		if err == nil {
			violation := sqlerr.New(sqlerr.CheckViolation, "check constraint %q is violated by some row", constraint.Name)
			err = x.refuseRows(ctx, table, &ast.Call{Name: ast.Not, Args: []ast.Expr{condition}}, violation)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (x *execution) refuseRows(ctx context.Context, table *metastore.Table, condition ast.Expr, violation error) error {
	found, err := x.anyRow(ctx, table, condition)
	if found && err == nil {
		return violation
	}
	return err
}
