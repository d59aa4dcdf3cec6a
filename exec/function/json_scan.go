package function

import (
	"strings"

	"skep/exec/convert"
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
// It gives the value as it is written, or "".
func scanJSON(text string, path []jsonStep) (found string, sure bool) {
	const maxDepth = 64
	// Objects has a bit for each open container, the innermost lowest. Of those, so many are followed by the path.
	var objects uint64
	var toSkip int64
	depth, followed, start := 0, 0, 0
	for at := 0; ; {
		var c byte
		if at, c = skipSpace(text, at); followed == depth {
			start = at
		}
		opens := false
		if c|0x20 == '{' {
			if c == '[' && followed == depth && depth < len(path) {
				if toSkip = path[depth].index; !path[depth].isIndex || toSkip < 0 {
					return "", false
				}
			}
			var next byte
			if at, next = skipSpace(text, at+1); next == c+'}'-'{' {
				at++
			} else if opens, depth, objects = true, depth+1, objects<<1|uint64(c>>5&1); depth > maxDepth {
				return "", false
			}
		} else {
			at = scalarEnd(text, at)
		}
		for !opens {
			if at < 0 {
				return "", false
			}
			if followed == depth {
				if followed, toSkip = followed-1, -1; depth == len(path) {
					found = text[start:at]
				}
			}
			if at, c = skipSpace(text, at); depth == 0 {
				return found, at == len(text)
			}
			if at++; c == ',' {
				break
			}
			if c != ']'|byte(objects&1)<<5 {
				return "", false
			}
			depth, objects = depth-1, objects>>1
		}
		// A member or an element begins.
		onPath := followed == depth-1 && followed < len(path)
		if objects&1 == 0 {
			if onPath {
				followed, toSkip = followed+int(truth(toSkip == 0)), toSkip-1
			}
			continue
		}
		if at, c = skipSpace(text, at); c != '"' {
			return "", false
		}
		end := convert.PlainJSONEnd(text, at+1)
		if peek(text, end) != '"' {
			if end = escapedEnd(text, end); onPath {
				return "", false
			}
		}
		if onPath && sameName(text[at+1:end], path[followed].name) && !path[followed].isIndex {
			// The last of a repeated key counts.
			followed, found = followed+1, ""
		}
		if at, c = skipSpace(text, end+1); c != ':' {
			return "", false
		}
		at++
	}
}

// sameName needs no call for names that begin differently.
func sameName(a, b string) bool {
	return len(a) == len(b) && (a == "" || a[0] == b[0] && (len(a) == 1 || a == b))
}

// bareJSON gives the text of a value that scanJSON found, if it is a number without a sign or a string without escapes.
func bareJSON(raw string) (text string, ok bool) {
	if peek(raw, 0) == '"' {
		return raw[1 : len(raw)-1], convert.PlainJSONEnd(raw, 1) == len(raw)-1
	}
	return raw, peek(raw, 0)-'0' <= 9
}

// notJSON stands for the end of something that is not valid. It stays negative when a little is added.
const notJSON = -8

// peek gives zero outside the text.
func peek(text string, at int) byte {
	if uint(at) < uint(len(text)) {
		return text[at]
	}
	return 0
}

func skipSpace(text string, at int) (next int, c byte) {
	const spaces = 1<<' ' | 1<<'\t' | 1<<'\n' | 1<<'\r'
	for ; uint(at) < uint(len(text)); at++ {
		if c = text[at]; c > ' ' || uint64(spaces)>>(c&63)&1 == 0 {
			return at, c
		}
	}
	return at, 0
}

// escapedEnd finds a string's closing quote, from its first character that is not plain.
func escapedEnd(text string, at int) int {
	for ; peek(text, at) == '\\'; at = convert.PlainJSONEnd(text, at+2) {
		if c := peek(text, at+1); c == 'u' && at+6 <= len(text) && strings.Trim(text[at+2:at+6], "0123456789abcdefABCDEF") == "" {
			at += 4
		} else if strings.IndexByte(`"\/bfnrt`, c) < 0 {
			return notJSON
		}
	}
	if peek(text, at) != '"' {
		return notJSON
	}
	return at
}

func digitsEnd(text string, at int) int {
	for uint(at) < uint(len(text)) && text[at]-'0' <= 9 {
		at++
	}
	return at
}

func someDigitsEnd(text string, at int) int {
	if peek(text, at)-'0' > 9 {
		return notJSON
	}
	return digitsEnd(text, at+1)
}

// fractionEnd reads a number's fraction and exponent, if it has them.
func fractionEnd(text string, at int) int {
	if peek(text, at) == '.' {
		at = someDigitsEnd(text, at+1)
	}
	if peek(text, at)|0x20 == 'e' {
		if at++; peek(text, at) == '+' || peek(text, at) == '-' {
			at++
		}
		at = someDigitsEnd(text, at)
	}
	return at
}

// otherValueEnd reads a word or a number.
func otherValueEnd(text string, at int) int {
	switch rest := text[at:]; {
	case strings.HasPrefix(rest, "true"), strings.HasPrefix(rest, "null"):
		return at + 4
	case strings.HasPrefix(rest, "false"):
		return at + 5
	case strings.HasPrefix(rest, "-"):
		at++
	}
	if peek(text, at) == '0' {
		return fractionEnd(text, at+1)
	}
	return fractionEnd(text, someDigitsEnd(text, at))
}
