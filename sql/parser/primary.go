package parser

import (
	"encoding/hex"
	"strconv"
	"strings"

	"skep/sql/ast"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

var (
	// bareFunctions are called without parentheses.
	bareFunctions = map[string]string{
		"current_date": "current_date", "current_timestamp": "current_timestamp", "localtimestamp": "localtimestamp",
		"current_user": "current_user", "current_role": "current_user", "session_user": "session_user",
		"current_schema": "current_schema", "current_catalog": "current_database",
	}
	intervalUnits = words("year quarter month week day hour minute second")
	literalTypes  = words(`date timestamp timestamptz timestamplocaltz time text varchar char bool boolean int integer int2 int4
		int8 smallint bigint numeric decimal real float4 float8 json jsonb uuid bytea name oid regclass`)
)

func unsupportedCollation(name string) *sqlerr.Error {
	return sqlerr.Unsupported("the collation " + name).WithHint("Text is ordered by its bytes.")
}

func stringLiteral(at ast.At, text string) *ast.Literal {
	return &ast.Literal{At: at, Kind: ast.StringLiteral, Text: text}
}

func (p *parser) primary() ast.Expr {
	at, t := p.here(), p.peek(0)
	afterSign := p.index > 0 && (p.tokens[p.index-1].is("+") || p.tokens[p.index-1].is("-"))
	switch {
	case t.kind == numberToken:
		return p.withUnit(p.number(), afterSign || p.dialect.HiveDateArithmetic)
	case t.kind == stringToken:
		return p.withUnit(stringLiteral(at, p.stringValue()), afterSign || p.dialect.HiveDateArithmetic)
	case t.kind == parameterToken:
		return p.parameter()
	case p.atSubquery():
		return &ast.Subquery{At: at, Query: parenthesized(p, p.query)}
	case t.is("("):
		items := parenthesizedList(p, p.expr)
		if len(items) > 1 {
			return &ast.Row{At: at, Items: items}
		}
		return p.withUnit(items[0], p.dialect.HiveDateArithmetic)
	case t.kind == wordToken:
		if e := p.keywordExpr(); e != nil {
			return e
		}
	}
	if !t.isName() {
		p.expected("an expression")
	}
	parts := p.dottedName()
	switch {
	case p.at("("):
		return p.call(at, parts)
	case p.accept(".", "*"):
		return &ast.Star{At: at, Qualifier: parts}
	}
	return &ast.Name{At: at, Parts: parts}
}

func (p *parser) number() *ast.Literal {
	t := p.take()
	p.hiveSyntax = p.hiveSyntax || t.suffix != types.KindNull
	return &ast.Literal{At: ast.At(t.start), Kind: ast.NumberLiteral, Text: t.text, Suffix: t.suffix}
}

func (p *parser) parameter() ast.Expr {
	t := p.take()
	n, err := strconv.Atoi(t.text)
	if err != nil || n < 1 || n > MaxParameters {
		p.failAt(t.start, sqlerr.New(sqlerr.UndefinedParameter, "parameters are numbered from $1 to $%d", MaxParameters))
	}
	p.parameters = max(p.parameters, n)
	return &ast.Parameter{At: ast.At(t.start), Number: n}
}

// keywordExpr reads a form that starts with a keyword, or returns nil.
func (p *parser) keywordExpr() ast.Expr {
	at, word, next := p.here(), p.peek(0).text, p.peek(1)
	switch {
	case p.accept("null"):
		return &ast.Literal{At: at}
	case p.acceptAny("true", "false") != "":
		return &ast.Literal{At: at, Kind: ast.BooleanLiteral, Text: word}
	case p.accept("case"):
		return p.caseExpr(at)
	case p.at("_utf", "-") && p.peek(2).text == "8":
		return p.utf8Literal()
	case word == "exists" && next.is("("):
		p.take()
		return &ast.Subquery{At: at, Kind: ast.ExistsSubquery, Query: parenthesized(p, p.query)}
	case word == "array" && next.is("["):
		p.take()
		return p.arrayItems()
	case word == "array" && next.is("(") && p.peek(2).in(queryWords):
		p.take()
		return &ast.Subquery{At: at, Kind: ast.ArraySubquery, Query: parenthesized(p, p.query)}
	case word == "interval" && p.atIntervalValue():
		return p.interval()
	case literalTypes[word] && next.kind == stringToken, word == "timestamp" && (next.is("with") || next.is("without")) &&
		(p.peek(2).is("time") || p.peek(2).is("local")), word == "double" && next.is("precision"):
		cast := &ast.Cast{At: at, Literal: true}
		cast.Type, cast.SystemType = p.baseType()
		cast.Operand = stringLiteral(p.here(), p.stringValue())
		return withObjectCasts(cast)
	case bareFunctions[word] != "" && !next.is("(") && !next.is("."):
		p.take()
		return &ast.Call{At: at, Name: bareFunctions[word]}
	case word == "user" && !p.dialect.HiveFunctions && !next.is("(") && !next.is("."):
		p.take()
		return &ast.Call{At: at, Name: "current_user"}
	case next.is("("):
		return p.specialCall()
	}
	return nil
}

// utf8Literal reads Hive's _UTF-8 'text' and _UTF-8 0x74657874.
func (p *parser) utf8Literal() ast.Expr {
	at := p.here()
	p.index += 3
	if p.atString() {
		return stringLiteral(at, p.stringValue())
	}
	digits, prefixed := strings.CutPrefix(p.peek(0).text, "0x")
	text, err := hex.DecodeString(digits)
	if !prefixed || err != nil {
		p.expected("a string or hexadecimal digits")
	}
	p.take()
	return stringLiteral(at, string(text))
}

func (p *parser) caseExpr(at ast.At) ast.Expr {
	node := &ast.Case{At: at}
	if !p.at("when") {
		node.Operand = p.expr()
	}
	p.expect("when")
	for more := true; more; more = p.accept("when") {
		condition := p.expr()
		p.expect("then")
		node.Whens = append(node.Whens, ast.When{Condition: condition, Result: p.expr()})
	}
	if p.accept("else") {
		node.Else = p.expr()
	}
	p.expect("end")
	return node
}

func (p *parser) arrayItems() ast.Expr {
	defer p.leave(p.enter())
	call := &ast.Call{At: p.here(), Name: "array"}
	p.expect("[")
	if p.at("[") {
		call.Args = list(p, p.arrayItems)
	} else if !p.at("]") {
		call.Args = p.exprs()
	}
	p.expect("]")
	p.grow()
	return call
}

func (t *token) unit() string {
	if unit := strings.TrimSuffix(t.text, "s"); t.kind == wordToken && intervalUnits[unit] {
		return unit
	}
	return ""
}

// atIntervalValue tells the keyword INTERVAL from a column of that name.
func (p *parser) atIntervalValue() bool {
	switch next := p.peek(1); {
	case next.kind == stringToken || next.kind == numberToken || next.kind == parameterToken || next.is("("):
		return true
	case next.is("-") || next.is("+"):
		return p.peek(3).unit() != ""
	default:
		return next.isName() && p.peek(2).unit() != ""
	}
}

func (p *parser) interval() ast.Expr {
	node := &ast.Interval{At: ast.At(p.take().start)}
	at := p.here()
	switch sign := p.acceptAny("-", "+"); {
	case p.peek(0).kind == numberToken:
		number := p.number()
		number.Text = strings.TrimPrefix(sign, "+") + number.Text
		node.Value = number
	case sign != "":
		p.expected("a number")
	case p.atString():
		node.Value = stringLiteral(at, p.stringValue())
	case p.at("("):
		node.Value = parenthesized(p, p.expr)
	default:
		node.Value = p.primary()
	}
	p.units(node)
	return node
}

// withUnit makes Hive's `3 days` of a value that a unit follows. Where that is not allowed, the word is an alias.
func (p *parser) withUnit(value ast.Expr, allowed bool) ast.Expr {
	if !allowed || p.peek(0).unit() == "" {
		return value
	}
	node := &ast.Interval{At: ast.At(value.Offset()), Value: value}
	p.units(node)
	return node
}

func (p *parser) units(node *ast.Interval) {
	if node.From = p.peek(0).unit(); node.From == "" {
		return
	}
	p.take()
	if p.at("(") && p.peek(1).kind == numberToken {
		p.skipParentheses() // the most digits that the value has
	}
	if p.accept("to") {
		if node.To = p.peek(0).unit(); node.To == "" {
			p.expected("a unit of time")
		}
		p.take()
	}
}
