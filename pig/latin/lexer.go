package latin

import (
	"regexp"
	"strconv"
	"strings"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	numberToken
	stringToken
	positionToken
	symbolToken
)

// token has a string's value as its text.
type token struct {
	kind       tokenKind
	text       string
	line       int
	start, end int
}

var (
	blank    = regexp.MustCompile(`^(?:\s+|--.*|(?s:/\*.*?\*/))*`)
	patterns = []struct {
		kind    tokenKind
		pattern *regexp.Regexp
	}{
		{wordToken, regexp.MustCompile(`^[A-Za-z]\w*(?:::[A-Za-z]\w*)*`)},
		{numberToken, regexp.MustCompile(`^(?:\d+\.\d+|\.\d+|\d+)(?:[eE][-+]?\d+)?(?i:bd|bi|[lf])?`)},
		{stringToken, regexp.MustCompile(`^'(?:[^'\\]|\\.)*'`)},
		{positionToken, regexp.MustCompile(`^\$\d+`)},
		{symbolToken, regexp.MustCompile(`^(?s:==|!=|<=|>=|\.\.|/\*|.)`)},
	}
	escape  = regexp.MustCompile(`\\(?:u[0-9a-fA-F]{4}|.)`)
	escapes = map[string]string{`\t`: "\t", `\n`: "\n", `\r`: "\r", `\b`: "\b", `\f`: "\f", `\\`: `\`, `\'`: "'"}
)

// scan reads the token that follows an offset, which is on a line.
func scan(text string, offset, line int) token {
	skipped := blank.FindString(text[offset:])
	t := token{line: line + strings.Count(skipped, "\n"), start: offset + len(skipped)}
	for _, p := range patterns {
		if t.text = p.pattern.FindString(text[t.start:]); t.text != "" {
			t.kind = p.kind
			break
		}
	}
	switch t.end = t.start + len(t.text); {
	case t.kind == stringToken:
		t.text = escape.ReplaceAllStringFunc(t.text[1:len(t.text)-1], unescape)
	case t.text == "'":
		Fail(t.line, "a string is never closed")
	case t.text == "/*":
		Fail(t.line, "a comment is never closed")
	}
	return t
}

// unescape keeps what it does not know, so that '\d' works in a pattern as '\\d' does.
func unescape(sequence string) string {
	if value, known := escapes[sequence]; known {
		return value
	}
	if code, err := strconv.ParseUint(strings.TrimPrefix(sequence, `\u`), 16, 16); err == nil {
		return string(rune(code))
	}
	return sequence
}

// maxDepth bounds the nesting of expressions and statements.
const maxDepth = 200

// cursor walks over a script. A copy of it looks ahead.
type cursor struct {
	text  string
	next  token
	depth int
}

func (c *cursor) take() token {
	taken := c.next
	c.next = scan(c.text, taken.end, taken.line+strings.Count(c.text[taken.start:taken.end], "\n"))
	return taken
}

// at matches a symbol, or a keyword in any case.
func (c *cursor) at(text string) bool {
	return (c.next.kind == wordToken || c.next.kind == symbolToken) && strings.EqualFold(c.next.text, text)
}

func (c *cursor) accept(text string) bool {
	found := c.at(text)
	if found {
		c.take()
	}
	return found
}

func (c *cursor) expected(what string) {
	found := strconv.Quote(c.next.text)
	if c.next.kind == endToken {
		found = "the end"
	}
	Fail(c.next.line, "expected %s, but found %s", what, found)
}

func (c *cursor) expect(text string) {
	if !c.accept(text) {
		c.expected(strconv.Quote(text))
	}
}

func (c *cursor) takeKind(kind tokenKind, what string) string {
	if c.next.kind != kind {
		c.expected(what)
	}
	return c.take().text
}

func (c *cursor) unsupported(what string) { Fail(c.next.line, "%s is not supported", what) }

// second gives a cursor that is one token further.
func (c *cursor) second() *cursor {
	ahead := *c
	ahead.take()
	return &ahead
}

// deeper counts a level of nesting, until the result is called.
func (c *cursor) deeper() (leave func()) {
	before := c.depth
	if c.depth++; c.depth > maxDepth {
		Fail(c.next.line, "the statement is nested more than %d deep", maxDepth)
	}
	return func() { c.depth = before }
}

var commandWord = regexp.MustCompile(`^[ \t]*('[^'\n]*'|[^\s;]+)`)

// takeCommand takes the word in hand, and the words after it on its line, which need not be tokens.
func (c *cursor) takeCommand() (words []string) {
	end := c.next.end
	for found := commandWord.FindStringSubmatch(c.text[end:]); found != nil && found[1] != "--"; found = commandWord.FindStringSubmatch(c.text[end:]) {
		words, end = append(words, strings.Trim(found[1], "'")), end+len(found[0])
	}
	c.next = scan(c.text, end, c.next.line)
	return words
}

// list reads items that commas part.
func list[T any](c *cursor, item func() T) []T {
	items := []T{item()}
	for c.accept(",") {
		items = append(items, item())
	}
	return items
}
