// Package numberformat lays out numbers by Java's patterns and by PostgreSQL's.
package numberformat

import (
	"math/big"
	"strings"

	"skep/exec/convert"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// MaxPlaces is the most fractional digits that a pattern may ask for.
const MaxPlaces = 1000

// Number is a value's plain decimal digits.
type Number struct {
	Negative        bool
	Whole, Fraction string
}

// Parse reads a sign, digits and a point.
func Parse(text string) Number {
	unsigned, negative := strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	return Number{negative, strings.TrimLeft(whole, "0"), fraction}
}

// Rounded has exactly so many fractional digits. A half goes to the even digit, or else away from zero.
func (n Number) Rounded(places int, toEven bool) Number {
	padded := n.Fraction + strings.Repeat("0", max(places+1-len(n.Fraction), 0))
	digits, cut := "0"+n.Whole+padded[:places], strings.TrimRight(padded[places:], "0")
	if cut > "5" || cut == "5" && (!toEven || digits[len(digits)-1]%2 == 1) {
		value, _ := new(big.Int).SetString(digits, 10)
		digits = value.Add(value, types.BigPow10(len(digits))).Add(value, big.NewInt(1)).String()[1:]
	}
	point := len(digits) - places
	return Number{n.Negative, strings.TrimLeft(digits[:point], "0"), digits[point:]}
}

// Grouped puts a comma before every so many digits from the right.
func Grouped(digits string, size int) string {
	var out strings.Builder
	for i := range len(digits) {
		if size > 0 && i > 0 && (len(digits)-i)%size == 0 {
			out.WriteByte(',')
		}
		out.WriteByte(digits[i])
	}
	return out.String()
}

// Layout shows a number.
type Layout func(n Number) string

func unsupported(pattern string) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, "the number pattern %q is not supported", convert.Excerpt(pattern))
}

// Java compiles a DecimalFormat pattern: a prefix, # 0 , and . and a suffix, in which % multiplies by 100.
func Java(pattern string) (Layout, error) {
	start, end := strings.IndexAny(pattern, "#0,."), strings.LastIndexAny(pattern, "#0,.")+1
	if start < 0 || strings.Trim(pattern[start:end], "#0,.") != "" || strings.ContainsAny(pattern, ";'") || len(pattern) > MaxPlaces {
		return nil, unsupported(pattern)
	}
	whole, fraction, _ := strings.Cut(pattern[start:end], ".")
	groupSize := 0
	if comma := strings.LastIndexByte(whole, ','); comma >= 0 {
		groupSize = len(whole) - comma - 1
	}
	leastWhole, leastPlaces := strings.Count(whole, "0"), strings.Count(fraction, "0")
	if leastWhole+leastPlaces == 0 && whole != "" {
		leastWhole = 1
	}
	return func(n Number) string {
		if strings.Contains(pattern, "%") {
			digits := n.Fraction + "00"
			n.Whole, n.Fraction = n.Whole+digits[:2], digits[2:]
		}
		n = n.Rounded(len(fraction), true)
		text := pattern[:start] + Grouped(strings.Repeat("0", max(leastWhole-len(n.Whole), 0))+n.Whole, groupSize)
		if shown := n.Fraction[:leastPlaces] + strings.TrimRight(n.Fraction[leastPlaces:], "0"); shown != "" {
			text += "." + shown
		}
		if n.Negative {
			text = "-" + text
		}
		return text + pattern[end:]
	}, nil
}

// Postgres compiles a to_char pattern: FM, S, a prefix, 9 0 , . G and D, and a suffix.
func Postgres(pattern string) (Layout, error) {
	rest, unpadded := strings.CutPrefix(strings.ToUpper(pattern), "FM")
	rest, signed := strings.CutPrefix(strings.NewReplacer("G", ",", "D", ".").Replace(rest), "S")
	start, end := strings.IndexAny(rest, "90."), strings.LastIndexAny(rest, "90.")+1
	if start < 0 || strings.Trim(rest[start:end], "90,.") != "" || strings.ToLower(rest) != rest || len(rest) > MaxPlaces {
		return nil, unsupported(pattern)
	}
	whole, fraction, hasPoint := strings.Cut(rest[start:end], ".")
	if strings.Trim(fraction, "90") != "" {
		return nil, unsupported(pattern)
	}
	return func(n Number) string {
		n = n.Rounded(len(fraction), false)
		sign := map[bool]string{true: "+", false: " "}[signed]
		if n.Negative && strings.Trim(n.Whole+n.Fraction, "0") != "" {
			sign = "-"
		}
		if n.Whole == "" && fraction == "" {
			n.Whole = "0"
		}
		text, fits := fillWhole(whole, n.Whole)
		digits := strings.TrimLeft(text, " ")
		text = text[:len(text)-len(digits)] + sign + digits
		if unpadded {
			kept := strings.LastIndexByte(fraction, '0') + 1
			text, n.Fraction = strings.TrimLeft(text, " "), n.Fraction[:kept]+strings.TrimRight(n.Fraction[kept:], "0")
		}
		if !fits {
			n.Fraction = strings.Repeat("#", len(fraction))
		}
		if hasPoint {
			text += "." + n.Fraction
		}
		return rest[:start] + text + rest[end:]
	}, nil
}

// fillWhole puts digits into a pattern from the right. If they do not fit, every place shows #.
func fillWhole(pattern, digits string) (text string, fits bool) {
	if len(digits) > len(pattern)-strings.Count(pattern, ",") {
		return strings.NewReplacer("9", "#", "0", "#").Replace(pattern), false
	}
	out, firstZero := []byte(pattern), strings.IndexByte(pattern, '0')
	for i := len(out) - 1; i >= 0; i-- {
		switch zeroed := firstZero >= 0 && firstZero <= i; {
		case digits == "" && !zeroed:
			out[i] = ' '
		case out[i] == ',':
		case digits == "":
			out[i] = '0'
		default:
			out[i], digits = digits[len(digits)-1], digits[:len(digits)-1]
		}
	}
	return string(out), true
}
