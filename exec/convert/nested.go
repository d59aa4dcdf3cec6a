package convert

import (
	"bytes"
	"fmt"
	"math"
	"strings"

	"skep/exec/vector"
	"skep/sql/types"
)

// JSONFormatter shows values, NULL too, as JSON. Hive's style leaves a map's keys unquoted unless they are text,
// and drops a decimal's trailing zeros.
func (s Style) JSONFormatter(t types.Type) Formatter {
	format := s.jsonOfPresent(t)
	return func(dst []byte, v *vector.Vector, i int) []byte {
		if v.IsNull(i) {
			return append(dst, "null"...)
		}
		return format(dst, v, i)
	}
}

func (s Style) jsonOfPresent(t types.Type) Formatter {
	switch {
	case t.Kind == types.KindBoolean:
		return booleanFormatter("false", "true")
	case t.IsFloating() && !s.Hive:
		plain := s.Formatter(t)
		quoted := jsonQuoted(plain)
		return func(dst []byte, v *vector.Vector, i int) []byte {
			if x := v.Floats[i]; math.IsNaN(x) || math.IsInf(x, 0) {
				return quoted(dst, v, i)
			}
			return plain(dst, v, i)
		}
	case t.IsDatetime() && !s.Hive:
		plain := s.Formatter(t)
		return func(dst []byte, v *vector.Vector, i int) []byte {
			start := len(dst)
			dst = plain(append(dst, '"'), v, i)
			if at := bytes.IndexByte(dst[start:], ' '); at >= 0 {
				dst[start+at] = 'T'
			}
			return append(dst, '"')
		}
	case t.Scale > 0 && s.Hive:
		padded := s.Formatter(t)
		return func(dst []byte, v *vector.Vector, i int) []byte {
			return bytes.TrimSuffix(bytes.TrimRight(padded(dst, v, i), "0"), []byte{'.'})
		}
	case t.IsNumeric():
		return s.Formatter(t)
	case t.Kind == types.KindArray:
		element := s.JSONFormatter(t.Element())
		return listFormatter('[', ']', func(dst []byte, list *vector.Vector, i int) []byte {
			return element(dst, list.Children[0], i)
		})
	case t.Kind == types.KindMap:
		key, value := s.JSONFormatter(t.Key()), s.JSONFormatter(t.Element())
		if !s.Hive {
			key = jsonQuoted(s.Formatter(t.Key()))
		}
		return listFormatter('{', '}', func(dst []byte, list *vector.Vector, i int) []byte {
			return value(append(key(dst, list.Children[0], i), ':'), list.Children[1], i)
		})
	case t.Kind == types.KindStruct:
		return s.structFormatter(t)
	}
	return jsonQuoted(s.Formatter(t))
}

func (s Style) structFormatter(t types.Type) Formatter {
	fields := make([]Formatter, len(t.Fields))
	for f, field := range t.Fields {
		fields[f] = s.JSONFormatter(field.Type)
	}
	return func(dst []byte, v *vector.Vector, i int) []byte {
		dst = append(dst, '{')
		for f, format := range fields {
			if f > 0 {
				dst = append(dst, ',')
			}
			dst = format(append(AppendJSONString(dst, t.Fields[f].Name), ':'), v.Children[f], i)
		}
		return append(dst, '}')
	}
}

// listFormatter calls entry with the list and an index of its children.
func listFormatter(opening, closing byte, entry Formatter) Formatter {
	return func(dst []byte, v *vector.Vector, i int) []byte {
		dst = append(dst, opening)
		span := v.Spans[i]
		for n := range span.Len {
			if n > 0 {
				dst = append(dst, ',')
			}
			dst = entry(dst, v, int(span.Start+n))
		}
		return append(dst, closing)
	}
}

func jsonQuoted(format Formatter) Formatter {
	return func(dst []byte, v *vector.Vector, i int) []byte {
		start := len(dst)
		dst = format(append(dst, '"'), v, i)
		if text := View(dst[start+1:]); PlainJSONEnd(text, 0) < len(text) {
			return AppendJSONString(dst[:start], strings.Clone(text))
		}
		return append(dst, '"')
	}
}

var plainInJSON = func() (plain [256]bool) {
	for c := range plain {
		plain[c] = c >= ' ' && c != '"' && c != '\\'
	}
	return plain
}()

// PlainJSONEnd finds the first byte from a position that a string of JSON cannot hold as it is.
func PlainJSONEnd(text string, at int) int {
	for uint(at) < uint(len(text)) && plainInJSON[text[at]] {
		at++
	}
	return at
}

// AppendJSONString quotes text.
func AppendJSONString(dst []byte, text string) []byte {
	for dst = append(dst, '"'); ; text = text[1:] {
		end := PlainJSONEnd(text, 0)
		if dst, text = append(dst, text[:end]...), text[end:]; text == "" {
			return append(dst, '"')
		}
		if short := strings.IndexByte("\"\\\b\f\n\r\t", text[0]); short >= 0 {
			dst = append(dst, '\\', `"\bfnrt`[short])
		} else {
			dst = fmt.Appendf(dst, `\u%04x`, text[0])
		}
	}
}

const arraySpaces = " \t\n\r\v\f"

func postgresArrayFormatter(element Formatter) Formatter {
	return listFormatter('{', '}', func(dst []byte, list *vector.Vector, i int) []byte {
		if list.Children[0].IsNull(i) {
			return append(dst, "NULL"...)
		}
		start := len(dst)
		dst = element(dst, list.Children[0], i)
		text := dst[start:]
		if len(text) > 0 && !bytes.ContainsAny(text, `{},"\`+arraySpaces) && !strings.EqualFold(View(text), "null") {
			return dst
		}
		text = bytes.Clone(text)
		dst = append(dst[:start], '"')
		for _, c := range text {
			if c == '"' || c == '\\' {
				dst = append(dst, '\\')
			}
			dst = append(dst, c)
		}
		return append(dst, '"')
	})
}

// postgresArrayParser reads {a,"b c",NULL}.
func postgresArrayParser(element Parser, nested bool) Parser {
	return func(out *vector.Vector, i int, text string) bool {
		text, opened := strings.CutPrefix(trimSpace(text), "{")
		text, closed := strings.CutSuffix(text, "}")
		if !opened || !closed {
			return false
		}
		elements := out.Children[0]
		first := elements.Len
		for more := strings.Trim(text, arraySpaces) != ""; more; {
			item, quoted, rest, ok := cutArrayItem(text, nested)
			if !ok {
				return false
			}
			if row := elements.Extend(1); !quoted && strings.EqualFold(item, "null") {
				elements.SetNull(row)
			} else if !element(elements, row, item) {
				return false
			}
			text, more = strings.CutPrefix(rest, ",")
		}
		out.Spans[i] = vector.Span{Start: uint32(first), Len: uint32(elements.Len - first)}
		return true
	}
}

// cutArrayItem reads up to the next comma that is outside quotes and braces. An inner array keeps its quoting.
func cutArrayItem(text string, nested bool) (item string, quoted bool, rest string, ok bool) {
	var unescaped []byte
	text = strings.TrimLeft(text, arraySpaces)
	inQuotes, depth, end, kept := false, 0, 0, 0
	for ; end < len(text) && (text[end] != ',' || inQuotes || depth > 0); end++ {
		switch c := text[end]; {
		case c == '"':
			inQuotes, quoted = !inQuotes, true
		case c == '\\' && end+1 < len(text):
			end++
			unescaped, quoted, kept = append(unescaped, text[end]), true, len(unescaped)+1
		case !inQuotes && (c == '{' || c == '}'):
			if !nested {
				return "", false, "", false
			}
			depth += 2*vector.Bit(c == '{') - 1
		default:
			if unescaped = append(unescaped, c); inQuotes || strings.IndexByte(arraySpaces, c) < 0 {
				kept = len(unescaped)
			}
		}
	}
	if item = string(unescaped[:kept]); nested {
		item = trimSpace(text[:end])
	}
	return item, quoted, text[end:], !inQuotes && depth == 0 && (quoted || item != "")
}
