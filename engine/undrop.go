package engine

import (
	"cmp"
	"fmt"
	"slices"

	"skep/internal/auth"
	"skep/metastore"
	"skep/sql/ast"
	"skep/sql/sqlerr"
)

func mayUndrop(who auth.Principal, dropped metastore.Dropped) bool {
	return auth.Authorize(who, auth.Define, auth.Object{Owner: dropped.Table.Owner}) == nil
}

// droppedNamed lists the session's dropped tables of a name, newest first, in the first schema of the search path that has any.
func (x *execution) droppedNamed(name ast.ObjectName) ([]metastore.Dropped, error) {
	schema, last, err := splitName(name.Parts)
	if err != nil {
		return nil, err
	}
	all, err := x.store.DroppedTables()
	if err != nil {
		return nil, err
	}
	searchPath := []string{schema}
	if schema == "" {
		searchPath = x.settings.searchPath
	}
	for _, schema := range searchPath {
		found := slices.DeleteFunc(slices.Clone(all), func(d metastore.Dropped) bool {
			return d.Table.Name != last || d.Table.Schema != x.canonicalSchema(schema) || !mayUndrop(x.acting, d)
		})
		if len(found) > 0 {
			return found, nil
		}
	}
	return nil, sqlerr.New(sqlerr.UndefinedTable, "there is no dropped table %q of yours", last).At(name.Offset()).
		WithHint("sys.dropped_tables lists those that are kept.")
}

func (x *execution) undrop(undrop *ast.Undrop) error {
	if undrop.Kind == ast.SchemaObject {
		return x.undropSchema(undrop.Name)
	}
	found, err := x.droppedNamed(undrop.Name)
	if err != nil {
		return err
	}
	to := undrop.To
	if len(to.Parts) < 2 {
		to = ast.ObjectName{At: undrop.Name.At, Parts: append([]string{found[0].Table.Schema, found[0].Table.Name}[:2-len(to.Parts)], to.Parts...)}
	}
	return x.bringBack(found[0].Table, to)
}

func (x *execution) bringBack(dropped *metastore.Table, name ast.ObjectName) error {
	named, present, home, err := x.newRelation(name, false)
	switch {
	case err != nil:
		return err
	case present != nil:
		return sqlerr.From(x.refuseDuplicate(name, false)).WithHint("Add RENAME TO and another name.")
	case named.Shadows != "":
		return sqlerr.Unsupported("making a table temporary")
	}
	table := dropped.Clone()
	if table.Schema, table.Name = named.Schema, named.Name; hasVersions(table) {
		table.Location, err = x.managedFolder(home.Location + "/" + folderName(table.Name))
	} else if ownsExternalData(table) {
		x.notify(sqlerr.New(sqlerr.Warning, "%s is whatever %s holds, and DROP moved that folder to its owner's trash", table.Name, table.Location).
			WithHint("Move it back with skep dfs -mv."))
	}
	if err = cmp.Or(err, x.requireRole(table.Owner)); err != nil {
		return err
	}
	return x.store.Undrop(dropped, table)
}

// undropSchema brings back a schema with the tables that were dropped last in it, together.
func (x *execution) undropSchema(name ast.ObjectName) error {
	if err := x.mustAdminister("schema " + name.Last()); err != nil {
		return err
	}
	if present, err := x.findSchema(name.Last()); present != nil || err != nil {
		return cmp.Or(err, error(sqlerr.New(sqlerr.DuplicateSchema, "schema %q already exists", name.Last()).WithHint("UNDROP its tables one by one.")))
	}
	all, err := x.store.DroppedTables()
	all = slices.DeleteFunc(all, func(d metastore.Dropped) bool { return d.Table.Schema != name.Last() })
	if len(all) == 0 {
		return cmp.Or(err, error(sqlerr.New(sqlerr.InvalidSchemaName, "no dropped table of a schema %q is kept", name.Last())))
	}
	err, count := x.store.PutSchema(all[0].Home), 0
	for ; count < len(all) && all[count].Time == all[0].Time && err == nil; count++ {
		table := all[count].Table
		err = x.bringBack(table, ast.ObjectName{At: name.At, Parts: []string{table.Schema, table.Name}})
	}
	if err == nil {
		x.notice(fmt.Sprintf("tables and views brought back: %d", count))
	}
	return err
}

func (x *execution) purge(name ast.ObjectName) error {
	found, err := x.droppedNamed(name)
	for i := 0; i < len(found) && err == nil; i++ {
		err = x.store.PurgeDropped(found[i].Table)
	}
	return err
}
