package parser

import (
	"skep/sql/ast"
	"skep/sql/types"
)

var (
	queryWords = words("select with from")
	// queryTailWords may follow a query in parentheses within a larger query.
	queryTailWords = words("union intersect except minus order limit offset fetch sort distribute cluster")
)

// atSubquery reports whether the cursor is at parentheses that hold a query, rather than an expression or a join that
// starts with one.
func (p *parser) atSubquery() bool { return p.at("(") && p.queryStartsAt(1) }

func (p *parser) queryStartsAt(ahead int) bool {
	for ; p.peek(ahead).is("("); ahead++ {
		after := p.peek(p.pastParentheses(ahead))
		if !after.is(")") && after.kind != endToken && !after.in(queryTailWords) {
			return false
		}
	}
	t, next := p.peek(ahead), p.peek(ahead+1)
	return t.in(queryWords) || t.is("values") && (next.is("(") || next.kind == numberToken || next.kind == stringToken) ||
		t.is("table") && next.isName()
}

func (p *parser) query() *ast.Query {
	at := p.here()
	return p.queryAfter(at, p.with(), nil)
}

// queryAfter reads a query whose WITH has been read, and whose first FROM too if from is set.
func (p *parser) queryAfter(at ast.At, with *ast.With, from ast.Source) *ast.Query {
	defer p.leave(p.enter())
	query := &ast.Query{At: at, With: with, Body: p.unions(from)}
	p.queryTail(query)
	p.grow()
	inner, nested := query.Body.(*ast.Query)
	if !nested || with != nil || inner.Limit != nil || inner.Skip != nil || inner.OrderBy != nil ||
		inner.SortBy != nil || inner.DistributeBy != nil {
		return query
	}
	// (SELECT a FROM t) ORDER BY b may sort by what the inner query reads.
	query.With, query.Body = inner.With, inner.Body
	return query
}

func (p *parser) with() *ast.With {
	if !p.accept("with") {
		return nil
	}
	defer p.leave(p.enter())
	with := &ast.With{Recursive: !p.peek(1).is("as") && p.accept("recursive")}
	with.Tables = list(p, func() ast.CommonTable {
		table := ast.CommonTable{At: p.here(), Name: p.name()}
		if p.at("(") {
			table.Columns = p.names()
		}
		p.expect("as")
		if !p.accept("materialized") {
			p.accept("not", "materialized")
		}
		table.Query = parenthesized(p, p.query)
		return table
	})
	return with
}

var setOperators = map[string]ast.SetOperator{"union": ast.Union, "intersect": ast.Intersect, "except": ast.Except, "minus": ast.Except}

// unions reads set operations. INTERSECT binds more tightly than the others, except in Hive.
func (p *parser) unions(from ast.Source) ast.Body {
	if p.dialect.HivePrecedence {
		return p.setOperations(from, p.queryTerm, "union", "intersect", "except", "minus")
	}
	intersections := func(from ast.Source) ast.Body { return p.setOperations(from, p.queryTerm, "intersect") }
	return p.setOperations(from, intersections, "union", "except", "minus")
}

func (p *parser) setOperations(from ast.Source, operand func(ast.Source) ast.Body, operators ...string) ast.Body {
	defer p.leave(p.enter())
	left := operand(from)
	for {
		at, word := p.here(), p.acceptAny(operators...)
		if word == "" {
			return left
		}
		all := p.acceptAny("all", "distinct") == "all"
		left = &ast.SetOperation{At: at, Operator: setOperators[word], All: all, Left: left, Right: operand(nil)}
		p.grow()
	}
}

func (p *parser) queryTerm(from ast.Source) ast.Body {
	at := p.here()
	switch {
	case from != nil:
		return p.selectBlock(from)
	case p.at("("):
		return parenthesized(p, p.query)
	case p.at("values"):
		return p.values()
	case p.accept("table"):
		return selectAll(at, &ast.Table{ObjectName: p.objectName()})
	case p.acceptHive("from"):
		return p.selectBlock(p.from())
	}
	return p.selectBlock(nil)
}

func selectAll(at ast.At, from ast.Source) *ast.Select {
	return &ast.Select{At: at, Items: []ast.SelectItem{{Expr: &ast.Star{At: at}}}, From: from}
}

func (p *parser) queryTail(query *ast.Query) {
	if p.accept("order", "by") {
		query.OrderBy = p.orderItems()
	}
	if p.acceptHive("cluster", "by") {
		query.DistributeBy = p.keys()
		query.SortBy = ascending(query.DistributeBy)
	}
	if p.acceptHive("distribute", "by") {
		query.DistributeBy = p.keys()
	}
	if p.acceptHive("sort", "by") {
		query.SortBy = p.orderItems()
	}
	p.limit(query)
	if query.Skip == nil && p.accept("offset") {
		query.Skip = p.expr()
		p.acceptAny("row", "rows")
		if query.Limit == nil {
			p.limit(query)
		}
	}
	if p.at("for") && !p.accept("for", "read", "only") {
		p.unsupported("row locking")
	}
}

func (p *parser) limit(query *ast.Query) {
	switch {
	case p.accept("limit", "all"):
	case p.accept("limit"):
		query.Limit = p.expr()
		if query.Skip == nil && p.acceptHive(",") {
			query.Skip, query.Limit = query.Limit, p.expr()
		}
	case p.accept("fetch"):
		p.expectAny("first", "next")
		query.Limit = &ast.Literal{At: p.here(), Kind: ast.NumberLiteral, Text: "1"}
		if !p.at("row") && !p.at("rows") {
			query.Limit = p.expr()
		}
		p.expectAny("row", "rows")
		if p.at("with", "ties") {
			p.unsupported("FETCH ... WITH TIES")
		}
		p.expect("only")
	}
}

func (p *parser) values() *ast.Values {
	values := &ast.Values{At: p.here()}
	p.expect("values")
	values.Rows = append(values.Rows, p.firstRow(values))
	for p.accept(",") {
		at, row := p.here(), p.row()
		if len(row) != len(values.Rows[0]) {
			p.invalid(at, "VALUES lists must all be the same length")
		}
		values.Rows = append(values.Rows, row)
	}
	return values
}

func (p *parser) row() []ast.Expr {
	if !p.at("(") {
		return []ast.Expr{p.valueOrDefault()}
	}
	return parenthesizedList(p, p.valueOrDefault)
}

// firstRow may name the columns, as Hive allows.
func (p *parser) firstRow(values *ast.Values) []ast.Expr {
	if !p.at("(") {
		return p.row()
	}
	var names []string
	named := false
	row := parenthesizedList(p, func() ast.Expr {
		value, name := p.valueOrDefault(), ""
		if p.accept("as") || p.atBareAlias() {
			name, named = p.label(), true
		}
		names = append(names, name)
		return value
	})
	if named {
		values.Names = names
	}
	return row
}

func (p *parser) valueOrDefault() ast.Expr {
	if at := p.here(); !p.peek(1).is(".") && p.accept("default") {
		return &ast.Default{At: at}
	}
	return p.expr()
}

// selectBlock reads SELECT and its clauses. from is set if FROM came first.
func (p *parser) selectBlock(from ast.Source) *ast.Select {
	block := &ast.Select{At: p.here(), From: from}
	switch {
	case p.acceptHive("select", "transform", "("):
		block.Items = list(p, p.transformInput)
		p.expect(")")
		block.Transform = p.transform(block.At)
	case p.acceptHive("map"), p.acceptHive("reduce"):
		block.Items = list(p, p.transformInput)
		block.Transform = p.transform(block.At)
	default:
		p.selectList(block)
	}
	if from != nil {
		block.From = p.lateralViews(from)
	} else if p.accept("from") {
		block.From = p.from()
	}
	block.Where = p.condition("where")
	if p.accept("group", "by") {
		block.GroupBy = p.groupBy()
	}
	block.Having = p.condition("having")
	block.Qualify = p.condition("qualify")
	if p.accept("window") {
		block.Windows = list(p, p.namedWindow)
	}
	if block.Qualify == nil {
		block.Qualify = p.condition("qualify")
	}
	return block
}

func (p *parser) condition(keyword string) ast.Expr {
	if p.accept(keyword) {
		return p.expr()
	}
	return nil
}

func (p *parser) selectList(block *ast.Select) {
	p.expect("select")
	if p.accept("distinct", "on") {
		block.DistinctOn = parenthesizedList(p, p.expr)
	} else {
		block.Distinct = p.acceptAny("distinct", "all") == "distinct"
	}
	block.Items = list(p, p.selectItem)
	if p.at("into") {
		p.unsupported("SELECT INTO")
	}
}

func (p *parser) selectItem() ast.SelectItem {
	item := ast.SelectItem{Expr: p.exprOrStar()}
	if _, star := item.Expr.(*ast.Star); star {
		return item
	}
	switch {
	case p.at("as", "("):
		p.acceptHive("as")
		item.Aliases = p.names()
	case p.accept("as") || p.atBareAlias():
		item.Aliases = []string{p.label()}
	}
	return item
}

func (p *parser) namedWindow() ast.NamedWindow {
	name := p.name()
	p.expect("as")
	return ast.NamedWindow{Name: name, Window: p.window()}
}

func (p *parser) transformInput() ast.SelectItem { return ast.SelectItem{Expr: p.exprOrStar()} }

func (p *parser) transform(at ast.At) *ast.Transform {
	transform := &ast.Transform{At: at, Input: p.rowFormat()}
	if p.at("recordwriter") {
		p.unsupported("RECORDWRITER")
	}
	p.expect("using")
	transform.Command = p.singleString()
	if p.accept("as") {
		if p.at("(") {
			transform.Columns = parenthesizedList(p, p.transformOutput)
		} else {
			transform.Columns = list(p, p.transformOutput)
		}
	}
	transform.Output = p.rowFormat()
	if p.at("recordreader") {
		p.unsupported("RECORDREADER")
	}
	return transform
}

func (p *parser) transformOutput() types.Field {
	field := types.Field{Name: p.name(), Type: types.String}
	if p.atBareAlias() && !p.at("row") && !p.at("recordreader") {
		field.Type = p.columnType()
	}
	return field
}
