package order

import (
	"encoding/binary"
	"math"
	"math/bits"

	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/types"
)

const (
	sign = 1 << 63
	// A string's word has seven of its bytes, and then how many are left, up to eight.
	stringWordBytes = 7
)

func floatWord(value float64) uint64 {
	word := math.Float64bits(value + 0) // adding zero turns -0 into 0
	if math.IsNaN(value) {
		return math.MaxUint64
	}
	return word ^ (uint64(int64(word)>>63) | sign)
}

func stringWord(rest []byte) uint64 {
	if len(rest) > stringWordBytes {
		return binary.BigEndian.Uint64(rest)&^0xFF | (stringWordBytes + 1)
	}
	word := uint64(len(rest))
	for at, c := range rest {
		word |= uint64(c) << ((56 - 8*at) & 63)
	}
	return word
}

func fillWords(entries []entry, column *vector.Vector, depth int, flip uint64) {
	switch column.Type.Layout() {
	case types.LayoutInt:
		values := column.Ints
		if column.Highs != nil && depth == 0 {
			values = column.Highs
		}
		if depth == 0 {
			flip ^= sign
		}
		for i := range entries {
			entries[i].word = uint64(values[entries[i].row]) ^ flip
		}
	case types.LayoutFloat:
		for i := range entries {
			entries[i].word = floatWord(column.Floats[entries[i].row]) ^ flip
		}
	default:
		for i := range entries {
			entries[i].word = stringWord(column.Bytes(int(entries[i].row))[depth*stringWordBytes:]) ^ flip
		}
	}
}

// Words gives each row a number, in out's storage. Of two rows whose numbers differ, that with the lower comes first.
// It gives nil for the values that have none: nested ones, and those beyond 64 bits.
func Words(out []uint64, column *vector.Vector, key plan.SortKey) []uint64 {
	if column.Highs != nil || column.Type.Layout() > types.LayoutBytes {
		return nil
	}
	out = vector.Resize(out, column.Len)
	switch flip := -uint64(vector.Bit(key.Descending)); column.Type.Layout() {
	case types.LayoutInt:
		for i, value := range column.Ints[:len(out)] {
			out[i] = uint64(value) ^ sign ^ flip
		}
	case types.LayoutFloat:
		for i, value := range column.Floats[:len(out)] {
			out[i] = floatWord(value) ^ flip
		}
	default:
		for i := range out {
			out[i] = stringWord(column.Bytes(i)) ^ flip
		}
	}
	placeNulls(out, column.Nulls, key.NullsFirst)
	return out
}

func placeNulls(words []uint64, nulls []bool, first bool) {
	for i, null := range nulls {
		if null {
			words[i] = uint64(vector.Bit(first) - 1)
		}
	}
}

// RoughWords is Words for any column, by one rule for all the values of its type. Rows whose numbers are equal may differ.
func RoughWords(out []uint64, column *vector.Vector, key plan.SortKey) []uint64 {
	out = vector.Resize(out, column.Len)
	switch {
	case column.Type.IsNested():
		clear(out)
	case column.Type.MayBeWide():
		flip := -uint64(vector.Bit(key.Descending))
		for i := range out {
			out[i] = wideWord(column.Wide(i)) ^ flip
		}
	default:
		return Words(out, column, key)
	}
	placeNulls(out, column.Nulls, key.NullsFirst)
	return out
}

// wideWord is like a float: a sign, seven bits of length, and the leading bits.
func wideWord(n types.Int128) uint64 {
	negative := uint64(n.High >> 63)
	high, low := uint64(n.High)^negative, n.Low^negative
	short := -uint64(vector.Bit(high == 0))
	high, low, length := high|low&short, low&^short, int(64&^short)
	zeros := uint(bits.LeadingZeros64(high))
	leading := high<<zeros | low>>(64-zeros)
	return (sign | uint64(length+64-int(zeros))<<56 | leading>>8) ^ negative
}

// AllFollow is a quick test that every number of a column comes after one that is not NULL. It may say false though they do.
func AllFollow(column *vector.Vector, key plan.SortKey, other *vector.Vector, row int) bool {
	switch {
	case column.Nulls != nil || column.Highs != nil || other.Highs != nil:
		return false
	case column.Type.Layout() == types.LayoutFloat:
		return allBeyond(column.Floats, other.Floats[row], key.Descending)
	}
	return column.Type.Layout() == types.LayoutInt && allBeyond(column.Ints, other.Ints[row], key.Descending)
}

// allBeyond is false of NaN.
//
//go:noinline
func allBeyond[T int64 | float64](values []T, bound T, below bool) bool {
	for _, value := range values {
		if beyond := below && value < bound || !below && value > bound; !beyond {
			return false
		}
	}
	return true
}
