package scan

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"skep/exec/vector"
)

//go:noescape
func maskRange8AVX2(mask *uint64, codes unsafe.Pointer, words int, low, width uint32)

//go:noescape
func maskRange16AVX2(mask *uint64, codes unsafe.Pointer, words int, low, width uint32)

//go:noescape
func maskRange32AVX2(mask *uint64, codes unsafe.Pointer, words int, low, width uint32)

//go:noescape
func maskedRowsAVX2(out *int32, mask *uint64, words int, positions *[256][8]uint8) int

func maskRange[T code](mask []uint64, codes []T, low, width T) {
	if words := len(codes) / 64; cpu.X86.HasAVX2 && words > 0 {
		kernel := [...]func(*uint64, unsafe.Pointer, int, uint32, uint32){1: maskRange8AVX2, 2: maskRange16AVX2, 4: maskRange32AVX2}
		kernel[unsafe.Sizeof(low)](&mask[:words][0], unsafe.Pointer(&codes[0]), words, uint32(low), uint32(width))
		mask, codes = mask[words:], codes[words*64:]
	}
	maskRangeGeneric(mask, codes, low, width)
}

func maskedRows(out []int32, mask []uint64) int {
	if cpu.X86.HasAVX2 && len(mask) > 0 {
		return maskedRowsAVX2(&out[:64*len(mask)][0], &mask[0], len(mask), &vector.BitPositions)
	}
	return maskedRowsGeneric(out, mask)
}

// hasFastMasks says whether testing every row of a mask beats testing the listed rows.
var hasFastMasks = cpu.X86.HasAVX2

//go:noescape
func maskBitmapAVX2(mask *uint64, codes unsafe.Pointer, words int, offset, lastBit uint32, bitmap *uint64, codeBytes int)

func maskBitmap[T code | int64](mask []uint64, codes []T, offset uint32, bitmap []uint64) {
	if words := len(codes) / 64; cpu.X86.HasAVX2 && words > 0 {
		maskBitmapAVX2(&mask[:words][0], unsafe.Pointer(&codes[0]), words, offset, uint32(64*len(bitmap)-1), &bitmap[0], int(unsafe.Sizeof(codes[0])))
		mask, codes = mask[words:], codes[words*64:]
	}
	maskBitmapGeneric(mask, codes, offset, bitmap)
}

//go:noescape
func widenAVX2(out, codes unsafe.Pointer, blocks int, base int64, outBytes, codeBytes int)

func widen[W int32 | int64, T code](out []W, codes []T, base W) {
	const block = 16
	if blocks := len(out) / block; cpu.X86.HasAVX2 && blocks > 0 {
		widenAVX2(unsafe.Pointer(&out[0]), unsafe.Pointer(&codes[:len(out)][0]), blocks, int64(base), int(unsafe.Sizeof(base)), int(unsafe.Sizeof(codes[0])))
		out, codes = out[blocks*block:], codes[blocks*block:]
	}
	widenGeneric(out, codes, base)
}
