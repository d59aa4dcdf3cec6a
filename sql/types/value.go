package types

import (
	"cmp"
	"slices"
	"strings"
)

// Value is one datum: a constant, a statistic or a partition's key. Its Type is kept beside it, and says which field is
// in use; the others are zero. Values are not for per-row work on flat types.
type Value struct {
	Null bool `cbor:"1,keyasint,omitempty"`
	// Int is a value of LayoutInt, or its low 64 bits when Excess is set.
	Int int64 `cbor:"2,keyasint,omitempty"`
	// Excess is the upper half of a 128-bit value, less Int's sign extension: zero whenever Int is the whole value.
	Excess int64   `cbor:"3,keyasint,omitempty"`
	Float  float64 `cbor:"4,keyasint"`
	// Bytes is text or binary data.
	Bytes string `cbor:"5,keyasint,omitempty"`
	// Items are an array's elements, a struct's fields, or a map's keys and values by turns.
	Items []Value `cbor:"6,keyasint,omitempty"`
}

// NullValue is NULL of any type.
var NullValue = Value{Null: true}

// TextOrNull makes a STRING, or NULL of "".
func TextOrNull[T ~string](text T) Value { return Value{Bytes: string(text), Null: text == ""} }

// IntValue makes an integer.
func IntValue[T ~int | ~int64](n T) Value { return Value{Int: int64(n)} }

// BoolValue makes a BOOLEAN.
func BoolValue(b bool) Value {
	if b {
		return Value{Int: 1}
	}
	return Value{}
}

// WideValue makes a value of LayoutInt from 128 bits.
func WideValue(n Int128) Value {
	return Value{Int: int64(n.Low), Excess: n.High - int64(n.Low)>>63}
}

// Wide reads a value of LayoutInt as 128 bits.
func (v Value) Wide() Int128 { return Int128{Low: uint64(v.Int), High: v.Excess + v.Int>>63} }

// Compare orders two values of one type. NULL comes last and equals itself.
func (v Value) Compare(other Value) int {
	if v.Null || other.Null {
		return cmp.Compare(BoolValue(v.Null).Int, BoolValue(other.Null).Int)
	}
	return cmp.Or(v.Wide().Compare(other.Wide()), CompareFloats(v.Float, other.Float),
		strings.Compare(v.Bytes, other.Bytes), slices.CompareFunc(v.Items, other.Items, Value.Compare))
}

// CompareFloats is SQL's order: NaN equals itself and is above every number, and -0 equals 0.
func CompareFloats(a, b float64) int {
	return cmp.Compare(-b, -a)
}

// ColumnStats describes one column of a file, a partition or a table.
type ColumnStats struct {
	// Min and Max bound the values that are not NULL, if HasRange.
	HasRange bool  `cbor:"1,keyasint,omitempty"`
	Min      Value `cbor:"2,keyasint"`
	Max      Value `cbor:"3,keyasint"`
	// Nulls counts NULLs; it is negative when unknown.
	Nulls int64 `cbor:"4,keyasint,omitempty"`
	// Distinct is an estimate; it is zero when unknown.
	Distinct int64 `cbor:"5,keyasint,omitempty"`
	// Sketch lets distinct counts of several files be merged.
	Sketch []byte `cbor:"6,keyasint,omitempty"`
}

// Width is the range of numbers, in the unit that they are stored in.
func (s ColumnStats) Width() float64 {
	return float64(s.Max.Int) - float64(s.Min.Int) + s.Max.Float - s.Min.Float
}

// Covering merges two estimates: a range that covers those that are known, and the larger count. It bounds nothing.
func (s ColumnStats) Covering(other ColumnStats) ColumnStats {
	if other.HasRange && (!s.HasRange || other.Min.Compare(s.Min) < 0) {
		s.Min = other.Min
	}
	if other.HasRange && (!s.HasRange || other.Max.Compare(s.Max) > 0) {
		s.Max = other.Max
	}
	s.HasRange, s.Distinct, s.Nulls = s.HasRange || other.HasRange, max(s.Distinct, other.Distinct), -1
	return s
}
