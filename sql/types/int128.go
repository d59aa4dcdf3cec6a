package types

import (
	"cmp"
	"encoding/binary"
	"math/big"
	"math/bits"
)

// Int128 is a signed two's-complement integer.
type Int128 struct {
	Low  uint64
	High int64
}

// Int128From widens n.
func Int128From(n int64) Int128 { return Int128{Low: uint64(n), High: n >> 63} }

// IsInt64 reports whether int64(a.Low) is the whole value.
func (a Int128) IsInt64() bool { return a.High == int64(a.Low)>>63 }

// Add wraps on overflow.
func (a Int128) Add(b Int128) Int128 {
	low, carry := bits.Add64(a.Low, b.Low, 0)
	return Int128{Low: low, High: a.High + b.High + int64(carry)}
}

// Sub wraps on overflow.
func (a Int128) Sub(b Int128) Int128 {
	low, borrow := bits.Sub64(a.Low, b.Low, 0)
	return Int128{Low: low, High: a.High - b.High - int64(borrow)}
}

// Compare orders a and b.
func (a Int128) Compare(b Int128) int {
	if a.High != b.High {
		return cmp.Compare(a.High, b.High)
	}
	return cmp.Compare(a.Low, b.Low)
}

// Sign is -1, 0 or 1.
func (a Int128) Sign() int { return a.Compare(Int128{}) }

// Neg wraps on overflow.
func (a Int128) Neg() Int128 { return Int128{}.Sub(a) }

// Abs wraps on overflow.
func (a Int128) Abs() Int128 { return a.negateIf(a.High < 0) }

func (a Int128) negateIf(negate bool) Int128 {
	if negate {
		return a.Neg()
	}
	return a
}

// AddChecked is Add that reports whether the sum fits.
func (a Int128) AddChecked(b Int128) (Int128, bool) {
	sum := a.Add(b)
	return sum, (a.High^sum.High)&(b.High^sum.High) >= 0
}

// Mul64 is the whole product of a and b.
func Mul64(a, b int64) Int128 {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return Int128{Low: low, High: int64(high) - a>>63&b - b>>63&a}
}

// Mul reports whether the product's magnitude is below 2^127.
func (a Int128) Mul(b Int128) (Int128, bool) {
	x, y := a.Abs(), b.Abs()
	if y.High != 0 {
		x, y = y, x
	}
	high, low := bits.Mul64(x.Low, y.Low)
	excess, cross := bits.Mul64(uint64(x.High), y.Low)
	high, carry := bits.Add64(high, cross, 0)
	fits := y.High == 0 && excess|carry == 0 && int64(high) >= 0
	return Int128{Low: low, High: int64(high)}.negateIf(a.High^b.High < 0), fits
}

// QuoRem divides as Go's / and % do. The divisor must not be zero.
func (a Int128) QuoRem(b Int128) (quotient, remainder Int128) {
	x, y := a.Abs(), b.Abs()
	if y.High != 0 {
		q, r := new(big.Int).QuoRem(a.Big(), b.Big(), new(big.Int))
		quotient, _ = Int128FromBig(q)
		remainder, _ = Int128FromBig(r)
		return quotient, remainder
	}
	rest := uint64(x.High)
	if rest >= y.Low {
		quotient.High, rest = int64(rest/y.Low), rest%y.Low
	}
	quotient.Low, remainder.Low = bits.Div64(rest, x.Low, y.Low)
	return quotient.negateIf(a.High^b.High < 0), remainder.negateIf(a.High < 0)
}

// Big converts a.
func (a Int128) Big() *big.Int {
	n := big.NewInt(a.High)
	return n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(a.Low))
}

// Int128FromBig reports whether n's magnitude is below 2^127.
func Int128FromBig(n *big.Int) (Int128, bool) {
	if n.BitLen() > 127 {
		return Int128{}, false
	}
	var buffer [16]byte
	n.FillBytes(buffer[:])
	magnitude := Int128{Low: binary.BigEndian.Uint64(buffer[8:]), High: int64(binary.BigEndian.Uint64(buffer[:]))}
	return magnitude.negateIf(n.Sign() < 0), true
}

// Int128FromBytes reads a big-endian two's-complement integer of any length, and reports whether it fits.
func Int128FromBytes(value []byte) (n Int128, ok bool) {
	if len(value) == 16 {
		return Int128{High: int64(binary.BigEndian.Uint64(value)), Low: binary.BigEndian.Uint64(value[8:])}, true
	}
	if len(value) > 0 {
		n = Int128From(int64(int8(value[0])) >> 7)
	}
	for _, b := range value {
		if n.High>>55 != n.High>>63 {
			return n, false
		}
		n = Int128{High: n.High<<8 | int64(n.Low>>56), Low: n.Low<<8 | uint64(b)}
	}
	return n, true
}
