package engine

import (
	"cmp"
	"context"
	"slices"

	"skep/exec/function"
	"skep/internal/auth"
	"skep/metastore"
	"skep/planner/catalog"
	"skep/sql/ast"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

func (x *execution) createView(ctx context.Context, create *ast.CreateView) error {
	var view, present *metastore.Table
	var err error
	if create.MustExist {
		present, err = x.relation(create.Name, auth.Define)
	} else {
		view, present, _, err = x.newRelation(create.Name, create.Temporary)
	}
	switch {
	case err != nil:
		return err
	case present != nil && !create.Replace:
		return x.refuseDuplicate(create.Name, create.IfNotExists)
	case x.parsed.Parameters > 0:
		return sqlerr.Unsupported("a parameter in a view")
	case present != nil:
		if err := cmp.Or(checkKind(present, ast.ViewObject), x.authorizeTable(auth.Define, present)); err != nil {
			return err
		}
		view = present.Clone()
		view.Columns, view.Dialect = nil, x.settings.dialect.Name
	}
	view.View = &metastore.View{SQL: create.QueryText}
	for _, name := range x.settings.searchPath {
		view.View.SearchPath = append(view.View.SearchPath, x.canonicalSchema(name))
	}
	view.Comment, view.Properties = cmp.Or(create.Comment, view.Comment), withProperties(view.Properties, create.Properties)
	columns, err := x.queryColumns(ctx, create.Query, create.Columns)
	if err == nil {
		err = cmp.Or(x.checkViewSources(view), addColumns(view, &view.Columns, columns))
	}
	if err != nil {
		return err
	}
	if present != nil {
		return x.store.AlterTable(present, view)
	}
	return cmp.Or(x.requireRole(view.Owner), x.store.CreateTable(view))
}

// checkViewSources looks at the tables that binding a view's query has just resolved.
func (x *execution) checkViewSources(view *metastore.Table) error {
	for _, source := range x.definitions {
		switch {
		case source.ID == view.ID:
			return sqlerr.New(sqlerr.InvalidRecursion, "the view %q would read itself", view.Name)
		case source.Shadows != "" && view.Shadows == "":
			return sqlerr.New(sqlerr.InvalidTableDefinition, "a lasting view cannot read the temporary table %q", source.Name).
				WithHint("Use CREATE TEMPORARY VIEW.")
		}
	}
	return nil
}

func (x *execution) createMacro(ctx context.Context, create *ast.CreateMacro) error {
	if err := checkName(create.Name); err != nil {
		return err
	}
	if function.Exists(create.Name) && !create.Temporary {
		return sqlerr.New(sqlerr.DuplicateObject, "%q is a built-in function", create.Name)
	}
	// The body is bound as a query over one row that holds the parameters.
	parameters := &catalog.Table{Name: create.Name, Dialect: x.settings.dialect}
	parameters.Rows = func(context.Context, catalog.Equal) ([][]types.Value, error) { return nil, nil }
	for i, parameter := range create.Parameters {
		if slices.ContainsFunc(create.Parameters[:i], func(earlier types.Field) bool { return earlier.Name == parameter.Name }) {
			return sqlerr.New(sqlerr.DuplicateColumn, "parameter %q specified more than once", parameter.Name)
		}
		parameters.Columns = append(parameters.Columns, plainColumn(parameter.Name, parameter.Type))
	}
	source := &ast.Table{ObjectName: x.addSynthetic(parameters)}
	if _, err := x.describePlan(ctx, selectFrom(create.Body, source, nil)); err != nil {
		return err
	}
	if create.Temporary {
		x.macros[create.Name] = &catalog.Macro{Parameters: create.Parameters, SQL: create.BodyText, Dialect: x.settings.dialect}
		return nil
	}
	present, err := x.store.Macro(create.Name)
	if present != nil {
		return sqlerr.New(sqlerr.DuplicateObject, "macro %q already exists", create.Name).WithHint("DROP MACRO it first.")
	}
	if err = cmp.Or(err, x.authorize(auth.Define, auth.Object{Name: "macro " + create.Name})); err != nil {
		return err
	}
	return x.store.PutMacro(create.Name, &metastore.Macro{
		Name: create.Name, Owner: x.client.Principal.Name, Parameters: create.Parameters, SQL: create.BodyText, Dialect: x.settings.dialect.Name,
	})
}

func (x *execution) dropMacro(name string) (missing, err error) {
	if x.macros[name] != nil {
		delete(x.macros, name)
		return nil, nil
	}
	macro, err := x.store.Macro(name)
	if macro == nil || err != nil {
		return sqlerr.New(sqlerr.UndefinedFunction, "macro %q does not exist", name), err
	}
	if err := x.authorize(auth.Define, auth.Object{Name: "macro " + name, Owner: macro.Owner}); err != nil {
		return nil, err
	}
	return nil, x.store.PutMacro(name, nil)
}

func (x *execution) comment(comment *ast.Comment) error {
	switch comment.Kind {
	case ast.MacroObject:
		return sqlerr.Unsupported("a comment on a macro")
	case ast.SchemaObject:
		schema, err := x.schemaNamed(comment.Name.Last())
		if err != nil {
			return err
		}
		schema.Comment = comment.Text
		return cmp.Or(x.authorizeSchema(auth.Define, schema), x.store.PutSchema(schema))
	}
	old, err := x.relation(comment.Name, auth.Define)
	if err != nil {
		return err
	}
	table := old.Clone()
	if comment.Kind != ast.ColumnObject {
		table.Comment = comment.Text
	} else if column := findColumn(table, comment.Column); column != nil {
		column.Comment = comment.Text
	} else {
		return undefinedColumn(table, comment.Column)
	}
	return x.store.AlterTable(old, table)
}
