package translate

import (
	"fmt"
	"slices"
	"strings"

	"skep/exec/function"
	"skep/sql/ast"
	"skep/sql/types"
)

type kind uint8

// The numbers are in the order in which they widen.
const (
	nullKind kind = iota
	bytearray
	boolean
	chararray
	integer
	long
	biginteger
	bigdecimal
	float
	double
	tuple
	bag
	// rest stands for any number of bytearrays, where there is no schema. It is an array of strings.
	rest
)

var kindNames = strings.Fields("null bytearray boolean chararray int long biginteger bigdecimal float double tuple bag unknown")

var scalarTypes = map[kind]types.Type{
	nullKind: types.String, bytearray: types.String, boolean: types.Boolean, chararray: types.String, integer: types.Int, long: types.BigInt,
	biginteger: types.Decimal(38, 0), bigdecimal: types.Decimal(28, 10), float: types.Float, double: types.Double, rest: types.Array(types.String),
}

func (k kind) String() string { return kindNames[k] }
func (k kind) isNumber() bool { return k >= integer && k <= double }
func (k kind) isScalar() bool { return k < tuple }
func (k kind) isText() bool   { return k == bytearray || k == chararray || k == nullKind }

// field is a type, with a name that may be "". A tuple is a struct. A bag is an array of structs or, if its tuples have
// one scalar, of those.
type field struct {
	name    string
	kind    kind
	members []field
}

func (f field) named(name string) field {
	f.name = name
	return f
}

func isBare(members []field) bool { return len(members) == 1 && members[0].kind.isScalar() }

func isOpen(fields []field) bool {
	return slices.ContainsFunc(fields, func(f field) bool { return f.kind == rest })
}

func memberName(members []field, i int) string {
	if members[i].kind == rest {
		return fmt.Sprint(function.PigRestField, i)
	}
	return fmt.Sprint("f", i)
}

func (f field) sqlType() types.Type {
	switch {
	case f.kind == bag && isBare(f.members):
		return types.Array(f.members[0].sqlType())
	case f.kind == bag:
		return types.Array(field{kind: tuple, members: f.members}.sqlType())
	case f.kind != tuple:
		return scalarTypes[f.kind]
	}
	t := types.Type{Kind: types.KindStruct}
	for i, member := range f.members {
		t.Fields = append(t.Fields, types.Field{Name: memberName(f.members, i), Type: member.sqlType()})
	}
	return t
}

func sameType(a, b field) bool {
	return a.kind == b.kind && slices.EqualFunc(a.members, b.members, sameType)
}

// describe spells fields as DESCRIBE does.
func describe(fields []field) string {
	var parts []string
	for _, f := range fields {
		text := f.kind.String()
		switch f.kind {
		case tuple:
			text = "(" + describe(f.members) + ")"
		case bag:
			text = "{(" + describe(f.members) + ")}"
		case rest:
			text = "..."
		}
		if f.name != "" {
			text = f.name + ": " + text
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, ",")
}

// value is a field's worth of SQL. A bag may still be the rows that it is made of, and then has no expr.
type value struct {
	field
	expr ast.Expr
	rows *rows
}

func scalar(k kind, e ast.Expr) value { return value{field: field{kind: k}, expr: e} }

func (v value) named(name string) value {
	v.name = name
	return v
}

func fieldsOf(values []value) []field {
	return mapped(values, func(v value) field { return v.field })
}

func mapped[A, B any](items []A, f func(A) B) (results []B) {
	for _, item := range items {
		results = append(results, f(item))
	}
	return results
}

func (t *translator) kindNamed(name string) kind {
	k := slices.Index(kindNames, name)
	if k < 0 {
		t.fail("the type %s is not supported", name)
	}
	return kind(k)
}

// common gives the type that two values are compared, combined or chosen as. Bytes take on the other's type.
func common(a, b field) (_ field, exists bool) {
	if a.kind > b.kind {
		a, b = b.named(a.name), a
	}
	switch {
	case a.kind == nullKind, a.kind == bytearray && b.kind.isScalar(), a.kind.isNumber() && b.kind.isNumber(), sameType(a, b):
		return b, true
	case a.kind != b.kind || len(a.members) != len(b.members):
		return b, false
	}
	b.members = slices.Clone(b.members)
	for i := range b.members {
		if b.members[i], exists = common(a.members[i], b.members[i]); !exists {
			return b, false
		}
	}
	return b, true
}

// unify converts values to their common type.
func (t *translator) unify(values ...value) []value {
	var all field
	for i, v := range values {
		wider, exists := common(all, v.field)
		if !exists {
			t.fail("%s and %s do not go together: cast one of them", describe([]field{all.named("")}), describe([]field{v.field.named("")}))
		}
		if all = wider; i > 0 && values[0].members != nil && len(all.members) == len(values[0].members) {
			all.members = slices.Clone(all.members)
			for m := range all.members {
				all.members[m].name = values[0].members[m].name
			}
		}
	}
	return mapped(values, func(v value) value { return t.convert(v, all) })
}

func (t *translator) to(k kind, v value) value { return t.convert(v, field{kind: k}) }

// convert keeps the value's name. What does not convert becomes null, as in Pig.
func (t *translator) convert(v value, to field) value {
	converted := value{field: to.named(v.name)}
	switch e := t.sql(v); {
	case sameType(v.field, to), v.kind != nullKind && v.kind.isText() && to.kind.isText():
		converted.expr = e
	case v.kind == nullKind:
		converted.expr = cast(null(), to.sqlType())
	case !v.kind.isScalar() || !to.kind.isScalar():
		if _, exists := common(v.field, to); !exists || v.kind != to.kind {
			t.fail("a %s cannot be cast to %s", v.kind, to.kind)
		}
		converted.expr = cast(e, to.sqlType())
	case to.kind.isText():
		if converted.expr = cast(e, types.String); v.kind == bigdecimal {
			converted.expr = call("nullif", call("to_pig_text", e), text(""))
		}
	case to.kind == boolean && v.kind.isText():
		converted.expr = &ast.Case{Operand: call("lower", e), Whens: []ast.When{{Condition: text("true"), Result: truth(true)}, {Condition: text("false"), Result: truth(false)}}}
	case to.kind == boolean || v.kind == boolean:
		t.fail("a %s cannot be cast to %s", v.kind, to.kind)
	case to.kind == bigdecimal && v.kind.isNumber() && v.kind < bigdecimal:
		// A narrower decimal leaves more digits for a product's fraction.
		converted.expr = cast(e, types.Decimal(map[kind]int{integer: 10, long: 19, biginteger: 38}[v.kind], 0))
	default:
		converted.expr = cast(e, to.sqlType())
	}
	return converted
}
