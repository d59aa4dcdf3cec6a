package latin

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

func operation(operator string, operands ...Expr) Expr { return &Operation{operator, operands} }

func (c *cursor) expr() Expr {
	defer c.deeper()()
	condition := c.joined("or", func() Expr { return c.joined("and", c.negation) })
	if !c.accept("?") {
		return condition
	}
	yes := c.expr()
	c.expect(":")
	return operation("?", condition, yes, c.expr())
}

func (c *cursor) joined(keyword string, operand func() Expr) Expr {
	operands := []Expr{operand()}
	for c.accept(keyword) {
		operands = append(operands, operand())
	}
	if len(operands) == 1 {
		return operands[0]
	}
	return operation(keyword, operands...)
}

func (c *cursor) negation() Expr {
	if !c.accept("not") {
		return c.comparison()
	}
	defer c.deeper()()
	return operation("not", c.negation())
}

var comparisons = map[string]string{
	"==": "==", "!=": "!=", "<": "<", "<=": "<=", ">": ">", ">=": ">=", "eq": "==", "neq": "!=", "lt": "<", "lte": "<=", "gt": ">", "gte": ">=",
	"matches": "matches",
}

func (c *cursor) comparison() Expr {
	left := c.sum()
	switch operator := comparisons[strings.ToLower(c.next.text)]; {
	case operator != "" && c.accept(strings.ToLower(c.next.text)):
		return operation(operator, left, c.sum())
	case c.accept("is"):
		negated := c.accept("not")
		if c.expect("null"); negated {
			return operation("not", operation("isnull", left))
		}
		return operation("isnull", left)
	case c.accept("in"):
		c.expect("(")
		return operation("in", append([]Expr{left}, c.until(")")...)...)
	case c.at("="):
		c.expected(`"==" to compare`)
	}
	return left
}

func (c *cursor) sum() Expr {
	return c.chain([]string{"+", "-"}, func() Expr { return c.chain([]string{"*", "/", "%"}, c.unary) })
}

func (c *cursor) chain(operators []string, operand func() Expr) Expr {
	left := operand()
	for slices.ContainsFunc(operators, c.at) {
		defer c.deeper()()
		left = operation(c.take().text, left, operand())
	}
	return left
}

func (c *cursor) unary() Expr {
	if c.accept("-") {
		if c.next.kind == numberToken {
			return c.number("-")
		}
		defer c.deeper()()
		return operation("negate", c.unary())
	}
	if c.at("(") {
		ahead := c.second()
		if ahead.atScalarType() && ahead.second().at(")") {
			defer c.deeper()()
			c.take()
			name := strings.ToLower(c.take().text)
			c.take()
			return &Cast{name, c.unary()}
		} else if ahead.at("tuple") || ahead.at("bag") || ahead.at("map") {
			c.unsupported("a cast to " + ahead.next.text)
		}
	}
	return c.postfix()
}

func (c *cursor) number(sign string) Expr {
	line, text := c.next.line, sign+strings.ToLower(c.take().text)
	digits := strings.TrimRight(text, "bdilf")
	kind := map[string]string{"l": "long", "f": "float", "bd": "bigdecimal", "bi": "biginteger"}[text[len(digits):]]
	whole, err := strconv.ParseInt(digits, 10, 64)
	switch {
	case kind == "" && strings.ContainsAny(digits, ".e"):
		kind = "double"
	case kind != "" && kind != "long":
	case err != nil:
		Fail(line, "%s is not a long", text)
	case kind == "" && whole >= math.MinInt32 && whole <= math.MaxInt32:
		kind = "int"
	default:
		kind = "long"
	}
	return &Literal{kind, digits}
}

func (c *cursor) atColumn() bool {
	return c.next.kind == positionToken || c.next.kind == wordToken && !slices.ContainsFunc([]string{"as", "asc", "desc", "parallel", "using"}, c.at)
}

func (c *cursor) column() Column {
	if c.next.kind != positionToken {
		if c.at("group") {
			c.take()
			return Column{Name: "group"}
		}
		return Column{Name: c.takeKind(wordToken, "a field")}
	}
	position, err := strconv.ParseInt(c.next.text[1:], 10, 16)
	if err != nil {
		c.expected("a position below 32768")
	}
	c.take()
	return Column{Position: int(position)}
}

func (c *cursor) postfix() Expr {
	e := c.primary()
	for c.accept(".") {
		defer c.deeper()()
		if c.accept("(") {
			e = &Projection{e, list(c, c.column)}
			c.expect(")")
		} else {
			e = &Projection{e, []Column{c.column()}}
		}
	}
	if c.at("#") {
		c.unsupported("a map's # operator")
	}
	return e
}

// until reads the rest of a list in brackets.
func (c *cursor) until(closing string) (items []Expr) {
	if !c.at(closing) {
		items = list(c, c.expr)
	}
	c.expect(closing)
	return items
}

func (c *cursor) primary() Expr {
	switch {
	case c.next.kind == numberToken:
		return c.number("")
	case c.next.kind == stringToken:
		return &Literal{"chararray", c.take().text}
	case c.accept("null"):
		return &Literal{Type: "null"}
	case c.at("true"), c.at("false"):
		return &Literal{"boolean", strings.ToLower(c.take().text)}
	case c.accept("*"):
		return &Range{}
	case c.accept("case"):
		return c.caseOf()
	case c.accept("{"):
		return &Call{"TOBAG", c.until("}")}
	case c.accept("("):
		items := c.until(")")
		if len(items) == 1 {
			return items[0]
		}
		return &Call{"TOTUPLE", items}
	case c.at("["):
		c.unsupported("a map")
	case c.at(".."):
		return c.rangeFrom(nil)
	case !c.atColumn():
		c.expected("an expression")
	}
	if name, isCall := c.callName(); isCall {
		return &Call{name, c.until(")")}
	}
	column := c.column()
	if c.at("..") {
		return c.rangeFrom(&column)
	}
	return &column
}

// callName takes a name, which may have dots, if an opening parenthesis follows it.
func (c *cursor) callName() (name string, found bool) {
	for ahead, parts := *c, 0; ahead.next.kind == wordToken && parts < maxDepth; parts++ {
		if name += ahead.take().text; ahead.accept("(") {
			*c = ahead
			return name, true
		}
		if name += "."; !ahead.accept(".") {
			break
		}
	}
	return "", false
}

func (c *cursor) rangeFrom(first *Column) Expr {
	if c.expect(".."); c.atColumn() {
		return &Range{first, new(c.column())}
	}
	return &Range{First: first}
}

func (c *cursor) caseOf() Expr {
	var subject Expr
	if !c.at("when") {
		subject = c.expr()
	}
	var operands []Expr
	for operands == nil || c.at("when") {
		c.expect("when")
		condition := c.expr()
		if subject != nil {
			condition = operation("==", subject, condition)
		}
		c.expect("then")
		operands = append(operands, condition, c.expr())
	}
	var otherwise Expr = &Literal{Type: "null"}
	if c.accept("else") {
		otherwise = c.expr()
	}
	c.expect("end")
	return operation("case", append(operands, otherwise)...)
}
