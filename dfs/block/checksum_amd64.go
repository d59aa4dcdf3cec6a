package block

import "golang.org/x/sys/cpu"

// The processor takes three cycles over a CRC instruction but can start others meanwhile. A chunk is too short for
// hash/crc32 to profit from that, so groupChunks chunks are summed side by side.
const groupChunks = 8

//go:noescape
func sumGroups(sums, data *byte, groups int)

// sumInGroups sums some of the first chunks, and returns how many.
func sumInGroups(sums, data []byte) int {
	groups := len(data) / (groupChunks * ChunkBytes)
	if groups == 0 || !cpu.X86.HasSSE42 {
		return 0
	}
	sumGroups(&sums[0], &data[0], groups)
	return groups * groupChunks
}
