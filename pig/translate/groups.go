package translate

import (
	"maps"
	"slices"

	"skep/pig/latin"
	"skep/sql/ast"
	"skep/sql/types"
)

// groups is the result of GROUP before anything is asked of it. FOREACH over it becomes GROUP BY, and only a bag that is
// wanted whole is ever built.
type groups struct {
	// rows has the keys, then the fields of each input. With several inputs, it ends with the number of a row's own.
	rows *relation
	keys int
	// conditions are those of later FILTERs, with the aliases that they saw.
	conditions []deferred
}

type deferred struct {
	condition latin.Expr
	relations map[string]*relation
}

func (t *translator) group(inputs []*relation, given []latin.Input) *relation {
	t.checkDifferent(given)
	var blocks []*block
	var keys, fields [][]value
	for i, r := range inputs {
		b, in, _ := t.over(r)
		key := in.allValues(given[i].Keys)
		if given[i].Keys == nil {
			key = []value{scalar(chararray, text("all"))}
		}
		blocks, keys, fields = append(blocks, b), append(keys, key), append(fields, in.fields)
	}
	t.alignKeys(keys)
	var row []value
	for i, b := range blocks {
		row = slices.Clone(keys[i])
		for other, values := range fields {
			for _, v := range values {
				if other != i {
					v.expr = cast(null(), v.sqlType())
				}
				row = append(row, v)
			}
		}
		if len(blocks) > 1 {
			row = append(row, scalar(integer, number(i)))
		}
		row = mapped(row, b.addValue)
	}
	key := keys[0][0].field
	if len(keys[0]) > 1 {
		key = field{kind: tuple, members: fieldsOf(keys[0])}
	}
	grouped := &relation{fields: []field{key.named("group")}, groups: &groups{rows: t.define(unionOf(blocks), fieldsOf(row), nil), keys: len(keys[0])}}
	for i, r := range inputs {
		grouped.fields = append(grouped.fields, field{given[i].Alias, bag, r.fields})
	}
	for i, in := range given {
		if in.Inner {
			isEmpty := &latin.Call{Name: "IsEmpty", Args: []latin.Expr{&latin.Column{Position: i + 1}}}
			grouped = t.filterGroups(grouped, &latin.Operation{Operator: "not", Operands: []latin.Expr{isEmpty}})
		}
	}
	return grouped
}

func (t *translator) filterGroups(r *relation, condition latin.Expr) *relation {
	filtered := *r.groups
	filtered.conditions = append(slices.Clip(filtered.conditions), deferred{condition, maps.Clone(t.relations)})
	result := &relation{fields: r.fields, groups: &filtered}
	// A mistake belongs to this statement.
	t.overGroups(result)
	return result
}

// overGroups gives a block above the GROUP BY, to which each aggregate that the scope's bags are asked for is added.
func (t *translator) overGroups(r *relation) (*block, *scope) {
	source, row, _ := t.read(r.groups.rows)
	grouping := t.from(source)
	keys, several := row[:r.groups.keys], len(r.fields) > 2
	grouping.GroupBy = &ast.GroupBy{Keys: t.exprs(keys)}
	input := row[len(row)-1].expr
	if several {
		// Null keys match nothing in another input.
		hasNull := joined(ast.Or, mapped(t.exprs(keys), isNull))
		grouping.GroupBy.Keys = append(grouping.GroupBy.Keys, when(hasNull, input, cast(null(), types.Int)))
	}
	keys, row = mapped(keys, grouping.addValue), row[len(keys):]
	key := keys[0]
	if len(keys) > 1 {
		key = t.tupleOf(keys)
	}
	in := &scope{translator: t, fields: []value{key.named("group")}}
	for i, f := range r.fields[1:] {
		members := rows{isGroup: true, values: row[:len(f.members)], aggregate: func(aggregate *ast.Call) ast.Expr { return grouping.add(aggregate) }}
		if row = row[len(f.members):]; several {
			members = members.where(call("=", input, number(i)))
		}
		in.fields = append(in.fields, members.asValue(f.name))
	}
	above, now := t.from(grouping.source()), t.relations
	above.Where = joined(ast.And, mapped(r.groups.conditions, func(d deferred) ast.Expr {
		t.relations = d.relations
		return in.condition(d.condition)
	}))
	t.relations = now
	return above, in
}
