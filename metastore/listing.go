package metastore

import (
	"bytes"
	"slices"
	"strings"
)

// Listing is the records of a table's partitions and files, not decoded, so that two states of it can be compared quickly.
type Listing struct {
	table   *Table
	records [2][]record
}

type record struct {
	// key lacks the table's prefix.
	key   string
	value []byte
}

// Listing takes the table as the transaction sees it. Earlier, which may be nil, only tells the size to expect.
func (t *Txn) Listing(table *Table, earlier *Listing) *Listing {
	l := &Listing{table: table}
	for i, prefix := range []string{table.ID.key(partitionPrefix), table.ID.key(filePrefix)} {
		if earlier != nil {
			l.records[i] = make([]record, 0, len(earlier.records[i])*9/8)
		}
		for key, value := range t.State().Scan(prefix) {
			l.records[i] = append(l.records[i], record{key[len(prefix):], value})
		}
	}
	return l
}

// Changed names, in order, the partitions that differ between two listings. It reports false if the definition may differ.
func (l *Listing) Changed(other *Listing) (partitions []string, _ bool) {
	for i, ours := range l.records {
		for theirs := other.records[i]; len(ours) > 0 || len(theirs) > 0; {
			var key string
			switch {
			case len(ours) > 0 && len(theirs) > 0 && ours[0].key == theirs[0].key && bytes.Equal(ours[0].value, theirs[0].value):
				ours, theirs = ours[1:], theirs[1:]
				continue
			case len(theirs) == 0 || len(ours) > 0 && ours[0].key < theirs[0].key:
				key, ours = ours[0].key, ours[1:]
			default:
				key, theirs = theirs[0].key, theirs[1:]
			}
			name, _, _ := strings.Cut(key, "\x00")
			partitions = append(partitions, name)
		}
	}
	slices.Sort(partitions)
	return slices.Compact(partitions), l.table == other.table
}
