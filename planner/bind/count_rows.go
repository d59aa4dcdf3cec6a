package bind

import (
	"slices"

	"skep/exec/plan"
	"skep/sql/ast"
)

// PostgreSQL's count(t.*) counts the rows of t, even those that hold only NULLs, but not those that an outer join makes up.
// So each table of such a query gets a hidden column that is never NULL.
const rowMark = "\x00row"

// countedTable gives the t.* of count(t.*), or nil.
func (b *Binder) countedTable(e ast.Expr) *ast.Star {
	if call, ok := e.(*ast.Call); ok && call.Name == "count" && len(call.Args) == 1 && !call.Distinct && !b.Dialect.HiveFunctions {
		if star, ok := call.Args[0].(*ast.Star); ok && star.Qualifier != nil {
			return star
		}
	}
	return nil
}

func (b *Binder) countsRowsOfATable(s *ast.Select, clauses *ast.Query) (found bool) {
	look := func(e ast.Expr) bool {
		found = found || b.countedTable(e) != nil
		return !found
	}
	for _, item := range s.Items {
		ast.Walk(item.Expr, look)
	}
	for _, item := range clauses.OrderBy {
		ast.Walk(item.Expr, look)
	}
	ast.Walk(s.Having, look)
	ast.Walk(s.Qualify, look)
	return found
}

func (b *Binder) marked(r relation) relation {
	if !b.marksRows || len(r.columns) == 0 {
		return r
	}
	node, mark := b.q.Materialize(r.node, plan.Bool(true))
	column := named{schema: r.columns[0].schema, table: r.columns[0].table, name: rowMark, expr: b.q.Ref(mark[0]), virtual: true}
	return relation{node: node, columns: append(slices.Clip(r.columns), column)}
}

func (k *block) markOf(star *ast.Star) *plan.Expr {
	k.star(star)
	mark, _ := k.scope.find(&ast.Name{At: star.At, Parts: append(slices.Clip(star.Qualifier), rowMark)})
	if mark == nil {
		unsupported(star, "count of this kind of row")
	}
	return mark
}
