package parser

import (
	"strings"

	"skep/sql/ast"
)

// precedence rises with how tightly an operator binds.
type precedence uint8

const (
	noOperator precedence = iota
	orLevel
	andLevel
	notLevel
	isLevel
	comparisonLevel
	predicateLevel // BETWEEN, IN, LIKE
	otherLevel
	hiveBitAndLevel
	hiveConcatLevel
	additionLevel
	multiplicationLevel
	caretLevel
	zoneLevel
	unaryLevel
)

type operator struct {
	name    string
	level   precedence
	negated bool
	hive    bool
}

var binaryOperators = map[string]operator{
	"=": {name: "=", level: comparisonLevel}, "==": {name: "=", level: comparisonLevel, hive: true},
	"<>": {name: "<>", level: comparisonLevel}, "!=": {name: "<>", level: comparisonLevel},
	"<": {name: "<", level: comparisonLevel}, "<=": {name: "<=", level: comparisonLevel},
	">": {name: ">", level: comparisonLevel}, ">=": {name: ">=", level: comparisonLevel},
	"<=>": {name: ast.NotDistinct, level: comparisonLevel, hive: true},

	"like": {name: ast.Like, level: predicateLevel}, "ilike": {name: ast.ILike, level: predicateLevel},
	"rlike":  {name: ast.RLike, level: predicateLevel, hive: true},
	"regexp": {name: ast.RLike, level: predicateLevel, hive: true},

	"~": {name: ast.RLike, level: otherLevel}, "!~": {name: ast.RLike, level: otherLevel, negated: true},
	"~*": {name: ast.IRLike, level: otherLevel}, "!~*": {name: ast.IRLike, level: otherLevel, negated: true},
	"~~": {name: ast.Like, level: otherLevel}, "!~~": {name: ast.Like, level: otherLevel, negated: true},
	"~~*": {name: ast.ILike, level: otherLevel}, "!~~*": {name: ast.ILike, level: otherLevel, negated: true},
	"||": {name: "||", level: otherLevel}, "&": {name: "&", level: otherLevel}, "|": {name: "|", level: otherLevel},
	"#": {name: "^", level: otherLevel}, "<<": {name: "<<", level: otherLevel}, ">>": {name: ">>", level: otherLevel},
	"->": {name: "->", level: otherLevel}, "->>": {name: "->>", level: otherLevel},
	"#>": {name: "#>", level: otherLevel}, "#>>": {name: "#>>", level: otherLevel},
	"@>": {name: "@>", level: otherLevel}, "<@": {name: "<@", level: otherLevel}, "&&": {name: "&&", level: otherLevel},

	"+": {name: "+", level: additionLevel}, "-": {name: "-", level: additionLevel},
	"*": {name: "*", level: multiplicationLevel}, "/": {name: "/", level: multiplicationLevel},
	"%": {name: "%", level: multiplicationLevel}, "div": {name: ast.IntegerDivide, level: multiplicationLevel, hive: true},
	"^": {name: "^", level: caretLevel},
}

var predicateWords = words("between in like ilike rlike regexp similar")

func apply(at ast.At, name string, args ...ast.Expr) *ast.Call {
	return &ast.Call{At: at, Name: name, Args: args, Operator: true}
}

func negateIf(negated bool, e ast.Expr) ast.Expr {
	if negated {
		return apply(ast.At(e.Offset()), ast.Not, e)
	}
	return e
}

func (p *parser) expr() ast.Expr { return p.exprAbove(noOperator) }

func (p *parser) exprs() []ast.Expr { return list(p, p.expr) }

// exprAbove reads an expression whose operators all bind more tightly than floor.
func (p *parser) exprAbove(floor precedence) ast.Expr {
	defer p.leave(p.enter())
	left := p.prefixed()
	for {
		p.grow()
		level := p.infixLevel()
		if level <= floor {
			return left
		}
		left = p.infix(left, level)
	}
}

func (p *parser) binaryOperator(t *token) operator {
	if t.kind != wordToken && t.kind != symbolToken {
		return operator{}
	}
	op := binaryOperators[t.text]
	switch {
	case t.text == "^" && !p.dialect.CaretIsXor:
		op.name = "power"
	case t.text == "&" && p.dialect.HivePrecedence:
		op.level = hiveBitAndLevel
	case t.text == "||" && p.dialect.HivePrecedence:
		op.level = hiveConcatLevel
	}
	return op
}

func (p *parser) infixLevel() precedence {
	t := p.peek(0)
	switch {
	case t.is("or"):
		return orLevel
	case t.is("and"):
		return andLevel
	case t.is("is"), t.is("isnull"), t.is("notnull"):
		return isLevel
	case t.is("between"), t.is("in"), p.at("similar", "to"), (t.is("not") || t.is("!")) && p.peek(1).in(predicateWords):
		return predicateLevel
	case p.at("operator", "("):
		return otherLevel
	case p.at("at", "time", "zone"), t.is("collate"):
		return zoneLevel
	case t.is("div") && (p.peek(1).is(",") || p.peek(1).is("from") || p.peek(1).kind == endToken):
		return noOperator // an alias
	}
	return p.binaryOperator(t).level
}

func (p *parser) infix(left ast.Expr, level precedence) ast.Expr {
	at := p.here()
	switch level {
	case orLevel, andLevel:
		word := p.peek(0).text
		call := apply(at, word, left)
		for p.accept(word) {
			call.Args = append(call.Args, p.exprAbove(level))
		}
		return call
	case isLevel:
		return p.test(left)
	case predicateLevel:
		return negateIf(p.acceptAny("not", "!") != "", p.predicate(left))
	case zoneLevel:
		if p.accept("at", "time", "zone") {
			return &ast.Call{At: at, Name: ast.AtTimeZone, Args: []ast.Expr{p.exprAbove(level), left}}
		}
		p.collation()
		return left
	}
	if p.accept("operator", "(") {
		p.accept("pg_catalog", ".")
		op := p.binaryOperator(p.peek(0))
		if op.name == "" {
			p.expected("an operator")
		}
		p.take()
		p.expect(")")
		op.level = level
		return p.binary(at, left, op)
	}
	return p.binary(at, left, p.binaryOperator(p.take()))
}

// collation accepts the collations that order by bytes, as Skep does.
func (p *parser) collation() {
	p.expect("collate")
	at, parts := p.here(), p.dottedName()
	switch name := parts[len(parts)-1]; strings.ToLower(name) {
	case "default", "c", "posix", "ucs_basic":
	default:
		p.failAt(at.Offset(), unsupportedCollation(name))
	}
}

func (p *parser) binary(at ast.At, left ast.Expr, op operator) ast.Expr {
	p.hiveSyntax = p.hiveSyntax || op.hive
	if p.peek(1).is("(") {
		if quantifier := p.acceptAny("any", "some", "all"); quantifier != "" {
			return p.quantified(at, left, op, quantifier == "all")
		}
	}
	call := apply(at, op.name, left, p.exprAbove(op.level))
	if op.level == predicateLevel && p.accept("escape") {
		call.Args = append(call.Args, p.exprAbove(op.level))
	}
	return negateIf(op.negated, call)
}

func (p *parser) quantified(at ast.At, left ast.Expr, op operator, all bool) ast.Expr {
	// x !~ ANY (a) is NOT (x ~ ALL (a)).
	node := &ast.Quantified{At: at, Operand: left, Operator: op.name, All: all != op.negated}
	if p.atSubquery() {
		node.Query = parenthesized(p, p.query)
		return negateIf(op.negated, node)
	}
	items := parenthesizedList(p, p.expr)
	node.Array = items[0]
	if len(items) > 1 || op.level == predicateLevel && p.dialect.HiveFunctions {
		// Hive's LIKE ANY takes a list of patterns.
		node.Array = &ast.Call{At: at, Name: "array", Args: items}
	}
	return negateIf(op.negated, node)
}

func (p *parser) test(left ast.Expr) ast.Expr {
	at := p.here()
	if word := p.take().text; word != "is" {
		return p.nullTest(at, left, word == "notnull")
	}
	negated := p.accept("not")
	switch p.expectAny("null", "unknown", "true", "false", "distinct") {
	case "true":
		return negateIf(negated, apply(at, ast.IsTrue, left))
	case "false":
		return negateIf(negated, apply(at, ast.IsFalse, left))
	case "distinct":
		p.expect("from")
		return negateIf(!negated, apply(at, ast.NotDistinct, left, p.exprAbove(isLevel)))
	}
	return p.nullTest(at, left, negated)
}

// nullTest follows the standard, in which (a, b) IS NULL and IS NOT NULL each ask it of every item. To Hive that is a struct.
func (p *parser) nullTest(at ast.At, operand ast.Expr, negated bool) ast.Expr {
	row, isRow := operand.(*ast.Row)
	if !isRow || p.dialect.HiveFunctions {
		return negateIf(negated, apply(at, ast.IsNull, operand))
	}
	all := apply(at, ast.And)
	for _, item := range row.Items {
		all.Args = append(all.Args, negateIf(negated, apply(at, ast.IsNull, item)))
	}
	return all
}

func (p *parser) predicate(left ast.Expr) ast.Expr {
	at := p.here()
	switch {
	case p.accept("between"):
		between := &ast.Between{At: at, Operand: left, Symmetric: p.acceptAny("symmetric", "asymmetric") == "symmetric"}
		between.Low = p.exprAbove(isLevel)
		p.expect("and")
		between.High = p.exprAbove(predicateLevel)
		return between
	case p.accept("in"):
		if p.atSubquery() {
			return &ast.Quantified{At: at, Operand: left, Operator: "=", Query: parenthesized(p, p.query)}
		}
		return &ast.In{At: at, Operand: left, List: parenthesizedList(p, p.expr)}
	case p.accept("similar"):
		p.expect("to")
		return p.binary(at, left, operator{name: ast.SimilarTo, level: predicateLevel})
	}
	return p.binary(at, left, p.binaryOperator(p.take()))
}

func (p *parser) prefixed() ast.Expr {
	at := p.here()
	if p.accept("not") || p.acceptHive("!") {
		return apply(at, ast.Not, p.exprAbove(notLevel))
	}
	sign := p.acceptAny("-", "+", "~", "~~")
	if sign == "" {
		return p.suffixed()
	}
	operand := p.exprAbove(unaryLevel)
	// The lowest integer of a type has no positive counterpart, so the sign is part of the literal.
	if number, ok := operand.(*ast.Literal); ok && sign == "-" && number.Kind == ast.NumberLiteral && number.Text[0] != '-' {
		number.At, number.Text = at, "-"+number.Text
		return number
	}
	if sign == "~~" {
		return apply(at, "~", apply(at, "~", operand))
	}
	return apply(at, sign, operand)
}

func (p *parser) suffixed() ast.Expr {
	e := p.primary()
	for {
		at := p.here()
		switch {
		case p.accept("::"):
			cast := &ast.Cast{At: at, Operand: e}
			cast.Type, cast.SystemType = p.castType()
			e = withObjectCasts(cast)
		case p.accept("["):
			index := p.expr()
			if p.accept(":") {
				e = apply(at, ast.Slice, e, index, p.expr())
			} else {
				e = &ast.Subscript{At: at, Operand: e, Index: index}
			}
			p.expect("]")
		case p.at(".", "*"):
			p.unsupported("(expression).*")
		case p.accept("."):
			e = &ast.Field{At: at, Operand: e, Name: p.label()}
		default:
			return e
		}
		p.grow()
	}
}
