package dfs

import (
	"fmt"
	"strconv"

	"skep/dfs/block"
	"skep/internal/codec"
	"skep/internal/journal"
	"skep/sql/sqlerr"
)

// The file system's keys in the journal.
const (
	entryPrefix    = "dfs/e/" // + folder ID + "/" + name → inode
	modifiedPrefix = "dfs/m/" // + folder ID → time; apart from the inode, so that changes in a folder do not conflict
	usagePrefix    = "dfs/u/" // + folder ID → usage, for folders with a quota
	blockPrefix    = "dfs/b/" // + block ID → blockRecord
	removedPrefix  = "dfs/r/" // + block ID; its version is the commit that removed the block's file
	sharedPrefix   = "dfs/x/" // + block ID → the number of its references beyond the first
	stagingPrefix  = "dfs/s/" // + name → ID of the master that holds it; its version is its epoch
	leasePrefix    = "dfs/l/" // + file ID → name of the staging that appends to it
	safeModeKey    = "dfs/safemode"
	keeperKey      = "dfs/keeper" // its version fences off earlier leaders' upkeep
)

// FileID names a file or folder, wherever it moves.
type FileID uint64

const rootID FileID = 1

func (id FileID) key(prefix string) string { return prefix + strconv.FormatUint(uint64(id), 36) }

func childPrefix(folder FileID) string { return folder.key(entryPrefix) + "/" }

// Content is a file's data: its blocks, in order. It is plain data.
type Content []block.Extent

// Size is the length in bytes.
func (c Content) Size() (size int64) {
	for _, extent := range c {
		size += extent.Size
	}
	return size
}

// Identity differs between any two contents, since blocks never change, and what comes before a block can only grow.
func (c Content) Identity() string {
	if len(c) == 0 {
		return "empty"
	}
	return c[len(c)-1].ID.String() + "/" + strconv.Itoa(len(c))
}

// Attributes is what is stored of a file or folder. Times are in milliseconds since 1970.
type Attributes struct {
	ID       FileID  `cbor:"1,keyasint"`
	IsDir    bool    `cbor:"2,keyasint,omitempty"`
	Owner    string  `cbor:"3,keyasint"`
	Group    string  `cbor:"4,keyasint"`
	Mode     Mode    `cbor:"5,keyasint"`
	Modified int64   `cbor:"6,keyasint,omitempty"`
	Accessed int64   `cbor:"7,keyasint,omitempty"`
	Layout   Layout  `cbor:"8,keyasint,omitzero"`
	Content  Content `cbor:"9,keyasint,omitempty"`
	// Quota limits a folder and all below it. Zero means no limit.
	Quota Usage `cbor:"10,keyasint,omitzero"`
}

// Usage counts files and folders, and bytes with their replicas.
type Usage struct {
	Names int64 `cbor:"1,keyasint,omitempty"`
	Space int64 `cbor:"2,keyasint,omitempty"`
}

// Status is a file or folder at its path.
type Status struct {
	Path string
	Attributes
}

// Size is a file's length, and zero for a folder.
func (a Attributes) Size() int64 { return a.Content.Size() }

func (a Attributes) space() int64 { return a.Size() * int64(a.Layout.Replication) }

// blockRecord says where a block is. Locations are in the journal, so a restarted master needs no reports to serve.
type blockRecord struct {
	_           struct{} `cbor:",toarray"`
	Size        int64
	Replication int
	// Holders have good replicas, for all that is known. Damaged ones are kept until there are enough good ones.
	Holders, Damaged []string
}

func blockKey(id block.ID) string { return blockPrefix + id.String() }

func decode[T any](key string, value []byte) (T, error) {
	record, err := codec.Decode[T](value)
	if err != nil {
		return record, fmt.Errorf("%w: %w", sqlerr.New(sqlerr.DataCorrupted, "cannot read journal record %q", key), err)
	}
	return record, nil
}

func load[T any](state journal.Reader, key string) (record T, found bool, err error) {
	value, found := state.Get(key)
	if found {
		record, err = decode[T](key, value)
	}
	return record, found && err == nil, err
}
