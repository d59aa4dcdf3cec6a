package text

import (
	"bytes"
	"encoding/base64"
	"strings"

	"skep/exec/convert"
	"skep/exec/files"
	"skep/exec/vector"
	"skep/sql/types"
)

// DefaultSeparators are Hive's, by depth.
const DefaultSeparators = "\x01\x02\x03\x04\x05\x06\x07\x08\x0b\x0e\x0f\x10\x11\x12\x13\x14\x15\x16\x17\x18\x19\x1a\x1c\x1d\x1e\x1f"

func separator(format *files.TextFormat, depth int) byte {
	if depth < len(format.Separators) {
		return format.Separators[depth]
	}
	return DefaultSeparators[min(depth, len(DefaultSeparators)-1)]
}

// cut splits at the first separator that is not escaped. Rest is nil if there is none.
func cut(text []byte, separator, escape byte) (field, rest []byte) {
	if escape == 0 {
		if at := bytes.IndexByte(text, separator); at >= 0 {
			return text[:at], text[at+1:]
		}
		return text, nil
	}
	for i := 0; i < len(text); i++ {
		if text[i] == separator {
			return text[:i], text[i+1:]
		}
		i += vector.Bit(text[i] == escape)
	}
	return text, nil
}

// cutCSV is cut for CSV. It removes the field's quoting in place.
func cutCSV(text []byte, format *files.TextFormat) (field, rest []byte, quoted bool) {
	state, length := newCSVState(format), 0
	if len(text) > 0 && text[0] != state.quote && !state.skipsSpaces {
		if field, rest = cut(text, state.separator, 0); state.escape == 0 || bytes.IndexByte(field, state.escape) < 0 {
			return field, rest, false
		}
	} else if len(text) > 1 && text[0] == state.quote && state.escape == 0 {
		if field, rest = cut(text[1:], state.quote, 0); len(rest) > 0 && rest[0] == state.separator {
			return field, rest[1:], true
		} else if rest != nil && len(rest) == 0 {
			return field, nil, true
		}
	}
	for i, c := range text {
		kept, ends := state.step(c)
		if ends {
			return text[:length], text[i+1:], state.quoted
		}
		text[length] = c
		length += vector.Bit(kept)
	}
	return text[:length], nil, state.quoted
}

// unescape works in place.
func unescape(text []byte, escape byte) []byte {
	out := text[:0]
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == escape && i+1 < len(text) {
			i++
			switch c = text[i]; c {
			case 'n':
				c = '\n'
			case 'r':
				c = '\r'
			}
		}
		out = append(out, c)
	}
	return out
}

// fieldReader stores a field in row i. What it cannot read becomes NULL.
type fieldReader func(out *vector.Vector, i int, field []byte)

// fieldReaders makes the readers of one column.
type fieldReaders struct {
	format *files.TextFormat
	// refused is told of each value that is neither readable nor empty.
	refused func(text string, t types.Type)
}

func setNull(out *vector.Vector, i int) {
	if out.Type.Kind == types.KindStruct {
		out.SetValue(i, types.NullValue)
	} else {
		out.SetNull(i)
	}
}

// nullable reads the format's marker as NULL.
func (f fieldReaders) nullable(t types.Type, depth int) fieldReader {
	read, marker := f.present(t, depth), f.format.Null
	return func(out *vector.Vector, i int, field []byte) {
		if string(field) == marker {
			setNull(out, i)
		} else {
			read(out, i, field)
		}
	}
}

func (f fieldReaders) escape() byte {
	if f.format.CSV {
		return 0
	}
	return f.format.Escape
}

func (f fieldReaders) present(t types.Type, depth int) fieldReader {
	switch t.Kind {
	case types.KindArray:
		return f.array(t, depth)
	case types.KindMap:
		return f.mapping(t, depth)
	case types.KindStruct:
		return f.structure(t, depth)
	}
	parse, escape := f.scalar(t), f.escape()
	if t.Kind == types.KindString && escape == 0 {
		return (*vector.Vector).SetBytes
	}
	return func(out *vector.Vector, i int, field []byte) {
		if escape != 0 {
			field = unescape(field, escape)
		}
		if !parse(out, i, convert.View(field)) {
			if out.SetNull(i); len(field) > 0 {
				f.refused(convert.View(field), t)
			}
		}
	}
}

func (f fieldReaders) scalar(t types.Type) convert.Parser {
	usual := scalarParser(t)
	if t.Kind != types.KindTimestamp || f.format.TimestampPatterns == nil {
		return usual
	}
	byPattern, _ := patternParser(f.format.TimestampPatterns) // the format has been checked
	return func(out *vector.Vector, i int, text string) bool {
		return byPattern(out, i, text) || usual(out, i, text)
	}
}

// scalarParser is stricter than a cast, as Hive's SerDe is.
func scalarParser(t types.Type) convert.Parser {
	parse := convert.Rules{Style: convert.Style{Hive: true}}.Parser(t)
	switch {
	case parse == nil:
		return func(*vector.Vector, int, string) bool { return false }
	case t.Kind == types.KindBoolean:
		return func(out *vector.Vector, i int, text string) bool {
			out.Ints[i] = int64(vector.Bit(strings.EqualFold(text, "true")))
			return out.Ints[i] == 1 || strings.EqualFold(text, "false")
		}
	case t.IsInteger():
		least, most := t.IntegerRange()
		return func(out *vector.Vector, i int, text string) (ok bool) {
			out.Ints[i], ok = convert.ParseInteger(text, true)
			return ok && out.Ints[i] >= least && out.Ints[i] <= most
		}
	case t.Kind == types.KindBinary:
		return func(out *vector.Vector, i int, text string) bool {
			if data, err := base64.StdEncoding.AppendDecode(out.Data, []byte(text)); err == nil {
				out.SetAppended(i, data)
			} else {
				out.SetString(i, text)
			}
			return true
		}
	}
	return parse
}

// list calls entry, which extends the list's children, for each part of a field.
func (f fieldReaders) list(depth int, entry func(list *vector.Vector, first int, part []byte)) fieldReader {
	between, escape := separator(f.format, depth), f.escape()
	return func(out *vector.Vector, i int, field []byte) {
		first := out.Children[0].Len
		for more := len(field) > 0; more; more = field != nil {
			var part []byte
			part, field = cut(field, between, escape)
			entry(out, first, part)
		}
		out.Spans[i] = vector.Span{Start: uint32(first), Len: uint32(out.Children[0].Len - first)}
	}
}

func (f fieldReaders) array(t types.Type, depth int) fieldReader {
	read := f.nullable(t.Element(), depth+1)
	return f.list(depth, func(list *vector.Vector, _ int, part []byte) {
		read(list.Children[0], list.Children[0].Extend(1), part)
	})
}

// mapping leaves out an entry whose key is NULL or has come before.
func (f fieldReaders) mapping(t types.Type, depth int) fieldReader {
	readKey, readValue := f.nullable(t.Key(), depth+2), f.nullable(t.Element(), depth+2)
	key, between, escape := vector.New(t.Key()), separator(f.format, depth+1), f.escape()
	seen := map[string]bool{}
	show := convert.Style{}.Formatter(t.Key())
	return f.list(depth, func(list *vector.Vector, first int, part []byte) {
		keys, values := list.Children[0], list.Children[1]
		if keys.Len == first {
			clear(seen)
		}
		keyText, valueText := cut(part, between, escape)
		key.Reset(1)
		if readKey(key, 0, keyText); key.IsNull(0) || len(part) == 0 {
			return
		}
		identity := string(show(nil, key, 0))
		if seen[identity] {
			return
		}
		seen[identity] = true
		keys.Append(key)
		if row := values.Extend(1); valueText == nil {
			setNull(values, row)
		} else {
			readValue(values, row, valueText)
		}
	})
}

func (f fieldReaders) structure(t types.Type, depth int) fieldReader {
	var readers []fieldReader
	for _, field := range t.Fields {
		readers = append(readers, f.nullable(field.Type, depth+1))
	}
	between, escape := separator(f.format, depth), f.escape()
	return func(out *vector.Vector, i int, rest []byte) {
		for c, read := range readers {
			if rest == nil {
				setNull(out.Children[c], i)
				continue
			}
			var part []byte
			part, rest = cut(rest, between, escape)
			read(out.Children[c], i, part)
		}
	}
}
