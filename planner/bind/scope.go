package bind

import (
	"cmp"
	"slices"
	"strings"

	"skep/exec/plan"
	"skep/planner/logical"
	"skep/sql/ast"
	"skep/sql/spelling"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// named is a column as a statement can refer to it.
type named struct {
	schema, table, name string
	expr                *plan.Expr
	// qualifiedOnly hides a column that USING has merged; virtual hides one from * alone.
	qualifiedOnly, virtual bool
	// denied is the error for referring to it. Only find and star lead from a statement to a column, and both check it.
	denied error
}

// relation is a plan, and names for its columns.
type relation struct {
	node    *logical.Node
	columns []named
}

func (r relation) exprs() []*plan.Expr {
	exprs := make([]*plan.Expr, len(r.columns))
	for i, column := range r.columns {
		exprs[i] = column.expr
	}
	return exprs
}

// over gives the same names to other expressions of another plan.
func (r relation) over(node *logical.Node, exprs []*plan.Expr) relation {
	columns := slices.Clone(r.columns)
	for i := range columns {
		columns[i].expr = exprs[i]
	}
	return relation{node: node, columns: columns}
}

// addColumn makes r's node define one more column.
func (b *Binder) addColumn(r *relation, field types.Field) {
	id := b.q.NewColumn(field.Name, field.Type)
	r.node.Columns, r.columns = append(r.node.Columns, id), append(r.columns, named{name: field.Name, expr: b.q.Ref(id)})
}

// materialize makes each of r's columns a column of its plan.
func (b *Binder) materialize(r relation) (relation, []plan.Column) {
	node, ids := b.q.Materialize(r.node, r.exprs()...)
	for i, id := range ids {
		if info := &b.q.Columns[id]; info.Name == "" {
			info.Name = r.columns[i].name
		}
	}
	return r.over(node, b.q.Refs(ids)), ids
}

// asTable is materialize, but two names never share a column: a grouping set may then hold one without the other.
func (b *Binder) asTable(r relation) (relation, []plan.Column) {
	r, ids := b.materialize(r)
	var seen logical.Set
	var copies []plan.Column
	var originals []*plan.Expr
	for i, id := range ids {
		if seen.Has(id) {
			ids[i] = b.q.Twins(ids[i : i+1])[0]
			copies, originals = append(copies, ids[i]), append(originals, b.q.Ref(id))
		}
		seen.Add(id)
	}
	return r.over(r.node.Define(copies, originals), b.q.Refs(ids)), ids
}

// share lets a relation be read several times and computed once. Each call of the result gives a new reader.
func (b *Binder) share(name string, r relation) func() relation {
	r, ids := b.asTable(r)
	shared := &logical.Shared{Name: name, Plan: r.node}
	return func() relation {
		reader := b.q.Reuse(shared, ids)
		return r.over(reader, b.q.Refs(reader.Columns))
	}
}

func (r relation) aliased(at placed, alias ast.Alias) relation {
	if len(alias.Columns) > len(r.columns) {
		fail(at, sqlerr.InvalidColumnReference, "%s has %d columns, but %d names are given", alias.Name, len(r.columns), len(alias.Columns))
	}
	r.columns = slices.Clone(r.columns)
	for i := range r.columns {
		if alias.Name != "" {
			r.columns[i].schema, r.columns[i].table = "", alias.Name
		}
		if i < len(alias.Columns) {
			r.columns[i].name = alias.Columns[i]
		}
	}
	return r
}

// scope is the columns in sight: those of one query block, and then those of the blocks around it.
type scope struct {
	columns []named
	outer   *scope
	// block is nil for the left side of a lateral join.
	block *block
}

func sameSchema(a, b string) bool {
	isDefault := func(name string) bool { return name == "default" || name == "public" }
	return a == b || isDefault(a) && isDefault(b)
}

// belongsTo tests a qualifier of the form [[database.]schema.]table.
func (c named) belongsTo(qualifier []string) bool {
	n := len(qualifier)
	if n == 0 {
		return !c.qualifiedOnly
	}
	return n <= 3 && c.table == qualifier[n-1] && (n == 1 || sameSchema(c.schema, qualifier[n-2]))
}

// find looks in this block alone. What is left of the name picks fields of a struct.
func (s *scope) find(name *ast.Name) (found *plan.Expr, fields []string) {
	for last := min(len(name.Parts), 4) - 1; last >= 0; last-- {
		var denied error
		for _, column := range s.columns {
			if column.name != name.Parts[last] || !column.belongsTo(name.Parts[:last]) {
				continue
			}
			if found != nil && !found.Equal(column.expr) {
				check(name, sqlerr.New(sqlerr.AmbiguousColumn, "column reference %q is ambiguous", strings.Join(name.Parts, ".")).
					WithHint("Put the table's name or alias before it."))
			}
			found, denied = column.expr, cmp.Or(denied, column.denied)
		}
		if found != nil && (last == len(name.Parts)-1 || found.Type.IsNested()) {
			check(name, denied)
			return found, name.Parts[last+1:]
		}
		found = nil
	}
	return nil, nil
}

func (s *scope) missing(name *ast.Name) error {
	var names []string
	knownTable := len(name.Parts) == 1
	for ; s != nil; s = s.outer {
		for _, column := range s.columns {
			names = append(names, column.name)
			knownTable = knownTable || column.belongsTo(name.Parts[:len(name.Parts)-1])
		}
	}
	if !knownTable {
		return sqlerr.New(sqlerr.UndefinedTable, "missing FROM-clause entry for table %q", name.Parts[len(name.Parts)-2])
	}
	err := sqlerr.New(sqlerr.UndefinedColumn, "column %q does not exist", strings.Join(name.Parts, "."))
	if closest, ok := spelling.Closest(name.Parts[len(name.Parts)-1], names); ok {
		return err.WithHint("Did you mean %s?", closest)
	}
	return err
}

func (k *block) name(name *ast.Name) *plan.Expr {
	found, fields := k.scope.find(name)
	if alias := k.outputNamed(name); alias != nil && (found == nil || k.prefersAlias(found)) {
		return alias
	}
	if found == nil && len(name.Parts) == 1 && name.Parts[0] == "grouping__id" && k.grouping != nil {
		return k.q.Ref(k.grouping.setID(k.q))
	}
	for s := k.scope.outer; found == nil && s != nil; s = s.outer {
		found, fields = s.find(name)
	}
	if found == nil {
		check(name, k.scope.missing(name))
	}
	for _, field := range fields {
		found = k.field(name, found, field)
	}
	return found
}

func (b *Binder) field(at placed, of *plan.Expr, name string) *plan.Expr {
	holder := of.Type
	if holder.Kind == types.KindArray {
		holder = holder.Element()
	}
	if holder.Kind != types.KindStruct {
		fail(at, sqlerr.DatatypeMismatch, "a value of type %s has no field %q", of.Type, name)
	}
	index := slices.IndexFunc(holder.Fields, func(field types.Field) bool { return strings.EqualFold(field.Name, name) })
	if index < 0 {
		fail(at, sqlerr.UndefinedColumn, "%s has no field %q", holder, name)
	}
	return b.call(at, "field", of, plan.Const(types.Value{Int: int64(index)}, types.Int))
}

// star lists the columns that * or t.* stands for.
func (k *block) star(star *ast.Star) []named {
	var columns []named
	for _, column := range k.scope.columns {
		if !column.virtual && column.belongsTo(star.Qualifier) {
			check(star, column.denied)
			columns = append(columns, named{name: column.name, expr: column.expr})
		}
	}
	if columns != nil {
		return columns
	}
	if star.Qualifier == nil {
		fail(star, sqlerr.SyntaxError, "* needs a table to read from")
	}
	whole, fields := k.scope.find(&ast.Name{At: star.At, Parts: star.Qualifier})
	if whole == nil || len(fields) > 0 || whole.Type.Kind != types.KindStruct {
		fail(star, sqlerr.UndefinedTable, "missing FROM-clause entry for table %q", strings.Join(star.Qualifier, "."))
	}
	for _, field := range whole.Type.Fields {
		columns = append(columns, named{name: field.Name, expr: k.field(star, whole, field.Name)})
	}
	return columns
}
