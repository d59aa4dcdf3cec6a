package engine

import (
	"context"
	"slices"

	"skep/metastore"
	"skep/planner"
	"skep/sql/ast"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// planCreateAs returns nil if IF NOT EXISTS leaves nothing to do.
func (x *execution) planCreateAs(ctx context.Context, create *ast.CreateTable) (*work, error) {
	table, err := x.declareTable(create)
	if table == nil || err != nil {
		return nil, err
	}
	if table.External && table.Storage.StoredAs == "" {
		table.Storage.StoredAs = storedAsText
	}
	columns, _, err := x.queryColumns(ctx, create.Query, create.Columns)
	if err != nil {
		return nil, err
	}
	query, columns, err := movePartitionColumnsLast(create, columns)
	if err != nil {
		return nil, err
	}
	stored := len(columns) - len(create.PartitionBy)
	if err := x.declareColumns(table, create, columns[:stored], columns[stored:]); err != nil {
		return nil, err
	}
	if err := x.refuseOccupiedFolder(table); err != nil {
		return nil, err
	}
	if create.NoData {
		query = &ast.Query{Body: query, Limit: &ast.Literal{Kind: ast.NumberLiteral, Text: "0"}}
	}
	target, err := x.forPlanner(table)
	if err != nil {
		return nil, err
	}
	planned, err := planner.PlanInto(ctx, query, target, x.request())
	return &work{Statement: planned, creates: table}, err
}

func (x *execution) refuseOccupiedFolder(table *metastore.Table) error {
	if !table.External {
		return nil
	}
	present, err := x.lister().Files(table.Location)
	if err == nil && len(present) > 0 {
		err = sqlerr.New(sqlerr.DuplicateFile, "CREATE TABLE AS needs an empty folder, and %s holds %s", table.Location, present[0].Name())
	}
	return err
}

// queryColumns describes a query's columns, under the names and comments declared for the leading ones. It also
// gives their own names.
func (x *execution) queryColumns(ctx context.Context, query *ast.Query, declared []ast.ColumnDefinition) (_ []ast.ColumnDefinition, outputs []string, _ error) {
	description, err := x.describePlan(ctx, query)
	if err != nil {
		return nil, nil, err
	}
	if len(declared) > len(description.Columns) {
		return nil, nil, sqlerr.New(sqlerr.SyntaxError, "more columns are named than the query has").At(declared[len(description.Columns)].Offset())
	}
	columns := make([]ast.ColumnDefinition, len(description.Columns))
	for i, field := range description.Columns {
		columns[i] = ast.ColumnDefinition{At: query.At, Name: field.Name}
		if i < len(declared) {
			columns[i] = declared[i]
		}
		if columns[i].Type.Kind != types.KindNull {
			return nil, nil, typedByQuery(columns[i])
		}
		columns[i].Type, outputs = storable(field.Type), append(outputs, field.Name)
	}
	return columns, outputs, nil
}

func typedByQuery(column ast.ColumnDefinition) error {
	return sqlerr.New(sqlerr.SyntaxError, "the type of %q comes from the query, and cannot be declared", column.Name).At(column.Offset()).
		WithHint("Give only its name, and CAST in the query.")
}

func movePartitionColumnsLast(create *ast.CreateTable, columns []ast.ColumnDefinition) (*ast.Query, []ast.ColumnDefinition, error) {
	ordered := slices.Clone(columns)
	for _, wanted := range create.PartitionBy {
		i := slices.IndexFunc(ordered, func(column ast.ColumnDefinition) bool { return column.Name == wanted.Name })
		if i < 0 {
			return nil, nil, sqlerr.New(sqlerr.UndefinedColumn, "the query has no column %q to partition by", wanted.Name).At(wanted.Offset())
		}
		if wanted.Type.Kind != types.KindNull {
			return nil, nil, typedByQuery(wanted)
		}
		column := ordered[i]
		ordered = append(slices.Delete(ordered, i, i+1), column)
	}
	if slices.EqualFunc(ordered, columns, func(a, b ast.ColumnDefinition) bool { return a.Name == b.Name }) {
		return create.Query, columns, nil
	}
	source := &ast.Derived{Query: create.Query, Alias: ast.Alias{Name: create.Name.Last()}}
	block := &ast.Select{From: source}
	for i := range columns {
		source.Alias.Columns = append(source.Alias.Columns, columns[i].Name)
		block.Items = append(block.Items, ast.SelectItem{Expr: &ast.Name{Parts: []string{ordered[i].Name}}})
	}
	return &ast.Query{Body: block}, ordered, nil
}
