package scan

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func checkMask[T code](t *testing.T, r *rand.Rand) {
	codes, low, width := make([]T, r.IntN(700)), T(r.Uint32()), T(r.Uint32())>>r.IntN(8)
	mask := make([]uint64, (len(codes)+63)/64)
	var want []int32
	for i := range codes {
		codes[i] = []T{T(r.Uint32()), low - 1, low, low + width, low + width + 1}[r.IntN(5)]
		if r.IntN(4) > 0 {
			if mask[i/64] |= 1 << (i % 64); codes[i]-low <= width {
				want = append(want, int32(i))
			}
		}
	}
	twin, rows := slices.Clone(mask), make([]int32, 64*len(mask))
	maskRange(mask, codes, low, width)
	maskRangeGeneric(twin, codes, low, width)
	if got := rows[:maskedRows(rows, mask)]; !slices.Equal(got, want) {
		t.Fatalf("rows %v, want %v", got, want)
	}
	if got := rows[:maskedRowsGeneric(rows, twin)]; !slices.Equal(got, want) {
		t.Fatalf("the portable kernels give %v, want %v", got, want)
	}
}

func checkBitmap[T code | int64](t *testing.T, r *rand.Rand) []T {
	codes, bitmap, offset := make([]T, r.IntN(700)), make([]uint64, 1+r.IntN(4)), uint32(r.IntN(200)-100)
	mask := make([]uint64, (len(codes)+63)/64)
	for i := range codes {
		codes[i], bitmap[i%len(bitmap)], mask[i/64] = T(r.Uint64()<<32)|T(r.Uint32())>>r.IntN(28), r.Uint64(), r.Uint64()*uint64(r.IntN(3))
	}
	twin := slices.Clone(mask)
	maskBitmap(mask, codes, offset, bitmap)
	if maskBitmapGeneric(twin, codes, offset, bitmap); !slices.Equal(mask, twin) {
		t.Fatalf("mask %x, want %x", mask, twin)
	}
	return codes
}

func checkBitmapAndWiden[T code](t *testing.T, r *rand.Rand) {
	codes := checkBitmap[T](t, r)
	long, short, base := make([]int64, len(codes)), make([]int32, len(codes)), r.Int64()
	widen(long, codes, base)
	widen(short, codes, int32(base))
	for i, value := range codes {
		if long[i] != base+int64(value) || short[i] != int32(base)+int32(value) {
			t.Fatalf("%d + %d became %d and %d", base, value, long[i], short[i])
		}
	}
}

func TestKernelsAgreeWithTheirPortableTwins(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 300 {
		checkBitmapAndWiden[uint8](t, r)
		checkBitmapAndWiden[uint16](t, r)
		checkBitmapAndWiden[uint32](t, r)
		checkBitmap[int64](t, r)
	}
}

func TestMasksSelectTheCodesInRange(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		checkMask[uint8](t, r)
		checkMask[uint16](t, r)
		checkMask[uint32](t, r)
	}
}
