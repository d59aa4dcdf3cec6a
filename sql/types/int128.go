package types

import (
	"cmp"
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
