// Package pgcatalog gives PostgreSQL's clients the pg_catalog and information_schema that they browse. A few base tables
// list the facts; every system relation is a SQL view over them, and every catalog function a macro, so that the
// ordinary planner answers whatever a client asks.
package pgcatalog

import (
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"skep/exec/files"
	"skep/planner/catalog"
	"skep/sql/ast"
	"skep/sql/dialect"
	"skep/sql/parser"
	"skep/sql/types"
)

// The system's schemas. The views read baseSchema, which is not for users.
const (
	Schema            = "pg_catalog"
	informationSchema = "information_schema"
	baseSchema        = "pg_skep"
)

var (
	//go:embed relations.txt
	relationsText string
	//go:embed views.sql
	viewsText string
	//go:embed functions.sql
	functionsText string
)

// relation is a system table or view.
type relation struct {
	oid          int64
	kind         string
	schema, name string
	// columns are name:type.
	columns []string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Errorf("the built-in catalog is malformed: %w", err))
	}
	return value
}

// records splits an embedded list into the words of each line.
func records(text string) (lines [][]string) {
	for line := range strings.Lines(text) {
		if line[0] != '#' {
			lines = append(lines, strings.Fields(line))
		}
	}
	return lines
}

func number(text string) int64 { return must(strconv.ParseInt(text, 10, 64)) }

var relations = sync.OnceValue(func() (all []relation) {
	for _, words := range records(relationsText) {
		schema, name, _ := strings.Cut(words[2], ".")
		all = append(all, relation{number(words[0]), words[1], schema, name, words[3:]})
	}
	return all
})

func statements[T ast.Statement](text string) (all []T) {
	for script := parser.NewScript(text); script.More(); {
		all = append(all, must(script.Next(dialect.Postgres)).Statement.(T))
	}
	return all
}

var views = sync.OnceValue(func() map[string]*catalog.Table {
	definitions := map[string]*ast.CreateView{}
	for _, view := range statements[*ast.CreateView](viewsText) {
		definitions[view.Name.Last()] = view
	}
	tables := map[string]*catalog.Table{}
	for _, r := range relations() {
		tables[r.schema+"."+r.name] = r.table(definitions[r.name])
	}
	return tables
})

// table gives the relation all of PostgreSQL's columns. Those that the view leaves out are false, zero or NULL, and a
// relation without a view is empty.
func (r relation) table(view *ast.CreateView) *catalog.Table {
	table := &catalog.Table{Schema: r.schema, Name: r.name, Dialect: dialect.Postgres}
	var given, items []string
	if view != nil {
		given = outputNames(view.Query.Body)
	}
	columns := r.columns
	if r.kind == "r" {
		// Some clients read a row's version, to see what has changed.
		columns = append(slices.Clip(columns), "xmin:oid")
	}
	for i, column := range columns {
		name, typeName, _ := strings.Cut(column, ":")
		t, value := must(parser.Type(typeName, dialect.Postgres)), "NULL"
		switch {
		case slices.Contains(given, name):
			value = `given."` + name + `"`
		case r.schema == Schema && t.Kind == types.KindBoolean:
			value = "false"
		case r.schema == Schema && t.IsNumeric():
			value = "0"
		}
		table.Columns = append(table.Columns, catalog.Column{Column: files.Column{Name: name, Type: t}, Hidden: i >= len(r.columns)})
		items = append(items, "CAST("+value+" AS "+typeName+")")
	}
	if view == nil {
		table.Rows = noRows
	} else {
		table.View = &catalog.View{SQL: "SELECT " + strings.Join(items, ", ") + " FROM (" + view.QueryText + ") given", SearchPath: []string{baseSchema}}
	}
	return table
}

func outputNames(body ast.Body) (names []string) {
	if operation, ok := body.(*ast.SetOperation); ok {
		return outputNames(operation.Left)
	}
	for _, item := range body.(*ast.Select).Items {
		if item.Aliases != nil {
			names = append(names, item.Aliases[0])
		} else {
			parts := item.Expr.(*ast.Name).Parts
			names = append(names, parts[len(parts)-1])
		}
	}
	return names
}

// IsSystemSchema reports whether a schema is one of the system's.
func IsSystemSchema(name string) bool {
	return name == Schema || name == informationSchema || name == baseSchema
}

// Table returns nil unless there is such a system relation.
func (f *Facts) Table(schema, name string) *catalog.Table {
	if schema == baseSchema {
		return f.baseTable(name)
	}
	return views()[schema+"."+name]
}

type signature struct {
	name      string
	arguments int
}

var macros = sync.OnceValue(func() map[signature]*catalog.Macro {
	all := map[signature]*catalog.Macro{}
	for _, macro := range statements[*ast.CreateMacro](functionsText) {
		all[signature{macro.Name, len(macro.Parameters)}] = &catalog.Macro{Parameters: macro.Parameters, SQL: macro.BodyText, Dialect: dialect.Postgres}
	}
	// These two take whole rows, as f(attribute.*, type.*), to see through domains. Skep has none.
	var rows []types.Field
	for _, name := range []string{"pg_attribute", "pg_type"} {
		for _, column := range views()[Schema+"."+name].Columns {
			if !column.Hidden {
				rows = append(rows, types.Field{Name: column.Name})
			}
		}
	}
	for name, column := range map[string]string{"_pg_truetypid": "atttypid", "_pg_truetypmod": "atttypmod"} {
		all[signature{name, len(rows)}] = &catalog.Macro{Parameters: rows, SQL: column, Dialect: dialect.Postgres}
	}
	return all
})

// functionNames spares a statement that calls no catalog function the parsing of them all.
var functionNames = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for line := range strings.Lines(functionsText) {
		if declaration, found := strings.CutPrefix(line, "CREATE MACRO "); found {
			names[declaration[:strings.IndexByte(declaration, '(')]] = true
		}
	}
	return names
})

// Macro returns nil unless a catalog function has that name and takes so many arguments.
func Macro(name string, arguments int) *catalog.Macro {
	if !functionNames()[name] && !strings.HasPrefix(name, "_pg_") {
		return nil
	}
	return macros()[signature{name, arguments}]
}
