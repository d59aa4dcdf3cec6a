//go:build !amd64

package scan

func maskRange[T code](mask []uint64, codes []T, low, width T) {
	maskRangeGeneric(mask, codes, low, width)
}

func maskedRows(out []int32, mask []uint64) int { return maskedRowsGeneric(out, mask) }

// hasFastMasks says whether testing every row of a mask beats testing the listed rows.
const hasFastMasks = false

func maskBitmap[T code | int64](mask []uint64, codes []T, offset uint32, bitmap []uint64) {
	maskBitmapGeneric(mask, codes, offset, bitmap)
}

func widen[W int32 | int64, T code](out []W, codes []T, base W) { widenGeneric(out, codes, base) }
