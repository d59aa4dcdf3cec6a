package parser

import (
	"strconv"
	"strings"

	"skep/sql/ast"
	"skep/sql/dialect"
	"skep/sql/sqlerr"
)

// parser walks the tokens of one statement. The first error sticks and moves the cursor to the end, where every rule
// stops of its own accord; so rules return no errors, and what they build after one is discarded.
type parser struct {
	text    string
	dialect *dialect.Features
	tokens  []token // the last is the endToken
	index   int
	err     *sqlerr.Error

	// depth counts the open rules, and height is that of the tallest tree built within the innermost.
	depth, height int
	hiveSyntax    bool
	parameters    int
}

func newParser(text string, offset int, d *dialect.Features) *parser {
	p := &parser{text: text, dialect: d, tokens: make([]token, 0, min((len(text)-offset)/4+2, 256))}
	l := lexer{text: text, offset: offset, dialect: d}
	var open []int
	for {
		t := l.next()
		if t.end-offset > MaxStatementBytes {
			p.err = sqlerr.New(sqlerr.ProgramLimitExceeded, "the statement is longer than %d bytes", MaxStatementBytes)
		} else if len(p.tokens) > MaxTokens {
			p.err = sqlerr.New(sqlerr.ProgramLimitExceeded, "the statement has more than %d words, values and signs", MaxTokens).
				WithHint("Load so many values into a table, with COPY or skep load.")
		} else if len(open) > MaxDepth {
			p.err = tooDeep().At(t.start)
		}
		if p.err != nil {
			p.tokens = []token{{kind: endToken, start: len(text), end: len(text)}}
			return p
		}
		switch {
		case t.kind == symbolToken && t.text == "(":
			open = append(open, len(p.tokens))
		case t.kind == symbolToken && t.text == ")" && len(open) > 0:
			p.tokens[open[len(open)-1]].closer = len(p.tokens)
			open = open[:len(open)-1]
		case t.kind == quotedToken && text[t.start] == '`':
			p.hiveSyntax = true
		case t.kind == endToken:
			for _, unclosed := range open {
				p.tokens[unclosed].closer = len(p.tokens)
			}
			p.tokens = append(p.tokens, t)
			return p
		}
		p.tokens = append(p.tokens, t)
	}
}

func tooDeep() *sqlerr.Error {
	return sqlerr.New(sqlerr.StatementTooComplex, "the statement is nested more than %d levels deep", MaxDepth)
}

// enter opens a rule that may recurse. Its result goes to leave.
func (p *parser) enter() (outerHeight int) {
	if p.depth++; p.depth > MaxDepth {
		p.fail(tooDeep())
	}
	outerHeight, p.height = p.height, 0
	return outerHeight
}

func (p *parser) leave(outerHeight int) {
	p.depth--
	p.height = max(outerHeight, p.height)
}

// grow notes that a node was put on top of what the open rule has built.
func (p *parser) grow() {
	if p.height++; p.height > MaxDepth {
		p.fail(tooDeep())
	}
}

func (p *parser) end() *token { return &p.tokens[len(p.tokens)-1] }

func (p *parser) peek(ahead int) *token { return &p.tokens[min(p.index+ahead, len(p.tokens)-1)] }

func (p *parser) atEnd() bool { return p.peek(0).kind == endToken }

func (p *parser) here() ast.At { return ast.At(p.peek(0).start) }

func (p *parser) take() *token {
	t := p.peek(0)
	p.index = min(p.index+1, len(p.tokens)-1)
	return t
}

// pastParentheses gives the distance to the token after the parentheses that open at the given distance.
func (p *parser) pastParentheses(ahead int) int { return p.peek(ahead).closer + 1 - p.index }

func (t *token) is(text string) bool {
	return (t.kind == wordToken || t.kind == symbolToken) && t.text == text
}

func (t *token) in(words wordSet) bool { return t.kind == wordToken && words[t.text] }

// at reports whether the next tokens are the given keywords or symbols.
func (p *parser) at(texts ...string) bool {
	for i, text := range texts {
		if !p.peek(i).is(text) {
			return false
		}
	}
	return true
}

// accept takes the next tokens if they are the given ones.
func (p *parser) accept(texts ...string) bool {
	if !p.at(texts...) {
		return false
	}
	p.index += len(texts)
	return true
}

// acceptHive is accept for words that PostgreSQL lacks.
func (p *parser) acceptHive(texts ...string) bool {
	found := p.accept(texts...)
	p.hiveSyntax = p.hiveSyntax || found
	return found
}

// acceptAny takes the next token if it is one of the choices, and returns it or "".
func (p *parser) acceptAny(choices ...string) string {
	for _, choice := range choices {
		if p.accept(choice) {
			return choice
		}
	}
	return ""
}

func (p *parser) expect(texts ...string) {
	for _, text := range texts {
		if !p.accept(text) {
			p.expected(spell(text))
		}
	}
}

func (p *parser) expectAny(choices ...string) string {
	found := p.acceptAny(choices...)
	if found == "" {
		spelled := make([]string, len(choices))
		for i, choice := range choices {
			spelled[i] = spell(choice)
		}
		p.expected(strings.Join(spelled, " or "))
	}
	return found
}

func spell(text string) string {
	if isWordStart(text[0]) {
		return strings.ToUpper(text)
	}
	return strconv.Quote(text)
}

func (p *parser) fail(err *sqlerr.Error) { p.failAt(p.peek(0).start, err) }

func (p *parser) failAt(offset int, err *sqlerr.Error) {
	if p.err == nil {
		p.err = err.At(offset)
	}
	p.index = len(p.tokens) - 1
}

func (p *parser) invalid(at ast.At, message string) {
	p.failAt(at.Offset(), sqlerr.New(sqlerr.SyntaxError, "%s", message))
}

func (p *parser) unsupported(what string) { p.fail(sqlerr.Unsupported(what)) }

func (p *parser) expected(what string) {
	const shown = 60
	t := p.peek(0)
	near := strings.ToValidUTF8(p.text[t.start:min(t.end, t.start+shown)], "")
	switch {
	case p.err != nil:
	case t.kind == badToken:
		p.fail(sqlerr.New(sqlerr.SyntaxError, `%s at or near "%s"`, t.text, near))
	case t.kind == endToken:
		p.fail(sqlerr.New(sqlerr.SyntaxError, "syntax error at end of input").WithHint("Expected %s.", what))
	case t.is("$") && p.peek(1).is("{"):
		p.fail(sqlerr.New(sqlerr.SyntaxError, "a variable has no value").
			WithHint("Give it one with --hivevar name=value or SET hivevar:name=value."))
	default:
		p.fail(sqlerr.New(sqlerr.SyntaxError, `syntax error at or near "%s"`, near).WithHint("Expected %s.", what))
	}
}

func (p *parser) finish() *sqlerr.Error {
	if !p.atEnd() {
		p.expected("the end of the statement")
	}
	return p.err
}

// textFrom gives the source from the token at index first to the last one taken.
func (p *parser) textFrom(first int) string {
	if first >= p.index {
		return ""
	}
	return p.text[p.tokens[first].start:p.tokens[p.index-1].end]
}

func (p *parser) skipRest() { p.index = len(p.tokens) - 1 }

func (p *parser) skipParentheses() {
	if !p.at("(") {
		p.expected(`"("`)
		return
	}
	p.index = p.peek(0).closer
	p.expect(")")
}

// list reads one or more items parted by commas.
func list[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

func parenthesized[T any](p *parser, inner func() T) T {
	p.expect("(")
	result := inner()
	p.expect(")")
	return result
}

func parenthesizedList[T any](p *parser, item func() T) []T {
	return parenthesized(p, func() []T { return list(p, item) })
}
