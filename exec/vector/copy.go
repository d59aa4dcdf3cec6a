package vector

import (
	"bytes"
	"math"
	"slices"

	"skep/sql/sqlerr"
	"skep/sql/types"
)

// MaxDataBytes is the most bytes of strings in one vector.
const MaxDataBytes = math.MaxUint32

// errTooMuchData is raised as a panic, which the task reports as it is, so that kernels need no check of their own.
var errTooMuchData = sqlerr.New(sqlerr.ProgramLimitExceeded, "a column holds more than 4 GiB of text in one batch or join table")

// GatherSlice sets out[i] to values[rows[i]].
//
//go:noinline
func GatherSlice[T any](out, values []T, rows []int32) {
	out = out[:len(rows)]
	i := 0
	for ; i+4 <= len(rows); i += 4 {
		r, o := rows[i:i+4:i+4], out[i:i+4:i+4]
		o[0], o[1], o[2], o[3] = values[r[0]], values[r[1]], values[r[2]], values[r[3]]
	}
	for ; i < len(rows); i++ {
		out[i] = values[rows[i]]
	}
}

func gatherInto[T any](buffer *[]T, values []T, rows []int32) []T {
	*buffer = Resize(*buffer, len(rows))
	GatherSlice(*buffer, values, rows)
	return *buffer
}

// Gather makes v the given rows of source. It shares source's bytes and list elements, so it lasts as long as source.
func (v *Vector) Gather(source *Vector, rows []int32) {
	v.Len, v.Nulls, v.Highs, v.Dict, v.Codes = len(rows), nil, nil, nil, nil
	switch v.Type.Layout() {
	case types.LayoutInt:
		v.Ints = gatherInto(&v.own.ints, source.Ints, rows)
		if source.Highs != nil {
			v.Highs = gatherInto(&v.own.highs, source.Highs, rows)
		}
	case types.LayoutFloat:
		v.Floats = gatherInto(&v.own.floats, source.Floats, rows)
	case types.LayoutBytes:
		if source.Dict != nil {
			GatherSlice(v.ResetCodes(len(rows), source.Dict), source.Codes, rows)
		} else {
			v.Spans, v.Data = gatherInto(&v.own.spans, source.Spans, rows), source.Data
		}
	case types.LayoutList:
		v.Spans, v.Children = gatherInto(&v.own.spans, source.Spans, rows), source.Children
	case types.LayoutStruct:
		v.resetChildren(0)
		for i, child := range v.Children {
			child.Gather(source.Children[i], rows)
		}
	}
	if source.Nulls != nil {
		v.GatherNulls(source.Nulls, rows)
	}
}

// GatherNulls sets Nulls from some rows of another column's. Kernels are quicker without, so it leaves nil if none is set.
func (v *Vector) GatherNulls(nulls []bool, rows []int32) {
	if v.Nulls = gatherInto(&v.own.nulls, nulls, rows); bytes.IndexByte(BoolBytes(v.Nulls), 1) < 0 {
		v.Nulls = nil
	}
}

func window[T any](values []T, from, to int) []T {
	if values == nil {
		return nil
	}
	return values[from:to:to]
}

// Slice makes v a view of rows [from, to) of source, without copying. Source may not be v.
func (v *Vector) Slice(source *Vector, from, to int) {
	v.Len = to - from
	v.Nulls, v.Ints, v.Highs = window(source.Nulls, from, to), window(source.Ints, from, to), window(source.Highs, from, to)
	v.Floats, v.Spans, v.Codes = window(source.Floats, from, to), window(source.Spans, from, to), window(source.Codes, from, to)
	v.Data, v.Dict, v.Children = source.Data, source.Dict, source.Children
	if v.Type.Kind == types.KindStruct {
		v.resetChildren(0)
		for i, child := range v.Children {
			child.Slice(source.Children[i], from, to)
		}
	}
}

// Extend adds n elements, which are zero unless the spare capacity has been written. It grows by doubling: append's quarter
// steps would copy a large column many times over.
func Extend[T any](values []T, n int) []T {
	if len(values)+n > cap(values) {
		values = slices.Grow(values, max(n, len(values)))
	}
	return values[:len(values)+n]
}

// Reserve makes room for rows more rows and dataBytes more string data. Like Append, it needs v's storage to be its own.
func (v *Vector) Reserve(rows, dataBytes int) {
	switch v.Type.Layout() {
	case types.LayoutInt:
		v.own.ints = slices.Grow(v.Ints, rows)
		v.Ints = v.own.ints
	case types.LayoutFloat:
		v.own.floats = slices.Grow(v.Floats, rows)
		v.Floats = v.own.floats
	case types.LayoutBytes, types.LayoutList:
		v.own.spans = slices.Grow(v.Spans, rows)
		v.Spans = v.own.spans
		v.SetData(slices.Grow(v.Data, dataBytes))
	}
}

// Extend adds n rows that are not NULL and are otherwise as Reset leaves them. It returns the first one's index.
func (v *Vector) Extend(n int) int {
	first := v.Len
	v.extendOwnLevel(n)
	if v.Spans != nil {
		clear(v.Spans[first:])
	}
	if v.Type.Kind == types.KindStruct {
		for _, child := range v.Children {
			child.Extend(n)
		}
	}
	return first
}

func (v *Vector) extendNulls(n int) {
	if v.Nulls != nil {
		v.own.nulls = Extend(v.Nulls, n)
		v.Nulls = v.own.nulls
		clear(v.Nulls[v.Len:])
	}
	v.Len += n
}

func (v *Vector) extendOwnLevel(n int) {
	v.extendNulls(n)
	switch v.Type.Layout() {
	case types.LayoutInt:
		v.own.ints = Extend(v.Ints, n)
		v.Ints = v.own.ints
		if v.Highs != nil {
			v.own.highs = Extend(v.Highs, n)
			v.Highs = v.own.highs
		}
	case types.LayoutFloat:
		v.own.floats = Extend(v.Floats, n)
		v.Floats = v.own.floats
	case types.LayoutBytes, types.LayoutList:
		v.own.spans = Extend(v.Spans, n)
		v.Spans = v.own.spans
	}
}

// pick copies the given rows, or values[from:] when rows is nil.
func pick[T any](out, values []T, rows []int32, from int) {
	if rows == nil {
		copy(out, values[from:])
	} else {
		GatherSlice(out, values, rows)
	}
}

// Append copies all of source to the end of v, whose storage must be its own: v is new, Reset, or only appended to.
func (v *Vector) Append(source *Vector) { v.appendPicked(source, nil, 0, source.Len) }

// AppendRange is Append for rows [from, to).
func (v *Vector) AppendRange(source *Vector, from, to int) {
	v.appendPicked(source, nil, from, to-from)
}

// AppendRows is Append for the given rows.
func (v *Vector) AppendRows(source *Vector, rows []int32) { v.appendPicked(source, rows, 0, len(rows)) }

func (v *Vector) appendPicked(source *Vector, rows []int32, from, n int) {
	if n == 0 {
		return
	}
	first := v.Len
	v.extendOwnLevel(n)
	if source.Nulls != nil {
		pick(v.WritableNulls()[first:], source.Nulls, rows, from)
	}
	switch v.Type.Layout() {
	case types.LayoutInt:
		pick(v.Ints[first:], source.Ints, rows, from)
		v.appendHighs(source, rows, from, first)
	case types.LayoutFloat:
		pick(v.Floats[first:], source.Floats, rows, from)
	case types.LayoutBytes:
		source.Flatten()
		pick(v.Spans[first:], source.Spans, rows, from)
		if rows != nil || source.Dict != nil {
			(&Vector{Spans: v.Spans[first:], Data: source.Data}).Warm()
		}
		v.adoptBytes(v.Spans[first:], source.Data)
	case types.LayoutList:
		pick(v.Spans[first:], source.Spans, rows, from)
		v.adoptElements(v.Spans[first:], source.Children)
	case types.LayoutStruct:
		for i, child := range v.Children {
			child.appendPicked(source.Children[i], rows, from, n)
		}
	}
}

func (v *Vector) appendHighs(source *Vector, rows []int32, from, first int) {
	if source.Highs != nil {
		if v.Highs == nil {
			v.widen()
		}
		pick(v.Highs[first:], source.Highs, rows, from)
	} else if v.Highs != nil {
		for i := first; i < v.Len; i++ {
			v.Highs[i] = v.Ints[i] >> 63
		}
	}
}

// adoptBytes copies what spans select of data, and points them at the copy.
func (v *Vector) adoptBytes(spans []Span, data []byte) {
	total := 0
	for _, span := range spans {
		total += int(span.Len)
	}
	at := uint32(len(v.Data))
	if int(at)+total > MaxDataBytes {
		panic(errTooMuchData)
	}
	v.SetData(Extend(v.Data, total))
	out := v.Data[:cap(v.Data)]
	for i, span := range spans {
		// A fixed-size move is far cheaper than a call; what it writes past the value is overwritten by the next.
		if span.Len <= 16 && int(span.Start)+16 <= len(data) && int(at)+16 <= len(out) {
			*(*[16]byte)(out[at:]) = *(*[16]byte)(data[span.Start:])
		} else {
			copy(out[at:], data[span.Start:span.Start+span.Len])
		}
		spans[i].Start = at
		at += span.Len
	}
}

func (v *Vector) adoptElements(spans []Span, children []*Vector) {
	for i, span := range spans {
		spans[i].Start = uint32(v.Children[0].Len)
		for c, child := range v.Children {
			child.AppendRange(children[c], int(span.Start), int(span.Start+span.Len))
		}
	}
}
