package translate

import (
	"strconv"

	"skep/sql/ast"
	"skep/sql/types"
)

func call(name string, args ...ast.Expr) *ast.Call { return &ast.Call{Name: name, Args: args} }
func cast(e ast.Expr, t types.Type) ast.Expr       { return &ast.Cast{Operand: e, Type: t} }
func text(value string) ast.Expr                   { return &ast.Literal{Kind: ast.StringLiteral, Text: value} }
func number(n int) ast.Expr                        { return &ast.Literal{Kind: ast.NumberLiteral, Text: strconv.Itoa(n)} }
func truth(b bool) ast.Expr {
	return &ast.Literal{Kind: ast.BooleanLiteral, Text: strconv.FormatBool(b)}
}
func null() ast.Expr              { return &ast.Literal{Kind: ast.NullLiteral} }
func name(column string) ast.Expr { return &ast.Name{Parts: []string{column}} }
func isNull(e ast.Expr) ast.Expr  { return call(ast.IsNull, e) }
func not(e ast.Expr) ast.Expr     { return call(ast.Not, e) }

func when(condition, result, otherwise ast.Expr) ast.Expr {
	return &ast.Case{Whens: []ast.When{{Condition: condition, Result: result}}, Else: otherwise}
}

// joined applies AND or OR to any number of conditions, and gives nil for none.
func joined(operator string, conditions []ast.Expr) ast.Expr {
	switch len(conditions) {
	case 0:
		return nil
	case 1:
		return conditions[0]
	}
	return call(operator, conditions...)
}

func tableName(parts ...string) ast.ObjectName { return ast.ObjectName{Parts: parts} }

// block is a SELECT in the making. Every column of a script has a name of its own, so none needs a qualifier.
type block struct {
	t *translator
	ast.Select
}

func (t *translator) from(source ast.Source) *block { return &block{t, ast.Select{From: source}} }

func (t *translator) newName(prefix string) string {
	t.names++
	return prefix + strconv.Itoa(t.names)
}

// add makes a column, and returns how the block above refers to it.
func (b *block) add(e ast.Expr) ast.Expr {
	column := b.t.newName("c")
	b.Items = append(b.Items, ast.SelectItem{Expr: b.t.bounded(e), Aliases: []string{column}})
	return name(column)
}

func (b *block) addValue(v value) value { return value{field: v.field, expr: b.add(b.t.sql(v))} }

func (b *block) query() *ast.Query { return &ast.Query{Body: &b.Select} }

func (t *translator) derived(query *ast.Query) ast.Source {
	return &ast.Derived{Query: query, Alias: ast.Alias{Name: t.newName("q")}}
}

func (b *block) source() ast.Source { return b.t.derived(b.query()) }

// maxNodes bounds an expression, in which an operand or a nested alias may stand many times.
const maxNodes = 100_000

func (t *translator) size(e ast.Expr) int {
	size, known := t.sizes[e]
	if !known {
		for _, child := range ast.Children(e) {
			size += t.size(child)
		}
		if size++; size > maxNodes {
			t.fail("an expression is too large once its aliases are replaced: compute a part of it in an earlier FOREACH")
		}
		t.sizes[e] = size
	}
	return size
}

func (t *translator) bounded(e ast.Expr) ast.Expr {
	if e != nil {
		t.size(e)
	}
	return e
}
