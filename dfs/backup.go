package dfs

import (
	"strings"

	"skep/dfs/block"
	"skep/internal/codec"
	"skep/internal/journal"
)

// OutlivesCluster reports whether a key of the view means anything in a cluster that is restored from it. It is true
// of all the keys that are not the file system's.
func OutlivesCluster(view *journal.View, key string) bool {
	if id, isBlock := strings.CutPrefix(key, blockPrefix); isBlock {
		return view.Version(removedPrefix+id) == 0
	}
	for _, passing := range []string{removedPrefix, stagingPrefix, leasePrefix, safeModeKey, keeperKey} {
		if strings.HasPrefix(key, passing) {
			return false
		}
	}
	return true
}

// BlockOf returns the block that a record of the journal describes, if it is one of those.
func BlockOf(record journal.Write) (_ block.Extent, isBlock bool, _ error) {
	name, isBlock := strings.CutPrefix(record.Key, blockPrefix)
	if !isBlock {
		return block.Extent{}, false, nil
	}
	id, _ := block.ParseID(name)
	stored, err := decode[blockRecord](record.Key, record.Value)
	return block.Extent{ID: id, Size: stored.Size}, true, err
}

// HeldBy returns a block's record as it is when one worker has the only replica.
func HeldBy(record journal.Write, worker string) (journal.Write, error) {
	stored, err := decode[blockRecord](record.Key, record.Value)
	stored.Holders, stored.Damaged = []string{worker}, nil
	return journal.Write{Key: record.Key, Value: codec.Encode(stored)}, err
}
