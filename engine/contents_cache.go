package engine

import (
	"maps"
	"slices"
	"sync"

	"skep/metastore"
	"skep/planner/catalog"
)

// contentsCache keeps, for each managed table, the contents of the version that was read last.
type contentsCache struct {
	mu     sync.Mutex
	tables map[metastore.ID]*knownContents
}

// knownContents never changes once it is in the cache.
type knownContents struct {
	catalog.Contents
	version string
	listing *metastore.Listing
	// names has the partition's name for each of Partitions.
	names []string
	// patched counts the partitions changed since Stats was exact.
	patched int
	// untracked is set if a partition is whatever its folder holds.
	untracked bool
}

const maxCachedTables = 1024

func (c *contentsCache) get(id metastore.ID) *knownContents {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.tables[id]
}

func (c *contentsCache) put(id metastore.ID, known *knownContents) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.tables == nil || len(c.tables) >= maxCachedTables {
		c.tables = map[metastore.ID]*knownContents{}
	}
	c.tables[id] = known
}

// forgetDropped lets go of the tables that no longer exist.
func (c *contentsCache) forgetDropped(exists func(metastore.ID) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.tables, func(id metastore.ID, _ *knownContents) bool { return !exists(id) })
}

func (x *execution) contentsOf(table *metastore.Table) (*catalog.Contents, error) {
	old, version := x.engine.contents.get(table.ID), x.store.Version(table)
	if old != nil && old.version == version {
		return &old.Contents, nil
	}
	if old == nil {
		old = &knownContents{}
	}
	known := &knownContents{version: version, listing: x.store.Listing(table, old.listing)}
	var err error
	if changed, few := old.fewChanges(known.listing); few {
		err = x.patchContents(known, old, table, changed)
	} else {
		err = x.readContents(known, table)
	}
	if err == nil && !known.untracked && !table.External {
		x.engine.contents.put(table.ID, known)
	}
	return &known.Contents, err
}

func (k *knownContents) fewChanges(listing *metastore.Listing) ([]string, bool) {
	const partitionsPerChange = 10
	if k.listing == nil {
		return nil, false
	}
	changed, comparable := listing.Changed(k.listing)
	return changed, comparable && (k.patched+len(changed))*partitionsPerChange < len(k.names)
}

func (x *execution) readContents(known *knownContents, table *metastore.Table) error {
	partitions, err := x.store.Partitions(table)
	for i := 0; i < len(partitions) && err == nil; i++ {
		err = x.addPartition(known, table, partitions[i])
	}
	known.Stats = mergeStats(nil, known.Partitions)
	return err
}

// patchContents reads only the changed partitions, so that a day's load costs little in a table of many years. The
// statistics still take in the rows that have gone.
func (x *execution) patchContents(known, old *knownContents, table *metastore.Table, changed []string) error {
	known.Stats, known.patched = old.Stats, old.patched+len(changed)
	known.Partitions, known.names = make([]catalog.Partition, 0, len(old.names)+len(changed)), make([]string, 0, len(old.names)+len(changed))
	next := 0
	keepUpTo := func(end int) {
		known.Partitions, known.names = append(known.Partitions, old.Partitions[next:end]...), append(known.names, old.names[next:end]...)
		next = end
	}
	for _, name := range changed {
		at, _ := slices.BinarySearch(old.names, name)
		for keepUpTo(at); next < len(old.names) && old.names[next] == name; {
			next++
		}
		first := len(known.Partitions)
		partition, err := x.store.Partition(table, name)
		if partition != nil {
			err = x.addPartition(known, table, *partition)
		}
		if err != nil {
			return err
		}
		if known.Stats != nil {
			known.Stats = mergeStats(slices.Clone(known.Stats), known.Partitions[first:])
		}
	}
	keepUpTo(len(old.names))
	return nil
}
