package engine

import (
	"cmp"
	"context"
	"slices"

	"skep/engine/pgcatalog"
	"skep/exec/function"
	"skep/internal/auth"
	"skep/metastore"
	"skep/planner/catalog"
	"skep/sql/ast"
	"skep/sql/dialect"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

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

// Macro implements catalog.Catalog.
func (x *execution) Macro(name string, arguments int) *catalog.Macro {
	if macro := x.userMacro(name); macro != nil {
		return macro
	}
	return pgcatalog.Macro(name, arguments)
}

func (x *execution) userMacro(name string) *catalog.Macro {
	if macro := x.macros[name]; macro != nil && x.acting.Name == x.user.Name {
		return macro
	}
	// One that cannot be read is reported as an unknown function.
	if stored, _ := x.store.Macro(name); stored != nil {
		return &catalog.Macro{Parameters: stored.Parameters, SQL: stored.SQL, Dialect: dialect.Named(stored.Dialect)}
	}
	return nil
}
