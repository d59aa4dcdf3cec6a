// Package types describes SQL types and single values. Columns of values live in exec/vector.
package types

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is a family of types. The numbers are stored, so new kinds go last.
type Kind uint8

// The comment on a kind gives its representation.
const (
	KindNull    Kind = iota // the type of a bare NULL
	KindBoolean             // 0 or 1
	KindTinyInt
	KindSmallInt
	KindInt
	KindBigInt
	KindFloat // a float64 that a float32 holds exactly
	KindDouble
	KindDecimal // an integer scaled by 10^Scale
	KindString
	KindVarchar
	KindChar // stored without trailing spaces; padded to Length when shown
	KindBinary
	KindDate              // days since 1970-01-01
	KindTimestamp         // microseconds since 1970-01-01, wall clock
	KindTimestampTZ       // microseconds since 1970-01-01 UTC
	KindIntervalYearMonth // months
	KindIntervalDayTime   // microseconds
	KindInterval          // an Int128: months in High, microseconds in Low
	KindArray
	KindMap
	KindStruct
)

// MaxPrecision is the most digits that a DECIMAL has; MaxNarrowPrecision is the most that always fit an int64.
const (
	MaxPrecision       = 38
	MaxNarrowPrecision = 18
)

// Type is a SQL type. Treat it as immutable.
type Type struct {
	Kind      Kind  `cbor:"1,keyasint,omitempty"`
	Precision uint8 `cbor:"2,keyasint,omitempty"`
	Scale     uint8 `cbor:"3,keyasint,omitempty"`
	Length    int32 `cbor:"4,keyasint,omitempty"`
	// Fields are an array's element, a map's key and value, or a struct's fields.
	Fields []Field `cbor:"5,keyasint,omitempty"`
}

// Field is a named type: a struct's member, or a column.
type Field struct {
	Name string `cbor:"1,keyasint,omitempty"`
	Type Type   `cbor:"2,keyasint"`
}

// The types without parameters.
var (
	Null              = Type{Kind: KindNull}
	Boolean           = Type{Kind: KindBoolean}
	TinyInt           = Type{Kind: KindTinyInt}
	SmallInt          = Type{Kind: KindSmallInt}
	Int               = Type{Kind: KindInt}
	BigInt            = Type{Kind: KindBigInt}
	Float             = Type{Kind: KindFloat}
	Double            = Type{Kind: KindDouble}
	String            = Type{Kind: KindString}
	Binary            = Type{Kind: KindBinary}
	Date              = Type{Kind: KindDate}
	Timestamp         = Type{Kind: KindTimestamp}
	TimestampTZ       = Type{Kind: KindTimestampTZ}
	IntervalYearMonth = Type{Kind: KindIntervalYearMonth}
	IntervalDayTime   = Type{Kind: KindIntervalDayTime}
	Interval          = Type{Kind: KindInterval}
)

// Decimal is DECIMAL(precision, scale); the caller has checked the bounds.
func Decimal(precision, scale int) Type {
	return Type{Kind: KindDecimal, Precision: uint8(precision), Scale: uint8(scale)}
}

// Varchar is VARCHAR(length).
func Varchar(length int) Type { return Type{Kind: KindVarchar, Length: int32(length)} }

// Char is CHAR(length).
func Char(length int) Type { return Type{Kind: KindChar, Length: int32(length)} }

// Array is ARRAY<element>.
func Array(element Type) Type { return Type{Kind: KindArray, Fields: []Field{{Type: element}}} }

// Map is MAP<key, value>.
func Map(key, value Type) Type {
	return Type{Kind: KindMap, Fields: []Field{{Type: key}, {Type: value}}}
}

// Struct is STRUCT<fields>.
func Struct(fields ...Field) Type { return Type{Kind: KindStruct, Fields: fields} }

// Element is an array's element type, or a map's value type.
func (t Type) Element() Type { return t.Fields[len(t.Fields)-1].Type }

// Key is a map's key type.
func (t Type) Key() Type { return t.Fields[0].Type }

// IsInteger covers TINYINT to BIGINT.
func (t Type) IsInteger() bool { return t.Kind >= KindTinyInt && t.Kind <= KindBigInt }

// IsFloating covers FLOAT and DOUBLE.
func (t Type) IsFloating() bool { return t.Kind == KindFloat || t.Kind == KindDouble }

// IsNumeric covers integers, floats and decimals.
func (t Type) IsNumeric() bool { return t.Kind >= KindTinyInt && t.Kind <= KindDecimal }

// IsText covers STRING, VARCHAR and CHAR.
func (t Type) IsText() bool { return t.Kind >= KindString && t.Kind <= KindChar }

// IsDatetime covers DATE and both timestamps.
func (t Type) IsDatetime() bool { return t.Kind >= KindDate && t.Kind <= KindTimestampTZ }

// IsInterval covers the three intervals.
func (t Type) IsInterval() bool { return t.Kind >= KindIntervalYearMonth && t.Kind <= KindInterval }

// IsNested covers ARRAY, MAP and STRUCT.
func (t Type) IsNested() bool { return t.Kind >= KindArray && t.Kind <= KindStruct }

// MayBeWide reports whether some values of the type need more than 64 bits.
func (t Type) MayBeWide() bool { return t.Precision > MaxNarrowPrecision || t.Kind == KindInterval }

// Equal compares types, field names included.
func (t Type) Equal(other Type) bool {
	return t.Kind == other.Kind && t.Precision == other.Precision && t.Scale == other.Scale && t.Length == other.Length &&
		slices.EqualFunc(t.Fields, other.Fields, func(a, b Field) bool { return a.Name == b.Name && a.Type.Equal(b.Type) })
}

// Layout is how a type's values lie in memory. Kernels are written per layout.
type Layout uint8

// The layouts.
const (
	LayoutInt Layout = iota
	LayoutFloat
	LayoutBytes
	LayoutList // arrays and maps
	LayoutStruct
)

// Layout gives the type's layout.
func (t Type) Layout() Layout {
	switch t.Kind {
	case KindFloat, KindDouble:
		return LayoutFloat
	case KindString, KindVarchar, KindChar, KindBinary:
		return LayoutBytes
	case KindArray, KindMap:
		return LayoutList
	case KindStruct:
		return LayoutStruct
	default:
		return LayoutInt
	}
}

var kindNames = [...]string{
	"void", "boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "decimal", "string", "varchar", "char",
	"binary", "date", "timestamp", "timestamp with local time zone", "interval_year_month", "interval_day_time", "interval",
	"array", "map", "struct",
}

// String spells the type as Hive's DESCRIBE does.
func (t Type) String() string {
	name := kindNames[t.Kind]
	switch {
	case t.Kind == KindDecimal:
		return fmt.Sprintf("%s(%d,%d)", name, t.Precision, t.Scale)
	case t.Kind == KindVarchar || t.Kind == KindChar:
		return fmt.Sprintf("%s(%d)", name, t.Length)
	case t.IsNested():
		parts := make([]string, len(t.Fields))
		for i, field := range t.Fields {
			parts[i] = field.Type.String()
			if t.Kind == KindStruct {
				parts[i] = field.Name + ":" + parts[i]
			}
		}
		return name + "<" + strings.Join(parts, ",") + ">"
	}
	return name
}
