package function

import (
	"math"
	"math/big"

	"skep/sql/dialect"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

func quotientType(a, b *types.Type, d *dialect.Features) types.Type {
	scale := max(postgresScale, int(a.Scale))
	if d.HiveDecimalScale {
		scale = max(hiveScale, int(a.Scale)+int(b.Precision)+1)
	}
	return fitDecimal(a.WholeDigits()+int(b.Scale), scale, d)
}

func remainderType(a, b *types.Type, d *dialect.Features) types.Type {
	return fitDecimal(min(a.WholeDigits(), b.WholeDigits()), alignScales(a, b), d)
}

func positiveRemainderType(a, b *types.Type, d *dialect.Features) types.Type {
	return fitDecimal(b.WholeDigits(), alignScales(a, b), d)
}

var division = []declaration{
	{
		Manual: Manual{"a / b", "The quotient. Of integers it is a double in hive, and drops the fraction in postgres.", "7 / 2", "3.5"},
		names:  "/", partial: true, shortcut: quickQuotient,
		typing: func(c *call) (Resolved, error) {
			resolved, err := numeric(quotientType)(c)
			if err == nil && c.dialect.FractionalDivision && resolved.Result.Kind != types.KindDecimal {
				return typed(types.Double, types.Double, types.Double)
			}
			return resolved, err
		},
		body: dividing(func(x, y float64) float64 { return x / y }, func(r *row) {
			if r.result.IsInteger() {
				wholeQuotient(r)
				return
			}
			shift := int(r.result.Scale) - int(r.args[0].Type.Scale) + int(r.args[1].Type.Scale)
			r.setNumber(r.wide(0).QuoShifted(r.wide(1), shift))
		}),
	},
	{
		Manual: Manual{"a DIV b", "The quotient without its fraction.", "7 DIV 2", "3"},
		names:  "div", partial: true, shortcut: quickWholeQuotient,
		typing: func(c *call) (Resolved, error) {
			a, b, ok := c.operands()
			if !ok {
				return mismatch()
			}
			if a.IsFloating() {
				a, b = types.Decimal(types.MaxPrecision, postgresScale), types.Decimal(types.MaxPrecision, postgresScale)
			}
			if a.Kind == types.KindDecimal && !c.dialect.HiveDecimalScale {
				return typed(types.Decimal(types.MaxPrecision, 0), a, b)
			}
			return typed(types.BigInt, a, b)
		},
		body: dividing(nil, wholeQuotient),
	},
	{
		Manual: Manual{"a % b", "The remainder, with the sign of a. Also mod(a, b).", "-7 % 3", "-1"},
		names:  "% mod", partial: true, typing: numeric(remainderType), shortcut: quickRemainder,
		body: dividing(math.Mod, func(r *row) { remainder(r, false) }),
	},
	{
		Manual:  Manual{"pmod(a, b)", "The remainder, with the sign of b.", "pmod(-7, 3)", "2"},
		partial: true, typing: numeric(positiveRemainderType), shortcut: quickPositiveRemainder,
		body: dividing(func(x, y float64) float64 { return math.Mod(math.Mod(x, y)+y, y) }, func(r *row) { remainder(r, true) }),
	},
}

// dividing guards against a zero divisor.
func dividing(onFloats func(x, y float64) float64, exact func(r *row)) func(*row) {
	return func(r *row) {
		floating := r.result.IsFloating()
		switch {
		case floating && r.float(1) == 0, !floating && r.wide(1) == types.Int128{}:
			r.undefined(sqlerr.DivisionByZero, "division by zero")
		case floating:
			r.setFloat(onFloats(r.float(0), r.float(1)))
			r.roundToType(r.out.Floats[r.i : r.i+1])
		default:
			exact(r)
		}
	}
}

// alignedOperands gives both arguments at the larger scale, and reports whether they fit.
func alignedOperands(r *row) (a, b types.Int128, fits bool) {
	difference := int(r.args[1].Type.Scale) - int(r.args[0].Type.Scale)
	a, fitsA := r.wide(0).Shift(max(difference, 0))
	b, fitsB := r.wide(1).Shift(max(-difference, 0))
	return a, b, fitsA && fitsB
}

func bigOperands(r *row) (a, b *big.Int) {
	difference := int(r.args[1].Type.Scale) - int(r.args[0].Type.Scale)
	return bigShifted(r.wide(0), max(difference, 0)), bigShifted(r.wide(1), max(-difference, 0))
}

func wholeQuotient(r *row) {
	if a, b, fits := alignedOperands(r); fits {
		quotient, _ := a.QuoRem(b)
		r.setNumber(quotient, true)
		return
	}
	a, b := bigOperands(r)
	r.setNumber(types.Int128FromBig(a.Quo(a, b)))
}

func remainder(r *row, signOfDivisor bool) {
	shift := int(r.result.Scale) - int(max(r.args[0].Type.Scale, r.args[1].Type.Scale))
	if a, b, fits := alignedOperands(r); fits {
		_, rest := a.QuoRem(b)
		if signOfDivisor && rest.Sign()*b.Sign() < 0 {
			rest = rest.Add(b)
		}
		r.setNumber(rest.Shift(shift))
		return
	}
	a, b := bigOperands(r)
	if a.Rem(a, b); signOfDivisor && a.Sign()*b.Sign() < 0 {
		a.Add(a, b)
	}
	r.setNumber(types.ShiftedQuotient(a, big.NewInt(1), shift))
}
