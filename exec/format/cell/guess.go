package cell

import (
	"cmp"
	"strconv"
	"strings"

	"skep/exec/calendar"
	"skep/exec/convert"
	"skep/sql/types"
)

// Limits on what is guessed to be a number.
const (
	// longestInteger is where a run of digits is more likely an identifier than an amount.
	longestInteger = 15
	// longestFraction is where a number is more likely a float, written out, than a decimal.
	longestFraction = 10
	// floatDigits is how many digits any float keeps.
	floatDigits = 15
)

// The two readings of an ambiguous spelling index a tally.
const (
	usualWay = iota // a decimal point; the month first
	otherWay        // a decimal comma; the day first
)

// tally counts the values that each of two readings accepts, and keeps the first that they read differently.
type tally struct {
	fits      [2]int
	ambiguous string
}

// Guess gathers what a column's values say of its type and spelling. Its zero value has seen none.
type Guess struct {
	// Declared makes the Guess go on counting after it has seen text, because only the spelling is in question.
	Declared bool
	// NumbersOnly and TextOnly say what JSON has made plain. In either case there are no decimal commas or codes.
	NumbersOnly, TextOnly bool

	values, booleans int
	isText           bool

	numbers         tally
	whole, fraction [2]int
	hasFraction     [2]bool
	// floating is set by NaN and infinity, and inexact by a number that no float keeps.
	scientific, floating, inexact, isCode bool
	currency                              string
	serials                               serials

	times             tally
	hasClock, hasZone bool
}

// Observe takes a trimmed value.
func (g *Guess) Observe(text string) {
	if g.isText && !g.Declared && g.values > g.serials.count+max(g.times.fits[usualWay], g.times.fits[otherWay]) || IsMissing(text) {
		return
	}
	if g.values++; strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
		g.booleans++
	} else if g.TextOnly || !g.observeNumber(text) {
		g.observeTime(text)
	}
	if !g.TextOnly {
		g.serials.observe(text)
	}
	g.isText = g.values > max(g.booleans, g.numbers.fits[usualWay], g.numbers.fits[otherWay], g.times.fits[usualWay], g.times.fits[otherWay])
}

func (g *Guess) observeNumber(text string) (isNumber bool) {
	var spelled [2]string
	var currency string
	bare := strings.TrimLeft(text, "-")
	switch {
	case isDigits(bare) && len(text)-len(bare) < 2:
		spelled = [2]string{text, text}
	case strings.EqualFold(bare, "nan") || strings.EqualFold(bare, "inf") || strings.EqualFold(bare, "infinity"):
		g.numbers.fits[usualWay]++
		g.numbers.fits[otherWay]++
		g.floating = true
		return true
	default:
		text, currency = cutCurrency(text)
		for way := range spelled {
			if plain, ok := plainNumber(text, way == otherWay); ok && (way == usualWay || !g.NumbersOnly) {
				spelled[way] = plain
			}
		}
	}
	if currency != "" && spelled != [2]string{} {
		// Amounts in two currencies are not one kind of number.
		if g.currency = cmp.Or(g.currency, strings.Clone(currency)); g.currency != currency {
			return false
		}
	}
	for way, plain := range spelled {
		if plain != "" {
			g.measure(way, plain)
		}
	}
	if spelled[usualWay] != "" && spelled[otherWay] != "" && spelled[usualWay] != spelled[otherWay] && g.numbers.ambiguous == "" {
		g.numbers.ambiguous = strings.Clone(text)
	}
	return spelled != [2]string{}
}

func (g *Guess) measure(way int, plain string) {
	mantissa, exponent, scientific := strings.Cut(strings.ToLower(strings.TrimLeft(plain, "+-")), "e")
	whole, fraction, hasPoint := strings.Cut(mantissa, ".")
	g.numbers.fits[way]++
	before, after := len(whole), len(fraction)
	if scientific {
		shift, _ := strconv.ParseInt(exponent, 10, 16) // it gives the nearest that fits
		before, after = before+int(shift), len(strings.TrimRight(fraction, "0"))-int(shift)
	}
	g.whole[way], g.fraction[way] = max(g.whole[way], before), max(g.fraction[way], after)
	g.scientific, g.inexact = g.scientific || scientific, g.inexact || !floatKeeps(plain)
	// pandas writes a column of whole numbers as 12.0 if it has a NULL.
	g.hasFraction[way] = g.hasFraction[way] || after > 0 && (fraction != "0" || scientific)
	isCode := len(whole) > 1 && whole[0] == '0' ||
		!hasPoint && (len(whole) > longestInteger || plain[0] == '+' && len(whole) > 6 || isDigits(exponent))
	g.isCode = g.isCode || isCode && !g.NumbersOnly
}

// floatKeeps reports whether the nearest float gives a number's digits back.
func floatKeeps(number string) bool {
	if len(number) <= floatDigits && !hasExponent(number) {
		return true
	}
	value, err := strconv.ParseFloat(number, 64)
	digits := significantDigits(number)
	return err == nil && (digits == significantDigits(strconv.FormatFloat(value, 'e', -1, 64)) ||
		digits == significantDigits(strconv.FormatFloat(value, 'e', len(digits)-1, 64)))
}

func significantDigits(number string) string {
	if exponent := strings.IndexAny(number, "eE"); exponent >= 0 {
		number = number[:exponent]
	}
	return strings.Trim(strings.Replace(number, ".", "", 1), "+-0")
}

func (g *Guess) observeTime(text string) {
	var walls [2]int64
	var fits [2]bool
	wall, zone, isUsual := convert.ParseTimestamp(text)
	for way := range walls {
		if walls[way], fits[way] = wall, isUsual && len(text) >= len("2000-1-1") && isDigits(text[:4]); !fits[way] {
			walls[way], zone, fits[way] = parseTime(text, way == otherWay)
		}
		if fits[way] {
			g.times.fits[way]++
			g.hasClock, g.hasZone = g.hasClock || strings.Contains(text, ":") || walls[way]%calendar.Day != 0, g.hasZone || zone != nil
		}
	}
	if fits[usualWay] && fits[otherWay] && walls[usualWay] != walls[otherWay] && g.times.ambiguous == "" {
		g.times.ambiguous = strings.Clone(text)
	}
}

// Type is the narrowest type that loses nothing of the values, with room for larger ones.
func (g *Guess) Type(decimalComma bool) types.Type {
	way := usualWay
	if decimalComma {
		way = otherWay
	}
	digits, scale := g.whole[way]+g.fraction[way], g.fraction[way]
	switch {
	case g.values == 0:
	case g.booleans == g.values && !g.TextOnly:
		return types.Boolean
	case max(g.times.fits[usualWay], g.times.fits[otherWay]) == g.values && g.hasZone:
		return types.TimestampTZ
	case max(g.times.fits[usualWay], g.times.fits[otherWay]) == g.values && g.hasClock:
		return types.Timestamp
	case max(g.times.fits[usualWay], g.times.fits[otherWay]) == g.values:
		return types.Date
	case g.numbers.fits[way] < g.values || g.isCode:
	case !g.inexact && (g.floating || scale > longestFraction || g.scientific && digits > types.MaxNarrowPrecision):
		return types.Double
	case g.floating:
	case !g.hasFraction[way] && g.whole[way] <= types.MaxNarrowPrecision:
		return types.BigInt
	case digits <= longestInteger:
		return types.Decimal(types.MaxNarrowPrecision, scale)
	case digits <= types.MaxPrecision:
		return types.Decimal(types.MaxPrecision, scale)
	}
	return types.String
}

// Leaning is what values say of a spelling.
type Leaning struct {
	// Settled says that one way reads more of the values; Other says which.
	Settled, Other bool
	// Ambiguous is a value that the ways read differently, if the matter is not settled.
	Ambiguous string
}

func (t tally) leaning() Leaning {
	if t.fits[usualWay] != t.fits[otherWay] {
		return Leaning{Settled: true, Other: t.fits[otherWay] > t.fits[usualWay]}
	}
	return Leaning{Ambiguous: t.ambiguous}
}

// DecimalComma is what the values say of their numbers.
func (g *Guess) DecimalComma() Leaning { return g.numbers.leaning() }

// DayFirst is what the values say of their dates.
func (g *Guess) DayFirst() Leaning { return g.times.leaning() }

// Currency is the symbol that the numbers have, or "".
func (g *Guess) Currency() string { return g.currency }

// IsTyped reports whether the values are all of one type that is not text.
func (g *Guess) IsTyped() bool { return g.Type(g.DecimalComma().Other).Kind != types.KindString }

// IsWords reports whether trimmed text is there, and is no number, date or boolean.
func IsWords(text string) bool {
	var g Guess
	g.Observe(text)
	return g.isText
}
