package block

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func sumsLength(dataBytes int64) int64 { return (dataBytes + ChunkBytes - 1) / ChunkBytes * sumBytes }

// AppendSums appends the big-endian CRC32C of each chunk of data.
func AppendSums(sums, data []byte) []byte {
	start, length := len(sums), int(sumsLength(int64(len(data))))
	sums = slices.Grow(sums, length)[:start+length]
	for chunk := sumInGroups(sums[start:], data); chunk*ChunkBytes < len(data); chunk++ {
		rest := data[chunk*ChunkBytes:]
		binary.BigEndian.PutUint32(sums[start+chunk*sumBytes:], crc32.Update(0, castagnoli, rest[:min(len(rest), ChunkBytes)]))
	}
	return sums
}

// verify checks data, which starts at a chunk's start, at offset in its block.
func verify(data, sums []byte, offset int64) error {
	if int64(len(sums)) != sumsLength(int64(len(data))) {
		return fmt.Errorf("%w: checksums are missing at byte %d", ErrDamaged, offset)
	}
	var buffer [strideBytes / ChunkBytes * sumBytes]byte
	for piece := range slices.Chunk(data, len(buffer)/sumBytes*ChunkBytes) {
		actual := AppendSums(buffer[:0], piece)
		if !bytes.HasPrefix(sums, actual) {
			return fmt.Errorf("%w: wrong checksum in the %d bytes at %d", ErrDamaged, len(piece), offset)
		}
		sums, offset = sums[len(actual):], offset+int64(len(piece))
	}
	return nil
}
