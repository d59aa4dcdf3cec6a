package parser

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// quoted reads up to the closing quote, where a doubled quote stands for one.
func (l *lexer) quoted(kind tokenKind, what string) token {
	quote := l.text[l.offset : l.offset+1]
	l.offset++
	start := l.offset
	for {
		length := strings.Index(l.text[l.offset:], quote)
		if length < 0 {
			return l.unterminated(what)
		}
		l.offset += length + 1
		if l.peek(0) != quote[0] {
			return token{kind: kind, text: strings.ReplaceAll(l.text[start:l.offset-1], quote+quote, quote)}
		}
		l.offset++
	}
}

func (l *lexer) quotedName() token {
	backticks := l.peek(0) == '`'
	t := l.quoted(quotedToken, "quoted name")
	switch {
	case t.text == "":
		return token{kind: badToken, text: "a quoted name cannot be empty"}
	case backticks:
		t.text = strings.ToLower(t.text)
	}
	return t
}

func (l *lexer) hiveString() token { return l.backslashed(l.hiveEscape, false) }

func (l *lexer) escapedString() token {
	l.offset++
	return l.backslashed(l.postgresEscape, true)
}

// backslashed reads a string in which escape reads what follows each backslash.
func (l *lexer) backslashed(escape func([]byte) []byte, quotesDouble bool) token {
	quote := l.peek(0)
	l.offset++
	var value []byte
	for l.offset < len(l.text) {
		c := l.text[l.offset]
		l.offset++
		switch {
		case c == '\\' && l.offset < len(l.text):
			value = escape(value)
		case c != quote:
			value = append(value, c)
		case quotesDouble && l.peek(0) == quote:
			value = append(value, c)
			l.offset++
		default:
			return token{kind: stringToken, text: string(value)}
		}
	}
	return l.unterminated("quoted string")
}

var (
	hiveEscapes = map[byte]string{
		'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a",
		// These keep their backslash, for LIKE.
		'%': `\%`, '_': `\_`,
	}
	postgresEscapes = map[byte]string{'b': "\b", 'f': "\f", 'n': "\n", 'r': "\r", 't': "\t"}
)

func (l *lexer) hiveEscape(value []byte) []byte {
	if r, ok := l.unicodeEscape(); ok {
		return utf8.AppendRune(value, r)
	}
	if n, ok := l.code("", 3, 3, 8, 8); ok {
		return append(value, byte(n))
	}
	return l.simpleEscape(value, hiveEscapes)
}

func (l *lexer) postgresEscape(value []byte) []byte {
	if r, ok := l.unicodeEscape(); ok {
		return utf8.AppendRune(value, r)
	}
	if n, ok := l.code("U", 8, 8, 16, 31); ok {
		return utf8.AppendRune(value, rune(n))
	}
	if n, ok := l.code("x", 1, 2, 16, 8); ok {
		return append(value, byte(n))
	}
	if n, ok := l.code("", 1, 3, 8, 8); ok {
		return append(value, byte(n))
	}
	return l.simpleEscape(value, postgresEscapes)
}

func (l *lexer) simpleEscape(value []byte, escapes map[byte]string) []byte {
	c := l.text[l.offset]
	l.offset++
	if meaning, ok := escapes[c]; ok {
		return append(value, meaning...)
	}
	return append(value, c)
}

// unicodeEscape reads uXXXX, and the second half of a surrogate pair with it.
func (l *lexer) unicodeEscape() (rune, bool) {
	first, ok := l.code("u", 4, 4, 16, 16)
	if ok && utf16.IsSurrogate(rune(first)) {
		if second, paired := l.code(`\u`, 4, 4, 16, 16); paired {
			return utf16.DecodeRune(rune(first), rune(second)), true
		}
	}
	return rune(first), ok
}

// code reads a prefix and as many digits as it can, from fewest to most, that make a number of the given bits.
func (l *lexer) code(prefix string, fewest, most, base, bits int) (uint64, bool) {
	rest, ok := strings.CutPrefix(l.text[l.offset:], prefix)
	for length := min(most, len(rest)); ok && length >= fewest; length-- {
		if n, err := strconv.ParseUint(rest[:length], base, bits); err == nil {
			l.offset += len(prefix) + length
			return n, true
		}
	}
	return 0, false
}
