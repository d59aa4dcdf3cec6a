package convert

import (
	"math"
	"math/bits"

	"skep/exec/calendar"
	"skep/exec/vector"
	"skep/sql/types"
)

// secondsType is a timestamp's representation read as a number, which Hive allows.
var secondsType = types.Decimal(19, 6)

// scalar converts between types that are neither text nor nested, or returns nil.
func (c conversion) scalar() Caster {
	isNumber := func(t types.Type) bool { return t.IsNumeric() || t.Kind == types.KindBoolean }
	isTimestamp := func(t types.Type) bool { return t.IsDatetime() && t.Kind != types.KindDate }
	switch {
	case isNumber(c.from) && isNumber(c.to):
		return c.number()
	case c.from.IsDatetime() && c.to.IsDatetime():
		return c.betweenTimes()
	case c.from.IsInterval() && c.to.IsInterval():
		return c.eachRow(c.interval)
	case !c.Hive || c.KeepWhole && !c.from.IsNumeric():
		return nil
	case isTimestamp(c.from) && c.to.IsInteger():
		return c.eachRow(func(in, out *vector.Vector, i int) bool {
			return c.setInteger(out, i, calendar.FloorDiv(in.Ints[i], calendar.Second))
		})
	case isTimestamp(c.from) && isNumber(c.to):
		return conversion{c.Rules, secondsType, c.to}.number()
	case isNumber(c.from) && isTimestamp(c.to):
		return c.numberToTimestamp()
	case c.from.Kind == types.KindDate && isNumber(c.to) && c.Lenient:
		return c.eachRow(func(_, _ *vector.Vector, _ int) bool { return false })
	}
	return nil
}

// numberToTimestamp follows Hive: an integer counts milliseconds, and any other number seconds.
func (c conversion) numberToTimestamp() Caster {
	return c.eachRow(func(in, out *vector.Vector, i int) bool {
		var micros types.Int128
		var ok bool
		switch {
		case c.from.IsFloating():
			micros, ok = FloatToDecimal(in.Floats[i], FloatBits(c.from), 6)
		case c.from.Kind == types.KindDecimal:
			micros, ok = in.Wide(i).Shift(6 - int(c.from.Scale))
		default:
			micros, ok = in.Wide(i).Shift(3)
		}
		out.Ints[i] = int64(micros.Low)
		return ok && micros.IsInt64() && calendar.ValidTimestamp(out.Ints[i])
	})
}

func (c conversion) betweenTimes() Caster {
	general := c.eachRow(c.datetime)
	if !calendar.IsUTC(c.Zone) && (c.from.Kind == types.KindTimestampTZ || c.to.Kind == types.KindTimestampTZ) {
		return general
	}
	return func(in, out *vector.Vector) error {
		switch {
		case c.to.Kind == types.KindDate:
			for i, wall := range in.Ints {
				out.Ints[i] = calendar.DateOf(wall)
			}
		case c.from.Kind != types.KindDate:
			out.Ints = in.Ints
		case !scaleUp(out.Ints, in.Ints, calendar.Day, math.MaxInt64/calendar.Day):
			return general(in, out)
		}
		return nil
	}
}

func (c conversion) datetime(in, out *vector.Vector, i int) bool {
	wall := in.Ints[i]
	switch c.from.Kind {
	case types.KindDate:
		if wall > math.MaxInt64/calendar.Day || wall < math.MinInt64/calendar.Day {
			return false
		}
		wall *= calendar.Day
	case types.KindTimestampTZ:
		wall = calendar.WallClock(wall, c.Zone)
	}
	switch c.to.Kind {
	case types.KindDate:
		wall = calendar.DateOf(wall)
	case types.KindTimestampTZ:
		wall = calendar.Instant(wall, c.Zone)
	}
	out.Ints[i] = wall
	return true
}

// interval counts a month as 30 days when the target has no months, which is how intervals are compared.
func (c conversion) interval(in, out *vector.Vector, i int) bool {
	value := IntervalOf(c.from.Kind, in.Wide(i))
	if c.to.Kind == types.KindIntervalDayTime {
		micros := types.Mul64(value.Months, calendar.Month).Add(types.Int128From(value.Micros))
		out.Ints[i] = int64(micros.Low)
		return micros.IsInt64()
	}
	n, whole := value.As(c.to.Kind)
	out.SetWide(i, n)
	return whole
}

func (c conversion) number() Caster {
	switch {
	case c.to.Kind == types.KindBoolean:
		return c.eachRow(func(in, out *vector.Vector, i int) bool {
			nonZero := c.from.IsFloating() && in.Floats[i] != 0 || !c.from.IsFloating() && in.Wide(i).Sign() != 0
			out.Ints[i] = int64(vector.Bit(nonZero))
			return true
		})
	case c.to.IsFloating():
		return c.toFloat()
	case c.from.IsFloating() && c.to.IsInteger():
		return c.floatsToIntegers()
	case c.from.IsFloating():
		return c.floatsToDecimals()
	}
	return c.exact()
}

func (c conversion) floatsToIntegers() Caster {
	general := c.eachRow(c.floatToInteger)
	if c.Exact {
		return general
	}
	_, most := c.to.IntegerRange()
	return func(in, out *vector.Vector) error {
		wholes, limit, truncates := out.Ints[:len(in.Floats)], float64(most), c.Hive
		for i, x := range in.Floats {
			if !truncates {
				x = math.RoundToEven(x)
			}
			if wholes[i] = int64(x); !(math.Abs(x) < limit) {
				return general(in, out)
			}
		}
		return nil
	}
}

func (c conversion) floatsToDecimals() Caster {
	bits, scale := FloatBits(c.from), int(c.to.Scale)
	general := c.eachRow(func(in, out *vector.Vector, i int) bool {
		n, ok := FloatToDecimal(in.Floats[i], bits, scale)
		return ok && setDecimal(out, i, n, c.to)
	})
	if bits != 64 {
		return general
	}
	factor, limit := math.Pow10(scale), types.NarrowPow10(min(int(c.to.Precision), types.MaxNarrowPrecision))
	return func(in, out *vector.Vector) error {
		for i, x := range in.Floats {
			n, sure := roundScaled(x * factor)
			if !sure {
				wide, ok := FloatToDecimal(x, bits, scale)
				if n = int64(wide.Low); !ok || !wide.IsInt64() {
					return general(in, out)
				}
			}
			if out.Ints[i] = n; n >= limit || n <= -limit {
				return general(in, out)
			}
		}
		return nil
	}
}

func (c conversion) toFloat() Caster {
	scale := int(c.from.Scale)
	general := c.eachRow(func(in, out *vector.Vector, i int) bool {
		var x float64
		if c.from.IsFloating() {
			x = in.Floats[i]
		} else {
			x = DecimalToFloat(in.Wide(i), scale)
		}
		if out.Floats[i] = x; c.to.Kind == types.KindFloat {
			out.Floats[i] = float64(float32(x))
		}
		return math.IsInf(out.Floats[i], 0) == math.IsInf(x, 0)
	})
	if c.from.IsFloating() || c.to.Kind == types.KindFloat || scale > types.MaxNarrowPrecision {
		return general
	}
	return func(in, out *vector.Vector) error {
		if in.Highs == nil && divideToFloats(out.Floats, in.Ints, math.Pow10(scale)) < exactFloatLimit {
			return nil
		}
		return general(in, out)
	}
}

// divideToFloats returns a bound on the inputs' magnitude, or zero if there is nothing to divide by.
//
//go:noinline
func divideToFloats(out []float64, in []int64, divisor float64) (magnitude int64) {
	out = out[:len(in)]
	if divisor == 1 {
		for i, n := range in {
			out[i] = float64(n)
		}
		return 0
	}
	for i, n := range in {
		out[i] = float64(n) / divisor
		magnitude |= n ^ n>>63
	}
	return magnitude
}

func (c conversion) floatToInteger(in, out *vector.Vector, i int) bool {
	whole := math.RoundToEven(in.Floats[i])
	if c.Hive {
		whole = math.Trunc(in.Floats[i])
	}
	return (!c.Exact || whole == in.Floats[i]) && whole >= math.MinInt64 && whole < -math.MinInt64 && c.setInteger(out, i, int64(whole))
}

func (c conversion) setInteger(out *vector.Vector, i int, n int64) bool {
	least, most := c.to.IntegerRange()
	out.Ints[i] = n
	if n >= least && n <= most {
		return true
	}
	if !c.Hive || !c.Lenient || c.Exact || c.from.Kind == types.KindDecimal || c.from.IsDatetime() {
		return false
	}
	// Hive's CAST keeps the low bits.
	out.Ints[i] = (n-least)&(most-least) + least
	return true
}

// exact converts between booleans, integers and decimals.
func (c conversion) exact() Caster {
	shift := int(c.to.Scale) - int(c.from.Scale)
	truncates := (c.Hive || c.Exact) && c.to.IsInteger()
	general := c.eachRow(func(in, out *vector.Vector, i int) bool {
		n, ok := in.Wide(i).Shift(shift)
		if truncates {
			var dropped types.Int128
			if n, dropped = in.Wide(i).QuoRem(types.Pow10(-shift)); c.Exact && dropped.Sign() != 0 {
				return false
			}
		}
		if c.to.IsInteger() {
			return n.IsInt64() && c.setInteger(out, i, int64(n.Low))
		}
		return ok && setDecimal(out, i, n, c.to)
	})
	if max(shift, -shift) > types.MaxNarrowPrecision || c.Exact && truncates && shift != 0 {
		return general
	}
	most := int64(math.MaxInt64)
	if c.to.IsInteger() {
		_, most = c.to.IntegerRange()
	} else if c.to.Precision <= types.MaxNarrowPrecision {
		most = types.NarrowPow10(int(c.to.Precision)) - 1
	}
	factor := types.NarrowPow10(max(shift, -shift))
	half, divisor := factor/2*int64(vector.Bit(!truncates)), NewDivisor(factor)
	var highs []int64
	return func(in, out *vector.Vector) error {
		if in.Highs == nil && (shift >= 0 && scaleUp(out.Ints, in.Ints, factor, most/factor) ||
			shift < 0 && divisor.DivideAll(out.Ints, in.Ints, Bias{half, half}) <= uint64(most)) {
			return nil
		}
		if shift > 0 && c.to.Kind == types.KindDecimal && c.to.WholeDigits() >= c.from.AsDecimal().WholeDigits() && c.to.MayBeWide() {
			highs = vector.Resize(highs, in.Len)
			for i, n := range in.Ints {
				high, low := bits.Mul64(uint64(n), uint64(factor))
				out.Ints[i], highs[i] = int64(low), int64(high)+in.Wide(i).High*factor
			}
			out.Highs = highs
			return nil
		}
		return general(in, out)
	}
}

// scaleUp reports whether every input's magnitude is at most limit.
//
//go:noinline
func scaleUp(out, in []int64, factor, limit int64) bool {
	out = out[:len(in)]
	var largest uint64
	for i, n := range in {
		out[i] = n * factor
		largest = max(largest, uint64(n+limit))
	}
	return largest <= 2*uint64(limit)
}
