// Package block stores and moves the blocks of DFS files, and knows nothing of their names.
//
// A block never changes once it is written. So replicas cannot diverge, any one that passes its checksums is right, and
// a reader needs nothing but a block's ID and some workers to ask.
package block

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strconv"

	"skep/internal/rpc"
)

const (
	// ErrDamaged means that a replica fails its checksums or is cut short.
	ErrDamaged rpc.Class = "the replica is damaged"
	// ErrNoReplica means that a worker does not hold the block.
	ErrNoReplica rpc.Class = "no replica"
	// ErrFull means that a worker's disk has only its reserve left.
	ErrFull rpc.Class = "the disk is full"

	// ChunkBytes is how much data one checksum covers.
	ChunkBytes = 512
	sumBytes   = 4
	// packetBytes is how much data one request carries.
	packetBytes = 1 << 20
)

// ID names a block for ever.
type ID struct {
	_ struct{} `cbor:",toarray"`
	// Epoch is the commit that opened the staging in which the block was written. While that staging lasts, the block
	// may yet be published; afterwards, a block that the journal does not list is garbage.
	Epoch  uint64
	Random uint64
}

func (id ID) String() string {
	return strconv.FormatUint(id.Epoch, 16) + "-" + strconv.FormatUint(id.Random, 16)
}

// ParseID reads what String wrote.
func ParseID(text string) (id ID, ok bool) {
	for i := range len(text) {
		if text[i] == '-' {
			epoch, epochErr := strconv.ParseUint(text[:i], 16, 64)
			random, randomErr := strconv.ParseUint(text[i+1:], 16, 64)
			return ID{Epoch: epoch, Random: random}, epochErr == nil && randomErr == nil
		}
	}
	return id, false
}

// Extent is a block and its length.
type Extent struct {
	_    struct{} `cbor:",toarray"`
	ID   ID
	Size int64
}

// Holder is a worker with a replica.
type Holder struct {
	_       struct{} `cbor:",toarray"`
	Worker  string
	Address rpc.Address
}

// Located is a block and the workers to ask for it, best first.
type Located struct {
	_       struct{} `cbor:",toarray"`
	Block   Extent
	Holders []Holder
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func sumsLength(dataBytes int64) int64 { return (dataBytes + ChunkBytes - 1) / ChunkBytes * sumBytes }

// AppendSums appends the big-endian CRC32C of each chunk of data.
func AppendSums(sums, data []byte) []byte {
	for len(data) > 0 {
		n := min(len(data), ChunkBytes)
		sums = binary.BigEndian.AppendUint32(sums, crc32.Update(0, castagnoli, data[:n]))
		data = data[n:]
	}
	return sums
}

// verify checks data, which starts at a chunk's start, at offset in its block.
func verify(data, sums []byte, offset int64) error {
	if int64(len(sums)) != sumsLength(int64(len(data))) {
		return fmt.Errorf("%w: checksums are missing at byte %d", ErrDamaged, offset)
	}
	for ; len(data) > 0; offset += ChunkBytes {
		n := min(len(data), ChunkBytes)
		if crc32.Update(0, castagnoli, data[:n]) != binary.BigEndian.Uint32(sums) {
			return fmt.Errorf("%w: wrong checksum at byte %d", ErrDamaged, offset)
		}
		data, sums = data[n:], sums[sumBytes:]
	}
	return nil
}
