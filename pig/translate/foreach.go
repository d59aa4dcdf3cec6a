package translate

import (
	"cmp"
	"slices"

	"skep/pig/latin"
	"skep/sql/ast"
)

func (t *translator) foreach(r *relation, s *latin.Statement) *relation {
	var b *block
	var in *scope
	var order []ast.OrderItem
	if r.groups != nil {
		b, in = t.overGroups(r)
	} else {
		b, in, order = t.over(r)
	}
	in.aliases = map[string]value{}
	for _, nested := range s.Nested {
		in.aliases[nested.Alias] = in.value(nested.Value).named(nested.Alias)
	}
	// The items are computed below, and their bags are flattened above.
	above := t.from(b.source())
	var all []value
	for _, item := range s.Items {
		var values []value
		for _, v := range in.generated(item) {
			if v = b.addValue(v); v.kind == bag && item.Flatten && !in.flattensTuple {
				values = append(values, above.flatten(v)...)
			} else {
				values = append(values, v)
			}
		}
		all = append(all, t.renamed(values, item)...)
	}
	for i := range order {
		order[i].Expr = b.add(order[i].Expr)
	}
	t.bounded(b.Where)
	t.checkNames(fieldsOf(all))
	return t.selecting(above, all, order)
}

func (t *translator) checkNames(fields []field) {
	seen := map[string]bool{}
	for _, f := range fields {
		if f.name != "" && seen[f.name] {
			t.fail("two fields are named %s: rename one with AS", f.name)
		}
		seen[f.name] = true
	}
}

// generated gives an item's values, with a tuple flattened, and a bag not yet.
func (s *scope) generated(item latin.Item) []value {
	values := s.values(item.Value)
	if s.flattensTuple = item.Flatten && len(values) == 1 && values[0].kind == tuple; s.flattensTuple {
		return qualified(values[0].name, membersOf(values[0].members, values[0].expr))
	}
	return values
}

// flatten gives a row for each of a bag's tuples: none if it is empty, and one of nulls if it is null.
func (b *block) flatten(v value) []value {
	element := b.t.newName("c")
	nulls := cast(call("array", null()), v.sqlType())
	b.From = &ast.LateralView{
		Input: b.From, Call: call("explode", call("coalesce", v.expr, nulls)), Alias: ast.Alias{Name: b.t.newName("q"), Columns: []string{element}},
	}
	return qualified(v.name, unpack(v.members, name(element)))
}

// renamed applies AS, which also gives a schema to fields that had none.
func (t *translator) renamed(values []value, item latin.Item) (named []value) {
	declared, open := item.As, isOpen(fieldsOf(values))
	if len(declared) > 1 && len(values) == 1 && values[0].kind == tuple && !item.Flatten {
		declared = []latin.Field{{Name: values[0].name, Type: "tuple", Members: declared}}
	}
	if declared == nil {
		return values
	} else if len(declared) != len(values) && !open {
		t.fail("AS names %d fields, but there are %d: (%s)", len(declared), len(values), describe(fieldsOf(values)))
	}
	for i, f := range declared {
		named = append(named, t.declare(t.position(values, i), f))
	}
	return named
}

func (t *translator) declare(v value, f latin.Field) value {
	if f.Type == "" || f.Members == nil && f.Type == v.kind.String() {
		return v.named(f.Name)
	}
	wanted := t.declared(f, v.field)
	if v.kind == tuple && wanted.kind == tuple {
		built := t.tupleOf(t.renamed(membersOf(v.members, v.expr), latin.Item{As: f.Members, Flatten: true}))
		built.expr = when(isNull(v.expr), null(), built.expr)
		return built.named(f.Name)
	}
	return t.convert(v, wanted).named(f.Name)
}

// declared gives a field's type. What it leaves out is as in like, or else a bytearray.
func (t *translator) declared(f latin.Field, like field) field {
	if f.Type == "" {
		like.kind = cmp.Or(like.kind, bytearray)
		return like.named(f.Name)
	}
	result := field{name: f.Name, kind: t.kindNamed(f.Type)}
	members := append(slices.Clone(like.members), make([]field, len(f.Members))...)
	for i, member := range f.Members {
		result.members = append(result.members, t.declared(member, members[i]))
	}
	return result
}
