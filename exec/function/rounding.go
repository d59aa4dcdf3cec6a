package function

import (
	"bytes"
	"math"
	"strconv"

	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/types"
)

// roundingMode says whether a magnitude that was cut short goes up by one. Half compares the cut part with one half.
type roundingMode struct {
	goesUp func(negative, odd bool, half int) bool
	whole  func(float64) float64
	// wholes is whole for a batch.
	wholes func(out, in []float64)
}

var (
	halfAway = roundingMode{func(_, _ bool, half int) bool { return half >= 0 }, math.Round, func(out, in []float64) {
		const belowHalf = 0.5 - 0x1p-54
		mapEach(out, in, func(x float64) float64 { return math.Trunc(x + math.Copysign(belowHalf, x)) })
	}}
	halfEven = roundingMode{func(_, odd bool, half int) bool { return half > 0 || half == 0 && odd }, math.RoundToEven,
		func(out, in []float64) { mapEach(out, in, func(x float64) float64 { return math.RoundToEven(x) }) }}
	downward = roundingMode{func(negative, _ bool, _ int) bool { return negative }, math.Floor,
		func(out, in []float64) { mapEach(out, in, func(x float64) float64 { return math.Floor(x) }) }}
	upward = roundingMode{func(negative, _ bool, _ int) bool { return !negative }, math.Ceil,
		func(out, in []float64) { mapEach(out, in, func(x float64) float64 { return math.Ceil(x) }) }}
	towardZero = roundingMode{func(_, _ bool, _ int) bool { return false }, math.Trunc,
		func(out, in []float64) { mapEach(out, in, func(x float64) float64 { return math.Trunc(x) }) }}
)

// dropDigits divides by 10^digits, which is positive.
func (m roundingMode) dropDigits(n types.Int128, digits int) types.Int128 {
	kept, cut, half := types.Int128{}, n, -1
	if digits <= types.MaxPrecision {
		kept, cut = n.QuoRem(types.Pow10(digits))
		half = cut.Abs().Compare(types.Pow10(digits).Sub(cut.Abs()))
	}
	if cut.Sign() != 0 && m.goesUp(n.High < 0, kept.Low&1 == 1, half) {
		return kept.Add(types.Int128From(int64(n.Sign())))
	}
	return kept
}

// float rounds the shortest decimal that names x, so that 2.675 rounds as it reads.
func (m roundingMode) float(x float64, bits, places int) float64 {
	if places == 0 || math.IsNaN(x) || math.IsInf(x, 0) {
		return m.whole(x)
	}
	var buffer [48]byte
	mantissa, exponent, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], x, 'e', -1, bits), []byte{'e'})
	const scale = 17
	digits, _ := convert.ParseDecimal(convert.View(mantissa), scale)
	power, _ := convert.ParseInteger(convert.View(exponent), false)
	excess := scale - int(power) - places
	if excess <= 0 {
		return x
	}
	text := append(convert.AppendDecimal(buffer[:0], m.dropDigits(digits, excess), 0), 'e')
	rounded, _ := strconv.ParseFloat(convert.View(strconv.AppendInt(text, int64(-places), 10)), bits)
	return rounded
}

// body rounds argument 0 to the places in argument 1, or to a whole number.
func (m roundingMode) body(r *row) {
	const beyondAnyFloat = 400
	places := int(max(-beyondAnyFloat, min(r.intOr(1, 0), beyondAnyFloat)))
	from := r.args[0].Type
	switch {
	case from.IsFloating() && r.result.IsInteger():
		r.setInt(saturate(m.whole(r.float(0))))
	case from.IsFloating():
		r.setFloat(m.float(r.float(0), convert.FloatBits(from), places))
	case places >= int(from.Scale):
		r.setNumber(r.wide(0).Shift(int(r.result.Scale) - int(from.Scale)))
	default:
		r.setNumber(m.dropDigits(r.wide(0), int(from.Scale)-places).Shift(int(r.result.Scale) - places))
	}
}

// shortcut is for constant places.
func (m roundingMode) shortcut(s *site) shortcut {
	const exactPlaces = 15
	places, fixed := constant(s.args, 1)
	switch from := s.args[0].Type; {
	case !fixed && len(s.args) > 1:
	case from.Kind == types.KindDecimal && places.Int == int64(s.result.Scale):
		return m.quickDecimals(int(from.Scale) - int(s.result.Scale))
	case from.IsFloating() && s.result.IsInteger():
		var wholes []float64
		return func(args []*vector.Vector, out *vector.Vector) bool {
			wholes = vector.Resize(wholes, out.Len)
			m.wholes(wholes, args[0].Floats)
			mapEach(out.Ints, wholes, saturate)
			return true
		}
	case from.IsFloating() && places.Int == 0:
		return func(args []*vector.Vector, out *vector.Vector) bool {
			m.wholes(out.Floats, args[0].Floats)
			return true
		}
	case from.Kind == types.KindDouble && places.Int > 0 && places.Int <= exactPlaces:
		return func(args []*vector.Vector, out *vector.Vector) bool {
			m.roundDoubles(out.Floats, args[0].Floats, int(places.Int))
			return true
		}
	}
	return nil
}

// quickDecimals drops so many digits of 64-bit decimals, unless the mode looks at the last digit that is kept.
func (m roundingMode) quickDecimals(dropped int) shortcut {
	if dropped < 1 || dropped > types.MaxNarrowPrecision || m.goesUp(false, false, 0) != m.goesUp(false, true, 0) {
		return nil
	}
	unit := types.NarrowPow10(dropped)
	biasOf := func(negative bool) int64 {
		return max((unit-1)*truth(m.goesUp(negative, false, -1)), unit/2*truth(m.goesUp(negative, false, 0)))
	}
	divisor, bias := convert.NewDivisor(unit), convert.Bias{Positive: biasOf(false), Negative: biasOf(true)}
	return func(args []*vector.Vector, out *vector.Vector) bool {
		divisor.DivideAll(out.Ints, args[0].Ints, bias)
		return args[0].Highs == nil
	}
}

// roundDoubles scales in floating point, and spells out only a number so near a boundary that the error could matter.
func (m roundingMode) roundDoubles(out, in []float64, places int) {
	const precise, margin = 1 << 44, 0.01
	factor := math.Pow10(places)
	mapEach(out, in, func(x float64) float64 { return x * factor })
	m.wholes(out, out)
	toNearest := m.goesUp(false, false, 1) != m.goesUp(false, false, -1)
	for i, x := range in {
		scaled := float64(x * factor)
		nearest := math.RoundToEven(scaled)
		switch distance := math.Abs(scaled - nearest); {
		case math.Abs(scaled) < precise && (toNearest && distance < 0.5-margin || !toNearest && distance > margin):
			// Adding zero drops the sign of a zero.
			out[i] = out[i]/factor + 0
		case math.Abs(scaled) < precise && nearest/factor == x:
			out[i] = x + 0
		default:
			out[i] = m.float(x, 64, places)
		}
	}
}

// saturate converts a whole float as Java does.
func saturate(x float64) int64 {
	switch {
	case math.Abs(x) < math.MaxInt64:
		return int64(x)
	case x > 0:
		return math.MaxInt64
	case x < 0:
		return math.MinInt64
	}
	return 0
}

// aCountOfPlaces leaves text that is no number to the overload of trunc for dates.
func aCountOfPlaces(c *call, arg Arg) (types.Type, bool) {
	if arg.Type.IsText() && (arg.Const != nil || !arg.Untyped) {
		if arg.Const == nil {
			return types.Null, false
		}
		_, ok := convert.ParseInteger(arg.Const.Bytes, false)
		return types.BigInt, ok && c.readsAsOther(arg)
	}
	return anInteger(c, arg)
}

func roundedType(c *call, args []types.Type) (types.Type, error) {
	// PostgreSQL rounds no integers, so a division of the result keeps its fraction.
	if args[0].IsInteger() && !c.dialect.HiveFunctions {
		if args[0] = args[0].AsDecimal(); len(args) == 1 {
			args[0] = types.Double
		}
	}
	from := args[0]
	if from.Kind != types.KindDecimal {
		return from, nil
	}
	scale := int(from.Scale)
	if places, ok := constant(c.args, 1); len(args) == 1 || ok && c.args[1].Type.IsInteger() {
		scale = int(max(0, min(places.Int, int64(types.MaxPrecision-from.WholeDigits()))))
	}
	return types.Decimal(min(from.WholeDigits()+1+scale, types.MaxPrecision), scale), nil
}

var (
	roundedToPlaces = takes(anyNumber).optional(aCountOfPlaces).then(roundedType)
	roundedToWhole  = takes(anyNumber).then(func(c *call, args []types.Type) (types.Type, error) {
		if c.dialect.HiveFunctions && args[0].Kind != types.KindDecimal {
			return types.BigInt, nil
		}
		return roundedType(c, args)
	})
)

var rounding = []declaration{
	{
		Manual: Manual{"round(double)", "The nearest whole number; a half goes to the even one.", "round(2.5::float8)", "2"},
		only:   inPostgres, body: halfEven.body, shortcut: halfEven.shortcut,
		typing: takes(func(_ *call, arg Arg) (types.Type, bool) { return types.Double, arg.Type.IsFloating() }).givesFirst(),
	},
	{
		Manual: Manual{"round(number[, places])", "Rounds; a half goes away from zero.", "round(2.675, 2)", "2.68"},
		typing: roundedToPlaces, body: halfAway.body, shortcut: halfAway.shortcut,
	},
	{
		Manual: Manual{"bround(number[, places])", "Rounds; a half goes to the even digit.", "bround(2.665, 2)", "2.66"},
		typing: roundedToPlaces, body: halfEven.body, shortcut: halfEven.shortcut,
	},
	{
		Manual: Manual{"trunc(number[, places])", "Drops digits.", "trunc(2.679, 2)", "2.67"},
		typing: roundedToPlaces, body: towardZero.body, shortcut: towardZero.shortcut,
	},
	{
		Manual: Manual{"floor(number)", "The largest whole number that is not above it.", "floor(-2.5)", "-3"},
		typing: roundedToWhole, body: downward.body, shortcut: downward.shortcut,
	},
	{
		Manual: Manual{"ceil(number)", "The smallest whole number that is not below it.", "ceil(2.1)", "3"},
		names:  "ceil ceiling", typing: roundedToWhole, body: upward.body, shortcut: upward.shortcut,
	},
}
