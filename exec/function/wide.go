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
	lows := h.lows[:len(h.highs)]
	for i, upper := range h.highs {
		high, low = high|(upper^upper>>63), low|(lows[i]^upper>>63)
	}
	if high == 0 {
		return bits.Len64(uint64(low))
	}
	return 64 + bits.Len64(uint64(high))
}

// first tells the compiler that both halves have n rows, so that a loop needs no checks of bounds.
func (h halves) first(n int) (lows, highs []int64) { return h.lows[:n], h.highs[:n] }

// Decimals are below 10^38, so a sum or difference that wraps around still has 127 bits, which no type is taken to hold.
func addWide(out, a, b halves) int {
	lows, highs := out.first(len(out.lows))
	aLows, aHighs := a.first(len(lows))
	bLows, bHighs := b.first(len(lows))
	for i := range lows {
		low, carry := bits.Add64(uint64(aLows[i]), uint64(bLows[i]), 0)
		lows[i], highs[i] = int64(low), aHighs[i]+bHighs[i]+int64(carry)
	}
	return out.bits()
}

func subtractWide(out, a, b halves) int {
	lows, highs := out.first(len(out.lows))
	aLows, aHighs := a.first(len(lows))
	bLows, bHighs := b.first(len(lows))
	for i := range lows {
		low, borrow := bits.Sub64(uint64(aLows[i]), uint64(bLows[i]), 0)
		lows[i], highs[i] = int64(low), aHighs[i]-bHighs[i]-int64(borrow)
	}
	return out.bits()
}

func multiplyWide(out, a, b halves) int {
	lows, highs := out.first(len(out.lows))
	aLows, aHighs := a.first(len(lows))
	bLows, bHighs := b.first(len(lows))
	for i := range lows {
		x, y := aLows[i], bLows[i]
		high, low := bits.Mul64(uint64(x), uint64(y))
		lows[i], highs[i] = int64(low), int64(high)+aHighs[i]*y+x*bHighs[i]
	}
	return a.bits() + b.bits()
}
