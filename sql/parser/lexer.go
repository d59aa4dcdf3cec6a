package parser

import (
	"strings"

	"skep/sql/dialect"
	"skep/sql/types"
)

type tokenKind uint8

const (
	endToken       tokenKind = iota // a semicolon, or the end of the text
	wordToken                       // a keyword or a plain name, in lower case
	quotedToken                     // a name in quotes
	stringToken                     // its value
	numberToken                     // without its suffix
	parameterToken                  // the digits of $1
	symbolToken                     // punctuation or an operator
	badToken                        // the text is the complaint
)

type token struct {
	kind       tokenKind
	suffix     types.Kind
	text       string
	start, end int
	// closer is, for an opening parenthesis, the index of the token that closes it.
	closer int
}

type lexer struct {
	text    string
	offset  int
	dialect *dialect.Features
}

// Longer symbols come before their prefixes.
var longSymbols = []string{
	"!~~*", "<=>", "->>", "#>>", "!~*", "!~~", "~~*",
	"::", "<=", ">=", "<>", "!=", "==", "||", "<<", ">>", "->", "#>", "@>", "<@", "&&", "!~", "~*", "~~", "=>",
}

var numberSuffixes = map[string]types.Kind{
	"y": types.KindTinyInt, "s": types.KindSmallInt, "l": types.KindBigInt,
	"f": types.KindFloat, "d": types.KindDouble, "bd": types.KindDecimal,
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isWordStart(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_' || c >= 0x80 }

func isWordPart(c byte) bool { return isWordStart(c) || isDigit(c) || c == '$' }

func isBlank(c byte) bool { return c == ' ' || c >= '\t' && c <= '\r' }

// peek gives the byte that lies ahead bytes on, or zero past the end.
func (l *lexer) peek(ahead int) byte {
	if l.offset+ahead < len(l.text) {
		return l.text[l.offset+ahead]
	}
	return 0
}

func (l *lexer) skipWhile(matches func(byte) bool) string {
	start := l.offset
	for l.offset < len(l.text) && matches(l.text[l.offset]) {
		l.offset++
	}
	return l.text[start:l.offset]
}

// skipBlanks returns false, and stops, at a comment that never ends.
func (l *lexer) skipBlanks() bool {
	for {
		l.skipWhile(isBlank)
		switch {
		case l.peek(0) == '-' && l.peek(1) == '-':
			l.skipWhile(func(c byte) bool { return c != '\n' && c != '\r' })
		case l.peek(0) == '/' && l.peek(1) == '*':
			if !l.skipBlockComment() {
				return false
			}
		default:
			return true
		}
	}
}

func (l *lexer) skipBlockComment() bool {
	depth := 0
	for i := l.offset; i+1 < len(l.text); i++ {
		switch l.text[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			i++
			if depth--; depth == 0 {
				l.offset = i + 1
				return true
			}
		}
	}
	return false
}

func (l *lexer) next() token {
	closed := l.skipBlanks()
	start := l.offset
	var t token
	if closed {
		t = l.scan()
	} else {
		t = l.unterminated("/* comment")
	}
	t.start, t.end = start, l.offset
	return t
}

func (l *lexer) unterminated(what string) token {
	l.offset = len(l.text)
	return token{kind: badToken, text: "unterminated " + what}
}

func (l *lexer) scan() token {
	c := l.peek(0)
	switch {
	case l.offset == len(l.text):
		return token{kind: endToken}
	case c == ';':
		l.offset++
		return token{kind: endToken}
	case c == '\'' || c == '"' && l.dialect.DoubleQuotedStrings:
		if l.dialect.BackslashEscapes {
			return l.hiveString()
		}
		return l.quoted(stringToken, "quoted string")
	case c == '"' || c == '`':
		return l.quotedName()
	case c|0x20 == 'e' && l.peek(1) == '\'':
		return l.escapedString()
	case c|0x20 == 'n' && l.peek(1) == '\'':
		l.offset++
		return l.scan()
	case isWordStart(c):
		return token{kind: wordToken, text: strings.ToLower(l.skipWhile(isWordPart))}
	case isDigit(c) || c == '.' && isDigit(l.peek(1)) && !l.followsName():
		return l.number()
	case c == '$':
		return l.dollar()
	}
	return l.symbol()
}

// followsName tells the dot of t.1st from that of .5.
func (l *lexer) followsName() bool {
	return l.offset > 0 && (isWordPart(l.text[l.offset-1]) || l.text[l.offset-1] == '`')
}

func (l *lexer) symbol() token {
	length := 1
	if strings.IndexByte("<>=!~|-#@&:", l.peek(0)) >= 0 {
		for _, symbol := range longSymbols {
			if strings.HasPrefix(l.text[l.offset:], symbol) {
				length = len(symbol)
				break
			}
		}
	}
	l.offset += length
	return token{kind: symbolToken, text: l.text[l.offset-length : l.offset]}
}

func (l *lexer) number() token {
	start := l.offset
	l.skipWhile(isDigit)
	wholeEnd := l.offset
	if l.peek(0) == '.' {
		l.offset++
		l.skipWhile(isDigit)
	}
	if signed := l.peek(1) == '+' || l.peek(1) == '-'; l.peek(0)|0x20 == 'e' && (isDigit(l.peek(1)) || signed && isDigit(l.peek(2))) {
		l.offset += 2
		l.skipWhile(isDigit)
	}
	digits, whole := l.text[start:l.offset], l.offset == wholeEnd
	tail := strings.ToLower(l.skipWhile(isWordPart))
	suffix, known := numberSuffixes[tail]
	switch {
	case tail == "" || known && (whole || suffix >= types.KindFloat):
		return token{kind: numberToken, text: digits, suffix: suffix}
	case whole:
		// Hive's names may start with digits.
		return token{kind: wordToken, text: digits + tail}
	}
	return token{kind: badToken, text: "trailing junk after a number"}
}

func (l *lexer) dollar() token {
	start := l.offset
	l.offset++
	if digits := l.skipWhile(isDigit); digits != "" {
		return token{kind: parameterToken, text: digits}
	}
	l.skipWhile(func(c byte) bool { return isWordPart(c) && c != '$' })
	if l.peek(0) != '$' {
		l.offset = start + 1
		return token{kind: symbolToken, text: "$"}
	}
	l.offset++
	tag := l.text[start:l.offset]
	body, _, closed := strings.Cut(l.text[l.offset:], tag)
	if !closed {
		return l.unterminated("dollar-quoted string")
	}
	l.offset += len(body) + len(tag)
	return token{kind: stringToken, text: body}
}
