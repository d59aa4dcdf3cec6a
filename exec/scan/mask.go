package scan

import (
	"math/bits"

	"skep/exec/vector"
)

type code interface{ uint8 | uint16 | uint32 }

// maskRangeGeneric clears the bit of each code outside [low, low+width].
//
//go:noinline
func maskRangeGeneric[T code](mask []uint64, codes []T, low, width T) {
	for w := 0; len(codes) > 0; w++ {
		n := min(64, len(codes))
		var word uint64
		for i, value := range codes[:n] {
			word |= uint64(vector.Bit(value-low <= width)) << (i & 63)
		}
		mask[w] &= word
		codes = codes[n:]
	}
}

// maskedRowsGeneric lists the set bits. Out has room for every bit of the mask.
//
//go:noinline
func maskedRowsGeneric(out []int32, mask []uint64) int {
	n := 0
	for w, word := range mask {
		for ; word != 0; word &= word - 1 {
			out[n] = int32(w*64 + bits.TrailingZeros64(word))
			n++
		}
	}
	return n
}
