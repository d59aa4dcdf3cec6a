package function

import (
	"math/bits"

	"skep/exec/vector"
)

// halves is a column of 128-bit numbers.
type halves struct{ lows, highs []int64 }

func halvesOf(v *vector.Vector, spare *[]int64) halves {
	if v.Highs != nil {
		return halves{v.Ints, v.Highs}
	}
	*spare = vector.Resize(*spare, v.Len)
	for i, low := range v.Ints {
		(*spare)[i] = low >> 63
	}
	return halves{v.Ints, *spare}
}

// unlessSigns gives nil if the upper halves only repeat the signs of the lower.
func unlessSigns(highs, lows []int64) []int64 {
	for i, high := range highs {
		if high != lows[i]>>63 {
			return highs
		}
	}
	return nil
}

// bits is such that no magnitude is above two to its power.
func (h halves) bits() int {
	var high, low int64
	for i, upper := range h.highs {
		high, low = high|(upper^upper>>63), low|(h.lows[i]^upper>>63)
	}
	if high == 0 {
		return bits.Len64(uint64(low))
	}
	return 64 + bits.Len64(uint64(high))
}

func addWide(out, a, b halves) int {
	for i := range out.lows {
		low, carry := bits.Add64(uint64(a.lows[i]), uint64(b.lows[i]), 0)
		out.lows[i], out.highs[i] = int64(low), a.highs[i]+b.highs[i]+int64(carry)
	}
	return max(a.bits(), b.bits()) + 1
}

func subtractWide(out, a, b halves) int {
	for i := range out.lows {
		low, borrow := bits.Sub64(uint64(a.lows[i]), uint64(b.lows[i]), 0)
		out.lows[i], out.highs[i] = int64(low), a.highs[i]-b.highs[i]-int64(borrow)
	}
	return max(a.bits(), b.bits()) + 1
}

func multiplyWide(out, a, b halves) int {
	for i := range out.lows {
		x, y := a.lows[i], b.lows[i]
		high, low := bits.Mul64(uint64(x), uint64(y))
		out.lows[i], out.highs[i] = int64(low), int64(high)+a.highs[i]*y+x*b.highs[i]
	}
	return a.bits() + b.bits()
}
