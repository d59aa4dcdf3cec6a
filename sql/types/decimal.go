package types

import "math/big"

// The methods here treat an Int128 as a decimal's digits. They round half away from zero, and report false when the
// result does not fit 128 bits; whether it fits a column is for FitsPrecision to say.

var powersOfTen = func() (powers [MaxPrecision + 1]Int128) {
	powers[0] = Int128From(1)
	for n := 1; n <= MaxPrecision; n++ {
		powers[n], _ = powers[n-1].Mul(Int128From(10))
	}
	return powers
}()

// Pow10 is 10^n, for n from 0 to MaxPrecision.
func Pow10(n int) Int128 { return powersOfTen[n] }

// NarrowPow10 is 10^n, for n from 0 to MaxNarrowPrecision.
func NarrowPow10(n int) int64 { return int64(powersOfTen[n].Low) }

// FitsPrecision reports whether a has at most so many digits.
func (a Int128) FitsPrecision(precision int) bool {
	magnitude := a.Abs()
	return magnitude.High >= 0 && magnitude.Compare(powersOfTen[precision]) < 0
}

// Digits counts a's decimal digits; zero has one.
func (a Int128) Digits() int {
	digits := 1
	for digits <= MaxPrecision && !a.FitsPrecision(digits) {
		digits++
	}
	return digits
}

// Shift multiplies by 10^digits; digits may be negative.
func (a Int128) Shift(digits int) (Int128, bool) {
	switch {
	case digits == 0:
		return a, true
	case digits > MaxPrecision:
		return Int128{}, a == Int128{}
	case digits > 0:
		return a.Mul(powersOfTen[digits])
	case digits < -MaxPrecision:
		return Int128{}, true
	}
	return a.QuoRounded(powersOfTen[-digits]), true
}

// QuoRounded is a/b, rounded. The divisor must not be zero.
func (a Int128) QuoRounded(b Int128) Int128 {
	quotient, remainder := a.QuoRem(b)
	if rest := remainder.Abs(); rest.Compare(b.Abs().Sub(rest)) >= 0 {
		return quotient.Add(Int128From((a.High^b.High)>>63 | 1))
	}
	return quotient
}

// MulShifted is a * b * 10^digits, rounded once.
func (a Int128) MulShifted(b Int128, digits int) (Int128, bool) {
	if product, fits := a.Mul(b); fits {
		return product.Shift(digits)
	}
	return ShiftedQuotient(new(big.Int).Mul(a.Big(), b.Big()), big.NewInt(1), digits)
}

// QuoShifted is a / b * 10^digits, rounded once. The divisor must not be zero.
func (a Int128) QuoShifted(b Int128, digits int) (Int128, bool) {
	if digits >= 0 {
		if dividend, fits := a.Shift(digits); fits {
			return dividend.QuoRounded(b), true
		}
	}
	return ShiftedQuotient(a.Big(), b.Big(), digits)
}

// BigPow10 is 10^n for any n that is not negative.
func BigPow10(n int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

// ShiftedQuotient is QuoShifted for operands of any size.
func ShiftedQuotient(a, b *big.Int, digits int) (Int128, bool) {
	if digits >= 0 {
		a = new(big.Int).Mul(a, BigPow10(digits))
	} else {
		b = new(big.Int).Mul(b, BigPow10(-digits))
	}
	quotient, remainder := new(big.Int).QuoRem(a, b, new(big.Int))
	if remainder.Lsh(remainder, 1).CmpAbs(b) >= 0 {
		quotient.Add(quotient, big.NewInt(int64(a.Sign()*b.Sign())))
	}
	return Int128FromBig(quotient)
}

// IntegerRange bounds an integer type.
func (t Type) IntegerRange() (least, most int64) {
	least = -1 << (8<<(t.Kind-KindTinyInt) - 1)
	return least, ^least
}

// AsDecimal gives the narrowest decimal type that holds an integer type; other types stay as they are.
func (t Type) AsDecimal() Type {
	if !t.IsInteger() {
		return t
	}
	return Decimal([...]int{3, 5, 10, 19}[t.Kind-KindTinyInt], 0)
}

// WholeDigits counts a decimal type's digits before the point.
func (t Type) WholeDigits() int { return int(t.Precision) - int(t.Scale) }
