package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"skep/engine/pgcatalog"
	"skep/internal/auth"
	"skep/metastore"
	"skep/planner/catalog"
	"skep/sql/ast"
)

// systemTable finds a relation of pg_catalog, information_schema or sys. As in PostgreSQL, pg_catalog comes before every
// schema on the search path.
func (x *execution) systemTable(name, searchPath []string) *catalog.Table {
	schema, last, err := splitName(name)
	candidates := []string{schema}
	if schema == "" {
		if candidates = searchPath; searchPath == nil {
			candidates = x.settings.searchPath
		}
		if strings.HasPrefix(last, "pg_") {
			candidates = append([]string{pgcatalog.Schema}, candidates...)
		}
	}
	for _, candidate := range candidates {
		if err == nil && candidate == sysSchema {
			if table := x.sysTable(last); table != nil {
				return table
			}
		}
		if err != nil || !pgcatalog.IsSystemSchema(candidate) {
			continue
		}
		if table := x.facts().Table(candidate, last); table != nil {
			return table
		}
	}
	return nil
}

func (x *execution) facts() *pgcatalog.Facts {
	if x.catalogFacts != nil {
		return x.catalogFacts
	}
	facts := &pgcatalog.Facts{
		Principal: x.user, SessionID: x.client.ID, SearchPath: []string{x.temporarySchema},
		Size: x.sizeOf, Settings: x.allSettings, Sessions: x.engine.activities, Users: x.store.State(), Object: x.tableObject,
	}
	for _, name := range x.settings.searchPath {
		facts.SearchPath = append(facts.SearchPath, x.canonicalSchema(name))
	}
	facts.Schemas = sync.OnceValues(func() ([]*metastore.Schema, error) {
		schemas, err := x.store.Schemas()
		return slices.DeleteFunc(schemas, func(s *metastore.Schema) bool { return s.Master != "" && s.Name != x.temporarySchema }), err
	})
	facts.Tables = sync.OnceValues(func() (all []*metastore.Table, err error) {
		schemas, err := facts.Schemas()
		for i := 0; i < len(schemas) && err == nil; i++ {
			var tables []*metastore.Table
			tables, err = x.store.Tables(schemas[i].Name)
			all = append(all, tables...)
		}
		return slices.DeleteFunc(all, func(table *metastore.Table) bool {
			return !x.user.Admin && auth.Held(x.user, x.tableObject(table)) == 0 && !readsSomeColumn(x.user, table)
		}), err
	})
	x.catalogFacts = facts
	return facts
}

// sizeOf counts only what the metastore lists, so that browsing never waits for a folder.
func (x *execution) sizeOf(table *metastore.Table) (bytes, rows int64, err error) {
	if table.View != nil || table.External {
		return 0, -1, nil
	}
	contents, err := x.contentsOf(table)
	if err != nil {
		return 0, 0, err
	}
	for _, partition := range contents.Partitions {
		for _, file := range partition.Files {
			if bytes += file.Size; rows >= 0 && file.Rows >= 0 {
				rows += file.Rows
			} else {
				rows = -1
			}
		}
	}
	return bytes, rows, nil
}

func (e *Engine) activities() []pgcatalog.Activity {
	e.mu.Lock()
	sessions := slices.Collect(maps.Keys(e.sessions))
	e.mu.Unlock()
	all := make([]pgcatalog.Activity, len(sessions))
	for i, s := range sessions {
		s.mu.Lock()
		if all[i] = s.activity; s.interrupt != nil {
			all[i].State = "active"
		}
		s.mu.Unlock()
	}
	slices.SortFunc(all, func(a, b pgcatalog.Activity) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// withObjectNames shows x::regclass and its kin by name when a client selects one. Within a query it is a number.
func withObjectNames(query *ast.Query) *ast.Query {
	block, ok := query.Body.(*ast.Select)
	if !ok {
		return query
	}
	for i, item := range block.Items {
		call, isCall := item.Expr.(*ast.Call)
		if !isCall || !ast.IsObjectCast(call) || block.GroupBy != nil {
			continue
		}
		copiedQuery, copiedBlock := *query, *block
		copiedBlock.Items = slices.Clone(block.Items)
		query, block, copiedQuery.Body = &copiedQuery, &copiedBlock, &copiedBlock
		if block.Items[i].Expr = ast.ObjectText(call); item.Aliases == nil {
			block.Items[i].Aliases = []string{call.Name}
			if name, named := call.Args[0].(*ast.Name); named {
				block.Items[i].Aliases = name.Parts[len(name.Parts)-1:]
			}
		}
	}
	return query
}
