package engine

import (
	"context"

	"skep/metastore"
	"skep/sql/ast"
)

// directoryTable makes a folder the external table, without a name, that a query's rows overwrite.
func (x *execution) directoryTable(ctx context.Context, insert *ast.Insert, target ast.InsertTarget) (ast.ObjectName, error) {
	location, err := x.resolveLocation(target.Directory.Path, target.Directory.Local)
	if err != nil {
		return ast.ObjectName{}, err
	}
	table := &metastore.Table{Name: location, Owner: x.client.Principal.Name, Dialect: x.settings.dialect.Name, External: true, Location: location}
	if table.Storage, err = declareStorage(table.Storage, target.Directory.Storage); err != nil {
		return ast.ObjectName{}, err
	}
	description, err := x.describePlan(ctx, &ast.Query{With: insert.With, Body: standAlone(target.Query, insert.From)})
	if err != nil {
		return ast.ObjectName{}, err
	}
	for _, field := range description.Columns {
		name := field.Name
		for columnIndex(table.Columns, name) >= 0 {
			name += "_"
		}
		table.Columns = append(table.Columns, metastore.Column{Name: name, Type: storable(field.Type)})
	}
	described, err := x.forPlanner(table)
	return x.addSynthetic(described), err
}

// standAlone gives a branch of a multi-insert its own FROM.
func standAlone(branch *ast.Query, from ast.Source) *ast.Query {
	block, isSelect := branch.Body.(*ast.Select)
	if from == nil || !isSelect {
		return branch
	}
	query, whole := *branch, *block
	query.Body = &whole
	source := &whole.From
	for view, ok := (*source).(*ast.LateralView); ok; view, ok = (*source).(*ast.LateralView) {
		copied := *view
		*source, source = &copied, &copied.Input
	}
	*source = from
	return &query
}
