package bind

import (
	"regexp"

	"skep/planner/catalog"
	"skep/planner/logical"
	"skep/sql/parser"
	"skep/sql/sqlerr"
)

func (b *Binder) view(at placed, table *catalog.Table) (result relation) {
	if table.View.Catalog != nil {
		defer func(reader catalog.Catalog) { b.Catalog = reader }(b.Catalog)
		b.Catalog = table.View.Catalog
	}
	b.expand(at, "view "+table.Name, table.Dialect, table.View.SearchPath, func() {
		query, err := parser.Query(table.View.SQL, table.Dialect)
		check(at, err)
		result = b.query(query, nil)
		if table.View.Outputs != nil {
			result.columns = originalColumns(at, table, result.columns)
		}
	})
	for i, column := range table.Columns {
		result.columns[i].name = column.Name
	}
	result, _ = b.asTable(result)
	if table.View.Guarded {
		result.node = &logical.Node{Op: logical.Barrier, Inputs: []*logical.Node{result.node}}
	}
	return result
}

var positionalName = regexp.MustCompile(`^_c\d+$`)

// originalColumns picks by name, since a * may have come to cover other columns, or the same ones in another order.
func originalColumns(at placed, view *catalog.Table, columns []named) (picked []named) {
	key := func(name string) string { return positionalName.ReplaceAllString(name, "") }
	byName := map[string][]named{}
	for _, column := range columns {
		byName[key(column.name)] = append(byName[key(column.name)], column)
	}
	for _, name := range view.View.Outputs {
		left := byName[key(name)]
		if len(left) == 0 {
			fail(at, sqlerr.InvalidTableDefinition, "view %s reads the column %q, which its query no longer gives", view.Name, name)
		}
		picked, byName[key(name)] = append(picked, left[0]), left[1:]
	}
	for _, name := range view.View.Outputs {
		if len(byName[key(name)]) > 0 {
			fail(at, sqlerr.AmbiguousColumn, "view %s reads the column %q, and its query has come to give another of that name", view.Name, name)
		}
	}
	return picked
}
