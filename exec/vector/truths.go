package vector

import (
	"math"
	"unsafe"
)

// The loops here make and use truth values, which are integers whose lowest bit counts. The processor's vector
// instructions take as many rows as they can, and plain Go the rest.

// Relation is a test of two numbers, by which NaN equals itself and is the greatest.
type Relation uint8

// The relations.
const (
	Equal Relation = iota
	Less
)

// CompareInts sets out to whether the relation holds, or with negate to whether it does not.
func CompareInts(out, a, b []int64, relation Relation, negate bool) {
	a, b, flip := a[:len(out)], b[:len(out)], int64(Bit(negate))
	for i := compareMany(out, a, b, relation, false, flip); i < len(out); i++ {
		out[i] = int64(Bit(a[i] == b[i])&Bit(relation == Equal)|Bit(a[i] < b[i])&Bit(relation == Less)) ^ flip
	}
}

// CompareFloats is CompareInts for floats.
func CompareFloats(out []int64, a, b []float64, relation Relation, negate bool) {
	a, b, flip := a[:len(out)], b[:len(out)], int64(Bit(negate))
	for i := compareMany(out, FloatWords(a), FloatWords(b), relation, true, flip); i < len(out); i++ {
		nanA, nanB := Bit(math.IsNaN(a[i])), Bit(math.IsNaN(b[i]))
		if relation == Equal {
			out[i] = int64(Bit(a[i] == b[i])|nanA&nanB) ^ flip
		} else {
			out[i] = int64(Bit(a[i] < b[i])|nanB&^nanA) ^ flip
		}
	}
}

// FloatWords views floats as their bits.
func FloatWords(floats []float64) []int64 {
	return unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(floats))), len(floats))
}

// Choose takes yes where a truth value is true, and no elsewhere. Out may be any of the others.
func Choose(out, truths, yes, no []int64) {
	truths, yes, no = truths[:len(out)], yes[:len(out)], no[:len(out)]
	for i := chooseMany(out, truths, yes, no); i < len(out); i++ {
		out[i] = no[i] ^ (no[i]^yes[i])&-(truths[i]&1)
	}
}

// KeepWhere copies to the start of out each row whose truth value is the wanted one, and counts them. Out is as long as
// rows, and may be rows.
func KeepWhere(out, rows []int32, truths []int64, wanted bool) int {
	out, truths, flip := out[:len(rows)], truths[:len(rows)], int64(Bit(!wanted))
	i, kept := keepMany(out, rows, truths, flip)
	for ; i < len(rows); i++ {
		out[kept] = rows[i]
		kept += int((truths[i] ^ flip) & 1)
	}
	return kept
}
