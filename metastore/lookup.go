package metastore

import (
	"iter"

	"skep/internal/journal"
)

// FindTable reads a table outside a transaction. It returns nil if there is none of that name.
func FindTable(state journal.Reader, schema, name string) (*Table, error) {
	return load[Table](state, tableKey(schema, name))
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
