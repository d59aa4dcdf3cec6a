package avro

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"skep/exec/calendar"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// Limits on a schema, in which a name may stand for a large type many times over.
const (
	maxSchemaDepth = 50
	maxSchemaTypes = 100000
)

var errSchema = errors.New("its schema is malformed")

// codec is a type, and how to store its next value in row i.
type codec struct {
	typ  types.Type
	read func(in *input, out *vector.Vector, i int)
	// size counts the types that it is made of.
	size int
}

type definition struct {
	Type                   json.RawMessage
	Name                   string
	Namespace              *string
	LogicalType            string
	Fields                 []definition
	Symbols                []string
	Items, Values          json.RawMessage
	Size, Precision, Scale int
}

// compiler keeps the named types by their full names. One that is nil is still being compiled.
type compiler struct {
	named     map[string]*codec
	namespace string
}

func (c compiler) fullName(name string) string {
	if strings.Contains(name, ".") {
		return name
	}
	return c.namespace + "." + name
}

func (c compiler) compile(schema json.RawMessage, depth int) (codec, error) {
	var d definition
	var name string
	var members []json.RawMessage
	switch {
	case depth > maxSchemaDepth:
		return codec{}, errSchema
	case json.Unmarshal(schema, &name) == nil:
	case json.Unmarshal(schema, &members) == nil:
		return c.union(members, depth)
	case json.Unmarshal(schema, &d) != nil:
		return codec{}, errSchema
	case json.Unmarshal(d.Type, &name) != nil:
		return c.compile(d.Type, depth+1)
	}
	if d.Name == "" {
		return c.define(name, d, depth)
	}
	if d.Namespace != nil {
		c.namespace = *d.Namespace
	}
	full := c.fullName(d.Name)
	c.named[full], c.namespace = nil, full[:strings.LastIndex(full, ".")]
	defined, err := c.define(name, d, depth)
	c.named[full] = &defined
	return defined, err
}

func (c compiler) define(kind string, d definition, depth int) (codec, error) {
	switch kind {
	case "null":
		return codec{typ: types.Null, read: func(_ *input, out *vector.Vector, i int) { out.SetNull(i) }}, nil
	case "boolean":
		return codec{typ: types.Boolean, read: func(in *input, out *vector.Vector, i int) { out.Ints[i] = int64(in.fixed(1) & 1) }}, nil
	case "int", "long":
		return integer(kind, d.LogicalType), nil
	case "float":
		return codec{typ: types.Float, read: func(in *input, out *vector.Vector, i int) {
			out.Floats[i] = float64(math.Float32frombits(uint32(in.fixed(4))))
		}}, nil
	case "double":
		return codec{typ: types.Double, read: func(in *input, out *vector.Vector, i int) { out.Floats[i] = math.Float64frombits(in.fixed(8)) }}, nil
	case "string", "bytes", "fixed":
		return byteString(kind, d)
	case "enum":
		return codec{typ: types.String, read: func(in *input, out *vector.Vector, i int) {
			if symbol, ok := in.index(len(d.Symbols)); ok {
				out.SetString(i, d.Symbols[symbol])
			}
		}}, nil
	case "array":
		return c.list(types.KindArray, depth, d.Items)
	case "map":
		return c.list(types.KindMap, depth, json.RawMessage(`"string"`), d.Values)
	case "record", "error":
		return c.record(d.Fields, depth)
	}
	named, known := c.named[c.fullName(kind)]
	if !known {
		// As in Java, a type without a namespace can be named from any.
		named, known = c.named["."+kind]
	}
	switch {
	case !known:
		return codec{}, errSchema
	case named == nil:
		return codec{}, sqlerr.Unsupported("the recursive type " + kind)
	default:
		return *named, nil
	}
}

func integer(kind, logical string) codec {
	t, multiplier, divisor := map[string]types.Type{"int": types.Int, "long": types.BigInt}[kind], int64(1), int64(1)
	meaning, unit, _ := strings.Cut(strings.Replace(logical, "local-", "local_", 1), "-")
	if timed, ok := map[string]types.Type{
		"date": types.Date, "time": types.IntervalDayTime, "timestamp": types.TimestampTZ, "local_timestamp": types.Timestamp,
	}[meaning]; ok {
		t, multiplier, divisor = timed, 1+999*int64(vector.Bit(unit == "millis")), 1+999*int64(vector.Bit(unit == "nanos"))
	}
	return codec{typ: t, read: func(in *input, out *vector.Vector, i int) {
		if out.Ints[i] = in.long() * multiplier; divisor > 1 {
			out.Ints[i] = calendar.FloorDiv(out.Ints[i], divisor)
		}
	}}
}

func byteString(kind string, d definition) (codec, error) {
	next := func(in *input) []byte {
		if kind == "fixed" {
			return in.take(int64(d.Size))
		}
		return in.take(in.long())
	}
	if d.LogicalType != "decimal" {
		t := types.Binary
		if kind == "string" {
			t = types.String
		}
		return codec{typ: t, read: func(in *input, out *vector.Vector, i int) { out.SetBytes(i, next(in)) }}, nil
	}
	if d.Precision < 1 || d.Precision > types.MaxPrecision || d.Scale < 0 || d.Scale > d.Precision {
		return codec{}, sqlerr.Unsupported(fmt.Sprintf("the type DECIMAL(%d,%d)", d.Precision, d.Scale))
	}
	return codec{typ: types.Decimal(d.Precision, d.Scale), read: func(in *input, out *vector.Vector, i int) {
		digits, fits := types.Int128FromBytes(next(in))
		if out.SetWide(i, digits); !fits {
			in.fail()
		}
	}}, nil
}

// combine compiles the parts of a nested type.
func (c compiler) combine(kind types.Kind, depth int, schemas []json.RawMessage) (whole codec, parts []codec, err error) {
	whole.typ.Kind = kind
	for _, schema := range schemas {
		part, err := c.compile(schema, depth+1)
		if whole.size += 1 + part.size; err != nil || whole.size > maxSchemaTypes {
			return whole, nil, cmp.Or(err, errSchema)
		}
		parts, whole.typ.Fields = append(parts, part), append(whole.typ.Fields, types.Field{Type: part.typ})
	}
	if parts == nil {
		err = sqlerr.Unsupported("a record without fields")
	}
	return whole, parts, err
}

func (c compiler) record(fields []definition, depth int) (codec, error) {
	var schemas []json.RawMessage
	for _, field := range fields {
		schemas = append(schemas, field.Type)
	}
	whole, parts, err := c.combine(types.KindStruct, depth, schemas)
	for f := range parts {
		whole.typ.Fields[f].Name = fields[f].Name
	}
	whole.read = func(in *input, out *vector.Vector, i int) {
		for f := range parts {
			parts[f].read(in, out.Children[f], i)
		}
	}
	return whole, err
}

func (c compiler) list(kind types.Kind, depth int, schemas ...json.RawMessage) (codec, error) {
	whole, parts, err := c.combine(kind, depth, schemas)
	whole.read = func(in *input, out *vector.Vector, i int) {
		first := out.Children[0].Len
		for count := in.long(); count != 0 && !in.failed; count = in.long() {
			if count < 0 {
				count = -count
				in.long() // the size of the block
			}
			// Every entry takes a byte, unless it is only NULL.
			if uint64(count) > uint64(len(in.data))+1 || out.Children[0].Len > maxElements {
				in.fail()
			}
			for ; count > 0 && !in.failed; count-- {
				for p, child := range out.Children {
					parts[p].read(in, child, child.Extend(1))
				}
			}
		}
		out.Spans[i] = vector.Span{Start: uint32(first), Len: uint32(out.Children[0].Len - first)}
	}
	return whole, err
}

// union is its one member that is not null, the wider of two numbers, or else a struct with a field for each member.
func (c compiler) union(schemas []json.RawMessage, depth int) (codec, error) {
	whole, members, err := c.combine(types.KindStruct, depth, schemas)
	if err != nil {
		return whole, err
	}
	fields := slices.DeleteFunc(whole.typ.Fields, func(field types.Field) bool { return field.Type.Kind == types.KindNull })
	isStruct := len(fields) > 1
	switch whole.typ = types.Struct(fields...); {
	case len(fields) == 0:
		whole.typ = types.Null
	case len(fields) == 1:
		whole.typ = fields[0].Type
	case len(fields) == 2 && (fields[0].Type.IsInteger() && fields[1].Type.IsInteger() || fields[0].Type.IsFloating() && fields[1].Type.IsFloating()):
		whole.typ, isStruct = types.Type{Kind: max(fields[0].Type.Kind, fields[1].Type.Kind)}, false
	}
	places, next := make([]int, len(members)), 0
	for m, member := range members {
		if places[m] = next; member.typ.Kind != types.KindNull {
			fields[next].Name = fmt.Sprint("member", next)
			next++
		}
	}
	whole.read = func(in *input, out *vector.Vector, i int) {
		switch m, ok := in.index(len(members)); {
		case !ok || members[m].typ.Kind == types.KindNull:
			out.SetValue(i, types.NullValue)
		case !isStruct:
			members[m].read(in, out, i)
		default:
			for f, child := range out.Children {
				if f == places[m] {
					members[m].read(in, child, i)
				} else {
					child.SetValue(i, types.NullValue)
				}
			}
		}
	}
	return whole, nil
}
