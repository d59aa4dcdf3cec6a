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

// maskBitmapGeneric clears the bit of each code for which bit code+offset of bitmap is not set. The sum wraps.
//
//go:noinline
func maskBitmapGeneric[T code | int64](mask []uint64, codes []T, offset uint32, bitmap []uint64) {
	for i, value := range codes {
		if bit := uint32(value) + offset; int(bit/64) >= len(bitmap) || bitmap[bit/64]>>(bit%64)&1 == 0 {
			mask[i/64] &^= 1 << (i % 64)
		}
	}
}

//go:noinline
func widenGeneric[W int32 | int64, T code](out []W, codes []T, base W) {
	for i, value := range codes[:len(out)] {
		out[i] = base + W(value)
	}
}
