package translate

import (
	"slices"

	"skep/pig/latin"
	"skep/sql/ast"
)

// rows is a bag that has not been built. The rows of a group stay so for as long as they can, and their aggregates are
// then those of GROUP BY. A bag that is a value is taken apart by a subquery.
type rows struct {
	// aggregate turns an aggregate over the rows into an expression for the row that holds the bag.
	aggregate func(*ast.Call) ast.Expr
	// isGroup is set if the aggregates cannot see that row.
	isGroup    bool
	values     []value
	conditions []ast.Expr
	order      []ast.OrderItem
	distinct   bool
	// array is the bag, if the rows come from one. It may be null, and then so is all that is made from it.
	array ast.Expr
}

func (r rows) asValue(name string) value {
	return value{field: field{name, bag, fieldsOf(r.values)}, rows: &r}
}

func (r rows) where(condition ast.Expr) rows {
	r.conditions = append(slices.Clip(r.conditions), condition)
	return r
}

func (r rows) compute(function string, args ...ast.Expr) ast.Expr {
	return r.aggregate(&ast.Call{Name: function, Args: args, Distinct: r.distinct, Filter: joined(ast.And, r.conditions)})
}

// sql gives a value's expression, and builds a bag that was only rows.
func (t *translator) sql(v value) ast.Expr {
	r := v.rows
	if r == nil {
		return v.expr
	}
	collect := &ast.Call{Name: "array_agg", Args: []ast.Expr{t.element(r.values)}, Distinct: r.distinct, Filter: joined(ast.And, r.conditions), OrderBy: r.order}
	if r.distinct {
		collect.OrderBy = []ast.OrderItem{{Expr: collect.Args[0], NullsFirst: true}}
	}
	built := call("coalesce", r.aggregate(collect), cast(call("array"), v.sqlType()))
	if r.array != nil {
		return when(isNull(r.array), null(), built)
	}
	return built
}

func (t *translator) tupleOf(values []value) value {
	members := fieldsOf(values)
	var args []ast.Expr
	for i, v := range values {
		args = append(args, text(memberName(members, i)), t.sql(v))
	}
	return value{field: field{kind: tuple, members: members}, expr: call("named_struct", args...)}
}

// element is a tuple as a bag holds it.
func (t *translator) element(values []value) ast.Expr {
	if isBare(fieldsOf(values)) {
		return values[0].expr
	}
	return t.tupleOf(values).expr
}

func membersOf(members []field, e ast.Expr) (values []value) {
	for i, member := range members {
		values = append(values, value{field: member, expr: &ast.Field{Operand: e, Name: memberName(members, i)}})
	}
	return values
}

// unpack undoes element.
func unpack(members []field, element ast.Expr) []value {
	if isBare(members) {
		return []value{{field: members[0], expr: element}}
	}
	return membersOf(members, element)
}

func (t *translator) rowsOf(v value, what string) rows {
	if v.kind != bag {
		t.fail("%s takes a bag, not a %s", what, v.kind)
	}
	if v.rows != nil {
		return *v.rows
	}
	return t.explode(v)
}

// explode starts afresh from a bag as it is built.
func (t *translator) explode(v value) rows {
	array, position, element := t.sql(v), t.newName("c"), t.newName("c")
	return rows{
		array: array, values: unpack(v.members, name(element)), order: []ast.OrderItem{{Expr: name(position)}},
		aggregate: func(aggregate *ast.Call) ast.Expr {
			elements := &ast.Select{Items: []ast.SelectItem{{Expr: call("posexplode", array), Aliases: []string{position, element}}}}
			query := t.from(t.derived(&ast.Query{Body: elements}))
			query.add(aggregate)
			subquery := &ast.Subquery{Query: query.query()}
			t.sizes[subquery] = t.size(aggregate) + t.size(array)
			return subquery
		},
	}
}

// changeable gives rows whose values and order may change, which those of DISTINCT may not.
func (t *translator) changeable(v value, what string) rows {
	if r := t.rowsOf(v, what); !r.distinct {
		return r
	}
	return t.explode(v)
}

// within translates what is said of each of a bag's rows, which may also name the fields around the bag.
func (s *scope) within(v value, r rows, change func(inner *scope, r rows) rows) value {
	inner := &scope{translator: s.translator, fields: r.values, outer: s}
	changed := change(inner, r)
	if inner.usedOuter && r.isGroup {
		r = s.explode(v)
		changed = change(&scope{translator: s.translator, fields: r.values, outer: s}, r)
	}
	return changed.asValue(v.name)
}

func (s *scope) bagOperation(o *latin.BagOperation) value {
	v := s.value(o.Bag)
	switch r := s.rowsOf(v, o.Verb); o.Verb {
	case "FILTER":
		return s.within(v, r, func(inner *scope, r rows) rows { return r.where(inner.condition(o.Expr)) })
	case "DISTINCT":
		r.distinct = true
		return r.asValue(v.name)
	case "ORDER":
		return s.within(v, s.changeable(v, o.Verb), func(inner *scope, r rows) rows {
			r.order = append(inner.orderKeys(o.Order), r.order...)
			return r
		})
	case "FOREACH":
		return s.within(v, s.changeable(v, o.Verb), func(inner *scope, r rows) rows {
			r.values = nil
			for _, item := range o.Items {
				values := inner.generated(item)
				if item.Flatten && slices.ContainsFunc(values, func(v value) bool { return v.kind == bag }) {
					s.fail("FLATTEN of a bag inside a nested FOREACH is not supported")
				}
				r.values = append(r.values, inner.renamed(mapped(values, s.built), item)...)
			}
			return r
		})
	}
	return value{field: v.field, expr: call("array_slice", s.sql(v), number(0), call("greatest", s.to(integer, s.value(o.Expr)).expr, number(0)))}
}

func (t *translator) built(v value) value { return value{field: v.field, expr: t.sql(v)} }

func (s *scope) orderKeys(keys []latin.OrderKey) (items []ast.OrderItem) {
	for _, key := range keys {
		for _, v := range s.values(key.Value) {
			items = append(items, ast.OrderItem{Expr: s.sql(v), Descending: key.Descending, NullsFirst: !key.Descending})
		}
	}
	return items
}

// count is COUNT_STAR.
func (t *translator) count(r rows) value {
	if !r.distinct {
		return r.counted(r.compute("count", &ast.Star{}))
	}
	// A tuple is never null, so a null field counts too.
	return r.counted(r.compute("count", t.tupleOf(r.values).expr))
}

func (r rows) counted(count ast.Expr) value {
	if r.array != nil {
		count = when(isNull(r.array), null(), count)
	}
	return scalar(long, count)
}

// aggregate applies COUNT, SUM, AVG, MIN or MAX to the first field of a bag's tuples.
func (t *translator) aggregate(function string, v value) value {
	r := t.rowsOf(v, function)
	if function == "COUNT" && len(r.values) == 1 && r.values[0].kind != rest {
		return r.counted(r.compute("count", r.values[0].expr))
	} else if function == "COUNT" {
		return t.count(r.where(not(isNull(t.position(r.values, 0).expr))))
	}
	if len(r.values) != 1 {
		t.fail("%s takes a bag with one field, such as bag.field", function)
	}
	if r.distinct && !r.values[0].kind.isNumber() {
		// Different texts may be the same number.
		r = t.explode(v)
	}
	first := t.position(r.values, 0)
	if first.kind == bytearray || first.kind == nullKind {
		first = t.to(double, first)
	}
	result := first.kind
	switch extreme := function == "MIN" || function == "MAX"; {
	case !first.kind.isNumber() && (!extreme || first.kind != chararray):
		t.fail("%s does not take a bag of %s", function, first.kind)
	case extreme, first.kind == bigdecimal:
	case first.kind == biginteger && function == "AVG":
		result = bigdecimal
	case function == "AVG" || first.kind == float:
		result = double
	case first.kind == integer:
		result = long
	}
	return scalar(result, r.compute(map[string]string{"SUM": "sum", "AVG": "avg", "MIN": "min", "MAX": "max"}[function], first.expr))
}
