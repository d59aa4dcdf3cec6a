package engine

import (
	"regexp"
	"slices"
	"strings"

	"skep/internal/auth"
	"skep/metastore"
	"skep/sql/ast"
	"skep/sql/spelling"
	"skep/sql/sqlerr"
)

const (
	// hiveDefaultSchema is Hive's name for metastore.DefaultSchema.
	hiveDefaultSchema = "default"
	temporarySchema   = "pg_temp"
)

// canonicalSchema gives the stored name of a schema.
func (s *Session) canonicalSchema(name string) string {
	switch {
	case name == hiveDefaultSchema:
		return metastore.DefaultSchema
	case name == "$user":
		return s.client.Principal.Name
	case name == temporarySchema && s.temporarySchema != "":
		return s.temporarySchema
	}
	return name
}

// shownSchema gives the name that the session's dialect has for a schema.
func (s *Session) shownSchema(name string) string {
	if name == metastore.DefaultSchema && s.settings.dialect.HiveOutput {
		return hiveDefaultSchema
	}
	return name
}

// findSchema returns nil for a schema that does not exist, or holds another session's temporary tables.
func (x *execution) findSchema(name string) (*metastore.Schema, error) {
	schema, err := x.store.Schema(x.canonicalSchema(name))
	if schema != nil && schema.Master != "" && schema.Name != x.temporarySchema {
		return nil, nil
	}
	return schema, err
}

func (x *execution) schemaNamed(name string) (*metastore.Schema, error) {
	schema, err := x.findSchema(name)
	if schema == nil && err == nil {
		err = sqlerr.New(sqlerr.InvalidSchemaName, "schema %q does not exist", name)
	}
	return schema, err
}

// currentSchema is the first on the search path that exists.
func (x *execution) currentSchema() (*metastore.Schema, error) {
	for _, name := range x.settings.searchPath {
		if schema, err := x.findSchema(name); schema != nil || err != nil {
			return schema, err
		}
	}
	return nil, sqlerr.New(sqlerr.InvalidSchemaName, "no schema on the search path exists").WithHint("Choose one with USE or SET search_path.")
}

// splitName gives a name's schema, or "", and its last part.
func splitName(parts []string) (schema, name string, err error) {
	if len(parts) == 3 && parts[0] != Database {
		return "", "", sqlerr.New(sqlerr.InvalidCatalogName, "database %q does not exist", parts[0])
	}
	if len(parts) > 1 {
		schema = parts[len(parts)-2]
	}
	return schema, parts[len(parts)-1], nil
}

// findTable returns nil if no table or view has the name. A nil searchPath is the session's, temporary tables included.
func (x *execution) findTable(parts, searchPath []string) (*metastore.Table, error) {
	schema, name, err := splitName(parts)
	if err != nil {
		return nil, err
	}
	if searchPath == nil {
		searchPath = x.settings.searchPath
		if table, err := x.findTemporary(schema, name); table != nil || err != nil {
			return table, err
		}
	}
	if schema != "" {
		searchPath = []string{schema}
	}
	for _, schema := range searchPath {
		if schema = x.canonicalSchema(schema); strings.HasPrefix(schema, temporarySchema) && schema != x.temporarySchema {
			continue
		}
		if table, err := x.store.Table(schema, name); table != nil || err != nil {
			return table, err
		}
	}
	return nil, nil
}

func (x *execution) findTemporary(schema, name string) (*metastore.Table, error) {
	if x.temporarySchema == "" {
		return nil, nil
	}
	table, err := x.store.Table(x.temporarySchema, name)
	// Hive's temporary tables hide those of the database that they were made in; PostgreSQL's only unqualified names.
	if table == nil || schema != "" && (!x.settings.dialect.HiveOutput || x.canonicalSchema(schema) != table.Shadows) {
		return nil, err
	}
	return table, err
}

func (x *execution) undefinedTable(parts []string) *sqlerr.Error {
	missing := sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", strings.Join(parts, "."))
	schemas, _ := x.visibleSchemas() // the hint is a courtesy
	var names []string
	for _, schema := range schemas {
		tables, _ := x.store.Tables(schema.Name)
		for _, table := range tables {
			if table.Name == parts[len(parts)-1] {
				return missing.WithHint("Did you mean %s.%s?", x.shownSchema(schema.Name), table.Name)
			}
			names = append(names, table.Name)
		}
	}
	if closest, ok := spelling.Closest(parts[len(parts)-1], names); ok {
		return missing.WithHint("Did you mean %q?", closest)
	}
	return missing
}

func (x *execution) visibleSchemas() ([]*metastore.Schema, error) {
	schemas, err := x.store.Schemas()
	return slices.DeleteFunc(schemas, func(s *metastore.Schema) bool { return s.Master != "" }), err
}

// relation finds a table or a view that the session may do the action to.
func (x *execution) relation(name ast.ObjectName, action auth.Action) (*metastore.Table, error) {
	table, err := x.findTable(name.Parts, nil)
	if err != nil {
		return nil, err
	}
	if table == nil {
		return nil, x.undefinedTable(name.Parts).At(name.Offset())
	}
	return table, x.authorizeTable(action, table)
}

// baseTable is relation for what must not be a view.
func (x *execution) baseTable(name ast.ObjectName, action auth.Action) (*metastore.Table, error) {
	table, err := x.relation(name, action)
	if err == nil {
		err = checkKind(table, ast.TableObject)
	}
	return table, err
}

func kindOf(table *metastore.Table) ast.ObjectKind {
	if table.View != nil {
		return ast.ViewObject
	}
	return ast.TableObject
}

func checkKind(table *metastore.Table, wanted ast.ObjectKind) error {
	if kind := kindOf(table); kind != wanted {
		return sqlerr.New(sqlerr.WrongObjectType, "%q is a %s, not a %s", table.Name, strings.ToLower(string(kind)), strings.ToLower(string(wanted)))
	}
	return nil
}

func checkName(name string) error {
	switch {
	case len(name) > MaxNameBytes:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a name may have at most %d bytes", MaxNameBytes)
	case name == "" || strings.Contains(name, "\x00"):
		return sqlerr.New(sqlerr.InvalidName, "%q is not a valid name", name)
	}
	return nil
}

var plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

func quoteForPostgres(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// columnIndex finds a column by name, or returns -1.
func columnIndex(columns []metastore.Column, name string) int {
	return slices.IndexFunc(columns, func(column metastore.Column) bool { return column.Name == name })
}

func undefinedColumn(table *metastore.Table, name string) *sqlerr.Error {
	missing := sqlerr.New(sqlerr.UndefinedColumn, "column %q of %q does not exist", name, table.Name)
	if closest, ok := spelling.Closest(name, columnNames(table.AllColumns())); ok && closest != name {
		return missing.WithHint("Did you mean %q?", closest)
	}
	return missing
}

func columnNames(columns []metastore.Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}
