package cell

import (
	"skep/exec/calendar"
	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/types"
)

// Nearly every value of a large file is spelled as programs spell it. These read just that, and leave the rest to otherwise.

func plainExactNumbers(t types.Type, otherwise convert.Parser) convert.Parser {
	scale, limit := int(t.Scale), types.NarrowPow10(min(int(t.Precision), types.MaxNarrowPrecision))-1
	if t.IsInteger() {
		_, limit = t.IntegerRange()
	}
	return func(out *vector.Vector, i int, text string) bool {
		digits := text
		if len(text) > 1 && text[0] == '-' {
			digits = text[1:]
		}
		n, fraction := int64(0), 0
		for at := range len(digits) {
			if digit := digits[at] - '0'; digit <= 9 {
				n = n*10 + int64(digit)
			} else if digits[at] == '.' && fraction == 0 && at > 0 && at < len(digits)-1 {
				fraction = len(digits) - 1 - at
			} else {
				return otherwise(out, i, text)
			}
		}
		if len(digits) == 0 || fraction > scale || len(digits)+scale-fraction > types.MaxNarrowPrecision || out.Highs != nil {
			return otherwise(out, i, text)
		}
		if n *= types.NarrowPow10(scale - fraction); n > limit {
			return otherwise(out, i, text)
		}
		if out.Ints[i] = n; len(digits) < len(text) {
			out.Ints[i] = -n
		}
		return true
	}
}

func plainDates(otherwise convert.Parser) convert.Parser {
	return func(out *vector.Vector, i int, text string) bool {
		if len(text) == len("2024-01-31") && text[4] == '-' && text[7] == '-' && isDigits(text[:4]) && isDigits(text[5:7]) && isDigits(text[8:]) {
			pair := func(at int) int { return int(text[at]-'0')*10 + int(text[at+1]-'0') }
			if days, ok := calendar.CheckedDate(pair(0)*100+pair(2), pair(5), pair(8)); ok && text[:4] != "0000" {
				out.Ints[i] = days
				return true
			}
		}
		return otherwise(out, i, text)
	}
}
