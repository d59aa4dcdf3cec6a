package function

import (
	"math"
	"math/big"
	"math/bits"

	"skep/exec/vector"
	"skep/sql/dialect"
	"skep/sql/types"
)

// operands brings two numbers to one family: both become one integer or floating type, or both decimals.
func (c *call) operands() (a, b types.Type, ok bool) {
	if len(c.args) != 2 {
		return a, b, false
	}
	args := [2]Arg{c.args[0], c.args[1]}
	for i := range args {
		other := c.args[1-i].Type
		switch arg := &args[i]; {
		case arg.Type.IsNumeric():
		case isNull(*arg) && other.IsNumeric():
			*arg = Arg{Type: other}
		case isNull(*arg):
			*arg = Arg{Type: types.Int}
		case !c.readsAsOther(*arg):
			return a, b, false
		case arg.Untyped && other.IsNumeric() && (arg.Const == nil || !c.dialect.ImplicitTextConversion):
			*arg = Arg{Type: mixer{dialect: c.dialect}.adopt(*arg, other)}
		default:
			*arg = Arg{Type: types.Double}
		}
	}
	common, _ := mixer{c.dialect, true}.pair(args[0].Type, args[1].Type)
	if common.Kind == types.KindDecimal {
		return operandDecimal(args[0]), operandDecimal(args[1]), true
	}
	return common, common, true
}

// decimalRule gives the type of an operator's result for decimals, and may change its operands' types.
type decimalRule func(a, b *types.Type, d *dialect.Features) types.Type

func numeric(rule decimalRule) typing {
	return func(c *call) (Resolved, error) {
		a, b, ok := c.operands()
		if !ok {
			return mismatch()
		}
		result := a
		if a.Kind == types.KindDecimal {
			result = rule(&a, &b, c.dialect)
		}
		return typed(result, a, b)
	}
}

// alignScales widens both types to the larger scale, if that loses no whole digits.
func alignScales(a, b *types.Type) (scale int) {
	scale = int(max(a.Scale, b.Scale))
	for _, t := range []*types.Type{a, b} {
		if t.WholeDigits()+scale <= types.MaxPrecision {
			*t = types.Decimal(t.WholeDigits()+scale, scale)
		}
	}
	return scale
}

func sumType(a, b *types.Type, d *dialect.Features) types.Type {
	return fitDecimal(max(a.WholeDigits(), b.WholeDigits())+1, alignScales(a, b), d)
}

func productType(a, b *types.Type, d *dialect.Features) types.Type {
	return fitDecimal(a.WholeDigits()+b.WholeDigits()+1, int(a.Scale+b.Scale), d)
}

var arithmetic = []declaration{
	{
		Manual: Manual{"a + b", "The sum. Overflow is an error.", "1.5 + 2", "3.5"},
		names:  "+", cheap: true, typing: numeric(sumType), kernel: additive(loops{addInts, addFloats, addWide}, 1),
	},
	{
		Manual: Manual{"a - b", "The difference.", "1.5 - 2", "-0.5"},
		names:  "-", cheap: true, typing: numeric(sumType), kernel: additive(loops{subtractInts, subtractFloats, subtractWide}, -1),
	},
	{
		Manual: Manual{"a * b", "The product.", "1.5 * 1.5", "2.25"},
		names:  "*", cheap: true, typing: numeric(productType),
		kernel: func(s *site) (Kernel, error) {
			shift := int(s.result.Scale) - int(s.args[0].Type.Scale+s.args[1].Type.Scale)
			return s.operator(loops{multiplyInts, multiplyFloats, multiplyWide}, shift == 0, func(r *row) {
				r.setNumber(r.wide(0).MulShifted(r.wide(1), shift))
			}), nil
		},
	},
	{
		Manual: Manual{"-a", "The negation of a number.", "negative(2)", "-2"},
		names:  "negate negative -", cheap: true, typing: takes(anyNumber).givesFirst(),
		kernel: func(s *site) (Kernel, error) {
			return s.operator(loops{ints: negateInts}, true, unary(func(x float64) float64 { return -x }, types.Int128.Neg)), nil
		},
		shortcut: everywhere(func(args []*vector.Vector, out *vector.Vector) bool {
			mapEach(out.Floats, args[0].Floats, func(x float64) float64 { return -x })
			return out.Type.IsFloating()
		}),
	},
	{
		Manual: Manual{"+a", "The number itself.", "positive(2)", "2"},
		names:  "positive +", typing: takes(anyNumber).givesFirst(), cannotFail: true, kernel: always(firstArgument),
	},
	{
		Manual: Manual{"abs(number)", "The magnitude.", "abs(-2.5)", "2.5"},
		typing: takes(anyNumber).givesFirst(), body: unary(math.Abs, types.Int128.Abs), shortcut: quickAbs,
	},
}

func firstArgument(args []*vector.Vector, out *vector.Vector) error {
	out.Slice(args[0], 0, out.Len)
	return nil
}

func unary(onFloat func(float64) float64, onExact func(types.Int128) types.Int128) func(*row) {
	return func(r *row) {
		if r.result.IsFloating() {
			r.setFloat(onFloat(r.float(0)))
		} else {
			r.setNumber(onExact(r.wide(0)), true)
		}
	}
}

func additive(quick loops, sign int64) func(*site) (Kernel, error) {
	return func(s *site) (Kernel, error) {
		scaleA, scaleB := int(s.args[0].Type.Scale), int(s.args[1].Type.Scale)
		scale, common := int(s.result.Scale), max(scaleA, scaleB)
		return s.operator(quick, scaleA == scale && scaleB == scale, func(r *row) {
			other := r.wide(1)
			if sign < 0 {
				other = other.Neg()
			}
			a, fitsA := r.wide(0).Shift(common - scaleA)
			b, fitsB := other.Shift(common - scaleB)
			if sum, fits := a.AddChecked(b); fits && fitsA && fitsB {
				r.setNumber(sum.Shift(scale - common))
				return
			}
			sum := bigShifted(r.wide(0), common-scaleA)
			r.setNumber(types.ShiftedQuotient(sum.Add(sum, bigShifted(other, common-scaleB)), big.NewInt(1), scale-common))
		}), nil
	}
}

func bigShifted(n types.Int128, digits int) *big.Int {
	shifted := n.Big()
	return shifted.Mul(shifted, types.BigPow10(digits))
}

// loops are an operator's ways of running a whole batch; only ints is required. It reports false if any result may have
// overflowed, NULL rows included. Wide is right if the result has no more bits than it reports.
type loops struct {
	ints   func(out, a, b []int64) bool
	floats func(out, a, b []float64)
	wide   func(out, a, b halves) (bits int)
}

// operator runs a batch in 64 or 128 bits if the scales allow it and the values turn out to, and otherwise row by row.
func (s *site) operator(quick loops, scalesAgree bool, exact func(r *row)) Kernel {
	careful := s.eachRow(exact, false)
	if s.result.IsFloating() {
		if quick.floats == nil {
			return careful
		}
		return func(args []*vector.Vector, out *vector.Vector) error {
			quick.floats(out.Floats, args[0].Floats, args[1].Floats)
			s.roundToType(out.Floats)
			return nil
		}
	}
	width := 63
	if s.result.IsInteger() {
		_, most := s.result.IntegerRange()
		width = bits.Len64(uint64(most))
	}
	var spare [3][]int64
	return func(args []*vector.Vector, out *vector.Vector) error {
		a, b := args[0], args[len(args)-1]
		if scalesAgree && a.Highs == nil && b.Highs == nil && quick.ints(out.Ints, a.Ints, b.Ints) &&
			(width == 63 || magnitudeBits(out.Ints) <= width) {
			return nil
		}
		if scalesAgree && quick.wide != nil && s.result.Kind == types.KindDecimal && s.result.MayBeWide() {
			spare[2] = vector.Resize(spare[2], out.Len)
			if s.holdsBits(quick.wide(halves{out.Ints, spare[2]}, halvesOf(a, &spare[0]), halvesOf(b, &spare[1]))) {
				out.Highs = unlessSigns(spare[2], out.Ints)
				return nil
			}
		}
		return careful(args, out)
	}
}

// holdsBits reports whether the result, a decimal, can have every magnitude up to two to a power.
func (s *site) holdsBits(bits int) bool {
	const bitsPerThousandDigits = 3321
	return bits <= int(s.result.Precision)*bitsPerThousandDigits/1000
}

func quickAbs(s *site) shortcut {
	most := int64(math.MaxInt64)
	if s.result.IsInteger() {
		_, most = s.result.IntegerRange()
	}
	return func(args []*vector.Vector, out *vector.Vector) bool {
		if s.result.IsFloating() {
			mapEach(out.Floats, args[0].Floats, func(x float64) float64 { return math.Abs(x) })
			return true
		}
		mapEach(out.Ints, args[0].Ints, func(n int64) int64 { return n ^ n>>63 - n>>63 })
		return args[0].Highs == nil && allWithin(out.Ints, 0, most)
	}
}

func (s *site) roundToType(values []float64) {
	if s.result.Kind == types.KindFloat {
		for i, x := range values {
			values[i] = float64(float32(x))
		}
	}
}

//go:noinline
func magnitudeBits(values []int64) int {
	var all int64
	for _, n := range values {
		all |= n ^ n>>63
	}
	return bits.Len64(uint64(all))
}

//go:noinline
func addInts(out, a, b []int64) bool {
	a, b = a[:len(out)], b[:len(out)]
	var overflow int64
	for i := range out {
		x, y := a[i], b[i]
		out[i] = x + y
		overflow |= (x ^ (x + y)) & (y ^ (x + y))
	}
	return overflow >= 0
}

//go:noinline
func subtractInts(out, a, b []int64) bool {
	a, b = a[:len(out)], b[:len(out)]
	var overflow int64
	for i := range out {
		x, y := a[i], b[i]
		out[i] = x - y
		overflow |= (x ^ y) & (x ^ (x - y))
	}
	return overflow >= 0
}

//go:noinline
func negateInts(out, a, _ []int64) bool {
	var overflow int64
	for i, x := range a[:len(out)] {
		out[i] = -x
		overflow |= x & -x
	}
	return overflow >= 0
}

// multiplyInts bounds the products by the operands' bits, which is cheapest when none is negative.
//
//go:noinline
func multiplyInts(out, a, b []int64) bool {
	a, b = a[:len(out)], b[:len(out)]
	var allA, allB int64
	for i := range out {
		x, y := a[i], b[i]
		out[i] = x * y
		allA |= x
		allB |= y
	}
	if allA|allB >= 0 {
		return bits.Len64(uint64(allA))+bits.Len64(uint64(allB)) <= 63
	}
	return magnitudeBits(a)+magnitudeBits(b) <= 62
}

//go:noinline
func addFloats(out, a, b []float64) {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		out[i] = a[i] + b[i]
	}
}

//go:noinline
func subtractFloats(out, a, b []float64) {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		out[i] = a[i] - b[i]
	}
}

//go:noinline
func multiplyFloats(out, a, b []float64) {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		out[i] = a[i] * b[i]
	}
}
