package orc

import (
	"google.golang.org/protobuf/encoding/protowire"

	"skep/sql/sqlerr"
	"skep/sql/types"
)

// The kinds of type.
const (
	kindBoolean = iota
	kindByte
	kindShort
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindString
	kindBinary
	kindTimestamp
	kindList
	kindMap
	kindStruct
	kindUnion
	kindDecimal
	kindDate
	kindVarchar
	kindChar
	kindInstant
)

var plainTypes = map[int64]types.Type{
	kindBoolean: types.Boolean, kindByte: types.TinyInt, kindShort: types.SmallInt, kindInt: types.Int, kindLong: types.BigInt,
	kindFloat: types.Float, kindDouble: types.Double, kindString: types.String, kindBinary: types.Binary, kindTimestamp: types.Timestamp,
	kindDate: types.Date, kindVarchar: types.String, kindChar: types.String, kindInstant: types.TimestampTZ,
}

// node is a type. Its id is its place in the list, which runs depth first.
type node struct {
	id       int
	kind     int64
	typ      types.Type
	children []*node
}

func readType(described []message, next *int, depth int) (*node, error) {
	if *next == len(described) || depth > maxTypeDepth {
		return nil, errMalformed
	}
	m := described[*next]
	n := &node{id: *next, kind: m.number(1)}
	*next++
	count := len(m.numbers[2])
	for _, packed := range m.bytes[2] {
		for size := 0; len(packed) > 0 && size >= 0; packed, count = packed[max(size, 0):], count+1 {
			_, size = protowire.ConsumeVarint(packed)
		}
	}
	var fields []types.Field
	for range count {
		child, err := readType(described, next, depth+1)
		if err != nil {
			return nil, err
		}
		n.children, fields = append(n.children, child), append(fields, types.Field{Type: child.typ})
	}
	precision, scale := m.number(5), m.number(6)
	plain, isPlain := plainTypes[n.kind]
	switch {
	case isPlain:
		n.typ = plain
	case n.kind == kindDecimal && precision == 0:
		n.typ = types.Decimal(types.MaxPrecision, 18) // as Hive reads those from before decimals had a precision
	case n.kind == kindDecimal && precision <= types.MaxPrecision && scale <= precision:
		n.typ = types.Decimal(int(precision), int(scale))
	case n.kind == kindList && count == 1:
		n.typ = types.Array(fields[0].Type)
	case n.kind == kindMap && count == 2:
		n.typ = types.Map(fields[0].Type, fields[1].Type)
	case n.kind == kindStruct && count == len(m.bytes[3]) && (count > 0 || depth == 0):
		for i, name := range m.bytes[3] {
			fields[i].Name = string(name)
		}
		n.typ = types.Struct(fields...)
	case n.kind == kindUnion:
		return nil, sqlerr.Unsupported("the type UNIONTYPE")
	default:
		return nil, errMalformed
	}
	return n, nil
}
