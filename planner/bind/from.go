package bind

import (
	"slices"
	"strings"

	"skep/exec/plan"
	"skep/planner/logical"
	"skep/sql/ast"
	"skep/sql/sqlerr"
)

// source binds a FROM clause. Each column of the result is a column of its plan.
func (b *Binder) source(source ast.Source, outer *scope) relation {
	switch source := source.(type) {
	case *ast.Table:
		return b.marked(b.sample(b.table(source).aliased(source, source.Alias), source))
	case *ast.Derived:
		result, _ := b.asTable(b.query(source.Query, outer))
		return b.marked(result.aliased(source, source.Alias))
	case *ast.TableFunction:
		return b.marked(b.tableFunction(source, outer))
	case *ast.LateralView:
		return b.lateralView(source, outer)
	case *ast.Join:
		return b.join(source, outer)
	}
	return b.multiInsert()
}

func (b *Binder) tableFunction(f *ast.TableFunction, outer *scope) relation {
	alias := f.Alias
	if alias.Name == "" {
		alias.Name = f.Call.Name
	}
	if strings.HasPrefix(f.Call.Name, "pg_") && len(f.Call.Args) == 0 {
		// PostgreSQL's functions that list things are system tables here.
		return b.table(&ast.Table{ObjectName: ast.ObjectName{At: f.At, Parts: []string{"pg_catalog", f.Call.Name}}}).aliased(f, alias)
	}
	if files, ok := b.readFiles(f.Call); ok {
		return files.aliased(f, alias)
	}
	if f.Ordinality {
		unsupported(f, "WITH ORDINALITY")
	}
	k := b.newBlock(relation{node: logical.OneRow()}, outer, "a function in FROM")
	args := k.exprs(f.Call.Args)
	k.flush()
	result := b.generate(f, f.Call.Name, args, k.node)
	if len(result.columns) == 1 && !b.Dialect.HiveFunctions {
		result.columns[0].name = alias.Name
	}
	return result.aliased(f, alias)
}

func (b *Binder) lateralView(view *ast.LateralView, outer *scope) relation {
	input := b.source(view.Input, outer)
	k := b.newBlock(input, outer, "LATERAL VIEW")
	args := k.exprs(view.Call.Args)
	k.flush()
	generated := b.generate(view, view.Call.Name, args, k.node)
	if generated.node.Op != logical.Generate {
		fail(view.Call, sqlerr.WrongObjectType, "%s is not a table-generating function", view.Call.Name)
	}
	if view.Alias.Columns != nil && len(view.Alias.Columns) != len(generated.columns) {
		fail(view, sqlerr.InvalidColumnReference, "%s gives %d columns, but %d names are given", view.Call.Name, len(generated.columns), len(view.Alias.Columns))
	}
	if view.Outer {
		generated.node.Kind = logical.Left
	}
	return relation{node: generated.node, columns: slices.Concat(input.columns, generated.aliased(view, view.Alias).columns)}
}

func seesLeft(source ast.Source) bool {
	derived, isDerived := source.(*ast.Derived)
	_, isFunction := source.(*ast.TableFunction)
	return isFunction || isDerived && derived.Lateral
}

var joinKinds = map[ast.JoinKind]logical.JoinKind{
	ast.InnerJoin: logical.Inner, ast.LeftJoin: logical.Left, ast.RightJoin: logical.Left,
	ast.FullJoin: logical.Full, ast.SemiJoin: logical.Semi, ast.AntiJoin: logical.Anti,
}

func (b *Binder) join(join *ast.Join, outer *scope) relation {
	left, rightScope := b.source(join.Left, outer), outer
	lateral := seesLeft(join.Right) && join.Kind != ast.RightJoin && join.Kind != ast.FullJoin
	if lateral {
		rightScope = &scope{columns: left.columns, outer: outer}
	}
	right, kind := b.source(join.Right, rightScope), joinKinds[join.Kind]
	both := relation{columns: slices.Concat(left.columns, right.columns)}
	if len(right.columns) > 0 {
		if name := right.columns[0]; name.table != "" && slices.ContainsFunc(left.columns, func(c named) bool { return c.table == name.table && c.schema == name.schema }) {
			fail(join.Right, sqlerr.DuplicateAlias, "table name %q is given more than once", name.table)
		}
	}
	var conditions []*plan.Expr
	k := b.newBlock(both, outer, "a join's condition")
	if join.On != nil {
		conditions = append(conditions, k.condition(join.On))
	} else if join.Natural || join.Using != nil {
		conditions, both.columns = b.using(join, left, right)
	}
	if !kind.EmitsRight() {
		both.columns = left.columns
	}
	if join.Kind == ast.RightJoin {
		left, right = right, left
	}
	connect := func(conditions ...*plan.Expr) *logical.Node {
		node := logical.NewJoin(kind, left.node, right.node, conditions...)
		if lateral {
			return b.dependentJoin(join, node)
		}
		return node
	}
	switch {
	case kind == logical.Inner:
		k.node = connect()
		k.flush()
		both.node = k.node.Where(conditions...)
	case k.steps != nil:
		// With subqueries in it, the condition becomes a filter on the right side, which then depends on the left.
		if kind == logical.Full {
			unsupported(join, "a subquery in the condition of a FULL JOIN")
		}
		k.node = right.node
		k.flush()
		right.node, lateral = k.node.Where(conditions...), true
		both.node = connect()
	default:
		both.node = connect(conditions...)
	}
	both, _ = b.materialize(both)
	return both
}

// using gives the conditions of a USING or NATURAL join, and its columns: the merged ones, and then all the others.
func (b *Binder) using(join *ast.Join, left, right relation) (conditions []*plan.Expr, columns []named) {
	names := join.Using
	if join.Natural {
		for _, column := range left.columns {
			if !column.virtual && !column.qualifiedOnly && slices.ContainsFunc(right.columns, func(other named) bool { return other.name == column.name }) {
				names = append(names, column.name)
			}
		}
	}
	for _, name := range names {
		reference := &ast.Name{At: join.At, Parts: []string{name}}
		pair := []*plan.Expr{b.newBlock(left, nil, "USING").name(reference), b.newBlock(right, nil, "USING").name(reference)}
		conditions = append(conditions, b.call(join, "=", pair...))
		merged := pair[0]
		switch join.Kind {
		case ast.RightJoin:
			merged = pair[1]
		case ast.FullJoin:
			merged = b.coalesce(join, pair)
		}
		columns = append(columns, named{name: name, expr: merged})
	}
	for _, column := range slices.Concat(left.columns, right.columns) {
		column.qualifiedOnly = column.qualifiedOnly || slices.Contains(names, column.name)
		columns = append(columns, column)
	}
	return conditions, columns
}
