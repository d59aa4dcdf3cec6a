package engine

import (
	"maps"
	"slices"

	"skep/internal/auth"
	"skep/metastore"
	"skep/sql/ast"
)

func columnObject(table *metastore.Table, column metastore.Column) auth.Object {
	return auth.Object{Name: "column " + column.Name + " of " + table.Name, Grants: table.ColumnGrants[column.ID]}
}

// readsSomeColumn reports whether a user has a grant on any single column.
func readsSomeColumn(who auth.Principal, table *metastore.Table) bool {
	return len(table.ColumnGrants) > 0 && slices.ContainsFunc(table.AllColumns(), func(column metastore.Column) bool {
		return auth.Held(who, columnObject(table, column))&auth.Select != 0
	})
}

// authorizeReading refuses a user who may read nothing of a table. For one who may read a part, it gives each column's refusal.
func (x *execution) authorizeReading(table *metastore.Table) (refusals []error, _ error) {
	if err := x.authorizeTable(auth.Select, table); err == nil || !readsSomeColumn(x.acting, table) {
		return nil, err
	}
	for _, column := range table.AllColumns() {
		refusals = append(refusals, x.authorize(auth.Select, columnObject(table, column)))
	}
	return refusals, nil
}

// authorizePartitionNames keeps the values of partition columns from a user whose only grants are on other columns.
func (x *execution) authorizePartitionNames(table *metastore.Table) error {
	if x.authorize(auth.See, x.tableObject(table)) == nil {
		return nil
	}
	for _, column := range table.PartitionBy {
		if err := x.authorize(auth.Select, columnObject(table, column)); err != nil {
			return err
		}
	}
	return nil
}

// regrantColumns applies a GRANT or a REVOKE to a table's columns. As in PostgreSQL, revoking SELECT on the table revokes
// it on each of them.
func regrantColumns(table *metastore.Table, grant *ast.Grant) error {
	names := grant.Columns
	for _, name := range names {
		if findColumn(table, name) == nil {
			return undefinedColumn(table, name)
		}
	}
	if grant.Revoke && (slices.Contains(grant.Privileges, "select") || slices.Contains(grant.Privileges, "all")) {
		names = columnNames(table.AllColumns())
	}
	changed := map[int32]auth.Grants{}
	for _, column := range table.AllColumns() {
		changed[column.ID] = table.ColumnGrants[column.ID]
		if slices.Contains(names, column.Name) {
			for _, grantee := range grant.Grantees {
				changed[column.ID] = changed[column.ID].With(grantee, auth.Select, !grant.Revoke)
			}
		}
	}
	maps.DeleteFunc(changed, func(_ int32, grants auth.Grants) bool { return len(grants) == 0 })
	table.ColumnGrants = changed
	return nil
}
