package translate

import (
	"slices"
	"strings"

	"skep/pig/latin"
	"skep/sql/ast"
	"skep/sql/types"
)

// scope is what an expression can name.
type scope struct {
	*translator
	fields []value
	// aliases are those of a nested FOREACH.
	aliases map[string]value
	// outer is the scope around a bag whose rows these are.
	outer     *scope
	usedOuter bool
	// flattensTuple is set if the last item that was generated did.
	flattensTuple bool
}

// find takes a whole name, or the end of one that JOIN or FLATTEN has qualified. It gives -1 for none.
func (t *translator) find(fields []value, wanted string) int {
	found := slices.IndexFunc(fields, func(v value) bool { return v.name == wanted })
	if found >= 0 {
		return found
	}
	for i, v := range fields {
		if strings.HasSuffix(v.name, "::"+wanted) {
			if found >= 0 {
				t.fail("%s is ambiguous: it may be %s or %s", wanted, fields[found].name, v.name)
			}
			found = i
		}
	}
	return found
}

func (t *translator) noSuchField(fields []value, wanted string) {
	t.fail("there is no field %s among (%s)", wanted, describe(fieldsOf(fields)))
}

// loose gives fields as one array of texts.
func (t *translator) loose(fields []value) (all ast.Expr) {
	for _, v := range fields {
		part := v.expr
		switch {
		case v.kind == rest && len(fields) > 1:
			part = call("coalesce", part, call("array", cast(null(), types.String)))
		case v.kind.isScalar():
			part = call("array", t.to(chararray, v).expr)
		case v.kind != rest:
			part = call("array", call("to_pig_text", t.sql(v)))
		}
		if all == nil {
			all = part
		} else {
			all = call("array_cat", all, part)
		}
	}
	return all
}

// firstOpen gives the position from which fields' places depend on the data, or else their number.
func firstOpen(fields []value) int {
	if open := slices.IndexFunc(fields, func(v value) bool { return v.kind == rest }); open >= 0 {
		return open
	}
	return len(fields)
}

func (t *translator) position(fields []value, n int) value {
	open := firstOpen(fields)
	if n < open {
		return fields[n]
	} else if open == len(fields) {
		t.fail("there is no field $%d among (%s)", n, describe(fieldsOf(fields)))
	}
	return scalar(bytearray, &ast.Subscript{Operand: t.loose(fields[open:]), Index: number(n - open)})
}

func (t *translator) column(fields []value, c latin.Column) value {
	if c.Name == "" {
		return t.position(fields, c.Position)
	}
	found := t.find(fields, c.Name)
	if found < 0 {
		t.noSuchField(fields, c.Name)
	}
	return fields[found]
}

func (s *scope) lookUp(wanted string) (v value, found bool) {
	if v, found = s.aliases[wanted]; found {
		return v, true
	}
	if i := s.find(s.fields, wanted); i >= 0 {
		return s.fields[i], true
	}
	if s.outer != nil {
		v, found = s.outer.lookUp(wanted)
		s.usedOuter = s.usedOuter || found
	}
	return v, found
}

func (s *scope) index(c *latin.Column, otherwise int) int {
	switch {
	case c == nil:
		return otherwise
	case c.Name == "":
		s.position(s.fields, c.Position)
		return c.Position
	}
	s.column(s.fields, *c)
	return s.find(s.fields, c.Name)
}

// values gives the fields of a range, or the one value of another expression.
func (s *scope) values(e latin.Expr) (values []value) {
	r, isRange := e.(*latin.Range)
	if !isRange {
		return []value{s.value(e)}
	}
	first, last, open := s.index(r.First, 0), s.index(r.Last, len(s.fields)-1), firstOpen(s.fields)
	byPosition := func(c *latin.Column) bool { return c != nil && c.Name == "" }
	switch {
	case r.Last == nil && byPosition(r.First) && first > open:
		const all = 1 << 30
		return []value{scalar(rest, call("array_slice", s.loose(s.fields[open:]), number(first-open), number(all)))}
	case first > last:
		s.fail("a range of fields ends before it starts")
	case !byPosition(r.Last):
		return s.fields[first : last+1]
	}
	for n := first; n <= last; n++ {
		values = append(values, s.position(s.fields, n))
	}
	return values
}

func (s *scope) allValues(exprs []latin.Expr) []value {
	return slices.Concat(mapped(exprs, s.values)...)
}

func (s *scope) condition(e latin.Expr) ast.Expr {
	v := s.value(e)
	if v.kind > boolean {
		s.fail("a condition must be a boolean, not a %s", v.kind)
	}
	return s.to(boolean, v).expr
}

func (s *scope) value(e latin.Expr) (v value) {
	// CASE repeats its subject, so the work is bounded as well as the result.
	if s.work++; s.work > 10*maxNodes {
		s.fail("the script has too many expressions")
	}
	switch e := e.(type) {
	case *latin.Literal:
		v = s.literal(e)
	case *latin.Column:
		var found bool
		if e.Name == "" {
			v = s.position(s.fields, e.Position)
		} else if v, found = s.lookUp(e.Name); !found {
			s.noSuchField(s.fields, e.Name)
		}
	case *latin.Range:
		v = s.tupleOf(s.values(e))
	case *latin.Projection:
		v = s.projection(e)
	case *latin.Cast:
		v = s.to(s.kindNamed(e.Type), s.value(e.Operand))
	case *latin.Operation:
		v = s.operation(e)
	case *latin.Call:
		v = s.function(e.Name, s.allValues(e.Args))
	case *latin.BagOperation:
		v = s.bagOperation(e)
	}
	s.bounded(v.expr)
	return v
}

func (t *translator) literal(l *latin.Literal) value {
	switch k := t.kindNamed(l.Type); k {
	case nullKind:
		return scalar(k, cast(null(), types.String))
	case chararray:
		return scalar(k, text(l.Text))
	case boolean:
		return scalar(k, truth(l.Text == "true"))
	case integer:
		return scalar(k, &ast.Literal{Kind: ast.NumberLiteral, Text: l.Text})
	case bigdecimal:
		return scalar(k, &ast.Literal{Kind: ast.NumberLiteral, Text: l.Text, Suffix: types.KindDecimal})
	default:
		return scalar(k, &ast.Cast{Operand: text(l.Text), Type: scalarTypes[k], Literal: true})
	}
}

func (s *scope) projection(p *latin.Projection) value {
	pick := func(fields []value) []value {
		return mapped(p.Columns, func(c latin.Column) value { return s.column(fields, c) })
	}
	if c, isColumn := p.Of.(*latin.Column); isColumn && s.relations[c.Name] != nil && len(p.Columns) == 1 {
		if _, isField := s.lookUp(c.Name); !isField {
			return s.onlyRow(s.relations[c.Name], p.Columns[0])
		}
	}
	of := s.value(p.Of)
	switch of.kind {
	case bag:
		r := s.changeable(of, "a projection")
		if of.rows != nil && of.rows.distinct && len(of.members) == 1 && len(p.Columns) == 1 && !isOpen(of.members) {
			r = *of.rows
		}
		r.values = pick(r.values)
		return r.asValue(of.name)
	case tuple:
		picked := pick(membersOf(of.members, of.expr))
		if len(picked) == 1 {
			return picked[0]
		}
		return s.tupleOf(picked)
	}
	s.fail("a %s has no fields", of.kind)
	return value{}
}

// onlyRow gives a field of a relation that has at most one row.
func (t *translator) onlyRow(r *relation, c latin.Column) value {
	source, fields, _ := t.read(r)
	query, v := t.from(source), t.column(fields, c)
	query.add(v.expr)
	return value{field: v.field, expr: &ast.Subquery{Query: query.query()}}
}

func (t *translator) exprs(values []value) []ast.Expr { return mapped(values, t.sql) }

var sqlComparisons = map[string]string{"==": "=", "!=": "<>", "<": "<", "<=": "<=", ">": ">", ">=": ">="}

func (s *scope) operation(o *latin.Operation) value {
	switch o.Operator {
	case "and", "or", "not":
		return scalar(boolean, call(o.Operator, mapped(o.Operands, s.condition)...))
	case "?":
		results := s.unify(s.value(o.Operands[1]), s.value(o.Operands[2]))
		// A null condition gives null.
		whens := []ast.When{{Condition: truth(true), Result: results[0].expr}, {Condition: truth(false), Result: results[1].expr}}
		return value{field: results[0].field.named(""), expr: &ast.Case{Operand: s.condition(o.Operands[0]), Whens: whens}}
	case "case":
		return s.caseOf(o.Operands)
	}
	operands := mapped(o.Operands, s.value)
	switch {
	case o.Operator == "isnull":
		return scalar(boolean, isNull(s.sql(operands[0])))
	case o.Operator == "in" && len(operands) > 1:
		all := s.exprs(s.unify(operands...))
		return scalar(boolean, &ast.In{Operand: all[0], List: all[1:]})
	case o.Operator == "in":
		s.fail("IN needs a value")
	case o.Operator == "matches":
		return scalar(boolean, call(ast.RLike, s.text(operands[0], "MATCHES"), wholly(s.text(operands[1], "MATCHES"))))
	case sqlComparisons[o.Operator] != "":
		return scalar(boolean, call(sqlComparisons[o.Operator], s.exprs(s.unify(operands...))...))
	}
	return s.arithmetic(o.Operator, operands)
}

// wholly makes a pattern match only a whole text.
func wholly(pattern ast.Expr) ast.Expr { return call("concat", text(`\A(?:`), pattern, text(`)\z`)) }

func (t *translator) text(v value, what string) ast.Expr {
	if !v.kind.isText() {
		t.fail("%s takes a chararray, not a %s", what, v.kind)
	}
	return v.expr
}

func (s *scope) caseOf(operands []latin.Expr) value {
	var results []value
	choice := &ast.Case{}
	for i := 0; i+1 < len(operands); i += 2 {
		choice.Whens, results = append(choice.Whens, ast.When{Condition: s.condition(operands[i])}), append(results, s.value(operands[i+1]))
	}
	results = s.unify(append(results, s.value(operands[len(operands)-1]))...)
	for i := range choice.Whens {
		choice.Whens[i].Result = results[i].expr
	}
	choice.Else = results[len(results)-1].expr
	return value{field: results[0].field.named(""), expr: choice}
}

func (t *translator) arithmetic(operator string, operands []value) value {
	if operands = t.unify(operands...); operands[0].kind == bytearray || operands[0].kind == nullKind {
		operands = mapped(operands, func(v value) value { return t.to(double, v) })
	}
	k, args := operands[0].kind, t.exprs(operands)
	switch {
	case !k.isNumber():
		t.fail("%s takes numbers, not a %s", strings.Replace(operator, "negate", "-", 1), k)
	case operator == "negate":
		return scalar(k, call("-", args...))
	case operator == "/" && k < bigdecimal:
		return scalar(k, cast(call(ast.IntegerDivide, args...), scalarTypes[k]))
	case operator == "/" && k == float:
		return scalar(k, cast(call("/", args...), types.Float))
	}
	return scalar(k, call(operator, args...))
}
