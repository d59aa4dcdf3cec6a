package translate

import (
	"slices"

	"skep/pig/latin"
	"skep/sql/ast"
)

// relation is what an alias stands for: a common table, or groups that have not been built.
type relation struct {
	fields []field
	table  *table
	// order has the keys of its rows' order, if they have one. They are the table's columns after the fields.
	order []ast.OrderItem

	groups *groups
}

// table is an entry of a WITH clause.
type table struct {
	name  string
	query *ast.Query
	needs
}

// needs is what a query refers to.
type needs struct {
	tables []*table
	texts  []string
}

// define makes a relation of a block's first columns, and of the keys of its order after them.
func (t *translator) define(query *ast.Query, fields []field, order []ast.OrderItem) *relation {
	defined := &table{name: t.newName("relation "), query: query, needs: t.needs}
	t.needs = needs{slices.Clone(t.tables), slices.Clone(t.texts)}
	return &relation{fields: fields, table: defined, order: order}
}

// selecting defines a relation by its values.
func (t *translator) selecting(b *block, values []value, order []ast.OrderItem) *relation {
	for _, v := range values {
		b.addValue(v)
	}
	for _, key := range order {
		b.add(key.Expr)
	}
	t.bounded(b.Where)
	return t.define(b.query(), fieldsOf(values), order)
}

// read gives one use of a relation, with names of its own.
func (t *translator) read(r *relation) (source ast.Source, values []value, order []ast.OrderItem) {
	if r.table == nil {
		// The groups are built once, however often they are read.
		around := t.needs
		t.needs = needs{}
		r.table = t.foreach(r, &latin.Statement{Items: []latin.Item{{Value: &latin.Range{}}}}).table
		t.needs = around
	}
	t.tables = append(t.tables, r.table)
	alias := ast.Alias{Name: t.newName("q")}
	column := func() ast.Expr {
		alias.Columns = append(alias.Columns, t.newName("c"))
		return name(alias.Columns[len(alias.Columns)-1])
	}
	values = mapped(r.fields, func(f field) value { return value{field: f, expr: column()} })
	order = mapped(r.order, func(key ast.OrderItem) ast.OrderItem {
		key.Expr = column()
		return key
	})
	return &ast.Table{ObjectName: tableName(r.table.name), Alias: alias}, values, order
}

func (t *translator) over(r *relation) (*block, *scope, []ast.OrderItem) {
	source, values, order := t.read(r)
	return t.from(source), &scope{translator: t, fields: values}, order
}

func (t *translator) input(in latin.Input) *relation {
	if in.Inline != nil {
		return t.relation(in.Inline)
	}
	if t.relations[in.Alias] == nil {
		t.fail("there is no alias %s", in.Alias)
	}
	return t.relations[in.Alias]
}

func (t *translator) relation(s *latin.Statement) *relation {
	inputs := mapped(s.Inputs, t.input)
	switch t.needs = (needs{}); s.Verb {
	case "LOAD":
		return t.load(s)
	case "FILTER":
		return t.filter(inputs[0], s.Expr)
	case "SAMPLE":
		return t.filter(inputs[0], &latin.Operation{Operator: "<", Operands: []latin.Expr{&latin.Call{Name: "RANDOM"}, s.Expr}})
	case "FOREACH":
		return t.foreach(inputs[0], s)
	case "GROUP":
		return t.group(inputs, s.Inputs)
	case "JOIN", "CROSS":
		return t.join(inputs, s)
	case "UNION":
		return t.union(inputs, s.ByName)
	case "ORDER":
		b, in, _ := t.over(inputs[0])
		return t.selecting(b, in.fields, in.orderKeys(s.Order))
	case "LIMIT":
		return t.limit(inputs[0], s.Expr)
	case "DISTINCT":
		b, in, _ := t.over(inputs[0])
		b.Distinct = true
		return t.selecting(b, in.fields, nil)
	}
	return inputs[0]
}

func (t *translator) filter(r *relation, condition latin.Expr) *relation {
	if r.groups != nil {
		return t.filterGroups(r, condition)
	}
	b, in, order := t.over(r)
	b.Where = in.condition(condition)
	return t.selecting(b, in.fields, order)
}

func (t *translator) limit(r *relation, count latin.Expr) *relation {
	limit := t.to(long, (&scope{translator: t}).value(count)).expr
	if t.tables != nil {
		t.fail("LIMIT by a relation's field is not supported")
	}
	b, in, order := t.over(r)
	limited := t.selecting(b, in.fields, order)
	limited.table.query.OrderBy, limited.table.query.Limit = order, limit
	return limited
}

func (t *translator) split(s *latin.Statement) {
	r := t.input(s.Inputs[0])
	var conditions []latin.Expr
	for _, branch := range s.Branches {
		if branch.Condition != nil {
			conditions = append(conditions, branch.Condition)
		}
	}
	if conditions == nil {
		t.fail("SPLIT needs a branch with IF")
	}
	no := &latin.Literal{Type: "boolean", Text: "false"}
	taken := &latin.Operation{Operator: "or", Operands: append(conditions, no)}
	defined := map[string]*relation{}
	for _, branch := range s.Branches {
		condition := branch.Condition
		if branch.TakesNulls {
			condition = &latin.Operation{Operator: "case", Operands: []latin.Expr{taken, no, &latin.Literal{Type: "boolean", Text: "true"}}}
		} else if condition == nil {
			condition = &latin.Operation{Operator: "not", Operands: []latin.Expr{taken}}
		}
		t.needs = needs{}
		defined[branch.Alias] = t.filter(r, condition)
	}
	for alias, branch := range defined {
		t.relations[alias] = branch
	}
}

func qualified(prefix string, values []value) []value {
	return mapped(values, func(v value) value {
		if prefix != "" && v.name != "" {
			v.name = prefix + "::" + v.name
		}
		return v
	})
}

// alignKeys converts the keys of all inputs to common types.
func (t *translator) alignKeys(keys [][]value) {
	if slices.ContainsFunc(keys, func(other []value) bool { return len(other) != len(keys[0]) }) {
		t.fail("the inputs have different numbers of keys")
	}
	for k := range keys[0] {
		for i, key := range t.unify(mapped(keys, func(input []value) value { return input[k] })...) {
			keys[i][k] = key
		}
	}
}

func (t *translator) checkDifferent(inputs []latin.Input) {
	for i, in := range inputs {
		if in.Alias != "" && slices.ContainsFunc(inputs[:i], func(other latin.Input) bool { return other.Alias == in.Alias }) {
			t.fail("%s is given twice: define a second alias for it, as in other = %s", in.Alias, in.Alias)
		}
	}
}

func (t *translator) join(inputs []*relation, s *latin.Statement) *relation {
	if t.checkDifferent(s.Inputs); len(inputs) < 2 || len(inputs) > 2 && (s.KeepsLeft || s.KeepsRight) {
		t.fail("%s takes two or more inputs, and exactly two if it is outer", s.Verb)
	}
	var sources []ast.Source
	var values []value
	var keys [][]value
	for i, r := range inputs {
		b, in, _ := t.over(r)
		if s.Verb == "JOIN" && s.Inputs[i].Keys == nil {
			t.fail("JOIN needs BY, not ALL")
		}
		sources, values = append(sources, b.From), append(values, qualified(s.Inputs[i].Alias, in.fields)...)
		keys = append(keys, in.allValues(s.Inputs[i].Keys))
	}
	t.alignKeys(keys)
	kind := map[[2]bool]ast.JoinKind{{true, false}: ast.LeftJoin, {false, true}: ast.RightJoin, {true, true}: ast.FullJoin}[[2]bool{s.KeepsLeft, s.KeepsRight}]
	source := sources[0]
	for i := 1; i < len(sources); i++ {
		var equalities []ast.Expr
		for k, key := range keys[i] {
			equalities = append(equalities, call("=", keys[0][k].expr, key.expr))
		}
		source = &ast.Join{Kind: kind, Left: source, Right: sources[i], On: t.bounded(joined(ast.And, equalities))}
	}
	return t.selecting(t.from(source), values, nil)
}

func unionOf(blocks []*block) *ast.Query {
	var body ast.Body = &blocks[0].Select
	for _, b := range blocks[1:] {
		body = &ast.SetOperation{All: true, Left: body, Right: &b.Select}
	}
	return &ast.Query{Body: body}
}

func (t *translator) union(inputs []*relation, byName bool) *relation {
	var blocks []*block
	var rows [][]value
	for _, r := range inputs {
		b, in, _ := t.over(r)
		blocks, rows = append(blocks, b), append(rows, in.fields)
	}
	if byName {
		rows = t.alignByName(rows)
	}
	if slices.ContainsFunc(rows, func(row []value) bool { return len(row) != len(rows[0]) || isOpen(fieldsOf(row)) }) {
		// As in Pig, the result has no schema.
		rows = mapped(rows, func(row []value) []value { return []value{scalar(rest, t.loose(row))} })
	}
	for c := range rows[0] {
		column := mapped(rows, func(row []value) value { return row[c] })
		if slices.ContainsFunc(column, func(v value) bool { _, exists := common(v.field, column[0].field); return !exists && v.kind.isScalar() }) {
			column = mapped(column, func(v value) value { return t.to(bytearray, v) })
		}
		for i, v := range t.unify(column...) {
			rows[i][c] = blocks[i].addValue(v)
		}
	}
	return t.define(unionOf(blocks), fieldsOf(rows[0]), nil)
}

func (t *translator) alignByName(rows [][]value) [][]value {
	var all []value
	for _, v := range slices.Concat(rows...) {
		if v.name == "" {
			t.fail("UNION ONSCHEMA needs a name for every field")
		}
		if t.find(all, v.name) < 0 {
			all = append(all, v)
		}
	}
	return mapped(rows, func(row []value) []value {
		aligned := mapped(all, func(v value) value { return scalar(nullKind, null()).named(v.name) })
		for _, v := range row {
			aligned[t.find(all, v.name)] = v
		}
		return aligned
	})
}
