package metadata

import (
	"regexp"

	"github.com/parquet-go/parquet-go/format"
)

// typeOrder is the member of the ColumnOrder union for the order that a column's type defines.
const typeOrder = 1

// misordersDecimals matches the writers that compared a decimal's bytes as signed numbers (PARQUET-1655): Arrow before 4.0, and so
// the pandas and pyarrow of that time.
var misordersDecimals = regexp.MustCompile(`^parquet-cpp(-arrow version [0-3]\.| version|$)`)

// columnOrder returns which member of the union is set.
func (r *reader) columnOrder() (member int) {
	r.fields(func(id int) {
		member = id
		r.skip()
	})
	return member
}

// dropDoubtfulBounds leaves only the minimums and maximums that are known to follow their type's order. A footer that names no
// orders says nothing of them, but no writer has sorted signed integers in another way.
func (f *Footer) dropDoubtfulBounds(writer string, orders []int) {
	leaf := 0
	for _, e := range f.Schema {
		if e.Children > 0 {
			continue
		}
		trusted := len(orders) == 0 && e.Type <= format.Int64 && !e.Unsigned || leaf < len(orders) && orders[leaf] == typeOrder
		if e.Meaning == Decimal && e.Type >= format.ByteArray && misordersDecimals.MatchString(writer) {
			trusted = false
		}
		for _, group := range f.RowGroups {
			if !trusted && leaf < len(group.Chunks) {
				group.Chunks[leaf].Min, group.Chunks[leaf].Max = nil, nil
			}
		}
		leaf++
	}
}
