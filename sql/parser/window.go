package parser

import (
	"skep/sql/ast"
	"skep/sql/sqlerr"
)

var frameUnits = map[string]ast.FrameUnit{"rows": ast.RowsFrame, "range": ast.RangeFrame, "groups": ast.GroupsFrame}

func (p *parser) window() *ast.Window {
	window := &ast.Window{At: p.here()}
	if !p.accept("(") {
		window.Base = p.name()
		return window
	}
	if _, framed := frameUnits[p.peek(0).text]; p.peek(0).isName() && !framed && !p.peek(1).is("by") {
		window.Base = p.name()
	}
	if p.acceptHive("cluster", "by") {
		window.PartitionBy = p.keys()
		window.OrderBy = ascending(window.PartitionBy)
	}
	if p.accept("partition", "by") || p.acceptHive("distribute", "by") {
		window.PartitionBy = p.keys()
	}
	if p.accept("order", "by") || p.acceptHive("sort", "by") {
		window.OrderBy = p.orderItems()
	}
	if unit := p.acceptAny("rows", "range", "groups"); unit != "" {
		window.Frame = p.frame(frameUnits[unit])
	}
	p.expect(")")
	return window
}

func (p *parser) frame(unit ast.FrameUnit) *ast.Frame {
	at, frame := p.here(), &ast.Frame{Unit: unit, End: ast.Bound{Kind: ast.CurrentRow}}
	between := p.accept("between")
	frame.Start = p.bound()
	if between {
		p.expect("and")
		frame.End = p.bound()
	}
	if frame.Start.Kind > frame.End.Kind || frame.Start.Kind == ast.UnboundedFollowing || frame.End.Kind == ast.UnboundedPreceding {
		p.failAt(at.Offset(), sqlerr.New(sqlerr.WindowingError, "the window frame ends before it starts"))
	}
	switch {
	case p.accept("exclude", "current", "row"):
		frame.Exclude = ast.ExcludeCurrentRow
	case p.accept("exclude", "group"):
		frame.Exclude = ast.ExcludeGroup
	case p.accept("exclude", "ties"):
		frame.Exclude = ast.ExcludeTies
	default:
		p.accept("exclude", "no", "others")
	}
	return frame
}

func (p *parser) bound() ast.Bound {
	switch {
	case p.accept("unbounded", "preceding"):
		return ast.Bound{Kind: ast.UnboundedPreceding}
	case p.accept("unbounded", "following"):
		return ast.Bound{Kind: ast.UnboundedFollowing}
	case p.accept("current", "row"):
		return ast.Bound{Kind: ast.CurrentRow}
	}
	bound := ast.Bound{Kind: ast.Preceding, Offset: p.expr()}
	if p.expectAny("preceding", "following") == "following" {
		bound.Kind = ast.Following
	}
	return bound
}

// keys reads expressions to distribute by. Hive allows parentheses around the list.
func (p *parser) keys() []ast.Expr {
	if p.atWholeList() {
		return parenthesizedList(p, p.expr)
	}
	return p.exprs()
}

var frameWords = words("rows range groups grouping")

// atWholeList reports whether the cursor is at parentheses that hold a clause's whole list.
func (p *parser) atWholeList() bool {
	if !p.at("(") || p.atSubquery() {
		return false
	}
	after := p.pastParentheses(0)
	t := p.peek(after)
	continues := t.in(predicateWords) || t.is("and") || t.is("or") || t.is("is") || t.is("not")
	return t.kind == endToken || t.is(")") || t.in(frameWords) || p.atClause(after) && !continues
}

func (p *parser) orderItems() []ast.OrderItem {
	if p.atWholeList() {
		return parenthesizedList(p, p.orderItem)
	}
	return list(p, p.orderItem)
}

func (p *parser) orderItem() ast.OrderItem {
	item := ast.OrderItem{Expr: p.expr()}
	item.Descending = p.acceptAny("asc", "desc") == "desc"
	item.NullsFirst = item.Descending
	if p.accept("nulls") {
		item.NullsFirst = p.expectAny("first", "last") == "first"
	}
	return item
}

func ascending(keys []ast.Expr) []ast.OrderItem {
	items := make([]ast.OrderItem, len(keys))
	for i, key := range keys {
		items[i].Expr = key
	}
	return items
}
