// Package like matches SQL's LIKE patterns.
package like

import (
	"strings"
	"unicode/utf8"

	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/sqlerr"
)

// Pattern is a compiled pattern: segments with a % between each two.
type Pattern struct {
	segments []segment
	// needle is the longest literal that may lie anywhere in a match.
	needle string
}

// segment is literals with a _ between each two.
type segment []string

// Compile takes an escape of one character, or none. An escape at the pattern's end stands for itself.
func Compile(pattern, escape string) (*Pattern, error) {
	if utf8.RuneCountInString(escape) > 1 {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the escape of LIKE must be one character, not %q", escape)
	}
	p := &Pattern{}
	var current segment
	var literal []byte
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case escape != "" && strings.HasPrefix(pattern[i:], escape) && i+len(escape) < len(pattern):
			i += len(escape)
			literal = append(literal, pattern[i])
		case c == '_':
			current, literal = append(current, string(literal)), nil
		case c == '%':
			p.segments, current, literal = append(p.segments, append(current, string(literal))), nil, nil
		default:
			literal = append(literal, c)
		}
	}
	p.segments = append(p.segments, append(current, string(literal)))
	for i := 1; i < len(p.segments)-1; i++ {
		for _, literal := range p.segments[i] {
			if len(literal) > len(p.needle) {
				p.needle = literal
			}
		}
	}
	return p, nil
}

// cutPrefix returns what follows a match at the start of text.
func (s segment) cutPrefix(text string) (rest string, ok bool) {
	text, ok = strings.CutPrefix(text, s[0])
	for _, literal := range s[1:] {
		if !ok || text == "" {
			return "", false
		}
		_, size := utf8.DecodeRuneInString(text)
		text, ok = strings.CutPrefix(text[size:], literal)
	}
	return text, ok
}

// cutSuffix returns what precedes a match at the end of text.
func (s segment) cutSuffix(text string) (rest string, ok bool) {
	text, ok = strings.CutSuffix(text, s[len(s)-1])
	for i := len(s) - 2; i >= 0; i-- {
		if !ok || text == "" {
			return "", false
		}
		_, size := utf8.DecodeLastRuneInString(text)
		text, ok = strings.CutSuffix(text[:len(text)-size], s[i])
	}
	return text, ok
}

// cutFirst returns what follows the first match in text.
func (s segment) cutFirst(text string) (rest string, ok bool) {
	for {
		at := strings.Index(text, s[0])
		if at < 0 {
			return "", false
		}
		if rest, ok = s.cutPrefix(text[at:]); ok || at == len(text) {
			return rest, ok
		}
		_, size := utf8.DecodeRuneInString(text[at:])
		text = text[at+size:]
	}
}

// Match tests the whole of text.
func (p *Pattern) Match(text string) bool {
	text, ok := p.segments[0].cutPrefix(text)
	last := len(p.segments) - 1
	if !ok || last == 0 {
		return ok && text == ""
	}
	text, ok = p.segments[last].cutSuffix(text)
	for i := 1; ok && i < last; i++ {
		text, ok = p.segments[i].cutFirst(text)
	}
	return ok
}

// MatchAll sets out[i] to 1 if spans[i] of data matches, and to 0 otherwise.
func (p *Pattern) MatchAll(out []int64, spans []vector.Span, data []byte) {
	text := convert.View(data)
	if p.needle == "" || !packedInOrder(spans) {
		for i, span := range spans {
			out[i] = int64(vector.Bit(p.Match(text[span.Start : span.Start+span.Len])))
		}
		return
	}
	// One search runs over all the rows; only those in which it finds the needle are looked at.
	clear(out)
	last := spans[len(spans)-1]
	text = text[:last.Start+last.Len]
	for i := 0; i < len(spans); i++ {
		from := spans[i].Start
		at := index(text[from:], p.needle)
		if at < 0 {
			return
		}
		for hit := from + uint32(at); spans[i].Start+spans[i].Len <= hit; {
			i++
		}
		out[i] = int64(vector.Bit(p.Match(text[spans[i].Start : spans[i].Start+spans[i].Len])))
	}
}

// packedInOrder reports whether spans rise without overlap and cover a fair part of their range.
func packedInOrder(spans []vector.Span) bool {
	if len(spans) == 0 {
		return false
	}
	var end, covered, disorder int64
	for _, span := range spans {
		disorder |= int64(span.Start) - end
		end = int64(span.Start) + int64(span.Len)
		covered += int64(span.Len)
	}
	return disorder >= 0 && end-int64(spans[0].Start) <= 8*covered
}
