package text

import (
	"encoding/binary"
	"encoding/json"
	"math/bits"
	"strings"

	"skep/exec/convert"
	"skep/exec/format/cell"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// jsonCursor walks one record. After a fault it has no text left, so only err needs a check.
type jsonCursor struct {
	rest []byte
	err  *sqlerr.Error
}

func (c *jsonCursor) fail(err *sqlerr.Error) {
	if c.rest = nil; c.err == nil {
		c.err = err
	}
}

func (c *jsonCursor) malformed(expected string) {
	c.fail(sqlerr.New(sqlerr.BadFileFormat, "invalid JSON: expected %s at %q", expected, convert.Excerpt(string(c.rest[:min(len(c.rest), 30)]))))
}

// peek skips spaces, and gives zero at the end.
func (c *jsonCursor) peek() byte {
	for ; len(c.rest) > 0; c.rest = c.rest[1:] {
		if b := c.rest[0]; b > ' ' || b != ' ' && b != '\t' && b != '\n' && b != '\r' {
			return b
		}
	}
	return 0
}

func (c *jsonCursor) accept(b byte) bool {
	if c.peek() != b {
		return false
	}
	c.rest = c.rest[1:]
	return true
}

// more reports whether a list that closing ends has another entry.
func (c *jsonCursor) more(closing byte, first bool) bool {
	switch {
	case c.accept(closing):
		return false
	case !first && !c.accept(','):
		c.malformed("a comma or " + string(closing))
	}
	return c.err == nil
}

// quoted reads a string. One without escapes is not copied.
func (c *jsonCursor) quoted() []byte {
	if c.peek() != '"' {
		c.malformed("a string")
		return nil
	}
	end := 1 + quoteOrBackslash(c.rest[1:])
	if end < len(c.rest) && c.rest[end] == '"' {
		text := c.rest[1:end]
		c.rest = c.rest[end+1:]
		return text
	}
	for end = 1; end < len(c.rest) && c.rest[end] != '"'; end++ {
		end += vector.Bit(c.rest[end] == '\\')
	}
	var text string
	if end >= len(c.rest) || json.Unmarshal(c.rest[:end+1], &text) != nil {
		c.malformed("a string")
		return nil
	}
	c.rest = c.rest[end+1:]
	return []byte(text)
}

// quoteOrBackslash finds the first of either, or the end. Most strings are too short for bytes.IndexByte to pay.
func quoteOrBackslash(text []byte) (at int) {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(text[at:])
		quotes, backslashes := word^'"'*ones, word^'\\'*ones
		if found := ((quotes-ones)&^quotes | (backslashes-ones)&^backslashes) & tops; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && text[at] != '"' && text[at] != '\\' {
		at++
	}
	return at
}

func (c *jsonCursor) key() []byte {
	key := c.quoted()
	if !c.accept(':') {
		c.malformed("a colon")
	}
	return key
}

// text reads any value: a string's content, or anything else as it is written.
func (c *jsonCursor) text() (text []byte, isNull bool) {
	end := 0
	switch first := c.peek(); first {
	case '"':
		return c.quoted(), false
	case '{', '[':
		if end = valueEnd(c.rest); !json.Valid(c.rest[:end]) {
			end = 0
		}
	default:
		rest := c.rest
		for end = vector.Bit(first == '-' && len(rest) > 1 && rest[1]-'0' <= 9); end < len(rest) && (rest[end]-'0' <= 9 || rest[end] == '.'); {
			end++
		}
		plain := end
		for end < len(rest) && rest[end] != ',' && rest[end] > ' ' && rest[end] != '}' && rest[end] != ']' {
			end++
		}
		if end > plain && !isJSONWord(convert.View(rest[:end])) {
			end = 0
		}
	}
	if end == 0 {
		c.malformed("a value")
		return nil, true
	}
	text, c.rest = c.rest[:end], c.rest[end:]
	return text, string(text) == "null"
}

// isJSONWord also takes NaN and Infinity, which Python writes.
func isJSONWord(text string) bool {
	if text == "null" || text == "true" || text == "false" {
		return true
	}
	_, isNumber := convert.ParseFloat(text, 64)
	return isNumber
}

// valueReader stores the next value in row i.
type valueReader func(c *jsonCursor, out *vector.Vector, i int)

// jsonReaders makes the readers of one column.
type jsonReaders struct {
	scalar  func(t types.Type) convert.Parser
	refused func(text string, t types.Type)
	// closed makes a member that a struct lacks an error.
	closed bool
}

func (j jsonReaders) value(t types.Type) valueReader {
	var opening byte = '{'
	var nested valueReader
	switch t.Kind {
	case types.KindArray:
		opening, nested = '[', j.array(t)
	case types.KindMap:
		nested = j.mapping(t)
	case types.KindStruct:
		nested = j.structure(t)
	}
	parse := j.scalar(t)
	return func(c *jsonCursor, out *vector.Vector, i int) {
		if nested != nil && c.accept(opening) {
			nested(c, out, i)
			return
		}
		text, isNull := c.text()
		if isNull || nested != nil || !parse(out, i, convert.View(text)) {
			if setNull(out, i); !isNull && !cell.IsMissing(convert.View(text)) {
				j.refused(convert.View(text), t)
			}
		}
	}
}

func (j jsonReaders) array(t types.Type) valueReader {
	read := j.value(t.Element())
	return func(c *jsonCursor, out *vector.Vector, i int) {
		elements := out.Children[0]
		first := elements.Len
		for c.more(']', elements.Len == first) {
			read(c, elements, elements.Extend(1))
		}
		out.Spans[i] = vector.Span{Start: uint32(first), Len: uint32(elements.Len - first)}
	}
}

func (j jsonReaders) mapping(t types.Type) valueReader {
	parseKey, read, key := j.scalar(t.Key()), j.value(t.Element()), vector.New(t.Key())
	return func(c *jsonCursor, out *vector.Vector, i int) {
		keys, values := out.Children[0], out.Children[1]
		start := keys.Len
		for first := true; c.more('}', first); first = false {
			key.Reset(1)
			if text := convert.View(c.key()); t.Key().IsNested() || !parseKey(key, 0, text) {
				j.refused(text, t.Key())
				c.text()
				continue
			}
			keys.Append(key)
			read(c, values, values.Extend(1))
		}
		out.Spans[i] = vector.Span{Start: uint32(start), Len: uint32(keys.Len - start)}
	}
}

func (j jsonReaders) structure(t types.Type) valueReader {
	object := &objectReader{closed: j.closed}
	for _, field := range t.Fields {
		object.add(field.Name, nil, j.value(field.Type))
	}
	return func(c *jsonCursor, out *vector.Vector, i int) {
		object.outs = out.Children
		object.readMembers(c, i)
	}
}

// objectReader stores an object's members in the vectors that have their names.
type objectReader struct {
	outs    []*vector.Vector
	readers []valueReader
	// places gives a vector's index by its name; -1 ignores a member.
	places map[string]int
	// closed makes any other member, or a repeated one, an error.
	closed bool

	// expected are the keys of the last object, which are nearly always those of the next.
	expected []expectedKey
	seen     []bool
	cursor   jsonCursor
}

type expectedKey struct {
	text  string
	place int
	// written is all from the end of the value before it to its colon.
	written string
}

func (o *objectReader) add(name string, out *vector.Vector, read valueReader) {
	o.ignore(name)
	o.places[strings.ToLower(name)] = len(o.readers)
	o.outs, o.readers, o.seen = append(o.outs, out), append(o.readers, read), append(o.seen, false)
}

func (o *objectReader) ignore(name string) {
	if o.places == nil {
		o.places = map[string]int{}
	}
	o.places[strings.ToLower(name)] = -1
}

func (o *objectReader) find(c *jsonCursor, key []byte, ordinal int) int {
	if ordinal < len(o.expected) && o.expected[ordinal].text == string(key) {
		return o.expected[ordinal].place
	}
	place, known := o.places[strings.ToLower(string(key))]
	if !known {
		place, known = o.places[cell.Name(string(key))]
	}
	if !known {
		if place = -1; o.closed {
			c.fail(sqlerr.New(sqlerr.BadFileFormat, "the key %q was not in the sample from which the columns were found", convert.Excerpt(string(key))).
				WithHint("Give the option sample => 'all'."))
			return place
		}
	}
	if ordinal < len(o.expected) {
		o.expected[ordinal] = expectedKey{text: string(key), place: place}
	} else if ordinal == len(o.expected) {
		o.expected = append(o.expected, expectedKey{text: string(key), place: place})
	}
	return place
}

// readMembers begins after the opening brace. A member that is missing is NULL.
func (o *objectReader) readMembers(c *jsonCursor, i int) {
	clear(o.seen)
	for ordinal := 0; ; ordinal++ {
		if ordinal < len(o.expected) {
			next := &o.expected[ordinal]
			if n := len(next.written); n > 0 && n <= len(c.rest) && string(c.rest[:n]) == next.written && next.place >= 0 && !o.seen[next.place] {
				c.rest, o.seen[next.place] = c.rest[n:], true
				o.readers[next.place](c, o.outs[next.place], i)
				continue
			}
		}
		before := c.rest
		if !c.more('}', ordinal == 0) {
			break
		}
		key := c.key()
		place := o.find(c, key, ordinal)
		if c.err == nil && ordinal < len(o.expected) && o.expected[ordinal].written == "" {
			o.expected[ordinal].written = string(before[:len(before)-len(c.rest)])
		}
		switch {
		case place >= 0 && !o.seen[place]:
			o.seen[place] = true
			o.readers[place](c, o.outs[place], i)
		case place >= 0 && o.closed:
			c.fail(sqlerr.New(sqlerr.BadFileFormat, "the key %q occurs twice in one object", convert.Excerpt(string(key))))
		default:
			c.text()
		}
	}
	for place, seen := range o.seen {
		if !seen {
			setNull(o.outs[place], i)
		}
	}
}

func (o *objectReader) readRecord(record []byte, i int) error {
	c := &o.cursor
	if *c = (jsonCursor{rest: record}); !c.accept('{') {
		c.malformed("an object")
	}
	o.readMembers(c, i)
	if c.accept(','); c.peek() != 0 || len(c.rest) > 0 {
		c.malformed("the end of the record")
	}
	if c.err != nil {
		return c.err
	}
	return nil
}
