package export

import (
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"skep/exec/files"
	"skep/exec/vector"
	"skep/sql/types"
)

// arrowWriter writes Arrow's own types, where a shuffle's Arrow has Skep's layouts.
type arrowWriter struct {
	builder *array.RecordBuilder
	out     interface {
		Write(arrow.RecordBatch) error
		Close() error
	}
}

var arrowTypes = map[types.Kind]arrow.DataType{
	types.KindBoolean: arrow.FixedWidthTypes.Boolean, types.KindTinyInt: arrow.PrimitiveTypes.Int8, types.KindSmallInt: arrow.PrimitiveTypes.Int16,
	types.KindInt: arrow.PrimitiveTypes.Int32, types.KindBigInt: arrow.PrimitiveTypes.Int64, types.KindFloat: arrow.PrimitiveTypes.Float32,
	types.KindDouble: arrow.PrimitiveTypes.Float64, types.KindDate: arrow.PrimitiveTypes.Date32, types.KindBinary: arrow.BinaryTypes.Binary,
	types.KindTimestamp: &arrow.TimestampType{Unit: arrow.Microsecond}, types.KindTimestampTZ: arrow.FixedWidthTypes.Timestamp_us,
}

func arrowType(t types.Type) arrow.DataType {
	switch {
	case t.Kind == types.KindDecimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case t.Kind == types.KindArray:
		return arrow.ListOf(arrowType(t.Element()))
	case t.Kind == types.KindMap:
		return arrow.MapOf(arrowType(t.Key()), arrowType(t.Element()))
	case t.Kind == types.KindStruct:
		return arrow.StructOf(arrowFields(t.Fields)...)
	case arrowTypes[t.Kind] != nil:
		return arrowTypes[t.Kind]
	}
	return arrow.BinaryTypes.String
}

func arrowFields(fields []types.Field) (converted []arrow.Field) {
	for _, field := range fields {
		converted = append(converted, arrow.Field{Name: field.Name, Type: arrowType(field.Type), Nullable: true})
	}
	return converted
}

func newArrowWriter(out io.Writer, columns []files.Column, asStream bool) (_ *arrowWriter, err error) {
	fields := make([]types.Field, len(columns))
	for i, column := range columns {
		fields[i] = types.Field{Name: column.Name, Type: column.Type}
	}
	schema := arrow.NewSchema(arrowFields(fields), nil)
	w := &arrowWriter{builder: array.NewRecordBuilder(memory.DefaultAllocator, schema)}
	if asStream {
		w.out = ipc.NewWriter(out, ipc.WithSchema(schema))
	} else {
		w.out, err = ipc.NewFileWriter(out, ipc.WithSchema(schema))
	}
	return w, err
}

func appendArrow(to array.Builder, v *vector.Vector, i int) {
	if v.IsNull(i) {
		to.AppendNull()
		return
	}
	switch to := to.(type) {
	case *array.BooleanBuilder:
		to.Append(v.Ints[i] != 0)
	case *array.Int8Builder:
		to.Append(int8(v.Ints[i]))
	case *array.Int16Builder:
		to.Append(int16(v.Ints[i]))
	case *array.Int32Builder:
		to.Append(int32(v.Ints[i]))
	case *array.Int64Builder:
		to.Append(v.Ints[i])
	case *array.Float32Builder:
		to.Append(float32(v.Floats[i]))
	case *array.Float64Builder:
		to.Append(v.Floats[i])
	case *array.Date32Builder:
		to.Append(arrow.Date32(v.Ints[i]))
	case *array.TimestampBuilder:
		to.Append(arrow.Timestamp(v.Ints[i]))
	case *array.Decimal128Builder:
		to.Append(decimal128.New(v.Wide(i).High, v.Wide(i).Low))
	case *array.BinaryBuilder:
		to.Append(v.Bytes(i))
	case *array.StringBuilder:
		to.BinaryBuilder.Append(v.Bytes(i))
	case *array.StructBuilder:
		to.Append(true)
		for f, child := range v.Children {
			appendArrow(to.FieldBuilder(f), child, i)
		}
	case *array.MapBuilder:
		to.Append(true)
		for n := range int(v.Spans[i].Len) {
			appendArrow(to.KeyBuilder(), v.Children[0], int(v.Spans[i].Start)+n)
			appendArrow(to.ItemBuilder(), v.Children[1], int(v.Spans[i].Start)+n)
		}
	case *array.ListBuilder:
		to.Append(true)
		for n := range int(v.Spans[i].Len) {
			appendArrow(to.ValueBuilder(), v.Children[0], int(v.Spans[i].Start)+n)
		}
	}
}

func (w *arrowWriter) Write(batch *vector.Batch) error {
	if batch.Len == 0 {
		return nil
	}
	for c, v := range batch.Columns {
		for i := range batch.Len {
			appendArrow(w.builder.Field(c), v, i)
		}
	}
	record := w.builder.NewRecordBatch()
	defer record.Release()
	return w.out.Write(record)
}

func (w *arrowWriter) Close() ([]types.ColumnStats, error) { return nil, w.out.Close() }
