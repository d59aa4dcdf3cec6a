package parser

import (
	"math"
	"strconv"
	"strings"

	"skep/sql/ast"
	"skep/sql/sqlerr"
)

func (p *parser) from() ast.Source {
	defer p.leave(p.enter())
	source := p.joins()
	for at := p.here(); p.accept(","); at = p.here() {
		source = &ast.Join{At: at, Left: source, Right: p.joins()}
		p.grow()
	}
	return source
}

func (p *parser) joins() ast.Source {
	defer p.leave(p.enter())
	source := p.lateralViews(p.tableTerm())
	// open holds the joins that have no condition yet, for a JOIN b JOIN c ON x ON y.
	var open []*ast.Join
	for {
		p.grow()
		if len(open) > 0 && (p.at("on") || p.at("using", "(")) {
			outer := open[len(open)-1]
			open = open[:len(open)-1]
			source = p.nestUnder(outer, source)
			continue
		}
		join := p.joinOperator()
		if join == nil {
			return source
		}
		join.Left, join.Right = source, p.lateralViews(p.tableTerm())
		if !join.Natural && !p.joinCondition(join) {
			open = append(open, join)
		}
		source = p.lateralViews(join)
	}
}

// nestUnder reads a late condition for outer, which lies on the left spine of tree, and lifts outer to the top.
func (p *parser) nestUnder(outer *ast.Join, tree ast.Source) ast.Source {
	for link := &tree; ; {
		join, ok := (*link).(*ast.Join)
		if !ok {
			p.expected("a join")
			return tree
		}
		if join == outer {
			*link = outer.Right
			outer.Right = tree
			p.joinCondition(outer)
			return outer
		}
		link = &join.Left
	}
}

func (p *parser) joinOperator() *ast.Join {
	join := &ast.Join{At: p.here()}
	if p.dialect.HivePrecedence && p.accept(",") {
		return join
	}
	join.Natural = p.accept("natural")
	switch {
	case p.acceptHive("left", "semi"), p.at("semi", "join") && p.acceptHive("semi"):
		join.Kind = ast.SemiJoin
	case p.acceptHive("left", "anti"), p.at("anti", "join") && p.acceptHive("anti"):
		join.Kind = ast.AntiJoin
	case p.accept("left"):
		join.Kind = ast.LeftJoin
		p.accept("outer")
	case p.accept("right"):
		join.Kind = ast.RightJoin
		p.accept("outer")
	case p.accept("full"):
		join.Kind = ast.FullJoin
		p.accept("outer")
	case p.acceptAny("inner", "cross") == "" && !p.at("join") && !join.Natural:
		return nil
	}
	p.expect("join")
	return join
}

func (p *parser) joinCondition(join *ast.Join) bool {
	switch {
	case p.accept("on"):
		join.On = p.expr()
	case p.at("using", "("):
		p.take()
		join.Using = p.names()
	default:
		return false
	}
	return true
}

func (p *parser) lateralViews(source ast.Source) ast.Source {
	for at := p.here(); p.acceptHive("lateral", "view"); at = p.here() {
		view := &ast.LateralView{At: at, Input: source, Outer: p.accept("outer")}
		view.Call = p.call(p.here(), p.dottedName())
		if p.atBareAlias() {
			view.Alias.Name = p.name()
		}
		if p.accept("as") {
			view.Alias.Columns = list(p, p.name)
		}
		source = view
		p.grow()
	}
	return source
}

func (p *parser) tableTerm() ast.Source {
	at := p.here()
	lateral := p.accept("lateral")
	switch {
	case p.at("uniquejoin") && (p.peek(1).is("preserve") || p.peek(2).is("(") || p.peek(3).is("(")):
		p.unsupported("UNIQUEJOIN")
	case p.at("table", "(", "values"):
		p.acceptHive("table")
	}
	switch {
	case p.atSubquery():
		return &ast.Derived{At: at, Lateral: lateral, Query: parenthesized(p, p.query), Alias: p.alias()}
	case p.at("("):
		source := parenthesized(p, p.from)
		if alias := p.alias(); alias.Name != "" {
			return &ast.Derived{At: at, Query: &ast.Query{At: at, Body: selectAll(at, source)}, Alias: alias}
		}
		return source
	}
	p.acceptOnly()
	name := p.objectName()
	if p.at("(") && !p.atTableOptions() {
		if p.peek(1).is("on") {
			p.unsupported("a partitioned table function")
		}
		function := &ast.TableFunction{At: at, Call: p.call(name.At, name.Parts)}
		function.Ordinality = p.accept("with", "ordinality")
		function.Alias = p.alias()
		return function
	}
	if p.at("(") {
		p.unsupported("overriding table properties in FROM")
	}
	table := &ast.Table{ObjectName: name, AsOf: p.asOf(), Sample: p.sample(), Alias: p.alias()}
	if table.Sample == nil {
		table.Sample = p.sample()
	}
	return table
}

// acceptOnly drops PostgreSQL's ONLY, which means nothing without inheritance.
func (p *parser) acceptOnly() {
	if p.peek(1).isName() && !p.atClause(1) {
		p.accept("only")
	}
}

func (p *parser) atTableOptions() bool { return p.peek(1).kind == stringToken && p.peek(2).is("=") }

func (p *parser) alias() ast.Alias {
	var alias ast.Alias
	startsClause := p.at("semi", "join") || p.at("anti", "join") ||
		(p.at("map") || p.at("reduce")) && (p.peek(1).is("*") || p.peek(1).isLabel() && !p.atClause(1))
	if p.accept("as") || p.atBareAlias() && !startsClause {
		alias.Name = p.label()
		if p.at("(") {
			alias.Columns = p.names()
		}
	}
	return alias
}

var byteUnits = map[string]float64{"b": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30}

func (p *parser) sample() *ast.Sample {
	sample := &ast.Sample{At: p.here(), Kind: ast.SamplePercent}
	if !p.accept("tablesample") {
		return nil
	}
	method := p.acceptAny("bernoulli", "system")
	p.hiveSyntax = p.hiveSyntax || method == ""
	p.expect("(")
	if p.accept("bucket") {
		p.bucketSample(sample)
	} else {
		p.sampleAmount(sample, method != "")
	}
	p.expect(")")
	if p.accept("repeatable") {
		sample.Seed = parenthesized(p, p.expr)
	}
	return sample
}

func (p *parser) bucketSample(sample *ast.Sample) {
	sample.Kind, sample.Bucket = ast.SampleBucket, p.integer("a bucket", 1, math.MaxInt32)
	p.expect("out", "of")
	sample.Buckets = p.integer("the number of buckets", sample.Bucket, math.MaxInt32)
	if p.accept("on") {
		sample.On = p.exprs()
	}
}

func (p *parser) sampleAmount(sample *ast.Sample, isPercentage bool) {
	t := p.peek(0)
	digits := strings.TrimRight(t.text, "bkmg")
	amount, err := strconv.ParseFloat(digits, 64)
	unit, sized := byteUnits[t.text[len(digits):]]
	if err != nil || t.kind == stringToken || !isDigit(t.text[0]) && t.text[0] != '.' || t.kind == wordToken && !sized {
		p.expected("a number")
	}
	p.take()
	sample.Amount = amount
	switch {
	case sized:
		sample.Kind, sample.Amount = ast.SampleBytes, amount*unit
	case !isPercentage && p.expectAny("rows", "percent") == "rows":
		sample.Kind = ast.SampleRows
	case amount > 100:
		p.failAt(t.start, sqlerr.New(sqlerr.InvalidParameterValue, "a sample's percentage must be from 0 to 100"))
	}
}
