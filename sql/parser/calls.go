package parser

import (
	"strings"

	"skep/sql/ast"
)

func (p *parser) call(at ast.At, parts []string) *ast.Call {
	call := &ast.Call{At: at, Name: parts[len(parts)-1], Schema: strings.Join(parts[:len(parts)-1], ".")}
	p.expect("(")
	call.Distinct = p.acceptAny("distinct", "all") == "distinct"
	if !p.at(")") {
		call.Args = list(p, p.argument)
	}
	if p.accept("order", "by") {
		call.OrderBy = p.orderItems()
	}
	p.nullTreatment(call)
	p.expect(")")
	if p.accept("within", "group") {
		p.expect("(", "order", "by")
		call.OrderBy, call.WithinGroup = p.orderItems(), true
		p.expect(")")
	}
	if p.accept("filter", "(") {
		p.expect("where")
		call.Filter = p.expr()
		p.expect(")")
	}
	p.nullTreatment(call)
	if p.at("over") && (p.peek(1).is("(") || p.peek(1).isName()) {
		p.take()
		call.Over = p.window()
	}
	return call
}

func (p *parser) argument() ast.Expr {
	if p.peek(1).is("=>") {
		at, name := p.here(), p.label()
		p.take()
		return &ast.Call{At: at, Name: ast.NamedArgument, Operator: true, Args: []ast.Expr{&ast.Literal{At: at, Kind: ast.StringLiteral, Text: name}, p.expr()}}
	}
	return p.exprOrStar()
}

func (p *parser) exprOrStar() ast.Expr {
	if at := p.here(); p.accept("*") {
		return &ast.Star{At: at}
	}
	return p.expr()
}

func (p *parser) nullTreatment(call *ast.Call) {
	if p.accept("ignore", "nulls") {
		call.IgnoreNulls = true
	} else {
		p.accept("respect", "nulls")
	}
}

// specialCall reads a call whose arguments are parted by keywords, or returns nil.
func (p *parser) specialCall() ast.Expr {
	call := &ast.Call{At: p.here(), Name: p.peek(0).text}
	var arguments func(*ast.Call)
	switch name := call.Name; {
	case name == "cast" || name == "try_cast":
		return p.cast()
	case name == "row":
		return &ast.Row{At: call.At, Items: p.call(call.At, []string{p.take().text}).Args}
	case name == ast.Extract:
		arguments = p.extractArguments
	case name == "trim":
		arguments = p.trimArguments
	case name == "position" && p.argumentsHold("in"):
		arguments = p.positionArguments
	case name == "floor" && p.argumentsHold("to"):
		arguments = p.floorArguments
	case (name == "substring" || name == "substr") && (p.argumentsHold("from") || p.argumentsHold("for")):
		arguments = p.substringArguments
	case name == "overlay" && p.argumentsHold("placing"):
		arguments = p.overlayArguments
	default:
		return nil
	}
	p.take()
	p.expect("(")
	arguments(call)
	p.expect(")")
	return call
}

// argumentsHold reports whether the call at the cursor has the keyword between its own parentheses, before any comma.
func (p *parser) argumentsHold(keyword string) bool {
	for i := p.index + 2; i < p.peek(1).closer && !p.tokens[i].is(","); i++ {
		if p.tokens[i].is(keyword) {
			return true
		}
		if p.tokens[i].is("(") {
			i = p.tokens[i].closer
		}
	}
	return false
}

func (p *parser) cast() ast.Expr {
	cast := &ast.Cast{At: p.here(), Try: p.at("try_cast")}
	p.take()
	p.expect("(")
	cast.Operand = p.expr()
	p.expect("as")
	cast.Type, cast.SystemType = p.castType()
	if p.acceptHive("format") {
		cast.Format = p.stringValue()
	}
	p.expect(")")
	return withObjectCasts(cast)
}

// withObjectCasts turns casts between the names and the numbers of catalog objects into calls.
func withObjectCasts(cast *ast.Cast) ast.Expr {
	if call := (&ast.Call{At: cast.At, Name: cast.SystemType, Args: []ast.Expr{cast.Operand}}); ast.IsObjectCast(call) && !cast.Type.IsNested() {
		return call
	}
	if call, ok := cast.Operand.(*ast.Call); ok && ast.IsObjectCast(call) && cast.Type.IsText() {
		cast.Operand = ast.ObjectText(call)
	}
	return cast
}

func (p *parser) timeField() ast.Expr {
	at := p.here()
	if p.atString() {
		return stringLiteral(at, strings.ToLower(p.stringValue()))
	}
	if unit := p.peek(0).unit(); unit != "" {
		p.take()
		return stringLiteral(at, unit)
	}
	return stringLiteral(at, p.name())
}

func (p *parser) extractArguments(call *ast.Call) {
	field := p.timeField()
	p.expectAny("from", ",")
	call.Args = []ast.Expr{field, p.expr()}
}

func (p *parser) floorArguments(call *ast.Call) {
	source := p.expr()
	if p.acceptHive("to") {
		call.Name, call.Args = ast.FloorTo, []ast.Expr{p.timeField(), source}
	} else {
		call.Args = []ast.Expr{source}
	}
}

func (p *parser) positionArguments(call *ast.Call) {
	sought := p.exprAbove(predicateLevel)
	p.expect("in")
	call.Args = []ast.Expr{sought, p.expr()}
}

func (p *parser) trimArguments(call *ast.Call) {
	switch p.acceptAny("both", "leading", "trailing") {
	case "leading":
		call.Name = "ltrim"
	case "trailing":
		call.Name = "rtrim"
	}
	if !p.at("from") {
		call.Args = p.exprs()
	}
	if p.accept("from") {
		call.Args = append([]ast.Expr{p.expr()}, call.Args...)
	}
}

func (p *parser) substringArguments(call *ast.Call) {
	call.Args = []ast.Expr{p.expr(), &ast.Literal{At: call.At, Kind: ast.NumberLiteral, Text: "1"}}
	if p.accept("from") {
		call.Args[1] = p.expr()
	}
	if p.accept("for") {
		call.Args = append(call.Args, p.expr())
	}
}

func (p *parser) overlayArguments(call *ast.Call) {
	call.Args = []ast.Expr{p.expr()}
	for _, keyword := range []string{"placing", "from"} {
		p.expect(keyword)
		call.Args = append(call.Args, p.expr())
	}
	if p.accept("for") {
		call.Args = append(call.Args, p.expr())
	}
}
