package el

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const maxTokens = 2000

// node is an expression. An operator is its symbol; the others are "value", "name", "call", "[]" and "?".
type node struct {
	kind  string
	name  string
	value Value
	args  []*node
}

var (
	tokenPattern = regexp.MustCompile(`^(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[\pL_$][\pL\d_$]*|[=!<>+]=|&&|\|\||[-+*/%<>!?:.,()\[\]}])`)
	escapes      = strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\"`, `"`)
	synonyms     = map[string]string{
		"or": "||", "and": "&&", "not": "!", "eq": "==", "ne": "!=", "lt": "<", "gt": ">", "le": "<=", "ge": ">=", "div": "/", "mod": "%",
	}
	// levels lists the binary operators, from the loosest.
	levels   = [][]string{{"||"}, {"&&"}, {"==", "!="}, {"<", ">", "<=", ">="}, {"+="}, {"+", "-"}, {"*", "/", "%"}}
	literals = map[string]Value{"true": Bool(true), "false": Bool(false), "null": Null{}}
)

// parseTemplate cuts text into literal parts and expressions.
func parseTemplate(text string) (parts []*node, _ error) {
	for {
		before, after, found := strings.Cut(text, "${")
		if literal, escaped := strings.CutSuffix(before, `\`); found && escaped {
			parts, text = append(parts, constant(Text(literal+"${"))), after
			continue
		}
		if before != "" {
			parts = append(parts, constant(Text(before)))
		}
		if !found {
			return parts, nil
		}
		p := &parser{}
		text = p.scan(after)
		expression := p.expression()
		if p.expect("}"); p.err != nil {
			source, _, _ := strings.Cut(after, "}")
			return nil, fmt.Errorf("cannot read ${%.200s}: %w", source, p.err)
		}
		parts = append(parts, expression)
	}
}

func constant(value Value) *node { return &node{kind: "value", value: value} }

// parser keeps its first error, and then has no more tokens.
type parser struct {
	tokens []string
	err    error
}

// scan takes the tokens up to the closing brace, and returns the text after it.
func (p *parser) scan(text string) string {
	for token := ""; token != "}"; text = text[len(token):] {
		text = strings.TrimLeft(text, " \t\r\n")
		switch token = tokenPattern.FindString(text); {
		case text == "":
			p.fail(errors.New(`it has no closing "}"`))
		case token == "":
			p.fail(fmt.Errorf("unexpected %.1q", text))
		case len(p.tokens) == maxTokens:
			p.fail(fmt.Errorf("it has more than %d parts", maxTokens))
		}
		if p.err != nil {
			break
		}
		p.tokens = append(p.tokens, token)
	}
	return text
}

func (p *parser) fail(err error) {
	if p.tokens = nil; p.err == nil {
		p.err = err
	}
}

func (p *parser) peek(ahead int) string {
	if ahead >= len(p.tokens) {
		return ""
	}
	if symbol := synonyms[p.tokens[ahead]]; symbol != "" {
		return symbol
	}
	return p.tokens[ahead]
}

func (p *parser) take() string {
	token := p.peek(0)
	p.tokens = p.tokens[min(1, len(p.tokens)):]
	return token
}

func (p *parser) accept(token string) bool { return p.peek(0) == token && p.take() != "" }

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.fail(fmt.Errorf("expected %q, not %q", token, p.peek(0)))
	}
}

func (p *parser) expression() *node {
	condition := p.binary(0)
	if !p.accept("?") {
		return condition
	}
	then := p.expression()
	p.expect(":")
	return &node{kind: "?", args: []*node{condition, then, p.expression()}}
}

func (p *parser) binary(level int) *node {
	if level == len(levels) {
		return p.unary()
	}
	left := p.binary(level + 1)
	for slices.Contains(levels[level], p.peek(0)) {
		operator := p.take()
		left = &node{kind: operator, args: []*node{left, p.binary(level + 1)}}
	}
	return left
}

func (p *parser) unary() *node {
	switch {
	case p.accept("-"):
		return &node{kind: "-", args: []*node{constant(Int(0)), p.unary()}}
	case p.peek(0) == "!", p.peek(0) == "empty":
		operator := p.take()
		return &node{kind: operator, args: []*node{p.unary()}}
	}
	for operand := p.primary(); ; {
		switch {
		case p.accept("["):
			operand = &node{kind: "[]", args: []*node{operand, p.expression()}}
			p.expect("]")
		case p.peek(0) == "." && len(p.tokens) > 1 && isName(p.tokens[1]):
			field := p.tokens[1]
			indexed := &node{kind: "[]", args: []*node{operand, constant(Text(field))}}
			if operand.kind != "call" && operand.name != "" {
				indexed.name = operand.name + "." + field
			}
			operand, p.tokens = indexed, p.tokens[2:]
		default:
			return operand
		}
	}
}

func isName(token string) bool {
	return token != "" && !strings.Contains(`'"0123456789=!<>+&|-*/%?:.,()[]}`, token[:1])
}

func (p *parser) primary() *node {
	switch token := p.take(); {
	case token == "(":
		inner := p.expression()
		p.expect(")")
		return inner
	case literals[token] != nil:
		return constant(literals[token])
	case isName(token) && p.peek(0) == ":" && isName(p.peek(1)) && p.peek(2) == "(":
		return p.call(token + p.take() + p.take())
	case isName(token) && p.peek(0) == "(":
		return p.call(token)
	case isName(token):
		return &node{kind: "name", name: token}
	case strings.HasPrefix(token, "'"), strings.HasPrefix(token, `"`):
		return constant(Text(escapes.Replace(token[1 : len(token)-1])))
	default:
		if n, err := strconv.ParseInt(token, 10, 64); err == nil {
			return constant(Int(n))
		}
		x, err := strconv.ParseFloat(token, 64)
		if err != nil {
			p.fail(fmt.Errorf("expected a value, not %q", token))
		}
		return constant(Float(x))
	}
}

func (p *parser) call(name string) *node {
	call := &node{kind: "call", name: name}
	p.expect("(")
	for more := p.peek(0) != ")"; more; more = p.accept(",") {
		call.args = append(call.args, p.expression())
	}
	p.expect(")")
	return call
}
