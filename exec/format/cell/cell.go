// Package cell reads values as people and spreadsheets spell them, and guesses a column's type from its values.
package cell

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"skep/exec/calendar"
	"skep/exec/convert"
	"skep/exec/files"
	"skep/exec/vector"
	"skep/sql/types"
)

// IsMissing reports whether trimmed text stands for NULL in a column that is not text.
func IsMissing(text string) bool {
	switch text {
	case "", `\N`, "NULL", "null", "Null", "NA", "N/A", "n/a", "#N/A", "None":
		return true
	}
	return false
}

// Name makes a column's name of a heading: in small letters, with an underscore for each run of other characters.
func Name(heading string) string {
	words := strings.FieldsFunc(strings.ToLower(norm.NFC.String(heading)), func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !unicode.IsMark(c) && c != '_'
	})
	return strings.Join(words, "_")
}

// plainNumber respells a number with a point and a leading minus, and without its groups of thousands.
func plainNumber(text string, decimalComma bool) (string, bool) {
	point, groups := ".", ", '\u00a0\u202f’"
	if decimalComma {
		point, groups = ",", ". '\u00a0\u202f’"
	}
	text, sign := strings.Replace(width.Narrow.String(text), "−", "-", 1), ""
	switch last := len(text) - 1; {
	case last < 1:
	case text[0] == '(' && text[last] == ')':
		text, sign = text[1:last], "-"
	case text[last] == '-':
		text, sign = text[:last], "-"
	case text[0] == '-' || text[0] == '+':
		text, sign = text[1:], text[:1]
	}
	end := strings.IndexAny(text, point+"eE")
	if end < 0 {
		end = len(text)
	}
	whole, rest := text[:end], strings.Replace(text[end:], point, ".", 1)
	if at := strings.IndexAny(whole, groups); at >= 0 {
		mark := string([]rune(whole[at:])[0])
		parts := strings.Split(whole, mark)
		for i, part := range parts {
			if len(part) != 3 && (i > 0 || len(part) == 0 || len(part) > 3) || whole[0] == '0' {
				return "", false
			}
		}
		whole = strings.Join(parts, "")
	}
	_, valid := convert.ParseFloat(whole+rest, 64)
	return sign + whole + rest, valid && strings.Trim(whole, "0123456789") == ""
}

// cutCurrency takes the symbol of a currency from before or after a number's digits.
func cutCurrency(text string) (bare, symbol string) {
	at := strings.IndexFunc(text, func(c rune) bool { return unicode.Is(unicode.Sc, c) })
	if at < 0 {
		return text, ""
	}
	_, size := utf8.DecodeRuneInString(text[at:])
	before, after := strings.TrimSpace(text[:at]), strings.TrimSpace(text[at+size:])
	if strings.Trim(before, "(-−+") != "" && strings.Trim(after, ")-") != "" {
		return text, ""
	}
	return before + after, text[at : at+size]
}

// Parser reads a field's values, which have been trimmed. It returns nil for a type that has no text form.
func Parser(field files.CheckedField) convert.Parser {
	switch t, general := field.Type, generalParser(field); {
	case t.Kind == types.KindDate:
		return plainDates(general)
	case t.IsNumeric() && !t.IsFloating() && !field.DecimalComma:
		return plainExactNumbers(t, general)
	case t.Kind == types.KindString:
		return func(out *vector.Vector, i int, text string) bool {
			out.SetString(i, text)
			return true
		}
	default:
		return general
	}
}

func generalParser(field files.CheckedField) convert.Parser {
	t := field.Type
	usual := convert.Rules{KeepWhole: true}.Parser(t)
	switch {
	case t.IsNumeric():
		return numberParser(field, usual)
	case t.IsDatetime():
		return func(out *vector.Vector, i int, text string) bool {
			wall, zone, ok := convert.ParseTimestamp(text)
			if !ok || len(text) < len("2000-1-1") || !isDigits(text[:4]) {
				wall, zone, ok = parseTime(text, field.DayFirst)
			}
			if !ok && field.Serials != 0 {
				wall, ok = parseSerial(text, field.Serials)
			}
			// An offset is never dropped: a time that has one is stored in UTC.
			if out.Ints[i] = calendar.Instant(wall, zone); t.Kind == types.KindDate {
				out.Ints[i] = calendar.DateOf(wall)
				return ok && calendar.TimeOf(wall) == 0
			}
			return ok
		}
	}
	return usual
}

// noiseDigits is how far past a type's last digit a value must be zeros.
const noiseDigits = 6

func numberParser(field files.CheckedField, usual convert.Parser) convert.Parser {
	t := field.Type
	store := func(out *vector.Vector, i int, text string) bool {
		if t.IsFloating() && field.Guessed {
			// The sample did not see that the column needs more digits than a float has.
			return usual(out, i, text) && floatKeeps(text)
		}
		if t.IsFloating() || t.Kind == types.KindDecimal && field.Rounds {
			return usual(out, i, text)
		}
		point := strings.IndexByte(text, '.')
		if (point < 0 || len(text)-point-1 <= int(t.Scale)) && !hasExponent(text) {
			return usual(out, i, text)
		}
		// Only zeros may be dropped, or the noise of a float that was written out, as in 0.30000000000000004.
		n, ok := convert.ParseDecimal(text, int(t.Scale))
		noise := min(noiseDigits, types.MaxPrecision-n.Digits())
		finer, _ := convert.ParseDecimal(text, int(t.Scale)+noise)
		widened, _ := n.Shift(noise)
		return ok && finer == widened && usual(out, i, string(convert.AppendDecimal(nil, n, int(t.Scale))))
	}
	return func(out *vector.Vector, i int, text string) bool {
		if (!field.DecimalComma || strings.IndexByte(text, '.') < 0) && store(out, i, text) {
			return true
		}
		if bare, currency := cutCurrency(text); currency == field.Currency {
			text = bare
		}
		plain, ok := plainNumber(text, field.DecimalComma)
		return ok && store(out, i, plain)
	}
}

func hasExponent(text string) bool {
	for i := range len(text) {
		if text[i]|0x20 == 'e' {
			return true
		}
	}
	return false
}

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return text != ""
}
