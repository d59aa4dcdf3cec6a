package translate

import (
	"maps"
	"slices"
	"strings"

	"skep/sql/ast"
	"skep/sql/types"
)

// builtin is a function of scalars. Its last optional parameters may be left out.
type builtin struct {
	parameters []kind
	optional   int
	result     field
	build      func(args []ast.Expr) ast.Expr
}

func same(sqlName string, result kind, parameters ...kind) builtin {
	return builtin{parameters: parameters, result: field{kind: result}, build: func(args []ast.Expr) ast.Expr { return cast(call(sqlName, args...), scalarTypes[result]) }}
}

var (
	texts     = []kind{chararray, chararray}
	openTuple = field{kind: tuple, members: []field{{kind: rest}}}
)

// openTupleOf is null if its array is.
func openTupleOf(array ast.Expr) ast.Expr {
	return when(isNull(array), null(), call("named_struct", text(memberName(openTuple.members, 0)), array))
}

var builtins = map[string]builtin{
	"UPPER": same("upper", chararray, chararray), "LOWER": same("lower", chararray, chararray),
	"LTRIM": same("ltrim", chararray, chararray), "RTRIM": same("rtrim", chararray, chararray),
	"REPLACE":    same("regexp_replace", chararray, chararray, chararray, chararray),
	"STARTSWITH": same("starts_with", boolean, texts...), "ENDSWITH": same("ends_with", boolean, texts...),
	"CEIL": same("ceil", double, double), "FLOOR": same("floor", double, double), "SQRT": same("sqrt", double, double), "CBRT": same("cbrt", double, double),
	"EXP": same("exp", double, double), "LOG": same("ln", double, double), "LOG10": same("log10", double, double),
	"SIN": same("sin", double, double), "COS": same("cos", double, double), "TAN": same("tan", double, double), "RANDOM": same("rand", double),
	"TRIM": {texts[:1], 0, field{kind: chararray}, func(a []ast.Expr) ast.Expr { return call("btrim", a[0], text(" \t\n\v\f\r")) }},
	"ROUND": {[]kind{double}, 0, field{kind: long}, func(a []ast.Expr) ast.Expr {
		return cast(call("floor", call("+", a[0], cast(text("0.5"), types.Double))), types.BigInt)
	}},
	"EqualsIgnoreCase": {texts, 0, field{kind: boolean}, func(a []ast.Expr) ast.Expr { return call("=", call("lower", a[0]), call("lower", a[1])) }},
	"SUBSTRING": {[]kind{chararray, integer, integer}, 0, field{kind: chararray}, func(a []ast.Expr) ast.Expr {
		part := call("substr", a[0], call("+", a[1], number(1)), call("-", a[2], a[1]))
		if start, isLiteral := a[1].(*ast.Literal); isLiteral && start.Text == "0" {
			// No text is too short, so none is measured.
			return when(call(">=", a[2], number(0)), part, nil)
		}
		return when(&ast.Between{Operand: a[1], Low: number(0), High: call("least", a[2], call("length", a[0]))}, part, nil)
	}},
	"INDEXOF": {[]kind{chararray, chararray, integer}, 1, field{kind: integer}, func(a []ast.Expr) ast.Expr {
		from := call("+", call("greatest", append(a, number(0))[2], number(0)), number(1))
		return call("-", call("locate", a[1], a[0], from), number(1))
	}},
	"REGEX_EXTRACT": {[]kind{chararray, chararray, integer}, 0, field{kind: chararray}, func(a []ast.Expr) ast.Expr {
		return when(call(ast.RLike, a[0], a[1]), call("regexp_extract", a...), nil)
	}},
	"REGEX_EXTRACT_ALL": {texts, 0, openTuple, func(a []ast.Expr) ast.Expr { return openTupleOf(call("regexp_match", a[0], wholly(a[1]))) }},
	"STRSPLIT":          {[]kind{chararray, chararray, integer}, 2, openTuple, splitText},
	"TOKENIZE":          {texts, 1, field{"bag_of_tokenTuples", bag, []field{{name: "token", kind: chararray}}}, tokenize},
}

// splitText is Java's split: a limit of zero drops the empty fields at the end, a negative one keeps them, and a positive
// one leaves the rest of the text in the last field.
func splitText(a []ast.Expr) ast.Expr {
	a = append(a, []ast.Expr{nil, text(`\s`), number(0)}[len(a):]...)
	whole, separator, limit := a[0], call("concat", text("(?:"), a[1], text(")")), a[2]
	trimmed := call("split", call("regexp_replace", whole, call("concat", separator, text(`+\z`)), text("")), separator)
	all, leading := call("split", whole, separator), call("-", limit, number(1))
	skipped := call("concat", text(`\A(?:(?s:.*?)`), separator, text("){"), cast(call("greatest", leading, number(0)), types.String), text("}"))
	limited := call("array_append", call("array_slice", all, number(0), leading), call("regexp_replace", whole, skipped, text("")))
	return openTupleOf(&ast.Case{Else: all, Whens: []ast.When{
		{Condition: call("=", limit, number(0)), Result: trimmed}, {Condition: &ast.Between{Operand: limit, Low: number(1), High: call("size", all)}, Result: limited},
	}})
}

func tokenize(a []ast.Expr) ast.Expr {
	pattern := text(`[^ ",()*]+`)
	if len(a) == 2 {
		pattern = call("concat", text("[^"), call("regexp_replace", a[1], text(`(\p{Punct})`), text(`\\$1`)), text("]+"))
	}
	return call("regexp_extract_all", a[0], pattern, number(0))
}

// counts gives the least and the most arguments of the functions that are not builtins.
var counts = map[string][2]int{
	"COUNT": {1, 1}, "COUNT_STAR": {1, 1}, "SUM": {1, 1}, "AVG": {1, 1}, "MIN": {1, 1}, "MAX": {1, 1}, "IsEmpty": {1, 1}, "SIZE": {1, 1},
	"ABS": {1, 1}, "ROUND_TO": {2, 2}, "BagToString": {1, 2}, "CONCAT": {2, maxNodes}, "TOTUPLE": {1, maxNodes}, "TOBAG": {1, maxNodes},
}

func (t *translator) function(called string, args []value) value {
	if defined := t.definitions[called]; defined != nil {
		called = defined.Name
	}
	called = strings.TrimPrefix(called, "org.apache.pig.builtin.")
	count, special := counts[called]
	f, isBuiltin := builtins[called]
	if isBuiltin {
		count = [2]int{len(f.parameters) - f.optional, len(f.parameters)}
	} else if !special {
		t.refuseFunction(called)
	}
	if len(args) < count[0] || len(args) > count[1] {
		t.fail("%s does not take %d arguments", called, len(args))
	}
	if special {
		return t.special(called, args)
	}
	for i, arg := range args {
		if wanted := f.parameters[i]; wanted == chararray && !arg.kind.isText() || wanted != chararray && arg.kind > bytearray && !arg.kind.isNumber() {
			t.fail("argument %d of %s must be a %s, not a %s", i+1, called, wanted, arg.kind)
		}
		args[i] = t.to(f.parameters[i], arg)
	}
	return value{field: f.result, expr: f.build(t.exprs(args))}
}

func (t *translator) refuseFunction(called string) {
	for _, known := range slices.Concat(slices.Collect(maps.Keys(counts)), slices.Collect(maps.Keys(builtins))) {
		if strings.EqualFold(known, called) {
			t.fail("there is no function %s: names are case sensitive, so write %s", called, known)
		}
	}
	t.fail("the function %s is not supported", called)
}

func (t *translator) special(called string, args []value) value {
	first := args[0]
	switch called {
	case "COUNT_STAR":
		return t.countTuples(first, called)
	case "IsEmpty":
		return scalar(boolean, call("=", t.countTuples(first, called).expr, number(0)))
	case "SIZE":
		return t.sizeOf(first)
	case "CONCAT":
		return scalar(chararray, call("concat", mapped(args, func(v value) ast.Expr { return t.text(v, called) })...))
	case "TOTUPLE":
		return t.tupleOf(args)
	case "TOBAG":
		return t.bagOf(args)
	case "BagToString":
		return t.bagToString(first, append(args, scalar(chararray, text("_")))[1])
	case "ABS", "ROUND_TO":
		if first.kind <= bytearray || called == "ROUND_TO" && first.kind.isNumber() && first.kind < bigdecimal {
			first = t.to(double, first)
		} else if !first.kind.isNumber() {
			t.fail("%s takes a number, not a %s", called, first.kind)
		}
		if called == "ABS" {
			return scalar(first.kind, call("abs", first.expr))
		}
		return scalar(first.kind, call("bround", first.expr, t.to(integer, args[1]).expr))
	}
	return t.aggregate(called, first)
}

// countTuples counts a bag's tuples.
func (t *translator) countTuples(v value, what string) value {
	if r := t.rowsOf(v, what); v.rows != nil {
		return t.count(r)
	}
	return scalar(long, cast(call("cardinality", v.expr), types.BigInt))
}

func (t *translator) sizeOf(v value) value {
	var size ast.Expr
	switch {
	case v.kind == bag:
		return t.countTuples(v, "SIZE")
	case v.kind == tuple && isOpen(v.members):
		size = call("cardinality", t.loose(membersOf(v.members, v.expr)))
	case v.kind == bytearray:
		size = call("octet_length", v.expr)
	case v.kind == chararray:
		size = call("length", v.expr)
	default:
		size = when(isNull(v.expr), null(), number(max(len(v.members), 1)))
	}
	return scalar(long, cast(size, types.BigInt))
}

// bagOf makes a tuple of each argument that is not one.
func (t *translator) bagOf(args []value) value {
	var members []field
	elements := mapped(t.unify(args...), func(v value) ast.Expr {
		values := []value{v.named("")}
		if v.kind == tuple {
			values = membersOf(v.members, v.expr)
		}
		members = fieldsOf(values)
		return t.element(values)
	})
	return value{field: field{kind: bag, members: members}, expr: call("array", elements...)}
}

func (t *translator) bagToString(v, separator value) value {
	between := t.text(separator, "BagToString")
	r := t.changeable(v, "BagToString")
	r.values = []value{scalar(chararray, call("array_join", t.loose(r.values), between, text("null")))}
	return scalar(chararray, call("array_join", t.sql(r.asValue("")), between))
}
