package dfs

import (
	"skep/dfs/block"
	"skep/internal/codec"
)

// A block has one reference from the file that published it, and one more for each Retain or Link. It is removed with the last.

// Retain keeps a content stored, with or without a name, until Release. The content may have been removed, provided that
// the caller holds a Snapshot that has it.
func (e *Editor) Retain(content Content) error {
	for _, extent := range content {
		key := removedPrefix + extent.ID.String()
		if _, removed := e.txn.Get(key); removed {
			e.txn.Delete(key)
		} else if _, err := e.share(extent.ID, 1); err != nil {
			return err
		}
	}
	return nil
}

// Release gives up one reference to a content.
func (e *Editor) Release(content Content) error {
	for _, extent := range content {
		others, err := e.share(extent.ID, -1)
		if err != nil {
			return err
		}
		if others < 0 {
			e.txn.Put(removedPrefix+extent.ID.String(), nil)
		}
	}
	return nil
}

// share changes, and returns, the number of a block's references beyond the first.
func (e *Editor) share(id block.ID, change int) (int, error) {
	key := sharedPrefix + id.String()
	others, found, err := load[int](e.txn, key)
	if others += change; others > 0 {
		e.txn.Put(key, codec.Encode(others))
	} else if found {
		e.txn.Delete(key)
	}
	return others, err
}

// Link makes a file of a content that Retain would accept.
func (e *Editor) Link(name string, content Content) error {
	if _, err := e.create(name, e.fs.config.Layout, content); err != nil {
		return err
	}
	return e.Retain(content)
}

// CheckStored fails with ErrNotFound if a content has been collected, as it may be under a snapshot whose lease has run out.
func (e *Editor) CheckStored(name string, content Content) error {
	for _, extent := range content {
		if _, stored := e.txn.Get(blockKey(extent.ID)); !stored {
			return failAt(ErrNotFound, name)
		}
	}
	return nil
}
