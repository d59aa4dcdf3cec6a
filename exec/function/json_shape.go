package function

import (
	"strings"
	"unsafe"

	"skep/exec/convert"
)

// jsonFinder follows one path through many documents. Those of a column mostly differ only in their strings, numbers and
// words, so it learns what lies between those, and then has only to compare it.
type jsonFinder struct {
	path []jsonStep
	// gaps is the text before each scalar of a document that was scanned, and after the last.
	gaps []string
	// wanted is which scalar the path selects, or -1.
	wanted int
	misses int
}

// find is scanJSON.
func (f *jsonFinder) find(text string) (found string, sure bool) {
	const firstLesson, lessonEvery, longestLesson = 4, 256, 64 << 10
	if found, sure = f.compare(text); sure {
		return found, true
	}
	found, sure = scanJSON(text, f.path)
	if f.misses++; sure && f.misses%lessonEvery == firstLesson && len(text) <= longestLesson && peek(found, 0)|0x20 != '{' {
		f.learn(text, found)
	}
	return found, sure
}

func (f *jsonFinder) compare(text string) (found string, alike bool) {
	at := 0
	for n, gap := range f.gaps {
		if at < 0 || !strings.HasPrefix(text[at:], gap) {
			break
		}
		start := at + len(gap)
		if n == len(f.gaps)-1 {
			return found, start == len(text)
		}
		if at = scalarEnd(text, start); n == f.wanted && at >= 0 {
			found = text[start:at]
		}
	}
	return "", false
}

// learn takes a valid document, and the part of it that was found.
func (f *jsonFinder) learn(text, found string) {
	own, gapStart := strings.Clone(text), 0
	f.gaps, f.wanted = f.gaps[:0], -1
	for at := 0; at < len(text); {
		end := scalarEnd(text, at)
		if _, next := skipSpace(text, end); end >= 0 && next != ':' {
			if found != "" && unsafe.StringData(found) == unsafe.StringData(text[at:]) {
				f.wanted = len(f.gaps)
			}
			f.gaps, gapStart = append(f.gaps, own[gapStart:at]), end
		}
		at = max(end, at+1)
	}
	f.gaps = append(f.gaps, own[gapStart:])
}

// scalarEnd reads a string, a number or a word. It is negative for anything else.
func scalarEnd(text string, at int) int {
	switch c := peek(text, at); {
	case c == '"':
		if at = convert.PlainJSONEnd(text, at+1); peek(text, at) != '"' {
			at = escapedEnd(text, at)
		}
		return at + 1
	case c-'1' <= 8:
		if at = digitsEnd(text, at+1); peek(text, at) == '.' || peek(text, at)|0x20 == 'e' {
			return fractionEnd(text, at)
		}
		return at
	}
	return otherValueEnd(text, at)
}
