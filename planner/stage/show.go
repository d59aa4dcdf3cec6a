package stage

import (
	"fmt"
	"strings"
	"unicode"

	"skep/exec/convert"
	"skep/exec/function"
	"skep/exec/plan"
	"skep/planner/logical"
)

// maxShown bounds the items of a list in EXPLAIN.
const maxShown = 20

func list[T any](items []T, separator string, show func(T) string) string {
	var shown []string
	for _, item := range items[:min(len(items), maxShown)] {
		shown = append(shown, show(item))
	}
	if len(items) > maxShown {
		shown = append(shown, fmt.Sprintf("%d more", len(items)-maxShown))
	}
	return strings.Join(shown, separator)
}

func (b *builder) expected(n *logical.Node) string {
	return fmt.Sprintf(" (about %.0f rows)", b.model.Rows(n))
}

func (b *builder) names(columns []plan.Column) string { return b.show(b.q.Refs(columns)...) }

func (b *builder) show(exprs ...*plan.Expr) string { return list(exprs, ", ", b.showExpr) }

func (b *builder) showExpr(e *plan.Expr) string {
	switch e.Op {
	case plan.OpColumn:
		if name := b.q.Columns[e.Column].Name; name != "" {
			return name
		}
		return fmt.Sprintf("#%d", e.Column)
	case plan.OpConst:
		if e.IsNull() {
			return "NULL"
		}
		shown := convert.Style{Hive: true, Zone: b.q.Env.TimeZone}.Format(e.Type, *e.Value)
		if e.Type.IsText() || e.Type.IsDatetime() {
			return "'" + shown + "'"
		}
		return shown
	case plan.OpAnd:
		return "(" + list(e.Args, " AND ", b.showExpr) + ")"
	case plan.OpOr:
		return "(" + list(e.Args, " OR ", b.showExpr) + ")"
	case plan.OpCase:
		return "case(" + b.show(e.Args...) + ")"
	case plan.OpCoalesce:
		if len(e.Args) == 1 {
			return b.show(e.Args...)
		}
		return "coalesce(" + b.show(e.Args...) + ")"
	}
	// An id is the function's name, and after a dot which of its kinds this is.
	name, _, _ := strings.Cut(string(e.Func), ".")
	switch {
	case function.IsCast(e.Func):
		return fmt.Sprintf("cast(%s as %s)", b.show(e.Args...), e.Type)
	case len(e.Args) == 2 && !unicode.IsLetter(rune(name[0])):
		return "(" + list(e.Args, " "+name+" ", b.showExpr) + ")"
	}
	return name + "(" + b.show(e.Args...) + ")"
}

func (b *builder) showCalls(calls []plan.WindowCall) string {
	return list(calls, ", ", func(call plan.WindowCall) string {
		if call.Distinct {
			return fmt.Sprintf("%s(DISTINCT %s)", call.Func, b.show(call.Args...))
		}
		if call.Filter != nil {
			return fmt.Sprintf("%s(%s) FILTER %s", call.Func, b.show(call.Args...), b.show(call.Filter))
		}
		return fmt.Sprintf("%s(%s)", call.Func, b.show(call.Args...))
	})
}

func (b *builder) showOrder(order []plan.SortKey) string {
	return list(order, ", ", func(key plan.SortKey) string {
		if key.Descending {
			return b.showExpr(b.q.Ref(key.Column)) + " DESC"
		}
		return b.showExpr(b.q.Ref(key.Column))
	})
}
