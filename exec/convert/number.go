package convert

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"unsafe"

	"skep/sql/types"
)

// View reads bytes as a string without copying. The string lasts only as long as the bytes stay unchanged.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func isDigit(c byte) bool { return c-'0' <= 9 }

func cutSign(text string) (rest string, negative bool) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

// trimSpace is strings.TrimSpace that is inlined for the usual text, which has none.
func trimSpace(text string) string {
	if len(text) > 0 && text[0] > ' ' && text[len(text)-1] > ' ' {
		return text
	}
	return strings.TrimSpace(text)
}

// ParseInteger reads a sign and digits. With dropFraction, a point and more digits may follow, as in Hive.
func ParseInteger(text string, dropFraction bool) (int64, bool) {
	digits, negative := cutSign(text)
	var n int64
	end := 0
	for ; end < len(digits) && isDigit(digits[end]); end++ {
		n = n*10 + int64(digits[end]-'0')
	}
	if rest := digits[end:]; rest != "" {
		if !dropFraction || rest[0] != '.' || strings.Trim(rest[1:], "0123456789") != "" || digits == "." {
			return 0, false
		}
	}
	if end > types.MaxNarrowPrecision {
		n, err := strconv.ParseInt(text[:len(text)-len(digits)+end], 10, 64)
		return n, err == nil
	}
	if negative {
		n = -n
	}
	return n, digits != ""
}

// parseShortDecimal reads the usual number: a sign, up to 18 characters of digits and a point, and no exponent.
func parseShortDecimal(text string) (n int64, scale int, ok bool) {
	digits, negative := cutSign(text)
	if len(digits) > types.MaxNarrowPrecision || digits == "" || digits == "." {
		return 0, 0, false
	}
	pointSeen := false
	for i := 0; i < len(digits); i++ {
		if c := digits[i]; isDigit(c) {
			n = n*10 + int64(c-'0')
		} else if c == '.' && !pointSeen {
			pointSeen, scale = true, len(digits)-i-1
		} else {
			return 0, 0, false
		}
	}
	if negative {
		n = -n
	}
	return n, scale, true
}

// ParseDecimal reads a number, with or without an exponent, and rounds it to a scale.
func ParseDecimal(text string, scale int) (types.Int128, bool) {
	if n, written, ok := parseShortDecimal(text); ok {
		return types.Int128From(n).Shift(scale - written)
	}
	mantissa, negative := cutSign(text)
	if at := strings.IndexAny(mantissa, "eE"); at >= 0 {
		exponent, err := strconv.ParseInt(mantissa[at+1:], 10, 32)
		if err != nil {
			return types.Int128{}, false
		}
		mantissa, scale = mantissa[:at], scale+int(exponent)
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := whole + fraction
	if digits == "" || strings.Trim(digits, "0123456789") != "" {
		return types.Int128{}, false
	}
	digits = strings.TrimLeft(digits, "0")
	shift := scale - len(fraction)
	kept := min(len(digits), len(digits)+shift)
	if kept > types.MaxPrecision {
		return types.Int128{}, false
	}
	var n types.Int128
	for i := range kept {
		n, _ = n.Shift(1)
		n = n.Add(types.Int128From(int64(digits[i] - '0')))
	}
	if kept >= 0 && kept < len(digits) && digits[kept] >= '5' {
		n = n.Add(types.Int128From(1))
	}
	if negative {
		n = n.Neg()
	}
	return n.Shift(max(shift, 0))
}

// exactFloatLimit bounds the integers that a float64 holds exactly.
const exactFloatLimit = 1 << 53

// ParseFloat reads a number, NaN or an infinity, rounded to a float of 32 or 64 bits.
func ParseFloat(text string, bits int) (float64, bool) {
	if n, scale, ok := parseShortDecimal(text); ok && bits == 64 && n != 0 && max(n, -n) < exactFloatLimit {
		return float64(n) / math.Pow10(scale), true
	}
	if strings.ContainsAny(text, "_xX") {
		return 0, false
	}
	x, err := strconv.ParseFloat(text, bits)
	return x, err == nil
}

// DecimalToFloat gives the nearest float64.
func DecimalToFloat(n types.Int128, scale int) float64 {
	const exactPowers = 22
	if low := int64(n.Low); n.IsInt64() && low < exactFloatLimit && low > -exactFloatLimit && scale <= exactPowers {
		return float64(low) / math.Pow10(scale)
	}
	if magnitude := n.Abs(); scale <= types.MaxNarrowPrecision && magnitude.Sign() > 0 {
		// A quotient of 63 or 64 bits, made odd if anything remains, rounds to 53 as the exact one does.
		divisor, length := uint64(types.NarrowPow10(scale)), bits.Len64(magnitude.Low)
		if magnitude.High != 0 {
			length = 64 + bits.Len64(uint64(magnitude.High))
		}
		if shift := 63 + bits.Len64(divisor) - length; shift >= 0 && shift < 64 {
			quotient, rest := bits.Div64(uint64(magnitude.High)<<shift|magnitude.Low>>(64-shift), magnitude.Low<<shift, divisor)
			return float64(n.Sign()) * math.Ldexp(float64(quotient|min(rest, 1)), -shift)
		}
	}
	var buffer [48]byte
	x, _ := strconv.ParseFloat(View(AppendDecimal(buffer[:0], n, scale)), 64)
	return x
}

// FloatToDecimal rounds the shortest decimal that names x, a float of 32 or 64 bits, so that 0.285 becomes 0.29.
func FloatToDecimal(x float64, bits, scale int) (types.Int128, bool) {
	if n, sure := roundScaled(x * math.Pow10(scale)); sure && bits == 64 {
		return types.Int128From(n), true
	}
	var buffer [32]byte
	return ParseDecimal(View(strconv.AppendFloat(buffer[:0], x, 'e', -1, bits)), scale)
}

// roundScaled rounds a product, and reports whether it is too far from a half for its own error to matter.
func roundScaled(scaled float64) (n int64, sure bool) {
	whole := math.RoundToEven(scaled)
	return int64(whole), math.Abs(whole) < 1<<44 && math.Abs(scaled-whole) < 0.49
}

// AppendDecimal writes all of a decimal's fractional digits.
func AppendDecimal(dst []byte, n types.Int128, scale int) []byte {
	if n.High < 0 {
		dst, n = append(dst, '-'), n.Neg()
	}
	if n.High == 0 {
		dst = appendDigits(dst, n.Low, scale+1)
	} else {
		const lowDigits = 19
		high, low := bits.Div64(uint64(n.High), n.Low, 1e19)
		dst = appendDigits(appendDigits(dst, high, max(scale+1-lowDigits, 1)), low, lowDigits)
	}
	if scale == 0 {
		return dst
	}
	dst = append(dst, 0)
	at := len(dst) - 1
	for ; scale > 0; at, scale = at-1, scale-1 {
		dst[at] = dst[at-1]
	}
	dst[at] = '.'
	return dst
}

func appendNonFinite(dst []byte, x float64) ([]byte, bool) {
	switch {
	case math.IsNaN(x):
		return append(dst, "NaN"...), true
	case math.IsInf(x, 1):
		return append(dst, "Infinity"...), true
	case math.IsInf(x, -1):
		return append(dst, "-Infinity"...), true
	}
	return dst, false
}

// AppendJavaFloat writes a float of 32 or 64 bits as Hive does: 1.0, 1.0E7.
func AppendJavaFloat(dst []byte, x float64, bits int) []byte {
	if dst, done := appendNonFinite(dst, x); done {
		return dst
	}
	format := byte('E')
	if size := math.Abs(x); size == 0 || size >= 1e-3 && size < 1e7 {
		format = 'f'
	}
	var buffer [32]byte
	mantissa, exponent, scientific := bytes.Cut(strconv.AppendFloat(buffer[:0], x, format, -1, bits), []byte{'E'})
	dst = append(dst, mantissa...)
	if bytes.IndexByte(mantissa, '.') < 0 {
		dst = append(dst, ".0"...)
	}
	if scientific {
		power, _ := ParseInteger(View(exponent), false)
		dst = strconv.AppendInt(append(dst, 'E'), power, 10)
	}
	return dst
}

// AppendPostgresFloat writes a float of 32 or 64 bits as PostgreSQL does: 1, 1e+15.
func AppendPostgresFloat(dst []byte, x float64, bits int) []byte {
	if dst, done := appendNonFinite(dst, x); done {
		return dst
	}
	limit := 1e15
	if bits == 32 {
		limit = 1e6
	}
	if size := math.Abs(x); size == 0 || size >= 1e-4 && size < limit {
		return strconv.AppendFloat(dst, x, 'f', -1, bits)
	}
	return strconv.AppendFloat(dst, x, 'e', -1, bits)
}

// FloatBits is 32 for FLOAT and 64 for any other type.
func FloatBits(t types.Type) int {
	if t.Kind == types.KindFloat {
		return 32
	}
	return 64
}

// ParseBoolean reads the words that PostgreSQL takes for a boolean.
func ParseBoolean(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "t", "true", "y", "yes", "on", "1":
		return true, true
	case "f", "false", "n", "no", "off", "0":
		return false, true
	}
	return false, false
}
