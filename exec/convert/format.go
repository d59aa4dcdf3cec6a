// Package convert turns values into text, text into values, and vectors of one type into another. Casts, text files
// and the wire all use it, so that they agree.
package convert

import (
	"encoding/hex"
	"time"
	"unicode/utf8"

	"skep/exec/vector"
	"skep/sql/types"
)

// Style is a dialect's way with text. Its zero value is PostgreSQL's in UTC.
type Style struct {
	Hive bool
	// Zone is where timestamps with a time zone are shown and read; nil is UTC.
	Zone *time.Location
}

// Formatter appends row i of v, which is not NULL.
type Formatter func(dst []byte, v *vector.Vector, i int) []byte

// Format shows one value, or "NULL".
func (s Style) Format(t types.Type, value types.Value) string {
	if value.Null {
		return "NULL"
	}
	return string(s.Formatter(t)(nil, vector.Of(t, value), 0))
}

// Formatter shows values as a query's output does: a boolean is t or f in PostgreSQL, and CHAR is padded.
func (s Style) Formatter(t types.Type) Formatter {
	switch {
	case t.Kind == types.KindBoolean && s.Hive:
		return booleanFormatter("false", "true")
	case t.Kind == types.KindBoolean:
		return booleanFormatter("f", "t")
	case t.IsFloating():
		appendFloat, bits := AppendPostgresFloat, FloatBits(t)
		if s.Hive {
			appendFloat = AppendJavaFloat
		}
		return func(dst []byte, v *vector.Vector, i int) []byte { return appendFloat(dst, v.Floats[i], bits) }
	case t.Kind == types.KindDecimal:
		return func(dst []byte, v *vector.Vector, i int) []byte { return AppendDecimal(dst, v.Wide(i), int(t.Scale)) }
	case t.Kind == types.KindChar:
		return func(dst []byte, v *vector.Vector, i int) []byte {
			dst = append(dst, v.Bytes(i)...)
			for range int(t.Length) - utf8.RuneCount(v.Bytes(i)) {
				dst = append(dst, ' ')
			}
			return dst
		}
	case t.Kind == types.KindBinary && !s.Hive:
		return func(dst []byte, v *vector.Vector, i int) []byte {
			return hex.AppendEncode(append(dst, `\x`...), v.Bytes(i))
		}
	case t.Layout() == types.LayoutBytes:
		return func(dst []byte, v *vector.Vector, i int) []byte { return append(dst, v.Bytes(i)...) }
	case t.Kind == types.KindDate:
		return func(dst []byte, v *vector.Vector, i int) []byte { return AppendDate(dst, v.Ints[i]) }
	case t.Kind == types.KindTimestamp:
		return func(dst []byte, v *vector.Vector, i int) []byte { return AppendTimestamp(dst, v.Ints[i]) }
	case t.Kind == types.KindTimestampTZ:
		return func(dst []byte, v *vector.Vector, i int) []byte { return s.appendInstant(dst, v.Ints[i]) }
	case t.IsInterval():
		return func(dst []byte, v *vector.Vector, i int) []byte {
			if s.Hive {
				return appendHiveInterval(dst, t.Kind, IntervalOf(t.Kind, v.Wide(i)))
			}
			return appendPostgresInterval(dst, IntervalOf(t.Kind, v.Wide(i)))
		}
	case t.Kind == types.KindArray && !s.Hive && !t.Element().IsNested():
		return postgresArrayFormatter(s.Formatter(t.Element()))
	case t.IsNested():
		return s.JSONFormatter(t)
	}
	return func(dst []byte, v *vector.Vector, i int) []byte { return AppendInteger(dst, v.Ints[i]) }
}

func booleanFormatter(no, yes string) Formatter {
	return func(dst []byte, v *vector.Vector, i int) []byte {
		if v.Ints[i] != 0 {
			return append(dst, yes...)
		}
		return append(dst, no...)
	}
}
