// Package keys maps the values of key columns to small numbers. Grouping, joins, the shuffle and the filters that joins
// push into scans are built on it. Each structure picks its form from the values that it meets.
package keys

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"

	"skep/exec/vector"
	"skep/sql/types"
)

const (
	multiplier = 0x9E3779B97F4A7C15
	hashSeed   = 0x2D358DCCAA6C78A5
	nullWord   = 0x4BB84B93962EACC9
)

func mix(hash, word uint64) uint64 {
	high, low := bits.Mul64(hash^word, multiplier)
	return high ^ low
}

// Hash gives each row's hash, in out's storage. Equal keys hash alike in every process, whatever their vectors' forms.
func Hash(out []uint64, columns []*vector.Vector, rows int) []uint64 {
	out = vector.Resize(out, rows)
	for i := range out {
		out[i] = hashSeed
	}
	for _, column := range columns {
		switch {
		case column.Type.Layout() == types.LayoutInt && column.Highs == nil:
			mixInts(out, column.Ints, column.Nulls)
		case column.Dict != nil && column.Dict.Len < rows/2:
			mixCodes(out, column)
		case column.Type.Layout() == types.LayoutBytes:
			column.Flatten()
			column.Warm()
			mixBytes(out, column.Spans, column.Data, column.Nulls)
		default:
			for i := range out {
				out[i] = mix(out[i], word(column, i))
			}
		}
	}
	return out
}

//go:noinline
func mixInts(hashes []uint64, values []int64, nulls []bool) {
	for i, value := range values[:len(hashes)] {
		if nulls != nil && nulls[i] {
			value = nullWord
		}
		hashes[i] = mix(hashes[i], uint64(value))
	}
}

//go:noinline
func mixBytes(hashes []uint64, spans []vector.Span, data []byte, nulls []bool) {
	for i, span := range spans[:len(hashes)] {
		word := uint64(nullWord)
		if nulls == nil || !nulls[i] {
			word = xxh3.Hash(data[span.Start : span.Start+span.Len])
		}
		hashes[i] = mix(hashes[i], word)
	}
}

// mixCodes hashes each string of a small dictionary once.
func mixCodes(hashes []uint64, column *vector.Vector) {
	words := make([]uint64, column.Dict.Len)
	for code := range words {
		words[code] = xxh3.Hash(column.Dict.Bytes(code))
	}
	for i, code := range column.Codes[:len(hashes)] {
		word := words[code]
		if column.IsNull(i) {
			word = nullWord
		}
		hashes[i] = mix(hashes[i], word)
	}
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

// word reduces any one value to 64 bits.
func word(v *vector.Vector, i int) uint64 {
	if v.IsNull(i) {
		return nullWord
	}
	switch v.Type.Layout() {
	case types.LayoutInt:
		return uint64(v.Ints[i]) + uint64(types.WideValue(v.Wide(i)).Excess)*multiplier
	case types.LayoutFloat:
		if value := v.Floats[i]; value != 0 && !math.IsNaN(value) {
			return math.Float64bits(value)
		}
		return 0
	case types.LayoutBytes:
		return xxh3.Hash(v.Bytes(i))
	}
	from, to := i, i+1
	if v.Type.Layout() == types.LayoutList {
		from, to = int(v.Spans[i].Start), int(v.Spans[i].Start+v.Spans[i].Len)
	}
	hash := uint64(hashSeed)
	for element := from; element < to; element++ {
		for _, child := range v.Children {
			hash = mix(hash, word(child, element))
		}
	}
	return hash
}

// Partition picks one of n partitions. It uses the hash's upper half, and tables use the lower.
func Partition(hash uint64, n int) int { return int((hash >> 32) * uint64(n) >> 32) }

// splitEqual keeps, in place, each row whose value equals stored[ids[row]], and appends the others to unequal.
func splitEqual(rows, unequal []int32, values, stored *vector.Vector, ids []int32) (_, _ []int32) {
	n := 0
	plain := values.Highs == nil && stored.Highs == nil
	layout := values.Type.Layout()
	if values.Flatten(); len(stored.Data) > cachedBytes {
		warmStored(stored, rows, ids)
	}
	for _, row := range rows {
		var equal bool
		switch id := ids[row]; {
		case values.IsNull(int(row)) || stored.IsNull(int(id)):
			equal = values.IsNull(int(row)) == stored.IsNull(int(id))
		case plain && layout == types.LayoutInt:
			equal = values.Ints[row] == stored.Ints[id]
		case plain && layout == types.LayoutBytes:
			a, b := values.Spans[row], stored.Spans[id]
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
