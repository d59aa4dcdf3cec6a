package function

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"

	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// domain is where a function is defined, both ends included. NaN is never outside it.
type domain struct{ low, high float64 }

var (
	allNumbers  = domain{math.Inf(-1), math.Inf(1)}
	notNegative = domain{0, math.Inf(1)}
	positive    = domain{math.SmallestNonzeroFloat64, math.Inf(1)}
	withinOne   = domain{-1, 1}
)

func (d domain) lacks(x float64) bool { return x < d.low || x > d.high }

// ofDouble declares a function of one double.
func ofDouble(manual Manual, apply func(float64) float64, defined domain) declaration {
	return ofDoubles(manual, func(out, in []float64) { mapEach(out, in, apply) }, defined)
}

// ofDoubles is ofDouble for a function that takes many at once.
func ofDoubles(manual Manual, apply func(out, in []float64), defined domain) declaration {
	return declaration{
		Manual: manual, typing: takes(aDouble).gives(types.Double), partial: defined != allNumbers, cannotFail: defined == allNumbers,
		kernel: func(s *site) (Kernel, error) {
			refuse := s.eachRow(func(r *row) {
				if defined.lacks(r.float(0)) {
					r.undefined(sqlerr.InvalidParameterValue, "%s is not defined for %g", r.name, r.float(0))
				}
			}, false)
			return func(args []*vector.Vector, out *vector.Vector) error {
				apply(out.Floats, args[0].Floats)
				for _, x := range args[0].Floats {
					if defined.lacks(x) {
						return refuse(args, out)
					}
				}
				return nil
			}, nil
		},
	}
}

func squareRoots(out, in []float64) {
	mapEach(out, in, func(x float64) float64 { return math.Sqrt(x) })
}

// quickPower takes math.Pow's steps for a constant exponent, a batch at a time. It leaves out the scaling that guards
// against overflow, which changes no digit of moderate numbers.
func quickPower(s *site) shortcut {
	const moderate, mostFactors = 1 << 30, 32
	exponent, fixed := constant(s.args, 1)
	y := exponent.Float
	if !fixed || !(math.Abs(y) <= mostFactors) || math.Abs(y) == 0.5 {
		return nil
	}
	factors, fraction := math.Modf(math.Abs(y))
	if fraction > 0.5 {
		factors, fraction = factors+1, fraction-1
	}
	var squares []float64
	return func(args []*vector.Vector, out *vector.Vector) bool {
		bases, powers := args[0].Floats, out.Floats
		if y == 2 {
			multiplyFloats(powers, bases, bases)
			return true
		}
		if fraction == 0 {
			mapEach(powers, bases, func(float64) float64 { return 1 })
		} else {
			mapEach(powers, bases, func(x float64) float64 { return fraction * math.Log(x) })
			mapEach(powers, powers, math.Exp)
		}
		squares = append(squares[:0], bases...)
		for n := int(factors); n > 0; n >>= 1 {
			if n&1 == 1 {
				multiplyFloats(powers, powers, squares)
			}
			multiplyFloats(squares, squares, squares)
		}
		for i, x := range bases {
			if y < 0 {
				powers[i] = 1 / powers[i]
			}
			if size := math.Abs(x); !(size > 1.0/moderate && size < moderate) || x < 0 && fraction != 0 {
				if powers[i] = math.Pow(x, y); lacksPower(x, y) && !s.lenient && !out.IsNull(i) {
					return false
				}
			}
		}
		return true
	}
}

func lacksPower(x, y float64) bool { return x == 0 && y < 0 || x < 0 && y-math.Floor(y) > 0 }

func signOf(x float64) float64 {
	if math.IsNaN(x) {
		return x
	}
	return float64(truth(x > 0) - truth(x < 0))
}

// log10 is exact for the powers of ten, which math.Log10 is not.
func log10(x float64) float64 {
	result := math.Log10(x)
	if whole := math.Round(result); math.Abs(whole) < 400 && math.Pow10(int(whole)) == x {
		return whole
	}
	return result
}

func fixedNumber(manual Manual, x float64) declaration {
	return declaration{Manual: manual, typing: takes().gives(types.Double), cannotFail: true, body: func(r *row) { r.setFloat(x) }}
}

var mathematics = []declaration{
	ofDoubles(Manual{"sqrt(x)", "The square root.", "sqrt(9)", "3.0"}, squareRoots, notNegative),
	ofDouble(Manual{"cbrt(x)", "The cube root.", "cbrt(27)", "3.0"}, math.Cbrt, allNumbers),
	ofDouble(Manual{"exp(x)", "e to the power x.", "exp(0)", "1.0"}, math.Exp, allNumbers),
	ofDouble(Manual{"ln(x)", "The natural logarithm.", "ln(1)", "0.0"}, math.Log, positive),
	ofDouble(Manual{"log(x)", "The natural logarithm.", "log(1)", "0.0"}, math.Log, positive).in(inHive),
	ofDouble(Manual{"log(x)", "The logarithm to base 10.", "log(100)", "2"}, log10, positive).in(inPostgres),
	ofDouble(Manual{"log10(x)", "The logarithm to base 10.", "log10(1000)", "3.0"}, log10, positive),
	ofDouble(Manual{"log2(x)", "The logarithm to base 2.", "log2(8)", "3.0"}, math.Log2, positive),
	{
		Manual:  Manual{"log(base, x)", "The logarithm to any base.", "log(2, 8)", "3.0"},
		variant: "base", typing: takes(aDouble, aDouble).gives(types.Double), partial: true,
		body: func(r *row) {
			if base, x := r.float(0), r.float(1); base <= 0 || base == 1 || base < 1 && r.lenient || x <= 0 {
				r.undefined(sqlerr.InvalidParameterValue, "log is not defined for %g and %g", base, x)
			} else {
				r.setFloat(math.Log(x) / math.Log(base))
			}
		},
	},
	{
		Manual: Manual{"power(x, y)", "x to the power y.", "power(2, 10)", "1024.0"},
		names:  "power pow", typing: takes(aDouble, aDouble).gives(types.Double), partial: true,
		shortcut: quickPower,
		body: func(r *row) {
			x, y := r.float(0), r.float(1)
			if y == 2 {
				r.setFloat(x * x)
			} else if r.setFloat(math.Pow(x, y)); !r.lenient && lacksPower(x, y) {
				r.invalid("power is not defined for %g and %g", x, y)
			}
		},
	},
	ofDouble(Manual{"sin(x)", "The sine of radians.", "sin(0)", "0.0"}, math.Sin, allNumbers),
	ofDouble(Manual{"cos(x)", "The cosine.", "cos(0)", "1.0"}, math.Cos, allNumbers),
	ofDouble(Manual{"tan(x)", "The tangent.", "tan(0)", "0.0"}, math.Tan, allNumbers),
	ofDouble(Manual{"cot(x)", "The cotangent.", "round(cot(1), 3)", "0.642"}, func(x float64) float64 { return 1 / math.Tan(x) }, allNumbers),
	ofDouble(Manual{"asin(x)", "The angle with this sine.", "asin(0)", "0.0"}, math.Asin, withinOne),
	ofDouble(Manual{"acos(x)", "The angle with this cosine.", "acos(1)", "0.0"}, math.Acos, withinOne),
	ofDouble(Manual{"atan(x)", "The angle with this tangent.", "atan(0)", "0.0"}, math.Atan, allNumbers),
	{
		Manual: Manual{"atan2(y, x)", "The angle of a point.", "atan2(0, 1)", "0.0"},
		typing: takes(aDouble, aDouble).gives(types.Double), body: func(r *row) { r.setFloat(math.Atan2(r.float(0), r.float(1))) },
	},
	ofDouble(Manual{"sinh(x)", "The hyperbolic sine.", "sinh(0)", "0.0"}, math.Sinh, allNumbers),
	ofDouble(Manual{"cosh(x)", "The hyperbolic cosine.", "cosh(0)", "1.0"}, math.Cosh, allNumbers),
	ofDouble(Manual{"tanh(x)", "The hyperbolic tangent.", "tanh(0)", "0.0"}, math.Tanh, allNumbers),
	ofDouble(Manual{"degrees(x)", "Radians in degrees.", "degrees(pi())", "180.0"}, func(x float64) float64 { return x * 180 / math.Pi }, allNumbers),
	ofDouble(Manual{"radians(x)", "Degrees in radians.", "radians(180) = pi()", "true"}, func(x float64) float64 { return x / 180 * math.Pi }, allNumbers),
	fixedNumber(Manual{"pi()", "The number π.", "pi()", "3.141592653589793"}, math.Pi),
	fixedNumber(Manual{"e()", "The number e.", "e()", "2.718281828459045"}, math.E),
	{
		Manual: Manual{"sign(number)", "-1, 0 or 1.", "sign(-2.5)", "-1"},
		typing: takes(anyNumber).then(func(_ *call, args []types.Type) (types.Type, error) {
			if args[0].Kind == types.KindDecimal {
				return types.Int, nil
			}
			args[0] = types.Double
			return types.Double, nil
		}),
		body: unary(signOf, func(n types.Int128) types.Int128 { return types.Int128From(int64(n.Sign())) }),
		shortcut: everywhere(func(args []*vector.Vector, out *vector.Vector) bool {
			mapEach(out.Floats, args[0].Floats, signOf)
			mapEach(out.Ints, args[0].Ints, func(n int64) int64 { return truth(n > 0) - truth(n < 0) })
			return args[0].Highs == nil
		}),
	},
	{
		Manual: Manual{"scale(decimal)", "Counts the digits after the point.", "scale(2.345)", "3"},
		typing: takes(anyNumber).gives(types.Int), body: func(r *row) { r.setInt(int64(r.args[0].Type.Scale)) },
	},
	{
		Manual: Manual{"isnan(x)", "Whether a double is NaN.", "isnan(1)", "false"},
		typing: takes(aDouble).gives(types.Boolean), body: func(r *row) { r.setBool(math.IsNaN(r.float(0))) },
	},
	{
		Manual: Manual{"factorial(n)", "The product of 1 to n, for n from 0 to 20.", "factorial(5)", "120"},
		typing: takes(anInteger).gives(types.BigInt), partial: true,
		body: func(r *row) {
			if n := r.int(0); n < 0 || n > 20 {
				r.undefined(sqlerr.NumericValueOutOfRange, "the factorial of %d is not a bigint", n)
			} else {
				r.setInt(new(big.Int).MulRange(1, n).Int64())
			}
		},
	},
	{
		Manual: Manual{"gcd(a, b)", "The greatest common divisor.", "gcd(12, 18)", "6"},
		typing: integerOperands, body: func(r *row) { r.setNumber(gcd(r.wide(0), r.wide(1)), true) },
	},
	{
		Manual: Manual{"lcm(a, b)", "The least common multiple.", "lcm(4, 6)", "12"},
		typing: integerOperands,
		body: func(r *row) {
			product := types.Mul64(r.int(0), r.int(1)).Abs()
			if product.Sign() != 0 {
				product, _ = product.QuoRem(gcd(r.wide(0), r.wide(1)))
			}
			r.setNumber(product, true)
		},
	},
	{
		Manual: Manual{"width_bucket(x, low, high, count)", "Which of so many equal buckets holds x; 0 and count+1 are outside.",
			"width_bucket(10, 5, 25, 4)", "2"},
		typing: takes(anyNumber, anyNumber, anyNumber, anInteger).gives(types.Int), body: widthBucket,
	},
	{
		Manual: Manual{"rand([seed])", "A random double from 0 up to 1. A seed gives Java's sequence in a query's first task.",
			"rand() < 1", "true"},
		names: "rand random", typing: takes().optional(anInteger).gives(types.Double), volatile: true, kernel: stateful(newRandom),
	},
	{
		Manual: Manual{"bin(n)", "The binary digits of a bigint.", "bin(5)", "101"},
		typing: takes(anInteger).gives(types.String), body: func(r *row) { r.setText(strconv.FormatUint(uint64(r.int(0)), 2)) },
	},
	{
		Manual: Manual{"conv(digits, from, to)", "A 64-bit number in another base; signed if to is negative.", "conv('ff', 16, 10)", "255"},
		typing: takes(aText, anInteger, anInteger).gives(types.String), body: convertBase,
	},
}

func gcd(a, b types.Int128) types.Int128 {
	for b.Sign() != 0 {
		_, rest := a.QuoRem(b)
		a, b = b, rest
	}
	return a.Abs()
}

// widthBucket works in fractions, so that a value on a boundary falls in the later bucket.
func widthBucket(r *row) {
	var x [3]*big.Rat
	for n := range x {
		digits, finite := r.digits(n)
		if !finite {
			r.invalid("width_bucket takes only finite numbers")
			return
		}
		x[n], _ = new(big.Rat).SetString(digits)
	}
	count, width := r.int(3), new(big.Rat).Sub(x[2], x[1])
	if count <= 0 || count >= math.MaxInt32 || width.Sign() == 0 {
		r.invalid("width_bucket needs a positive count and bounds that differ")
		return
	}
	share := x[0].Quo(x[0].Sub(x[0], x[1]), width)
	switch {
	case share.Sign() < 0:
		r.setInt(0)
	case share.Cmp(big.NewRat(1, 1)) >= 0:
		r.setInt(count + 1)
	default:
		scaled := new(big.Int).Mul(share.Num(), big.NewInt(count))
		r.setInt(scaled.Quo(scaled, share.Denom()).Int64() + 1)
	}
}

// newRandom follows the generator that java.util.Random specifies.
func newRandom(s *site) func(*row) {
	const multiplier, mask = 0x5DEECE66D, 1<<48 - 1
	state, seeded := rand.Uint64(), len(s.args) == 0
	next := func(bits int) uint64 {
		state = (state*multiplier + 11) & mask
		return state >> (48 - bits)
	}
	return func(r *row) {
		if !seeded {
			state, seeded = uint64(r.int(0))^multiplier+uint64(s.env.Task)*0x9e3779b97f4a7c15, true
		}
		r.setFloat(float64(next(26)<<27+next(27)) / (1 << 53))
	}
}

// convertBase reads as many digits as are valid, and stops at the largest unsigned number.
func convertBase(r *row) {
	from, to := r.int(1), r.int(2)
	digits, negative := strings.CutPrefix(strings.TrimSpace(r.text(0)), "-")
	if digits == "" || from < 2 || from > 36 || max(to, -to) < 2 || max(to, -to) > 36 {
		r.setNull()
		return
	}
	valid := "0123456789abcdefghijklmnopqrstuvwxyz"[:from]
	digits = strings.ToLower(digits)
	n, _ := strconv.ParseUint("0"+digits[:len(digits)-len(strings.TrimLeft(digits, valid))], int(from), 64)
	if negative && int64(n) >= 0 {
		n = -n
	} else if negative && to > 0 {
		n = math.MaxUint64
	}
	if to < 0 {
		r.setText(strings.ToUpper(strconv.FormatInt(int64(n), int(-to))))
	} else {
		r.setText(strings.ToUpper(strconv.FormatUint(n, int(to))))
	}
}
