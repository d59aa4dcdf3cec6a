package block

import (
	"hash/crc32"

	"golang.org/x/sys/cpu"
)

// A chunk is too short for hash/crc32 to reach the processor's speed, and reading from the page cache is no slower than
// that package is. These two kernels work on many chunks at once.
const groupChunks = 8

// sumGroups runs the CRC instruction on groupChunks chunks side by side, which hides its latency.
//
//go:noescape
func sumGroups(sums, data *byte, groups int)

// sumByFolding multiplies each chunk down to 16 bytes that have the same CRC.
//
//go:noescape
func sumByFolding(sums, data *byte, chunks int, factors *[ChunkBytes / 8]uint64)

var (
	canFold     = cpu.X86.HasAVX512F && cpu.X86.HasAVX512VPCLMULQDQ && cpu.X86.HasAVX2
	foldFactors = makeFoldFactors()
)

// makeFoldFactors gives each 8 bytes of a chunk the power of x that moves them to its end: x^-32 for the last, and x^64
// times more for each before. The powers are modulo the CRC's polynomial, bit-reversed, and shifted for a carry-less product.
func makeFoldFactors() (factors [ChunkBytes / 8]uint64) {
	power := uint32(1 << 31)
	for range 32 {
		power = (power^crc32.Castagnoli*(power>>31))<<1 | power>>31
	}
	for i := len(factors) - 1; i >= 0; i-- {
		factors[i] = uint64(power) << 1
		for range 64 {
			power = power>>1 ^ crc32.Castagnoli*(power&1)
		}
	}
	return factors
}

// sumInGroups sums some of the first chunks, and returns how many.
func sumInGroups(sums, data []byte) int {
	groups := len(data) / (groupChunks * ChunkBytes)
	switch {
	case groups == 0 || !cpu.X86.HasSSE42:
		return 0
	case canFold:
		sumByFolding(&sums[0], &data[0], groups*groupChunks, &foldFactors)
	default:
		sumGroups(&sums[0], &data[0], groups)
	}
	return groups * groupChunks
}
