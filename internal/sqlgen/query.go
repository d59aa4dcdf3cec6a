package sqlgen

import (
	"fmt"
	"slices"
	"strings"
)

// Query makes the next query. Depth is how far subqueries may nest.
func (g *Generator) Query(depth int) string {
	g.visible = slices.Clip(g.tables)
	with := ""
	if g.small() && g.chance(6) {
		common := table{name: g.name("w"), columns: outputs("", g.kinds())}
		with = fmt.Sprintf("WITH %s AS (%s) ", common.name, g.query(scope{depth: depth - 1}, kindsOf(common.columns)))
		g.visible = append(g.visible, common, common, common)
	}
	return with + g.query(scope{depth: depth}, g.kinds())
}

func (g *Generator) kinds() []kind {
	result := []kind{integer}
	for range g.random.IntN(3) {
		result = append(result, g.kind())
	}
	return result
}

func kindsOf(columns []column) (result []kind) {
	for _, c := range columns {
		result = append(result, c.kind)
	}
	return result
}

func outputs(qualifier string, wanted []kind) (columns []column) {
	for i, k := range wanted {
		columns = append(columns, column{name: fmt.Sprintf("%sc%d", qualifier, i), kind: k})
	}
	return columns
}

// query gives columns c0, c1, ... of the wanted kinds.
func (g *Generator) query(s scope, wanted []kind) string {
	body := g.selection(s, wanted)
	if g.chance(7) {
		operator := pick(g, "UNION", "UNION ALL", "UNION ALL", "INTERSECT", "EXCEPT", "INTERSECT ALL", "EXCEPT ALL")
		body = fmt.Sprintf("(%s) %s (%s)", body, operator, g.selection(s, wanted))
	}
	if g.chance(6) {
		alias := g.name("t")
		body = fmt.Sprintf("SELECT * FROM (%s) %s ORDER BY %s LIMIT %d OFFSET %d",
			body, alias, g.totalOrder(outputs(alias+".", wanted)), 1+g.random.IntN(6), pick(g, 0, 0, 1))
	}
	return body
}

func (g *Generator) selection(s scope, wanted []kind) string {
	from, s := g.fromWhere(s)
	item, tail := func(k kind) string { return g.expr(s, k, 2) }, ""
	switch g.random.IntN(8) {
	case 0, 1:
		item, tail = g.grouped(s)
	case 2:
		used := false
		item = func(k kind) string {
			if used {
				return g.expr(s.plain(), k, 1)
			}
			used = true
			return g.window(s, k)
		}
	}
	items := make([]string, len(wanted))
	for i, k := range wanted {
		items[i] = fmt.Sprintf("%s AS c%d", item(k), i)
	}
	return fmt.Sprintf("SELECT %s%s %s%s", pick(g, "", "", "", "", "DISTINCT "), strings.Join(items, ", "), from, tail)
}

func (g *Generator) grouped(s scope) (item func(kind) string, clauses string) {
	var keys []column
	var names []string
	for _, at := range g.random.Perm(len(s.own))[:min(g.random.IntN(4), len(s.own))] {
		keys, names = append(keys, s.own[at]), append(names, s.own[at].name)
	}
	if list := strings.Join(names, ", "); keys != nil {
		clauses = " GROUP BY " + list
		if s.outer == nil && g.chance(4) {
			clauses = fmt.Sprintf(" GROUP BY %s (%s)", pick(g, "ROLLUP", "CUBE"), list)
		}
	}
	if g.chance(4) {
		clauses += fmt.Sprintf(" HAVING %s %s %s", g.aggregate(s, integer, false), g.comparison(), g.literal(integer))
	}
	return func(k kind) string {
		if _, ok := g.columnOf(keys, k); ok && g.chance(2) {
			return g.expr(scope{own: keys}, k, 1)
		}
		return g.aggregate(s, k, false)
	}, clauses
}

func (g *Generator) scalarSubquery(s scope, k kind) string {
	from, s := g.fromWhere(s)
	if value, ok := g.columnOf(s.own, k); ok && g.chance(4) {
		return fmt.Sprintf("(SELECT %s %s ORDER BY %s LIMIT 1)", value, from, g.sortKey(value))
	}
	return fmt.Sprintf("(SELECT %s %s)", g.aggregate(s, k, false), from)
}

// equality ties two sets of columns together, if they have a kind in common.
func (g *Generator) equality(a, b []column) string {
	for _, k := range []kind{g.kind(), integer} {
		left, okLeft := g.columnOf(a, k)
		if right, okRight := g.columnOf(b, k); okLeft && okRight && k != boolean {
			if g.small() && g.chance(6) {
				return left + " IS NOT DISTINCT FROM " + right
			}
			return left + " = " + right
		}
	}
	return "true"
}

// small reports whether the tables are so short that any of them may be crossed with any other.
func (g *Generator) small() bool { return g.spread < 20 }

func (g *Generator) fromWhere(s scope) (string, scope) {
	from, own := g.source(s)
	joins := pick(g, 0, 0, 0, 1, 1, 2)
	if !g.small() {
		joins = min(joins, 1)
	}
	for range joins {
		// Not every engine lets the inputs of an outer join refer to an outer query.
		right, columns := g.source(scope{depth: s.depth})
		joinKind := pick(g, "INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL")
		if s.outer != nil {
			joinKind = pick(g, "INNER", "LEFT")
		}
		on, both := g.equality(own, columns), scope{own: slices.Concat(own, columns)}
		switch choice := g.random.IntN(8); {
		case choice == 0 && g.small():
			on = g.condition(both, 1)
		case choice == 1:
			on += " AND " + g.equality(own, columns)
		case choice < 4:
			on += " AND " + g.condition(both, 1)
		}
		from, own = fmt.Sprintf("%s %s JOIN %s ON %s", from, joinKind, right, on), both.own
	}
	s.own = own
	var conditions []string
	if s.outer != nil && (!g.small() || g.chance(2)) {
		conditions = append(conditions, g.equality(s.own, s.outer))
	}
	if !g.chance(3) {
		conditions = append(conditions, g.condition(s, 2))
	}
	if conditions != nil {
		from += " WHERE " + strings.Join(conditions, " AND ")
	}
	return "FROM " + from, s
}

func (g *Generator) source(s scope) (string, []column) {
	alias := g.name("t")
	if s.depth > 0 && g.chance(5) {
		wanted := g.kinds()
		return fmt.Sprintf("(%s) %s", g.query(scope{outer: s.outer, depth: s.depth - 1}, wanted), alias), outputs(alias+".", wanted)
	}
	t := pick(g, g.visible...)
	return t.name + " " + alias, outputs(alias+".", kindsOf(t.columns))
}
