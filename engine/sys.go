package engine

import (
	"context"
	"maps"
	"slices"

	"skep/engine/pgcatalog"
	"skep/internal/auth"
	"skep/internal/journal"
	"skep/metastore"
	"skep/planner/catalog"
	"skep/sql/dialect"
	"skep/sql/types"
)

// sysSchema holds the tables that describe the warehouse at work.
const sysSchema = "sys"

// SystemTable is a table of the schema sys. Every user may query it, so Rows must leave out what the reader may not see.
type SystemTable struct {
	Name, Summary string
	// Columns is a list of name:type, in PostgreSQL's spelling: "id:text started:timestamptz rows:int8".
	Columns string
	Rows    func(context.Context, SystemRead) ([][]types.Value, error)
}

// SystemRead is one statement's use of a system table.
type SystemRead struct {
	User auth.Principal
	// Catalog and State are the statement's snapshot, for reading only.
	Catalog *metastore.Txn
	State   journal.Reader
	// Tables lists the tables and views that the user may know of.
	Tables func() ([]*metastore.Table, error)
	// Equal holds, by column, a value that every wanted row has. Rows may use it to do less; the condition is checked anyway.
	Equal catalog.Equal
}

// AddSystemTables must be called before any session starts.
func (e *Engine) AddSystemTables(tables ...SystemTable) {
	for _, table := range tables {
		e.systemTables[table.Name] = table
	}
}

func (e *Engine) listOfSystemTables() SystemTable {
	return SystemTable{
		Name: "system_tables", Summary: "the tables of this schema", Columns: "name:text summary:text columns:text",
		Rows: func(context.Context, SystemRead) (rows [][]types.Value, _ error) {
			for _, name := range slices.Sorted(maps.Keys(e.systemTables)) {
				rows = append(rows, []types.Value{{Bytes: name}, {Bytes: e.systemTables[name].Summary}, {Bytes: e.systemTables[name].Columns}})
			}
			return rows, nil
		},
	}
}

func (x *execution) sysTable(name string) *catalog.Table {
	table, found := x.engine.systemTables[name]
	if !found {
		return nil
	}
	return &catalog.Table{
		Schema: sysSchema, Name: name, Dialect: dialect.Postgres, Columns: pgcatalog.Columns(table.Columns),
		Rows: func(ctx context.Context, equal catalog.Equal) ([][]types.Value, error) {
			return table.Rows(ctx, SystemRead{User: x.user, Catalog: x.store, State: x.store.State(), Tables: x.facts().Tables, Equal: equal})
		},
	}
}
