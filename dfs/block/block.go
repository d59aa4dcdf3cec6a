// Package block stores and moves the blocks of DFS files, and knows nothing of their names.
//
// A block never changes once it is written. So replicas cannot diverge, any one that passes its checksums is right, and
// a reader needs nothing but a block's ID and some workers to ask.
package block

import (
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
