package exchange

import (
	"bytes"
	"errors"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"skep/exec/vector"
	"skep/internal/codec"
	"skep/sql/types"
)

// typesKey is the schema's metadata that holds the SQL types, which are finer than Arrow's.
const typesKey = "skep.types"

// Encode writes the block as an Arrow IPC stream of one record batch.
func (b Block) Encode(w io.Writer) error {
	fields, columns := make([]arrow.Field, len(b.Columns)), make([]arrow.Array, len(b.Columns))
	for i, column := range b.Columns {
		columns[i] = array.MakeFromData(toArrow(column.Plain()))
		fields[i] = arrow.Field{Type: columns[i].DataType(), Nullable: true}
	}
	metadata := arrow.NewMetadata([]string{typesKey}, []string{string(codec.Encode(b.Types()))})
	schema := arrow.NewSchema(fields, &metadata)
	stream := ipc.NewWriter(w, ipc.WithSchema(schema))
	return errors.Join(stream.Write(array.NewRecordBatch(schema, columns, int64(b.Len))), stream.Close())
}

// Decode reads what Encode wrote.
func Decode(data []byte) (Block, error) {
	stream, err := ipc.NewReader(bytes.NewReader(data))
	if err != nil {
		return Block{}, err
	}
	encodedTypes, _ := stream.Schema().Metadata().GetValue(typesKey)
	columnTypes, err := codec.Decode[[]types.Type]([]byte(encodedTypes))
	if err != nil {
		return Block{}, err
	}
	if !stream.Next() {
		return Block{}, errors.Join(io.ErrUnexpectedEOF, stream.Err())
	}
	// The stream is never released: its buffers become the vectors', and are left to the garbage collector.
	record := stream.RecordBatch()
	batch := &vector.Batch{Len: int(record.NumRows())}
	for i, t := range columnTypes {
		batch.Columns = append(batch.Columns, fromArrow(t, record.Column(i).Data()))
	}
	return Block{batch}, nil
}

func toArrow(v *vector.Vector) arrow.ArrayData {
	var validity *memory.Buffer
	nulls := 0
	if v.Nulls != nil {
		bitmap := make([]byte, bitutil.BytesForBits(int64(v.Len)))
		for i, null := range v.Nulls {
			bitutil.SetBitTo(bitmap, i, !null)
			nulls += vector.Bit(null)
		}
		validity = memory.NewBufferBytes(bitmap)
	}
	build := func(t arrow.DataType, children []arrow.ArrayData, buffers ...[]byte) arrow.ArrayData {
		all := []*memory.Buffer{validity}
		for _, buffer := range buffers {
			all = append(all, memory.NewBufferBytes(buffer))
		}
		return array.NewData(t, v.Len, all, children, nulls, 0)
	}
	switch v.Type.Layout() {
	case types.LayoutInt:
		if v.Highs == nil {
			t, values := narrowest(v.Ints)
			return build(t, nil, values)
		}
		halves := make([]int64, 0, 2*v.Len)
		for i, low := range v.Ints {
			halves = append(halves, low, v.Highs[i])
		}
		return build(&arrow.Decimal128Type{Precision: types.MaxPrecision, Scale: int32(v.Type.Scale)}, nil, arrow.GetBytes(halves))
	case types.LayoutFloat:
		return build(arrow.PrimitiveTypes.Float64, nil, arrow.GetBytes(v.Floats))
	case types.LayoutBytes:
		if len(v.Data) > math.MaxInt32 {
			return build(arrow.BinaryTypes.LargeBinary, nil, offsets[int64](v.Spans), v.Data)
		}
		return build(arrow.BinaryTypes.Binary, nil, offsets[int32](v.Spans), v.Data)
	case types.LayoutList:
		entries := toArrow(&vector.Vector{Type: types.Struct(v.Type.Fields...), Len: v.Children[0].Len, Children: v.Children})
		return build(arrow.LargeListOf(entries.DataType()), []arrow.ArrayData{entries}, offsets[int64](v.Spans))
	}
	fields, children := make([]arrow.Field, len(v.Children)), make([]arrow.ArrayData, len(v.Children))
	for i, child := range v.Children {
		children[i] = toArrow(child)
		fields[i] = arrow.Field{Type: children[i].DataType(), Nullable: true}
	}
	return build(arrow.StructOf(fields...), children)
}

// narrowest packs integers into 16 or 32 bits if all of them fit, as most keys, dates and amounts do. Every byte saved
// is one that is not copied, encrypted and sent.
func narrowest(ints []int64) (arrow.DataType, []byte) {
	var magnitudes int64
	for _, n := range ints {
		magnitudes |= n ^ n>>63
	}
	switch {
	case magnitudes <= math.MaxInt16:
		return arrow.PrimitiveTypes.Int16, arrow.GetBytes(resized[int16](ints))
	case magnitudes <= math.MaxInt32:
		return arrow.PrimitiveTypes.Int32, arrow.GetBytes(resized[int32](ints))
	}
	return arrow.PrimitiveTypes.Int64, arrow.GetBytes(ints)
}

func resized[To, From int16 | int32 | int64](ints []From) []To {
	out := make([]To, len(ints))
	for i, n := range ints {
		out[i] = To(n)
	}
	return out
}

// offsets relies on a block's having been appended to, which lays its spans end to end.
func offsets[T int32 | int64](spans []vector.Span) []byte {
	ends := make([]T, len(spans)+1)
	for i, span := range spans {
		ends[i+1] = ends[i] + T(span.Len)
	}
	return arrow.GetBytes(ends)
}

func spansOf[T int32 | int64](buffer []byte, rows int) []vector.Span {
	ends, spans := arrow.GetData[T](buffer), make([]vector.Span, rows)
	for i := range spans {
		spans[i] = vector.Span{Start: uint32(ends[i]), Len: uint32(ends[i+1] - ends[i])}
	}
	return spans
}

func fromArrow(t types.Type, data arrow.ArrayData) *vector.Vector {
	if data.Len() == 0 {
		return vector.New(t)
	}
	v := &vector.Vector{Type: t, Len: data.Len()}
	buffer := func(i int) []byte {
		if data.Buffers()[i] == nil {
			return nil
		}
		return data.Buffers()[i].Bytes()
	}
	if data.NullN() > 0 {
		v.Nulls = make([]bool, v.Len)
		for i := range v.Nulls {
			v.Nulls[i] = bitutil.BitIsNotSet(buffer(0), i)
		}
	}
	switch data.DataType().ID() {
	case arrow.INT16:
		v.Ints = resized[int64](arrow.GetData[int16](buffer(1))[:v.Len])
	case arrow.INT32:
		v.Ints = resized[int64](arrow.GetData[int32](buffer(1))[:v.Len])
	case arrow.INT64:
		v.Ints = arrow.GetData[int64](buffer(1))[:v.Len]
	case arrow.DECIMAL128:
		halves := arrow.GetData[int64](buffer(1))
		v.Ints, v.Highs = make([]int64, v.Len), make([]int64, v.Len)
		for i := range v.Ints {
			v.Ints[i], v.Highs[i] = halves[2*i], halves[2*i+1]
		}
	case arrow.FLOAT64:
		v.Floats = arrow.GetData[float64](buffer(1))[:v.Len]
	case arrow.BINARY:
		v.Spans, v.Data = spansOf[int32](buffer(1), v.Len), buffer(2)
	case arrow.LARGE_BINARY:
		v.Spans, v.Data = spansOf[int64](buffer(1), v.Len), buffer(2)
	case arrow.LARGE_LIST:
		v.Spans, v.Children = spansOf[int64](buffer(1), v.Len), fromArrow(types.Struct(t.Fields...), data.Children()[0]).Children
	default:
		for i, child := range data.Children() {
			v.Children = append(v.Children, fromArrow(t.Fields[i].Type, child))
		}
	}
	return v
}
