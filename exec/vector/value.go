package vector

import (
	"bytes"
	"cmp"
	"math"

	"skep/sql/types"
)

// Value copies row i out of v.
func (v *Vector) Value(i int) types.Value {
	if v.IsNull(i) {
		return types.NullValue
	}
	var value types.Value
	switch v.Type.Layout() {
	case types.LayoutInt:
		return types.WideValue(v.Wide(i))
	case types.LayoutFloat:
		value.Float = v.Floats[i]
	case types.LayoutBytes:
		value.Bytes = string(v.Bytes(i))
	case types.LayoutList:
		span := v.Spans[i]
		for element := range int(span.Len) {
			for _, child := range v.Children {
				value.Items = append(value.Items, child.Value(int(span.Start)+element))
			}
		}
	case types.LayoutStruct:
		for _, child := range v.Children {
			value.Items = append(value.Items, child.Value(i))
		}
	}
	return value
}

// SetValue writes row i, which Reset or Extend made and nothing has made NULL since.
func (v *Vector) SetValue(i int, value types.Value) {
	if value.Null {
		v.SetNull(i)
	}
	switch v.Type.Layout() {
	case types.LayoutInt:
		v.SetWide(i, value.Wide())
	case types.LayoutFloat:
		v.Floats[i] = value.Float
	case types.LayoutBytes:
		v.SetString(i, value.Bytes)
	case types.LayoutList:
		v.Spans[i] = Span{Start: uint32(v.Children[0].Len), Len: uint32(len(value.Items) / len(v.Children))}
		for item := range value.Items {
			v.Children[item%len(v.Children)].AppendValue(value.Items[item])
		}
	case types.LayoutStruct:
		for field, child := range v.Children {
			if value.Null {
				child.SetValue(i, value)
			} else {
				child.SetValue(i, value.Items[field])
			}
		}
	}
}

// AppendValue adds one row.
func (v *Vector) AppendValue(value types.Value) { v.SetValue(v.Extend(1), value) }

// Of makes a vector of the given values.
func Of(t types.Type, values ...types.Value) *Vector {
	v := &Vector{Type: t}
	v.Reset(len(values))
	for i, value := range values {
		v.SetValue(i, value)
	}
	return v
}

// Repeat makes a vector that holds value n times.
func Repeat(t types.Type, value types.Value, n int) *Vector {
	one := Of(t, value)
	if n == 1 {
		return one
	}
	v := &Vector{Type: t}
	v.Gather(one, make([]int32, n))
	return v
}

// Compare orders row i of a and row j of b, which have one type. NULL comes last and equals itself.
func Compare(a *Vector, i int, b *Vector, j int) int {
	if nullA, nullB := a.IsNull(i), b.IsNull(j); nullA || nullB {
		return Bit(nullA) - Bit(nullB)
	}
	if a.Ints != nil && a.Highs == nil && b.Highs == nil {
		return Bit(a.Ints[i] > b.Ints[j]) - Bit(a.Ints[i] < b.Ints[j])
	}
	switch a.Type.Layout() {
	case types.LayoutInt:
		return a.Wide(i).Compare(b.Wide(j))
	case types.LayoutFloat:
		return types.CompareFloats(a.Floats[i], b.Floats[j])
	case types.LayoutBytes:
		return bytes.Compare(a.Bytes(i), b.Bytes(j))
	case types.LayoutList:
		spanA, spanB := a.Spans[i], b.Spans[j]
		for element := range min(spanA.Len, spanB.Len) {
			if order := compareChildren(a, int(spanA.Start+element), b, int(spanB.Start+element)); order != 0 {
				return order
			}
		}
		return cmp.Compare(spanA.Len, spanB.Len)
	default:
		return compareChildren(a, i, b, j)
	}
}

func compareChildren(a *Vector, i int, b *Vector, j int) int {
	for c, child := range a.Children {
		if order := Compare(child, i, b.Children[c], j); order != 0 {
			return order
		}
	}
	return 0
}

// Bounds gives the least and greatest of Ints that is not NULL; with none, low is above high.
func (v *Vector) Bounds() (low, high int64) {
	low, high = math.MaxInt64, math.MinInt64
	if v.Nulls == nil {
		for _, value := range v.Ints {
			low, high = min(low, value), max(high, value)
		}
		return low, high
	}
	for i, value := range v.Ints {
		if !v.Nulls[i] {
			low, high = min(low, value), max(high, value)
		}
	}
	return low, high
}
