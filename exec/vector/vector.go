// Package vector holds columns of values in pointer-free slices, and batches of such columns.
//
// Vectors are dense: filters gather the rows that pass. A vector that is handed to a consumer is borrowed: the consumer
// must not change it, and must copy (Append) what it keeps after it returns.
package vector

import "skep/sql/types"

// BatchSize is the most rows in a batch that flows between operators. The children of a list may be longer.
const BatchSize = 2048

// Span is a range of a vector's Data (for bytes) or of its Children (for lists).
type Span struct{ Start, Len uint32 }

// Vector is a column. The type's layout says which fields are in use. Under a NULL lies an arbitrary value that is safe
// to read: spans and codes are in range.
//
// The exported slices may alias a cache or another vector. A producer calls Reset, which points them at the vector's own
// reusable storage, and then fills them; it may instead point any of them at memory that outlives the batch.
type Vector struct {
	Type types.Type
	Len  int
	// Nulls is nil if no row is NULL.
	Nulls []bool

	// Ints holds LayoutInt. A wide type's values usually fit too; when some do not, Highs holds the upper halves of all.
	Ints  []int64
	Highs []int64

	Floats []float64

	// Spans index Data for LayoutBytes, and Children for LayoutList.
	Spans []Span
	Data  []byte

	// Dict, if set, holds the values of a LayoutBytes vector, and Codes index it. Spans is nil until Flatten.
	// A Dict has no NULLs and never changes, so its address identifies it. It may hold repeats.
	Dict  *Vector
	Codes []int32

	// Children are an array's elements, a map's keys and values, or a struct's fields.
	Children []*Vector

	own     storage
	digests *digests
}

type storage struct {
	nulls    []bool
	ints     []int64
	highs    []int64
	floats   []float64
	spans    []Span
	data     []byte
	codes    []int32
	children []*Vector
}

// New makes an empty vector.
func New(t types.Type) *Vector {
	v := &Vector{Type: t}
	v.Reset(0)
	return v
}

// Resize returns n elements of unspecified content, reusing buffer if it is large enough.
func Resize[T any](buffer []T, n int) []T {
	if cap(buffer) >= n {
		return buffer[:n]
	}
	return make([]T, n, max(n, min(2*cap(buffer), n+BatchSize)))
}

// Reset makes v hold n rows that are not NULL, in its own storage. Numbers are left unspecified; bytes and lists are
// empty, with empty Data and Children; a struct's fields are Reset too.
func (v *Vector) Reset(n int) {
	v.Len, v.Nulls, v.Highs, v.Dict, v.Codes = n, nil, nil, nil, nil
	switch v.Type.Layout() {
	case types.LayoutInt:
		v.own.ints = Resize(v.own.ints, n)
		v.Ints = v.own.ints
	case types.LayoutFloat:
		v.own.floats = Resize(v.own.floats, n)
		v.Floats = v.own.floats
	case types.LayoutBytes:
		v.resetSpans(n)
		v.Data = v.own.data[:0]
	case types.LayoutList:
		v.resetSpans(n)
		v.resetChildren(0)
	case types.LayoutStruct:
		v.resetChildren(n)
	}
}

func (v *Vector) resetSpans(n int) {
	v.own.spans = Resize(v.own.spans, n)
	v.Spans = v.own.spans
	clear(v.Spans)
}

func (v *Vector) resetChildren(n int) {
	if v.own.children == nil {
		for _, field := range v.Type.Fields {
			v.own.children = append(v.own.children, &Vector{Type: field.Type})
		}
	}
	v.Children = v.own.children
	for _, child := range v.Children {
		child.Reset(n)
	}
}

// ResetCodes makes v hold n rows of dict, and returns the codes to fill.
func (v *Vector) ResetCodes(n int, dict *Vector) []int32 {
	v.own.codes = Resize(v.own.codes, n)
	v.Len, v.Nulls, v.Dict, v.Codes, v.Spans, v.Data = n, nil, dict, v.own.codes, nil, dict.Data
	return v.Codes
}

// Flatten fills Spans from the dictionary, if there is one. The values do not change, so a borrower may call it.
func (v *Vector) Flatten() {
	if v.Dict == nil || v.Spans != nil {
		return
	}
	v.own.spans = Resize(v.own.spans, v.Len)
	v.Spans = v.own.spans
	GatherSlice(v.Spans, v.Dict.Spans, v.Codes)
}

// Warm reads the ends of strings that are strewn over much memory. With no branch between them these reads overlap, where
// those of the code that uses the strings would wait for each other.
//
//go:noinline
func (v *Vector) Warm() (sum byte) {
	const cachedBytes = 512 << 10
	if last := uint32(len(v.Data) - 1); len(v.Data) > cachedBytes {
		for _, span := range v.Spans {
			sum += v.Data[min(span.Start, last)] + v.Data[min(span.Start+span.Len, last)]
		}
	}
	return sum
}

// IsNull reports whether row i is NULL.
func (v *Vector) IsNull(i int) bool { return v.Nulls != nil && v.Nulls[i] }

// WritableNulls returns Nulls in v's own storage, keeping the marks that it has.
func (v *Vector) WritableNulls() []bool {
	if len(v.Nulls) > 0 && len(v.own.nulls) > 0 && &v.Nulls[0] == &v.own.nulls[0] {
		return v.Nulls
	}
	v.own.nulls = Resize(v.own.nulls, v.Len)
	clear(v.own.nulls[copy(v.own.nulls, v.Nulls):])
	v.Nulls = v.own.nulls
	return v.Nulls
}

// SetNull makes row i NULL.
func (v *Vector) SetNull(i int) { v.WritableNulls()[i] = true }

// AddNulls makes NULL every row that is marked in nulls, which may be nil and may be kept.
func (v *Vector) AddNulls(nulls []bool) {
	if nulls == nil {
		return
	}
	if v.Nulls == nil {
		v.Nulls = nulls
		return
	}
	own := v.WritableNulls()
	for i, null := range nulls[:len(own)] {
		own[i] = own[i] || null
	}
}

// Wide reads row i of LayoutInt as 128 bits.
func (v *Vector) Wide(i int) types.Int128 {
	if v.Highs == nil {
		return types.Int128From(v.Ints[i])
	}
	return types.Int128{Low: uint64(v.Ints[i]), High: v.Highs[i]}
}

// SetWide writes row i, adding Highs when the first value needs them. Once one row is set this way, all later writes
// must be too.
func (v *Vector) SetWide(i int, n types.Int128) {
	if v.Highs == nil && !n.IsInt64() {
		v.widen()
	}
	v.Ints[i] = int64(n.Low)
	if v.Highs != nil {
		v.Highs[i] = n.High
	}
}

func (v *Vector) widen() {
	v.own.highs = Resize(v.own.highs, v.Len)
	v.Highs = v.own.highs
	for i, low := range v.Ints {
		v.Highs[i] = low >> 63
	}
}

// Span finds row i of LayoutBytes in Data, without the need to Flatten.
func (v *Vector) Span(i int) Span {
	if v.Spans == nil {
		return v.Dict.Spans[v.Codes[i]]
	}
	return v.Spans[i]
}

// Bytes reads row i of LayoutBytes, without copying.
func (v *Vector) Bytes(i int) []byte {
	span := v.Span(i)
	return v.Data[span.Start : span.Start+span.Len : span.Start+span.Len]
}

// SetBytes copies value into row i. Data must be v's own.
func (v *Vector) SetBytes(i int, value []byte) { v.SetAppended(i, append(v.Data, value...)) }

// SetString is SetBytes for a string.
func (v *Vector) SetString(i int, value string) { v.SetAppended(i, append(v.Data, value...)) }

// SetAppended takes data, which is v.Data with row i's value appended: v.SetAppended(i, strconv.AppendInt(v.Data, n, 10)).
func (v *Vector) SetAppended(i int, data []byte) {
	v.Spans[i] = Span{Start: uint32(len(v.Data)), Len: uint32(len(data) - len(v.Data))}
	v.SetData(data)
}

// SetData takes v.Data with values appended, for a producer that fills Spans itself.
func (v *Vector) SetData(data []byte) {
	if len(data) > MaxDataBytes {
		panic(errTooMuchData)
	}
	v.Data, v.own.data = data, data
}

// Size is the memory that v's rows take, in bytes.
func (v *Vector) Size() int64 {
	size := int64(len(v.Nulls) + 8*(len(v.Ints)+len(v.Highs)+len(v.Floats)+len(v.Spans)) + 4*len(v.Codes))
	if v.Dict == nil {
		size += int64(len(v.Data))
	}
	if v.digests != nil {
		size += 8 * int64(v.Len)
	}
	for _, child := range v.Children {
		size += child.Size()
	}
	return size
}
