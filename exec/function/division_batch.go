package function

import (
	"math/bits"

	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/types"
)

func quickQuotient(s *site) shortcut {
	switch {
	case s.result.IsInteger():
		return quickWholeQuotient(s)
	case !s.result.IsFloating():
		return quickDecimalQuotient(s)
	}
	return func(args []*vector.Vector, out *vector.Vector) bool {
		quotients, a := out.Floats[:out.Len], args[0].Floats[:out.Len]
		for i, y := range args[1].Floats[:out.Len] {
			if quotients[i] = a[i] / y; y == 0 && !out.IsNull(i) {
				return false
			}
		}
		s.roundToType(quotients)
		return true
	}
}

// quickDivision is for exact numbers of one scale. It leaves out the divisors 0 and -1, the only ones that can fail.
func (s *site) quickDivision(byConstant func(out, a []int64, b convert.Divisor), byAny func(out, a, b []int64)) shortcut {
	if s.args[0].Type.IsFloating() || s.args[0].Type.Scale != s.args[1].Type.Scale {
		return nil
	}
	fixed, isFixed := constant(s.args, 1)
	var divisors []int64
	return func(args []*vector.Vector, out *vector.Vector) bool {
		if args[0].Highs != nil || args[1].Highs != nil {
			return false
		}
		if isFixed && fixed.Int > 0 {
			byConstant(out.Ints, args[0].Ints, convert.NewDivisor(fixed.Int))
			return true
		}
		divisors = append(divisors[:0], args[1].Ints...)
		for i, y := range divisors {
			if uint64(y+1) <= 1 {
				if divisors[i] = 1; !out.IsNull(i) {
					return false
				}
			}
		}
		byAny(out.Ints, args[0].Ints, divisors)
		return true
	}
}

func quickWholeQuotient(s *site) shortcut {
	return s.quickDivision(
		func(out, a []int64, b convert.Divisor) { b.DivideAll(out, a, convert.Bias{}) },
		func(out, a, b []int64) { mapPairs(out, a, b, func(x, y int64) int64 { return x / y }) })
}

func quickRemainder(s *site) shortcut {
	if s.result.Scale != s.args[0].Type.Scale {
		return nil
	}
	return s.quickDivision(func(out, a []int64, b convert.Divisor) {
		for i, x := range a {
			sign := x >> 63
			_, rest := b.QuoRem(uint64(x ^ sign - sign))
			out[i] = int64(rest) ^ sign - sign
		}
	}, func(out, a, b []int64) { mapPairs(out, a, b, func(x, y int64) int64 { return x % y }) })
}

func quickPositiveRemainder(s *site) shortcut {
	if s.result.Scale != s.args[0].Type.Scale {
		return nil
	}
	return s.quickDivision(func(out, a []int64, b convert.Divisor) { mapEach(out, a, b.FloorMod) }, func(out, a, b []int64) {
		mapPairs(out, a, b, func(x, y int64) int64 { return x%y + y*truth(x%y != 0 && x^y < 0) })
	})
}

// quickDecimalQuotient is for divisors of 64 bits.
func quickDecimalQuotient(s *site) shortcut {
	shift := int(s.result.Scale) - int(s.args[0].Type.Scale) + int(s.args[1].Type.Scale)
	if shift < 0 || shift > types.MaxPrecision {
		return nil
	}
	factor := types.Pow10(shift)
	var highs, spare []int64
	return func(args []*vector.Vector, out *vector.Vector) bool {
		if args[1].Highs != nil {
			return false
		}
		highs = vector.Resize(highs, out.Len)
		quotients := halves{out.Ints, highs}
		if !divideWide(quotients, halvesOf(args[0], &spare), factor, args[1].Ints, out.Nulls) || !s.holdsBits(quotients.bits()) {
			return false
		}
		out.Highs = unlessSigns(highs, out.Ints)
		return true
	}
}

// divideWide gives a * factor / b, with a half rounded away from zero.
//
//go:noinline
func divideWide(out, a halves, factor types.Int128, b []int64, nulls []bool) bool {
	for i, y := range b {
		x, fits := types.Mul64(a.lows[i], int64(factor.Low)), true
		if a.highs[i] != a.lows[i]>>63 || !factor.IsInt64() {
			x, fits = types.Int128{Low: uint64(a.lows[i]), High: a.highs[i]}.Mul(factor)
		}
		if y == 0 || !fits {
			if out.lows[i], out.highs[i] = 0, 0; nulls == nil || !nulls[i] {
				return false
			}
			continue
		}
		divisor, sign := uint64(max(y, -y)), (x.High^y)>>63
		magnitude := negatedIf(x, x.High>>63).Add(types.Int128{Low: divisor / 2})
		var quotient types.Int128
		rest := uint64(magnitude.High)
		if rest >= divisor {
			quotient.High, rest = int64(rest/divisor), rest%divisor
		}
		quotient.Low, _ = bits.Div64(rest, magnitude.Low, divisor)
		quotient = negatedIf(quotient, sign)
		out.lows[i], out.highs[i] = int64(quotient.Low), quotient.High
	}
	return true
}

// negatedIf takes a sign of 0 or -1, and has no branch.
func negatedIf(n types.Int128, sign int64) types.Int128 {
	return types.Int128{Low: n.Low ^ uint64(sign), High: n.High ^ sign}.Sub(types.Int128From(sign))
}
