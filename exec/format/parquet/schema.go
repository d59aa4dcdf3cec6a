package parquet

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"skep/exec/format/parquet/metadata"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// maxSchemaDepth counts Parquet's own levels, of which a list takes two.
const maxSchemaDepth = 100

var errSchema = errors.New("its schema is malformed")

// levels places a value among the definition and repetition levels of the leaves below it.
type levels struct {
	// A pair of levels starts a value if it repeats at most at repetition and is defined at least to enclosing.
	// The value is NULL unless it is defined to definition.
	repetition, enclosing, definition int32
}

// node is a column or a part of one, as SQL sees it.
type node struct {
	levels
	name string
	id   int32
	typ  types.Type
	// children match typ.Fields.
	children []*node

	// element and index are a leaf's; index counts leaves.
	element *metadata.Element
	index   int
	// unsupported is set if the node, or one below it, has a type that cannot be read.
	unsupported error
}

// schemaNode is an element with its children.
type schemaNode struct {
	*metadata.Element
	children []*schemaNode
}

func nestElements(elements []metadata.Element, depth int) (*schemaNode, []metadata.Element, error) {
	if len(elements) == 0 || depth > maxSchemaDepth {
		return nil, nil, errSchema
	}
	parent, rest := &schemaNode{Element: &elements[0]}, elements[1:]
	if parent.Children <= 0 && (!parent.IsLeaf || depth == 0) {
		return nil, nil, errSchema
	}
	for range parent.Children {
		child, after, err := nestElements(rest, depth+1)
		if err != nil {
			return nil, nil, err
		}
		parent.children, rest = append(parent.children, child), after
	}
	return parent, rest, nil
}

// readSchema gives the file's columns, and counts its leaves.
func readSchema(elements []metadata.Element) (columns []*node, leaves int, err error) {
	root, rest, err := nestElements(elements, 0)
	if err != nil || len(rest) > 0 {
		return nil, 0, errSchema
	}
	var reader schemaReader
	return reader.fields(root, levels{}), reader.leaves, nil
}

type schemaReader struct{ leaves int }

func (r *schemaReader) fields(group *schemaNode, at levels) (fields []*node) {
	for _, child := range group.children {
		fields = append(fields, r.field(child, at))
	}
	return fields
}

func (at levels) repeated() levels {
	return levels{at.repetition + 1, at.definition + 1, at.definition + 1}
}

func (r *schemaReader) field(s *schemaNode, at levels) (n *node) {
	switch s.Repetition {
	case format.Repeated:
		n = parent(types.KindArray, at, r.value(s, at.repeated()))
	case format.Optional:
		at.definition++
		fallthrough
	default:
		n = r.value(s, at)
	}
	n.name, n.id = s.Name, s.ID
	return n
}

// value follows the specification's rules for lists and maps, those for older writers included.
func (r *schemaReader) value(s *schemaNode, at levels) *node {
	if s.children == nil {
		leaf := &node{levels: at, name: s.Name, element: s.Element, index: r.leaves}
		leaf.typ, leaf.unsupported = leafType(s.Element)
		r.leaves++
		return leaf
	}
	entry := s.children[0]
	switch wraps := len(s.children) == 1 && entry.Repetition == format.Repeated; {
	case wraps && s.Meaning == metadata.Map && len(entry.children) == 2:
		return parent(types.KindMap, at, r.fields(entry, at.repeated())...)
	case !wraps || s.Meaning != metadata.List && s.Meaning != metadata.Map:
		return parent(types.KindStruct, at, r.fields(s, at)...)
	case len(entry.children) == 1 && entry.Name != "array" && entry.Name != s.Name+"_tuple" &&
		entry.children[0].Repetition != format.Repeated:
		return parent(types.KindArray, at, r.field(entry.children[0], at.repeated()))
	}
	return parent(types.KindArray, at, r.value(entry, at.repeated()))
}

func parent(kind types.Kind, at levels, children ...*node) *node {
	n := &node{levels: at, typ: types.Type{Kind: kind}, children: children}
	for _, child := range children {
		field := types.Field{Type: child.typ}
		if kind == types.KindStruct {
			field.Name = child.name
		}
		if n.typ.Fields = append(n.typ.Fields, field); child.unsupported != nil {
			n.unsupported = child.unsupported
		}
	}
	return n
}

func leafType(e *metadata.Element) (types.Type, error) {
	integer := e.Type == format.Int32 || e.Type == format.Int64
	fixed := func(length int) bool { return e.Type == format.FixedLenByteArray && e.Length == length }
	bytes := e.Type == format.ByteArray || e.Type == format.FixedLenByteArray && e.Length > 0
	timed := integer && (e.Digits == 3 || e.Digits == 6 || e.Digits == 9)
	switch {
	case e.Meaning == metadata.Decimal && (integer || bytes):
		if e.Precision < 1 || e.Precision > types.MaxPrecision || e.Scale < 0 || e.Scale > e.Precision {
			return types.Null, sqlerr.Unsupported(fmt.Sprintf("the type DECIMAL(%d,%d) of %q", e.Precision, e.Scale, e.Name))
		}
		return types.Decimal(e.Precision, e.Scale), nil
	case e.Meaning == metadata.Date && integer:
		return types.Date, nil
	case e.Meaning == metadata.Time && timed:
		return types.IntervalDayTime, nil
	case e.Meaning == metadata.Timestamp && timed && e.UTC:
		return types.TimestampTZ, nil
	case e.Meaning == metadata.Timestamp && timed, e.Type == format.Int96:
		return types.Timestamp, nil
	case integer:
		return integerType(e), nil
	case e.Meaning == metadata.Text && bytes, e.Meaning == metadata.UUID && fixed(16):
		return types.String, nil
	case e.Meaning == metadata.Interval && fixed(12):
		return types.Interval, nil
	case e.Type == format.Float, e.Meaning == metadata.Float16 && fixed(2):
		return types.Float, nil
	case e.Type == format.Double:
		return types.Double, nil
	case e.Type == format.Boolean:
		return types.Boolean, nil
	case bytes:
		return types.Binary, nil
	}
	return types.Null, errSchema
}

func integerType(e *metadata.Element) types.Type {
	bits := 32
	if e.Type == format.Int64 {
		bits = 64
	} else if e.Meaning == metadata.Integer && (e.Bits == 8 || e.Bits == 16) {
		bits = e.Bits
	}
	if e.Unsigned {
		bits *= 2
	}
	return map[int]types.Type{8: types.TinyInt, 16: types.SmallInt, 32: types.Int, 64: types.BigInt, 128: types.Decimal(20, 0)}[bits]
}
