package function

import (
	"strings"

	"github.com/tidwall/gjson"
)

// jsonStep selects an object's member by name, or an array's element.
type jsonStep struct {
	name string
	// index counts from 0, and is used if isIndex is set.
	index   int64
	isIndex bool
	// all is [*].
	all bool
}

// scanJSON checks a document and follows a path through it in one pass. It is sure of its answer only in the usual case:
// valid JSON that is not deep, with no escape in a key on the path, and no step that takes many elements of an array.
func scanJSON(text string, path []jsonStep) (found gjson.Result, sure bool) {
	s := jsonScanner{text: text}
	switch end := s.value(s.skipSpace(0), path, true, 0); {
	case end == unsure || s.skipSpace(end) != len(text):
		return found, false
	case s.found == "":
		return found, true
	case s.found[0] == '"' && !s.escapes:
		return gjson.Result{Type: gjson.String, Raw: s.found, Str: s.found[1 : len(s.found)-1]}, true
	case s.found[0]-'0' <= 9:
		// No caller reads Num, which is costly to work out.
		return gjson.Result{Type: gjson.Number, Raw: s.found}, true
	}
	return gjson.Parse(s.found), true
}

// unsure is what a method of jsonScanner gives in place of the position after what it has read.
const unsure = -1

type jsonScanner struct {
	text, found string
	// escapes is set once any string has had a backslash.
	escapes bool
}

// peek gives zero at the end.
func (s *jsonScanner) peek(at int) byte {
	if uint(at) < uint(len(s.text)) {
		return s.text[at]
	}
	return 0
}

func (s *jsonScanner) skipSpace(at int) int {
	const spaces = 1<<' ' | 1<<'\t' | 1<<'\n' | 1<<'\r'
	for uint64(spaces)>>s.peek(at)&1 != 0 {
		at++
	}
	return at
}

// value reads any value. If it is on the path, the rest of the path applies to it.
func (s *jsonScanner) value(at int, path []jsonStep, onPath bool, depth int) (end int) {
	switch c := s.peek(at); c {
	case '"':
		end = s.quoted(at)
	case '{', '[':
		end = s.container(at, path, onPath && len(path) > 0, depth+1)
	case 't':
		end = s.word(at, "true")
	case 'f':
		end = s.word(at, "false")
	case 'n':
		end = s.word(at, "null")
	default:
		end = s.number(at)
	}
	if onPath && len(path) == 0 && end != unsure {
		s.found = s.text[at:end]
	}
	return end
}

func (s *jsonScanner) container(at int, path []jsonStep, onPath bool, depth int) int {
	const maxDepth = 100
	isObject, closing := s.text[at] == '{', s.text[at]+'}'-'{'
	if depth > maxDepth || onPath && !isObject && (!path[0].isIndex || path[0].index < 0) {
		return unsure
	}
	if at = s.skipSpace(at + 1); s.peek(at) == closing {
		return at + 1
	}
	for index := int64(0); ; index++ {
		selected := onPath && path[0].isIndex && path[0].index == index
		if isObject {
			end := s.quoted(at)
			if end == unsure || onPath && s.escapes && strings.Contains(s.text[at:end], `\`) {
				return unsure
			}
			selected = onPath && !path[0].isIndex && s.text[at+1:end-1] == path[0].name
			if at = s.skipSpace(end); s.peek(at) != ':' {
				return unsure
			}
			at = s.skipSpace(at + 1)
		}
		if selected {
			// The last of a repeated key counts.
			s.found = ""
			at = s.value(at, path[1:], true, depth)
		} else {
			at = s.value(at, nil, false, depth)
		}
		if at = s.skipSpace(at); s.peek(at) == closing {
			return at + 1
		}
		if s.peek(at) != ',' {
			return unsure
		}
		at = s.skipSpace(at + 1)
	}
}

var plainInJSON = func() (plain [256]bool) {
	for c := range plain {
		plain[c] = c >= ' ' && c != '"' && c != '\\'
	}
	return plain
}()

func (s *jsonScanner) quoted(at int) int {
	if s.peek(at) != '"' {
		return unsure
	}
	for text := s.text; ; {
		for at++; at < len(text) && plainInJSON[text[at]]; {
			at++
		}
		if s.peek(at) == '"' {
			return at + 1
		}
		if s.peek(at) != '\\' {
			return unsure
		}
		if at, s.escapes = at+1, true; s.peek(at) == 'u' && at+4 < len(text) && strings.Trim(text[at+1:at+5], "0123456789abcdefABCDEF") == "" {
			at += 4
		} else if strings.IndexByte(`"\/bfnrt`, s.peek(at)) < 0 {
			return unsure
		}
	}
}

func (s *jsonScanner) word(at int, word string) int {
	if strings.HasPrefix(s.text[at:], word) {
		return at + len(word)
	}
	return unsure
}

func (s *jsonScanner) digits(at int) int {
	if s.peek(at)-'0' > 9 {
		return unsure
	}
	for at++; s.peek(at)-'0' <= 9; {
		at++
	}
	return at
}

func (s *jsonScanner) number(at int) int {
	if s.peek(at) == '-' {
		at++
	}
	if s.peek(at) == '0' {
		at++
	} else {
		at = s.digits(at)
	}
	if s.peek(at) == '.' {
		at = s.digits(at + 1)
	}
	if s.peek(at)|0x20 == 'e' {
		if at++; s.peek(at) == '+' || s.peek(at) == '-' {
			at++
		}
		at = s.digits(at)
	}
	return at
}
