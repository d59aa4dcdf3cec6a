package convert

import (
	"math"
	"math/bits"
)

// Divisor divides many numbers by one, with a multiplication in place of the processor's slow division.
type Divisor struct{ value, reciprocal uint64 }

// NewDivisor takes a positive number.
func NewDivisor(n int64) Divisor { return Divisor{uint64(n), math.MaxUint64 / uint64(n)} }

// QuoRem is n / d and n % d.
func (d Divisor) QuoRem(n uint64) (quotient, rest uint64) {
	// The estimate is right, or one short.
	quotient, _ = bits.Mul64(n, d.reciprocal)
	rest = n - quotient*d.value
	_, right := bits.Sub64(rest, d.value, 0)
	return quotient + 1 - right, rest - d.value&(right-1)
}

// FloorMod is the remainder that is not negative.
func (d Divisor) FloorMod(n int64) int64 {
	sign := n >> 63
	_, rest := d.QuoRem(uint64(n ^ sign))
	return int64(rest) ^ sign + int64(d.value)&sign
}

// Bias is what is added to a magnitude before it is divided, and so sets the way of rounding.
type Bias struct{ Positive, Negative int64 }

// DivideAll returns the largest magnitude among the quotients.
//
//go:noinline
func (d Divisor) DivideAll(out, in []int64, bias Bias) (largest uint64) {
	out = out[:len(in)]
	for i, n := range in {
		sign := n >> 63
		magnitude, _ := d.QuoRem(uint64(n ^ sign - sign + bias.Positive + (bias.Negative-bias.Positive)&sign))
		out[i] = int64(magnitude) ^ sign - sign
		largest = max(largest, magnitude)
	}
	return largest
}
