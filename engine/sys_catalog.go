package engine

import (
	"cmp"
	"context"
	"slices"

	"skep/internal/auth"
	"skep/metastore"
	"skep/sql/types"
)

// catalogTables describe the tables that a user may know of. Sizes are those that the metastore keeps, so no folder is listed.
func catalogTables() []SystemTable {
	table := func(name, summary, columns string, describe func(SystemRead, *metastore.Table) ([][]types.Value, error)) SystemTable {
		list := func(_ context.Context, read SystemRead) (rows [][]types.Value, _ error) {
			tables, err := read.Tables()
			for i := 0; i < len(tables) && err == nil; i++ {
				if table := tables[i]; read.wants("schema_name", table.Schema) && read.wants("table_name", table.Name) {
					var described [][]types.Value
					described, err = describe(read, table)
					for _, row := range described {
						rows = append(rows, append([]types.Value{{Bytes: table.Schema}, {Bytes: table.Name}}, row...))
					}
				}
			}
			return rows, err
		}
		return SystemTable{Name: name, Summary: summary, Columns: "schema_name:text table_name:text " + columns, Rows: list}
	}
	return []SystemTable{
		table("tables", "tables and views, with the size of each managed table",
			"kind:text owner:text comment:text location:text created:timestamptz partitions:int8 changed:timestamptz rows:int8 bytes:int8 files:int8", tableRow),
		table("columns", "the columns of each table and view",
			"position:int4 column_name:text type:text not_null:bool partition_key:bool readable:bool comment:text", columnRows),
		table("partitions", "the partitions of each table, with their sizes", "partition_name:text location:text rows:int8 bytes:int8 files:int8", partitionRows),
	}
}

func (r SystemRead) wants(column, text string) bool {
	wanted, given := r.Equal[column]
	return !given || wanted.Bytes == text
}

func (r SystemRead) readsAll(table *metastore.Table) bool {
	return auth.Held(r.User, tableObjectIn(r.Catalog, table))&auth.Select != 0
}

func (r SystemRead) readsSome(table *metastore.Table) bool {
	return r.readsAll(table) || readsSomeColumn(r.User, table)
}

func (r SystemRead) lacksGrant(table *metastore.Table, column metastore.Column) bool {
	return auth.Held(r.User, columnObject(table, column))&auth.Select == 0
}

func sizeValues(total metastore.Totals, known bool) []types.Value {
	if !known {
		return []types.Value{types.NullValue, types.NullValue, types.NullValue}
	}
	return []types.Value{{Int: total.Rows, Null: total.Uncounted > 0}, {Int: total.Bytes}, {Int: total.Files}}
}

func tableRow(read SystemRead, table *metastore.Table) ([][]types.Value, error) {
	kind, partitions := "table", types.Value{Null: len(table.PartitionBy) == 0}
	if table.View != nil {
		kind = "view"
	} else if table.External {
		kind = "external"
	}
	if !partitions.Null {
		for range metastore.PartitionNames(read.State, table, "") {
			partitions.Int++
		}
	}
	var latest metastore.Version
	var err error
	if hasVersions(table) && read.readsSome(table) {
		latest, err = read.Catalog.LatestVersion(table)
	}
	return [][]types.Value{append([]types.Value{
		{Bytes: kind}, {Bytes: table.Owner}, types.TextOrNull(table.Comment), types.TextOrNull(table.Location), {Int: table.Created * 1e6}, partitions,
		{Int: latest.Time, Null: latest.Number == 0},
	}, sizeValues(latest.Total, latest.Number > 0)...)}, err
}

func columnRows(read SystemRead, table *metastore.Table) (rows [][]types.Value, _ error) {
	readsAll := read.readsAll(table)
	for i, column := range table.AllColumns() {
		rows = append(rows, []types.Value{
			{Int: int64(i + 1)}, {Bytes: column.Name}, {Bytes: column.Type.String()}, types.BoolValue(column.NotNull), types.BoolValue(i >= len(table.Columns)),
			types.BoolValue(readsAll || !read.lacksGrant(table, column)), types.TextOrNull(column.Comment),
		})
	}
	return rows, nil
}

func partitionRows(read SystemRead, table *metastore.Table) (rows [][]types.Value, _ error) {
	// A partition's name holds values of its columns.
	hidden := func(column metastore.Column) bool { return read.lacksGrant(table, column) }
	if len(table.PartitionBy) == 0 || !read.readsAll(table) && slices.ContainsFunc(table.PartitionBy, hidden) {
		return nil, nil
	}
	partitions, listErr := read.Catalog.Partitions(table)
	for _, partition := range partitions {
		files, err := read.Catalog.Files(table, partition.Name)
		listErr = cmp.Or(listErr, err)
		size := sizeValues(metastore.TotalsOf(files), table.Tracks(partition))
		rows = append(rows, append([]types.Value{{Bytes: partition.Name}, {Bytes: table.Folder(partition)}}, size...))
	}
	return rows, listErr
}
