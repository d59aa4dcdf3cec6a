package parquet

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"skep/exec/files"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// wideBytes is the size of a value that may need more than 64 bits.
const wideBytes = 16

// schemaWriter lays out a file's schema, and makes a shredder for each part of it.
type schemaWriter struct {
	elements []format.SchemaElement
	leaves   []*leafWriter
	err      error
}

func (s *schemaWriter) columns(columns []files.Column) (shredders []*shredder) {
	s.elements = []format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(columns)))}}
	for _, column := range columns {
		at := len(s.elements)
		shredders = append(shredders, s.field(nil, column.Name, column.Type, format.Optional, levels{}))
		s.elements[at].FieldID = column.ID
	}
	return shredders
}

func (s *schemaWriter) group(element format.SchemaElement, children int) {
	element.NumChildren = thrift.New(int32(children))
	s.elements = append(s.elements, element)
}

func (s *schemaWriter) field(path []string, name string, t types.Type, repetition format.FieldRepetitionType, at levels) *shredder {
	if repetition == format.Optional {
		at.definition++
	}
	path = append(path[:len(path):len(path)], name)
	if len(path) > maxSchemaDepth || t.IsNested() && len(t.Fields) == 0 {
		s.err = sqlerr.Unsupported("storing an empty or very deeply nested type in Parquet")
	}
	element := format.SchemaElement{Name: name, RepetitionType: thrift.New(repetition)}
	n := &shredder{levels: at, required: repetition == format.Required}
	entry := func(name string) []string {
		s.group(element, 1)
		s.group(format.SchemaElement{Name: name, RepetitionType: thrift.New(format.Repeated)}, len(t.Fields))
		return append(path, name)
	}
	switch t.Kind {
	case types.KindArray:
		annotate(&element, &format.ListType{}, deprecated.List)
		n.children = []*shredder{s.field(entry("list"), "element", t.Element(), format.Optional, at.repeated())}
	case types.KindMap:
		annotate(&element, &format.MapType{}, deprecated.Map)
		path := entry("key_value")
		n.children = []*shredder{
			s.field(path, "key", t.Key(), format.Required, at.repeated()),
			s.field(path, "value", t.Element(), format.Optional, at.repeated()),
		}
	case types.KindStruct:
		s.group(element, len(t.Fields))
		for _, field := range t.Fields {
			n.children = append(n.children, s.field(path, field.Name, field.Type, format.Optional, at))
		}
	default:
		physical := describeLeaf(&element, t)
		element.Type = thrift.New(physical)
		n.leaf = newLeafWriter(t, physical, path, at)
		s.elements, s.leaves = append(s.elements, element), append(s.leaves, n.leaf)
	}
	return n
}

func annotate(e *format.SchemaElement, logical format.LogicalTypeValue, converted deprecated.ConvertedType) {
	e.LogicalType.Value, e.ConvertedType = logical, thrift.New(converted)
}

func describeLeaf(e *format.SchemaElement, t types.Type) format.Type {
	switch t.Kind {
	case types.KindNull:
		e.LogicalType.Value = &format.NullType{}
	case types.KindBoolean:
		return format.Boolean
	case types.KindTinyInt:
		annotate(e, &format.IntType{BitWidth: 8, IsSigned: true}, deprecated.Int8)
	case types.KindSmallInt:
		annotate(e, &format.IntType{BitWidth: 16, IsSigned: true}, deprecated.Int16)
	case types.KindFloat:
		return format.Float
	case types.KindDouble:
		return format.Double
	case types.KindDecimal:
		annotate(e, &format.DecimalType{Precision: int32(t.Precision), Scale: int32(t.Scale)}, deprecated.Decimal)
		e.Precision, e.Scale = thrift.New(int32(t.Precision)), thrift.New(int32(t.Scale))
	case types.KindString, types.KindVarchar, types.KindChar:
		annotate(e, &format.StringType{}, deprecated.UTF8)
	case types.KindDate:
		annotate(e, &format.DateType{}, deprecated.Date)
	case types.KindTimestamp, types.KindTimestampTZ:
		micros := format.TimeUnit{Value: &format.MicroSeconds{}}
		annotate(e, &format.TimestampType{IsAdjustedToUTC: t.Kind == types.KindTimestampTZ, Unit: micros}, deprecated.TimestampMicros)
	}
	const digitsIn32Bits = 9
	switch {
	case t.Layout() == types.LayoutBytes:
		return format.ByteArray
	case t.MayBeWide():
		e.TypeLength = thrift.New[int32](wideBytes)
		return format.FixedLenByteArray
	case t.Kind <= types.KindInt || t.Kind == types.KindDate || t.Kind == types.KindDecimal && t.Precision <= digitsIn32Bits:
		return format.Int32
	}
	return format.Int64
}
