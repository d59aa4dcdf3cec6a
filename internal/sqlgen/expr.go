package sqlgen

import (
	"fmt"
	"slices"
)

// scope is the expressions that stand for columns. Outer ones are those of enclosing queries.
type scope struct {
	own, outer []column
	// depth is how many more levels of subquery are allowed.
	depth int
}

func (s scope) nested() scope { return scope{outer: slices.Concat(s.own, s.outer), depth: s.depth - 1} }

func (s scope) plain() scope { return scope{own: s.own} }

func (g *Generator) columnOf(columns []column, k kind) (string, bool) {
	matching := slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.kind != k })
	if len(matching) == 0 {
		return "", false
	}
	return pick(g, matching...).name, true
}

func (g *Generator) leaf(s scope, k kind) string {
	if name, ok := g.columnOf(s.outer, k); ok && g.chance(5) {
		return name
	}
	if name, ok := g.columnOf(s.own, k); ok && !g.chance(6) {
		return name
	}
	return fmt.Sprintf("CAST(%s AS %s)", pick(g, g.literal(k), g.literal(k), g.literal(k), "NULL"), typeNames[k])
}

func (g *Generator) expr(s scope, k kind, size int) string {
	if size <= 0 || k != boolean && g.chance(2) {
		return g.leaf(s, k)
	}
	of := func(k kind) string { return g.expr(s, k, size-1) }
	switch g.random.IntN(14) {
	case 0:
		return fmt.Sprintf("CASE WHEN %s THEN %s%s END", of(boolean), of(k), pick(g, "", " ELSE "+of(k)))
	case 1:
		return fmt.Sprintf("%s(%s, %s)", pick(g, "coalesce", "coalesce", "nullif"), of(k), of(k))
	case 2:
		if s.depth > 0 && k != boolean {
			return g.scalarSubquery(s.nested(), k)
		}
	}
	switch k {
	case integer:
		return pick(g,
			fmt.Sprintf("(%s %s %s)", of(k), pick(g, "+", "-"), of(k)), fmt.Sprintf("(%s %s %d)", of(k), pick(g, "*", "%"), 2+g.random.IntN(3)),
			"abs("+of(k)+")", "length("+of(text)+")")
	case decimal:
		return pick(g, fmt.Sprintf("(%s %s %s)", of(k), pick(g, "+", "-"), of(pick(g, k, integer))), "("+of(k)+" * 3)", "(- "+of(k)+")")
	case text:
		return pick(g, "upper("+of(k)+")", fmt.Sprintf("(%s || %s)", of(k), of(k)), fmt.Sprintf("substr(%s, %d, 2)", of(k), 1+g.random.IntN(2)))
	case date:
		return fmt.Sprintf("(%s + %d)", of(k), g.random.IntN(3))
	}
	return g.condition(s, size)
}

func (g *Generator) comparison() string { return pick(g, "=", "<>", "<", "<=", ">", ">=") }

func (g *Generator) condition(s scope, size int) string {
	k, not := g.kind(), pick(g, "", "", "NOT ")
	operand := func() string { return g.expr(s, k, size-1) }
	switch choice := g.random.IntN(16); {
	case choice < 3 && size > 0:
		return fmt.Sprintf("(%s %s %s)", g.condition(s, size-1), pick(g, "AND", "OR", "OR"), g.condition(s, size-1))
	case choice == 3 && size > 0:
		return "(NOT " + g.condition(s, size-1) + ")"
	case choice == 4:
		return fmt.Sprintf("(%s IS %sNULL)", operand(), pick(g, "", "NOT ", "NOT "))
	case choice == 5:
		return fmt.Sprintf("(%s %sIN (%s, %s, %s))", operand(), not, g.literal(k), g.literal(k), pick(g, g.literal(k), g.leaf(s, k)))
	case choice == 6:
		return fmt.Sprintf("(%s %sBETWEEN %s AND %s)", operand(), not, g.literal(k), operand())
	case choice == 7:
		return fmt.Sprintf("(%s %sLIKE %s)", g.leaf(s, text), not, pick(g, "'a%'", "'%b'", "'%o%t%'", "'_'", "'%'"))
	case choice == 8:
		return fmt.Sprintf("(%s IS %sDISTINCT FROM %s)", operand(), not, operand())
	case choice < 11 && s.depth > 0:
		return fmt.Sprintf("(%sEXISTS (%s))", not, g.query(s.nested(), []kind{k}))
	case choice < 13 && s.depth > 0:
		test := pick(g, not+"IN", not+"IN", g.comparison()+pick(g, " ANY", " ALL"))
		return fmt.Sprintf("(%s %s (%s))", g.leaf(s, k), test, g.query(s.nested(), []kind{k}))
	}
	return fmt.Sprintf("(%s %s %s)", operand(), g.comparison(), pick(g, operand(), g.literal(k)))
}

// aggregate reads only the query's own columns, so that it belongs to that query.
func (g *Generator) aggregate(s scope, k kind, overWindow bool) string {
	arg, distinct, filter := g.expr(s.plain(), k, 1), pick(g, "", "", "DISTINCT "), ""
	if g.chance(6) {
		filter = " FILTER (WHERE " + g.condition(s.plain(), 0) + ")"
	}
	if overWindow {
		distinct = ""
	}
	name := pick(g, "min", "max")
	switch {
	case k == integer && g.chance(2):
		return fmt.Sprintf("count(%s)%s", pick(g, "*", distinct+pick(g, s.own...).name), filter)
	case k <= decimal && g.chance(2):
		name = "sum"
	case k == boolean:
		name = pick(g, "bool_and", "bool_or")
	}
	return fmt.Sprintf("%s(%s%s)%s", name, distinct, arg, filter)
}

func (g *Generator) window(s scope, k kind) string {
	partition := pick(g, "", "PARTITION BY "+pick(g, s.own...).name)
	byOne := " ORDER BY " + g.sortKey(pick(g, s.own...).name)
	// Where every column is a sort key, rows that tie are alike, so their order cannot show.
	byAll := " ORDER BY " + g.totalOrder(s.own)
	bounds := pick(g, "UNBOUNDED PRECEDING AND CURRENT ROW", "2 PRECEDING AND 1 FOLLOWING", "1 FOLLOWING AND UNBOUNDED FOLLOWING",
		"3 PRECEDING AND 1 PRECEDING", "CURRENT ROW AND 40 FOLLOWING", "UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING")
	value := g.leaf(s.plain(), k)
	choices := []string{
		fmt.Sprintf("%s OVER (%s%s)", g.aggregate(s, k, true), partition, pick(g, "", byOne, byAll+" ROWS BETWEEN "+bounds)),
		fmt.Sprintf("%s(%s, %d) OVER (%s%s)", pick(g, "lag", "lead"), value, g.random.IntN(3), partition, byAll),
		fmt.Sprintf("%s(%s) OVER (%s%s ROWS BETWEEN %s)", pick(g, "first_value", "last_value"), value, partition, byAll, bounds),
	}
	if key, ok := g.columnOf(s.own, integer); ok {
		// Engines differ on whether a frame with an offset and an unbounded end reaches the NULLs, so there are none.
		order := g.sortKey("coalesce(" + key + ", 0)")
		choices = append(choices, fmt.Sprintf("%s OVER (%s ORDER BY %s RANGE BETWEEN %s)", g.aggregate(s, k, true), partition, order, bounds))
	}
	if k == integer {
		choices = append(choices, fmt.Sprintf("%s OVER (%s%s)", pick(g, "rank()", "dense_rank()"), partition, byOne),
			fmt.Sprintf("%s OVER (%s%s)", pick(g, "row_number()", "ntile(3)"), partition, byAll))
	}
	return pick(g, choices...)
}

func (g *Generator) sortKey(e string) string {
	return e + pick(g, " ASC", " DESC") + pick(g, " NULLS FIRST", " NULLS LAST")
}

func (g *Generator) totalOrder(columns []column) (order string) {
	for i, at := range g.random.Perm(len(columns)) {
		if i > 0 {
			order += ", "
		}
		order += g.sortKey(columns[at].name)
	}
	return order
}
