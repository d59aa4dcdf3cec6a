package engine

import (
	"context"
	"maps"
	"slices"
	"time"

	"skep/engine/pgcatalog"
	"skep/exec/vector"
	"skep/internal/auth"
	"skep/metastore"
	"skep/planner/catalog"
	"skep/sql/ast"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// operationOf names a statement in the history. Its text stays out, since that may hold values that a reader may not see.
func operationOf(statement ast.Statement) string {
	switch statement := statement.(type) {
	case *ast.Insert:
		if slices.ContainsFunc(statement.Targets, func(target ast.InsertTarget) bool { return target.Overwrite }) {
			return "INSERT OVERWRITE"
		}
		return "INSERT"
	case *ast.Explain:
		return operationOf(statement.Statement)
	case *ast.Update:
		return "UPDATE"
	case *ast.Delete:
		return "DELETE"
	case *ast.Merge:
		return "MERGE"
	case *ast.Copy:
		return "COPY"
	case *ast.Load:
		return "LOAD"
	case *ast.Truncate:
		return "TRUNCATE"
	case *ast.CreateTable, *ast.CreateView:
		return "CREATE"
	case *ast.Drop:
		return "DROP"
	case *ast.Undrop:
		return "UNDROP"
	case *ast.Restore:
		return "RESTORE"
	case *ast.Grant:
		if statement.Revoke {
			return "REVOKE"
		}
		return "GRANT"
	}
	return "ALTER"
}

func checkRetention(table *metastore.Table) error {
	text, given := table.Properties[metastore.RetentionProperty]
	if _, ok := metastore.ParseRetention(text); given && !ok {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%s must be a number of days from 0 to 36500, not %q", metastore.RetentionProperty, text)
	}
	return nil
}

func hasVersions(table *metastore.Table) bool { return table.View == nil && !table.External }

func (x *execution) versionedTable(name ast.ObjectName, action auth.Action) (*metastore.Table, error) {
	table, err := x.baseTable(name, action)
	if err == nil && !hasVersions(table) {
		err = sqlerr.New(sqlerr.WrongObjectType, "%q has no earlier versions: only managed tables have", table.Name)
	}
	return table, err
}

// versionAt finds the number of the version that a moment picks.
func (x *execution) versionAt(table *metastore.Table, moment catalog.Moment) (int64, error) {
	versions, err := x.store.Versions(table)
	switch {
	case err != nil:
		return 0, err
	case moment.Value.Null:
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "AS OF cannot be NULL")
	case len(versions) == 0:
		return 0, sqlerr.New(sqlerr.UndefinedObject, "%q has no committed version yet", table.Name)
	}
	for _, version := range slices.Backward(versions) {
		if moment.ByTime && version.Time <= moment.Value.Int || !moment.ByTime && version.Number == moment.Value.Int {
			return version.Number, nil
		}
	}
	return 0, sqlerr.New(sqlerr.UndefinedObject, "%q has no version as of %s", table.Name, x.style().Format(moment.Type(), moment.Value)).
		WithHint("It has versions %d to %d, from %s on. SHOW HISTORY lists them.",
			versions[0].Number, versions[len(versions)-1].Number, x.style().Format(types.TimestampTZ, types.Value{Int: versions[0].Time}))
}

// pastOf returns a table with its columns and storage of some version, but its present name and privileges, and what
// reads its files of then.
func (x *execution) pastOf(table *metastore.Table, moment catalog.Moment) (*metastore.Table, *metastore.Txn, error) {
	number, err := x.versionAt(table, moment)
	if err != nil {
		return nil, nil, err
	}
	definition, past, err := x.store.Past(table, number)
	if err != nil {
		return nil, nil, err
	}
	then := definition.Clone()
	then.Schema, then.Name, then.Location, then.LastColumnID = table.Schema, table.Name, table.Location, table.LastColumnID
	then.Owner, then.Grants, then.ColumnGrants = table.Owner, table.Grants, maps.Clone(table.ColumnGrants)
	// A grant on a column ended when the column was dropped.
	maps.DeleteFunc(then.ColumnGrants, func(id int32, _ auth.Grants) bool { return !hasColumnID(table, id) })
	return then, past, nil
}

func hasColumnID(table *metastore.Table, id int32) bool {
	return slices.ContainsFunc(table.AllColumns(), func(column metastore.Column) bool { return column.ID == id })
}

// asOf implements catalog.Table's AsOf, with the rights of whoever resolves the table now.
func (x *execution) asOf(table *metastore.Table) func(catalog.Moment) (*catalog.Table, error) {
	if !hasVersions(table) {
		return nil
	}
	reader := x.acting
	return func(moment catalog.Moment) (*catalog.Table, error) {
		defer x.actAs(reader)()
		if _, err := x.authorizeReading(table); err != nil {
			return nil, err
		}
		if err := x.authorizeTable(auth.History, table); err != nil {
			return nil, err
		}
		then, past, err := x.pastOf(table, moment)
		if err != nil {
			return nil, err
		}
		partitions, err := past.Partitions(then)
		if i := slices.IndexFunc(partitions, func(p metastore.Partition) bool { return !then.Tracks(p) }); i >= 0 {
			err = sqlerr.New(sqlerr.WrongObjectType, "%q cannot be read as it was: a partition had a LOCATION, whose files have no history", table.Name)
		}
		if err != nil {
			return nil, err
		}
		earlier := *x
		earlier.store, earlier.resolved, earlier.definitions = past, nil, nil
		described, err := earlier.forPlanner(then)
		if err != nil {
			return nil, err
		}
		// An owner may have dropped a column just so as to share the rest.
		for i, column := range then.AllColumns() {
			if !hasColumnID(table, column.ID) {
				described.Columns[i].Denied = x.authorize(auth.Define, auth.Object{Name: "dropped column " + column.Name + " of " + table.Name, Owner: table.Owner})
			}
		}
		return described, nil
	}
}

const versionColumns = "version:int8 committed:timestamptz user_name:text operation:text rows:int8 bytes:int8 files:int8 files_added:int8 files_removed:int8"

func versionRow(version metastore.Version) []types.Value {
	total := version.Total
	rows := types.Value{Int: total.Rows}
	if total.Uncounted > 0 {
		rows = types.NullValue
	}
	return []types.Value{
		{Int: version.Number}, {Int: version.Time}, {Bytes: version.User}, {Bytes: version.Operation},
		rows, {Int: total.Bytes}, {Int: total.Files}, {Int: version.Added}, {Int: version.Removed},
	}
}

func (x *execution) showHistory(name ast.ObjectName) (*Result, error) {
	table, err := x.versionedTable(name, auth.See)
	if err != nil {
		return nil, err
	}
	if _, err := x.authorizeReading(table); err != nil {
		return nil, err
	}
	versions, err := x.store.Versions(table)
	result := &Result{Command: "SHOW"}
	var columnTypes []types.Type
	for _, column := range pgcatalog.Columns(versionColumns) {
		result.Columns, columnTypes = append(result.Columns, types.Field{Name: column.Name, Type: column.Type}), append(columnTypes, column.Type)
	}
	result.produce = func(_ context.Context, receive func(*vector.Batch) error) error {
		batch := vector.NewBatch(columnTypes)
		for _, version := range versions {
			for i, value := range versionRow(version) {
				batch.Columns[i].AppendValue(value)
			}
			batch.Len++
		}
		return receive(batch)
	}
	return result, err
}

func (e *Engine) historyTables() []SystemTable {
	return []SystemTable{
		{Name: "table_history", Summary: "the versions of each managed table that can still be read", Columns: "schema_name:text table_name:text " + versionColumns, Rows: historyRows},
		{
			Name: "dropped_tables", Summary: "the tables and views that UNDROP can bring back", Rows: e.droppedRows,
			Columns: "schema_name:text table_name:text kind:text owner:text dropped:timestamptz dropped_by:text expires:timestamptz",
		},
	}
}

func historyRows(_ context.Context, read SystemRead) (rows [][]types.Value, _ error) {
	tables, err := read.Tables()
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		if wanted, given := read.Equal["table_name"]; given && wanted.Bytes != table.Name || !hasVersions(table) {
			continue
		}
		if !read.readsSome(table) {
			continue
		}
		versions, err := read.Catalog.Versions(table)
		if err != nil {
			return nil, err
		}
		for _, version := range versions {
			rows = append(rows, append([]types.Value{{Bytes: table.Schema}, {Bytes: table.Name}}, versionRow(version)...))
		}
	}
	return rows, nil
}

func (e *Engine) droppedRows(_ context.Context, read SystemRead) (rows [][]types.Value, _ error) {
	all, err := read.Catalog.DroppedTables()
	for _, dropped := range all {
		if table := dropped.Table; mayUndrop(read.User, dropped) {
			expires := time.UnixMicro(dropped.Time).Add(e.store.Retention(table))
			rows = append(rows, []types.Value{
				{Bytes: table.Schema}, {Bytes: table.Name}, {Bytes: string(kindOf(table))}, {Bytes: table.Owner},
				{Int: dropped.Time}, {Bytes: dropped.User}, {Int: expires.UnixMicro()},
			})
		}
	}
	return rows, err
}
