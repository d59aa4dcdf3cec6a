package engine

import (
	"cmp"
	"context"

	"skep/internal/auth"
	"skep/metastore"
	"skep/sql/ast"
	"skep/sql/sqlerr"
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
	columns, outputs, err := x.queryColumns(ctx, create.Query, create.Columns)
	if view.View.Outputs = outputs; err == nil {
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
