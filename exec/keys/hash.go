// Package keys maps the values of key columns to small numbers. Grouping, joins, the shuffle and the filters that joins
// push into scans are built on it. Each structure picks its form from the values that it meets.
package keys

import (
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
		switch words := dictionaryWords(column); {
		case column.Type.Layout() == types.LayoutInt && column.Highs == nil:
			mixInts(out, column.Ints, column.Nulls)
		case words != nil:
			mixCodes(out, words, column.Codes, column.Nulls)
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

// dictionaryWords gives the hash of each string of a column's dictionary, or nil while it is less work to hash the rows.
func dictionaryWords(column *vector.Vector) []uint64 {
	if column.Dict == nil {
		return nil
	}
	return column.Dict.Digests(column.Len, xxh3.Hash)
}

//go:noinline
func mixCodes(hashes, words []uint64, codes []int32, nulls []bool) {
	for i, code := range codes[:len(hashes)] {
		word := words[code]
		if nulls != nil && nulls[i] {
			word = nullWord
		}
		hashes[i] = mix(hashes[i], word)
	}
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
