package convert

import (
	"math"
	"strconv"
	"strings"

	"skep/exec/calendar"
	"skep/sql/types"
)

// Interval is a value of any of the three interval types.
type Interval struct{ Months, Micros int64 }

// IntervalOf reads the representation of an interval type.
func IntervalOf(kind types.Kind, n types.Int128) Interval {
	switch kind {
	case types.KindIntervalYearMonth:
		return Interval{Months: int64(n.Low)}
	case types.KindIntervalDayTime:
		return Interval{Micros: int64(n.Low)}
	}
	return Interval{Months: n.High, Micros: int64(n.Low)}
}

// As gives the representation in an interval type, and reports whether that type has every part of the value.
func (v Interval) As(kind types.Kind) (types.Int128, bool) {
	switch kind {
	case types.KindIntervalYearMonth:
		return types.Int128From(v.Months), v.Micros == 0
	case types.KindIntervalDayTime:
		return types.Int128From(v.Micros), v.Months == 0
	}
	return types.Int128{High: v.Months, Low: uint64(v.Micros)}, true
}

// Plus reports whether the sum is in range.
func (v Interval) Plus(other Interval) (Interval, bool) {
	micros := types.Int128From(v.Micros).Add(types.Int128From(other.Micros))
	months := v.Months + other.Months
	return Interval{months, int64(micros.Low)}, micros.IsInt64() && months == int64(int32(months))
}

// Times multiplies by count/10^scale; part of a month becomes days. It reports whether the product is in range.
func (v Interval) Times(count types.Int128, scale int) (Interval, bool) {
	scaledMonths, ok1 := count.Mul(types.Int128From(v.Months))
	months, rest := scaledMonths.QuoRem(types.Pow10(scale))
	spilled, ok2 := rest.MulShifted(types.Int128From(calendar.Month), -scale)
	micros, ok3 := count.MulShifted(types.Int128From(v.Micros), -scale)
	product, ok4 := Interval{Micros: int64(micros.Low)}.Plus(Interval{int64(months.Low), int64(spilled.Low)})
	return product, ok1 && ok2 && ok3 && ok4 && months.IsInt64() && micros.IsInt64()
}

// Negated flips both parts.
func (v Interval) Negated() Interval { return Interval{-v.Months, -v.Micros} }

var intervalUnits = map[string]Interval{
	"microsecond": {0, 1}, "millisecond": {0, calendar.Millisecond}, "second": {0, calendar.Second},
	"minute": {0, calendar.Minute}, "hour": {0, calendar.Hour}, "day": {0, calendar.Day}, "week": {0, 7 * calendar.Day},
	"month": {1, 0}, "quarter": {3, 0}, "year": {12, 0}, "decade": {120, 0}, "century": {1200, 0}, "millennium": {12000, 0},
}

var unitAbbreviations = map[string]string{
	"us": "microsecond", "usec": "microsecond", "ms": "millisecond", "msec": "millisecond", "s": "second", "sec": "second",
	"m": "minute", "min": "minute", "h": "hour", "hr": "hour", "d": "day", "w": "week", "mon": "month", "y": "year",
	"yr": "year", "qtr": "quarter", "centuries": "century", "millennia": "millennium",
}

// UnitName gives the singular, lower-case name of a unit of time that may be plural or abbreviated.
func UnitName(unit string) string {
	unit = strings.ToLower(unit)
	for _, name := range []string{unit, strings.TrimSuffix(unit, "s")} {
		if full, ok := unitAbbreviations[name]; ok {
			return full
		}
		if _, ok := intervalUnits[name]; ok {
			return name
		}
	}
	return unit
}

// IntervalUnit gives the length of one unit, such as "days".
func IntervalUnit(unit string) (Interval, bool) {
	length, ok := intervalUnits[UnitName(unit)]
	return length, ok
}

// ParseInterval reads the SQL standard's forms (1-2, -3 04:05:06.7), PostgreSQL's (1 year 2 mons 04:05:06 ago) and
// ISO 8601's (P1Y2DT3H). A lone number counts bareUnit.
func ParseInterval(text, bareUnit string) (Interval, bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	if designators, ok := strings.CutPrefix(text, "p"); ok {
		datePart, timePart, _ := strings.Cut(designators, "t")
		text = strings.ReplaceAll(datePart, "m", "mon") + timePart
	}
	text, ago := strings.CutSuffix(strings.TrimPrefix(text, "@"), " ago")
	words := intervalWords(text)
	var total Interval
	daysNegative := false
	for i := 0; i < len(words); i++ {
		word := words[i]
		var part Interval
		var ok bool
		switch unsigned, _ := cutSign(word); {
		case strings.ContainsAny(unsigned, ":-"):
			// In the standard's form the sign before the days covers the time too.
			if part, ok = parseCompoundInterval(word); daysNegative && unsigned == word {
				part = part.Negated()
			}
		case i+1 == len(words):
			part, ok = countUnits(word, bareUnit)
		case strings.Contains(words[i+1], ":"):
			part, ok = countUnits(word, "day")
			daysNegative = word[0] == '-'
		default:
			i++
			part, ok = countUnits(word, words[i])
		}
		if !ok {
			return Interval{}, false
		}
		if total, ok = total.Plus(part); !ok {
			return Interval{}, false
		}
	}
	if ago {
		total = total.Negated()
	}
	return total, len(words) > 0
}

// intervalWords splits at spaces and wherever letters begin or end.
func intervalWords(text string) []string {
	var spaced []byte
	for i := range len(text) {
		if i > 0 && (text[i] >= 'a') != (text[i-1] >= 'a') {
			spaced = append(spaced, ' ')
		}
		spaced = append(spaced, text[i])
	}
	return strings.Fields(string(spaced))
}

func countUnits(number, unit string) (Interval, bool) {
	const scale = 12
	length, known := IntervalUnit(unit)
	count, valid := ParseDecimal(number, scale)
	product, fits := length.Times(count, scale)
	return product, known && valid && fits
}

// parseCompoundInterval reads Y-M or H:MM[:SS[.F]].
func parseCompoundInterval(word string) (v Interval, ok bool) {
	unsigned, negative := cutSign(word)
	c := cursor{text: unsigned}
	if leading := int64(c.number(9)); c.accept('-') {
		months := int64(c.number(2))
		v.Months, c.failed = 12*leading+months, c.failed || months > 11
	} else {
		c.expect(':')
		v.Micros = leading*calendar.Hour + c.afterHour()
	}
	if negative {
		v = v.Negated()
	}
	return v, !c.failed && c.done()
}

func cutMagnitude(dst []byte, n int64) ([]byte, uint64) {
	if n < 0 {
		return append(dst, '-'), -uint64(n)
	}
	return dst, uint64(n)
}

func appendHiveInterval(dst []byte, kind types.Kind, v Interval) []byte {
	if kind == types.KindIntervalYearMonth || v.Months != 0 {
		var months uint64
		dst, months = cutMagnitude(dst, v.Months)
		dst = strconv.AppendUint(append(strconv.AppendUint(dst, months/12, 10), '-'), months%12, 10)
		if v.Micros == 0 {
			return dst
		}
		dst = append(dst, ' ')
	}
	dst, micros := cutMagnitude(dst, v.Micros)
	dst = appendClock(append(strconv.AppendUint(dst, micros/uint64(calendar.Day), 10), ' '), micros%uint64(calendar.Day))
	return AppendPadded(append(dst, '.'), int64(micros%uint64(calendar.Second))*1000, 9)
}

func appendPostgresInterval(dst []byte, v Interval) []byte {
	start, previous := len(dst), int64(math.MaxInt64)
	begin := func(n int64) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if previous < 0 && n > 0 {
			dst = append(dst, '+')
		}
		previous = n
	}
	for i, count := range [...]int64{v.Months / 12, v.Months % 12, v.Micros / calendar.Day} {
		if count == 0 {
			continue
		}
		begin(count)
		dst = append(strconv.AppendInt(dst, count, 10), [...]string{" year", " mon", " day"}[i]...)
		if count != 1 {
			dst = append(dst, 's')
		}
	}
	if clock := v.Micros % calendar.Day; clock != 0 || len(dst) == start {
		begin(clock)
		signed, micros := cutMagnitude(dst, clock)
		return appendFraction(appendClock(signed, micros), micros)
	}
	return dst
}
