package engine

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"skep/exec/aggregate"
	"skep/exec/function"
	"skep/exec/window"
	"skep/internal/auth"
	"skep/metastore"
	"skep/planner/catalog"
	"skep/sql/ast"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

func (x *execution) showObjects(ctx context.Context, show *ast.Show) (*Result, error) {
	switch show.Kind {
	case ast.ShowSetting:
		return x.showSetting(show.Pattern)
	case ast.ShowAssignment:
		return x.showAssignments(show.Pattern), nil
	case ast.ShowSchemas:
		return x.showSchemas(show.Pattern)
	case ast.ShowTables, ast.ShowViews:
		return x.showTables(show)
	case ast.ShowFunctions:
		return x.showFunctions(show.Pattern)
	case ast.ShowHistory:
		return x.showHistory(show.Name)
	case ast.ShowRoles, ast.ShowCurrentRoles, ast.ShowRoleGrants, ast.ShowPrincipals:
		return x.showRoles(show)
	case ast.ShowCreateSchema:
		schema, err := x.schemaNamed(show.Name.Last())
		if err != nil {
			return nil, err
		}
		return textLines("SHOW", "createdb_stmt", x.schemaDefinition(schema)), nil
	}
	table, err := x.relation(show.Name, auth.See)
	if err != nil {
		return nil, err
	}
	switch show.Kind {
	case ast.ShowColumns:
		return textLines("SHOW", "field", matching(columnNames(table.AllColumns()), show.Pattern)), nil
	case ast.ShowPartitions:
		return x.showPartitions(ctx, table, show)
	case ast.ShowProperties:
		return showProperties(table, show.Pattern)
	}
	return textLines("SHOW", "createtab_stmt", x.tableDefinition(table)), nil
}

var wildcards = strings.NewReplacer(`\*`, ".*", "%", ".*", `\\_`, "_", "_", ".", `\.`, ".", `\|`, "|")

// matching filters by the patterns of both older Hive (* . |) and newer (% _).
func matching(names []string, pattern string) []string {
	if pattern == "" {
		return names
	}
	matcher, err := regexp.Compile("(?is)^(" + wildcards.Replace(regexp.QuoteMeta(pattern)) + ")$")
	return slices.DeleteFunc(names, func(name string) bool { return err != nil || !matcher.MatchString(name) })
}

func sortedNames(column string, names []string, pattern string) *Result {
	slices.Sort(names)
	return textLines("SHOW", column, matching(slices.Compact(names), pattern))
}

func (x *execution) showSchemas(pattern string) (*Result, error) {
	schemas, err := x.visibleSchemas()
	names := make([]string, len(schemas))
	for i, schema := range schemas {
		names[i] = x.shownSchema(schema.Name)
	}
	return sortedNames("database_name", names, pattern), err
}

func (x *execution) showTables(show *ast.Show) (*Result, error) {
	schema, err := x.currentSchema()
	if show.Name.Parts != nil {
		schema, err = x.schemaNamed(show.Name.Last())
	}
	if err != nil {
		return nil, err
	}
	var names []string
	for _, home := range []string{schema.Name, x.temporarySchema} {
		tables, err := x.store.Tables(home)
		if err != nil {
			return nil, err
		}
		for _, table := range tables {
			if (table.Schema == schema.Name || table.Shadows == schema.Name) && (show.Kind == ast.ShowTables || table.View != nil) {
				names = append(names, table.Name)
			}
		}
	}
	return sortedNames("tab_name", names, show.Pattern), nil
}

// manuals lists the functions of the session's dialect.
func (x *execution) manuals() []function.Entry {
	entries := slices.DeleteFunc(slices.Clone(function.List()), func(entry function.Entry) bool {
		return entry.Dialect != nil && entry.Dialect != x.settings.dialect
	})
	for _, f := range aggregate.All() {
		if f.When == nil || f.When(x.settings.dialect) {
			manual := function.Manual{Usage: f.Usage, Summary: f.Summary, Example: strings.TrimPrefix(f.Example, "SELECT "), Result: f.Result}
			entries = append(entries, function.Entry{Names: f.Names, Manual: manual})
		}
	}
	for _, f := range window.All {
		entries = append(entries, function.Entry{Names: []string{f.Name}, Manual: function.Manual{Usage: f.Usage, Summary: f.Summary}})
	}
	return entries
}

func (x *execution) showFunctions(pattern string) (*Result, error) {
	names := slices.Collect(maps.Keys(x.macros))
	macros, err := x.store.Macros()
	for _, macro := range macros {
		names = append(names, macro.Name)
	}
	for _, entry := range x.manuals() {
		names = append(names, entry.Names...)
	}
	return sortedNames("tab_name", names, pattern), err
}

// showPartitions is a query over the partitions' values, so that WHERE and ORDER BY mean what they do anywhere.
func (x *execution) showPartitions(ctx context.Context, table *metastore.Table, show *ast.Show) (*Result, error) {
	if len(table.PartitionBy) == 0 {
		return nil, notPartitioned(table)
	}
	if err := x.authorizePartitionNames(table); err != nil {
		return nil, err
	}
	partitions, err := x.matchingPartitions(ctx, table, show.Partition)
	if err != nil {
		return nil, err
	}
	const nameColumn = "\x00name"
	list := &catalog.Table{Name: table.Name, Dialect: x.settings.dialect}
	for _, column := range table.PartitionBy {
		list.Columns = append(list.Columns, plainColumn(column.Name, column.Type))
	}
	list.Columns = append(list.Columns, plainColumn(nameColumn, types.String))
	list.Rows = func(context.Context, catalog.Equal) (rows [][]types.Value, _ error) {
		for _, partition := range partitions {
			rows = append(rows, append(partition.Values, types.Value{Bytes: partition.Name}))
		}
		return rows, nil
	}
	name := &ast.Name{Parts: []string{nameColumn}}
	query := selectFrom(name, &ast.Table{ObjectName: x.addSynthetic(list), Alias: ast.Alias{Name: table.Name}}, show.Where)
	query.OrderBy, query.Limit = append(slices.Clip(show.OrderBy), ast.OrderItem{Expr: name}), show.Limit
	rows, err := x.collect(ctx, query)
	names := make([]string, len(rows))
	for i, row := range rows {
		names[i] = row[0].Bytes
	}
	return textLines("SHOW", "partition", names), err
}

// shownProperties adds the properties that Skep keeps elsewhere in a definition.
func shownProperties(table *metastore.Table) map[string]string {
	properties := withProperties(table.Properties, nil)
	if table.External {
		properties["EXTERNAL"] = "TRUE"
	}
	if table.Comment != "" {
		properties["comment"] = table.Comment
	}
	return properties
}

func showProperties(table *metastore.Table, key string) (*Result, error) {
	properties := shownProperties(table)
	if key != "" {
		value, found := properties[key]
		if !found {
			return nil, sqlerr.New(sqlerr.UndefinedObject, "%q has no property %q", table.Name, key)
		}
		return textLines("SHOW", "prpt_value", []string{value}), nil
	}
	var rows [][]string
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		rows = append(rows, []string{key, properties[key]})
	}
	return textRows("SHOW", []string{"prpt_name", "prpt_value"}, rows), nil
}
