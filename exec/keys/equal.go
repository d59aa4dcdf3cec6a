package keys

import (
	"bytes"

	"skep/exec/vector"
	"skep/sql/types"
)

// splitEqual keeps, in place, each row whose value equals stored[ids[row]], and appends the others to unequal.
func splitEqual(rows, unequal []int32, values, stored *vector.Vector, ids []int32) (_, _ []int32) {
	plain, layout := values.Highs == nil && stored.Highs == nil, values.Type.Layout()
	sameDictionary := values.Dict != nil && values.Dict == stored.Dict
	// The hashes agree, so nearly always the values do.
	if (sameDictionary && allSame(values.Codes, stored.Codes, rows, ids) || plain && layout == types.LayoutInt && allSame(values.Ints, stored.Ints, rows, ids)) &&
		sameNulls(values.Nulls, stored.Nulls, rows, ids) {
		return rows, unequal
	}
	if len(stored.Data) > cachedBytes && stored.Dict == nil {
		warmStored(stored, rows, ids)
	}
	n := 0
	for _, row := range rows {
		var equal bool
		switch id := ids[row]; {
		case values.IsNull(int(row)) || stored.IsNull(int(id)):
			equal = values.IsNull(int(row)) == stored.IsNull(int(id))
		case sameDictionary && values.Codes[row] == stored.Codes[id]:
			equal = true
		case layout == types.LayoutBytes:
			a, b := values.Span(int(row)), stored.Span(int(id))
			equal = bytes.Equal(values.Data[a.Start:a.Start+a.Len], stored.Data[b.Start:b.Start+b.Len])
		default:
			equal = vector.Compare(values, int(row), stored, int(id)) == 0
		}
		if equal {
			rows[n] = row
			n++
		} else {
			unequal = append(unequal, row)
		}
	}
	return rows[:n], unequal
}

//go:noinline
func allSame[T uint8 | int32 | int64](values, stored []T, rows, ids []int32) bool {
	var differing T
	for _, row := range rows {
		differing |= values[row] ^ stored[ids[row]]
	}
	return differing == 0
}

func sameNulls(values, stored []bool, rows, ids []int32) bool {
	var differing uint8
	switch {
	case values != nil && stored != nil:
		return allSame(vector.BoolBytes(values), vector.BoolBytes(stored), rows, ids)
	case values != nil:
		for _, row := range rows {
			differing |= vector.BoolBytes(values)[row]
		}
	case stored != nil:
		for _, row := range rows {
			differing |= vector.BoolBytes(stored)[ids[row]]
		}
	}
	return differing == 0
}

// warmStored is Warm for the stored strings that some rows will be compared with.
//
//go:noinline
func warmStored(stored *vector.Vector, rows, ids []int32) (sum byte) {
	for _, row := range rows {
		sum += stored.Data[min(int(stored.Spans[ids[row]].Start), len(stored.Data)-1)]
	}
	return sum
}
