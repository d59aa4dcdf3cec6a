// Package pgtypes says which of PostgreSQL's built-in types stands for each of Skep's, and the other way round.
package pgtypes

import "skep/sql/types"

// OID is the number by which PostgreSQL's protocol and catalog name a type.
type OID uint32

// PostgreSQL's own numbers.
const (
	Bool        OID = 16
	Bytea       OID = 17
	Char        OID = 18
	Name        OID = 19
	Int8        OID = 20
	Int2        OID = 21
	Int4        OID = 23
	Text        OID = 25
	ObjectID    OID = 26
	JSON        OID = 114
	Float4      OID = 700
	Float8      OID = 701
	Unknown     OID = 705
	BPChar      OID = 1042
	Varchar     OID = 1043
	Date        OID = 1082
	Timestamp   OID = 1114
	TimestampTZ OID = 1184
	Interval    OID = 1186
	Numeric     OID = 1700
)

// Builtin is a scalar type of PostgreSQL.
type Builtin struct {
	OID, Array OID
	Name       string
	// Size is in bytes, or -1 if it varies.
	Size int16
	// Held is the type that holds any of its values; a numeric's precision and scale depend on the value.
	Held types.Type
}

// Builtins lists the types that cross the wire.
var Builtins = []Builtin{
	{Bool, 1000, "bool", 1, types.Boolean},
	{Bytea, 1001, "bytea", -1, types.Binary},
	{Char, 1002, "char", 1, types.String},
	{Name, 1003, "name", 64, types.String},
	{Int8, 1016, "int8", 8, types.BigInt},
	{Int2, 1005, "int2", 2, types.SmallInt},
	{Int4, 1007, "int4", 4, types.Int},
	{Text, 1009, "text", -1, types.String},
	{ObjectID, 1028, "oid", 4, types.BigInt},
	{JSON, 199, "json", -1, types.String},
	{Float4, 1021, "float4", 4, types.Float},
	{Float8, 1022, "float8", 8, types.Double},
	{BPChar, 1014, "bpchar", -1, types.String},
	{Varchar, 1015, "varchar", -1, types.String},
	{Date, 1182, "date", 4, types.Date},
	{Timestamp, 1115, "timestamp", 8, types.Timestamp},
	{TimestampTZ, 1185, "timestamptz", 8, types.TimestampTZ},
	{Interval, 1187, "interval", 16, types.Interval},
	{Numeric, 1231, "numeric", -1, types.Decimal(types.MaxPrecision, 16)},
}

// Find returns the type that oid names, or its element type if it names an array.
func Find(oid OID) (builtin Builtin, isArray, found bool) {
	for _, builtin := range Builtins {
		if builtin.OID == oid || builtin.Array == oid {
			return builtin, builtin.Array == oid, true
		}
	}
	return Builtin{}, false, false
}

var byKind = [...]OID{
	types.KindNull: Text, types.KindBoolean: Bool, types.KindTinyInt: Int2, types.KindSmallInt: Int2, types.KindInt: Int4,
	types.KindBigInt: Int8, types.KindFloat: Float4, types.KindDouble: Float8, types.KindDecimal: Numeric,
	types.KindString: Text, types.KindVarchar: Varchar, types.KindChar: BPChar, types.KindBinary: Bytea,
	types.KindDate: Date, types.KindTimestamp: Timestamp, types.KindTimestampTZ: TimestampTZ,
	types.KindIntervalYearMonth: Interval, types.KindIntervalDayTime: Interval, types.KindInterval: Interval,
	types.KindArray: JSON, types.KindMap: JSON, types.KindStruct: JSON,
}

// Of gives the type that a client is told. With hiveOutput, what Hive prints in a way of its own is text.
func Of(t types.Type, hiveOutput bool) OID {
	if hiveOutput && (t.IsNested() || t.IsInterval() || t.Kind == types.KindTimestampTZ) {
		return Text
	}
	if t.Kind == types.KindArray && !t.Element().IsNested() {
		element, _, _ := Find(byKind[t.Element().Kind])
		return element.Array
	}
	return byKind[t.Kind]
}

// Modifier is PostgreSQL's typmod: a length, or a precision and a scale, or -1.
func Modifier(t types.Type) int32 {
	switch t.Kind {
	case types.KindVarchar, types.KindChar:
		return t.Length + modifierHeader
	case types.KindDecimal:
		return int32(t.Precision)<<16 + int32(t.Scale) + modifierHeader
	}
	return -1
}

const modifierHeader = 4

// NumericOf undoes Modifier for a numeric. One without a precision, or too wide for a DECIMAL, is kept as text.
func NumericOf(modifier int32) types.Type {
	modifier -= modifierHeader
	precision, scale := int(modifier>>16), int(modifier&0xffff)
	if precision < 1 || precision > types.MaxPrecision || scale > precision {
		return types.String
	}
	return types.Decimal(precision, scale)
}

// BlocksPrefix starts the name of a result's column that holds encoded batches. Their columns follow, as JSON.
const BlocksPrefix = "skep blocks "
