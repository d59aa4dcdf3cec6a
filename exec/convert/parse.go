package convert

import (
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"strings"
	"unicode/utf8"

	"skep/exec/calendar"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// Rules say how values are converted. The zero value is PostgreSQL's CAST in UTC.
type Rules struct {
	// Style also decides whether a fraction is dropped (Hive) or rounded when a number becomes an integer.
	Style
	// Lenient makes NULL of a value that cannot be converted, where it would be an error.
	Lenient bool
	// KeepWhole refuses text that is too long for its type, where it would be cut short.
	KeepWhole bool
	// Exact refuses a number that an integer type holds only in part.
	Exact bool
}

// Parser stores the value that text names in row i of out, and reports whether there is one. It does not keep text.
type Parser func(out *vector.Vector, i int, text string) bool

// Parse reads one value. Text that names none is an error even under Lenient.
func (r Rules) Parse(text string, t types.Type) (types.Value, error) {
	out := vector.New(t)
	parse := r.Parser(t)
	if parse == nil {
		return types.NullValue, cannotCast(types.String, t)
	}
	if !parse(out, out.Extend(1), text) {
		return types.NullValue, TextError(text, t)
	}
	return out.Value(0), nil
}

// Parser returns nil for a type that has no text form to read.
func (r Rules) Parser(t types.Type) Parser {
	switch {
	case t.Kind == types.KindBoolean:
		return func(out *vector.Vector, i int, text string) bool {
			value, ok := ParseBoolean(trimSpace(text))
			if r.Hive && r.Lenient {
				value, ok = hiveBoolean(text), true
			}
			out.Ints[i] = int64(vector.Bit(value))
			return ok
		}
	case t.IsInteger():
		least, most := t.IntegerRange()
		return func(out *vector.Vector, i int, text string) bool {
			n, ok := ParseInteger(trimSpace(text), r.Hive)
			out.Ints[i] = n
			return ok && n >= least && n <= most
		}
	case t.IsFloating():
		bits := FloatBits(t)
		return func(out *vector.Vector, i int, text string) (ok bool) {
			out.Floats[i], ok = ParseFloat(trimSpace(text), bits)
			return ok
		}
	case t.Kind == types.KindDecimal:
		return func(out *vector.Vector, i int, text string) bool {
			n, ok := ParseDecimal(trimSpace(text), int(t.Scale))
			return ok && setDecimal(out, i, n, t)
		}
	case t.Kind == types.KindBinary && !r.Hive:
		return parseBytea
	case t.Layout() == types.LayoutBytes:
		return func(out *vector.Vector, i int, text string) bool {
			length, ok := r.FittedLength(text, t)
			out.SetString(i, text[:length])
			return ok
		}
	case t.IsDatetime():
		return r.datetimeParser(t)
	case t.IsInterval():
		return func(out *vector.Vector, i int, text string) bool {
			interval, valid := ParseInterval(text, "second")
			n, whole := interval.As(t.Kind)
			out.SetWide(i, n)
			return valid && whole
		}
	case t.Kind == types.KindArray:
		if element := r.Parser(t.Element()); element != nil {
			return postgresArrayParser(element, t.Element().IsNested())
		}
	}
	return nil
}

func hiveBoolean(text string) bool {
	switch strings.ToLower(text) {
	case "", "false", "no", "off", "0":
		return false
	}
	return true
}

func (r Rules) datetimeParser(t types.Type) Parser {
	return func(out *vector.Vector, i int, text string) bool {
		value, zone, ok := ParseTimestamp(trimSpace(text))
		if !ok && !r.Hive {
			value, zone, ok = ParseTimestamp(respellDate(trimSpace(text)))
		}
		switch t.Kind {
		case types.KindDate:
			value = calendar.DateOf(value)
		case types.KindTimestampTZ:
			if zone == nil {
				zone = r.Zone
			}
			value = calendar.Instant(value, zone)
		}
		out.Ints[i] = value
		return ok
	}
}

func setDecimal(out *vector.Vector, i int, n types.Int128, t types.Type) bool {
	if !n.FitsPrecision(int(t.Precision)) {
		return false
	}
	out.SetWide(i, n)
	return true
}

// parseBytea reads PostgreSQL's hex form, or its escape form with \\ and \ooo.
func parseBytea(out *vector.Vector, i int, text string) bool {
	data := out.Data
	if digits, ok := strings.CutPrefix(text, `\x`); ok {
		data, err := hex.AppendDecode(data, []byte(digits))
		out.SetAppended(i, data)
		return err == nil
	}
	for len(text) > 0 {
		switch {
		case text[0] != '\\':
			data, text = append(data, text[0]), text[1:]
		case strings.HasPrefix(text, `\\`):
			data, text = append(data, '\\'), text[2:]
		case len(text) >= 4 && text[1]-'0' < 4 && text[2]-'0' < 8 && text[3]-'0' < 8:
			data, text = append(data, (text[1]-'0')<<6|(text[2]-'0')<<3|(text[3]-'0')), text[4:]
		default:
			return false
		}
	}
	out.SetAppended(i, data)
	return true
}

// FittedLength counts the bytes of text that a type of LayoutBytes keeps, and reports whether that is allowed.
func (r Rules) FittedLength(text string, t types.Type) (int, bool) {
	kept, ok := text, true
	if t.Length > 0 && len(text) > int(t.Length) {
		kept = text[:CharOffset(text, int(t.Length))]
		ok = !r.KeepWhole || strings.TrimRight(text[len(kept):], " ") == ""
	}
	if t.Kind == types.KindChar {
		kept = strings.TrimRight(kept, " ")
	}
	return len(kept), ok
}

// CharOffset is the byte offset of character n of text, counted from 0, or the text's length if it is shorter.
func CharOffset(text string, n int) int {
	i := 0
	for ; i+8 <= len(text); i += 8 {
		const topBits = 0x8080808080808080
		word := binary.LittleEndian.Uint64([]byte(text[i : i+8]))
		starts := 8 - bits.OnesCount64(word&^(word<<1)&topBits)
		if starts == 8 && n < 8 {
			return i + max(n, 0)
		}
		if starts > n {
			break
		}
		n -= starts
	}
	for ; i < len(text); i++ {
		if utf8.RuneStart(text[i]) {
			if n <= 0 {
				return i
			}
			n--
		}
	}
	return len(text)
}

// Excerpt shortens a value for a message.
func Excerpt(text string) string {
	const most = 80
	if end := CharOffset(text, most); end < len(text) {
		return text[:end] + "..."
	}
	return text
}

// TextError explains why a Parser refused text.
func TextError(text string, t types.Type) *sqlerr.Error {
	_, isNumber := ParseFloat(trimSpace(text), 64)
	code := sqlerr.InvalidTextRepresentation
	switch {
	case t.IsText():
		return sqlerr.New(sqlerr.StringDataRightTruncation, "value too long for type %s: %q", t, Excerpt(text))
	case t.IsNumeric() && isNumber && !strings.ContainsAny(text, "nN") && (!t.IsInteger() || !strings.ContainsAny(text, ".eE")):
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "value %q is out of range for type %s", Excerpt(text), t)
	case t.IsDatetime() || t.IsInterval():
		code = sqlerr.InvalidDatetimeFormat
	}
	return sqlerr.New(code, "invalid input syntax for type %s: %q", t, Excerpt(text))
}
