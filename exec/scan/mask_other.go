//go:build !amd64

package scan

func maskRange[T code](mask []uint64, codes []T, low, width T) {
	maskRangeGeneric(mask, codes, low, width)
}

func maskedRows(out []int32, mask []uint64) int { return maskedRowsGeneric(out, mask) }
