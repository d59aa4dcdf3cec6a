package metastore

import (
	"iter"

	"skep/internal/journal"
)

// FindTable reads a table and its schema outside a transaction. The table is nil if there is none of that name.
func FindTable(state journal.Reader, schemaName, name string) (*Schema, *Table, error) {
	schema, err := findSchema(state, schemaName)
	if schema == nil {
		return nil, nil, err
	}
	table, err := load[Table](state, tableKey(schemaName, name))
	return schema, table, err
}

// PartitionNames yields those of a table's partitions that start with prefix.
func PartitionNames(state journal.Reader, table *Table, prefix string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := len(table.partitionKey(""))
		for key := range state.Scan(table.partitionKey(prefix)) {
			if !yield(key[start:]) {
				return
			}
		}
	}
}
