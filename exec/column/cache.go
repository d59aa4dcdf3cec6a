package column

import (
	"container/list"
	"sync"

	"skep/exec/vector"
	"skep/internal/memory"
)

// Key names a decoded chunk.
type Key struct {
	// File is a files.Ref's Identity.
	File     string
	RowGroup int
	// Column identifies the column and the type that it was read as.
	Column string
}

// entryOverhead is about what a chunk's headers and the cache's own records take.
const entryOverhead = 1024

// Size is the memory that a cached chunk takes, in bytes.
func (c *Chunk) Size() int64 {
	size := entryOverhead + int64(len(c.Codes8)+2*len(c.Codes16)+4*len(c.Codes32))
	if c.Flat != nil {
		return size + c.Flat.Size() + innerDictionaries(c.Flat)
	}
	if c.Dict != nil {
		size += c.Dict.Size()
	}
	return size + int64(len(c.Nulls))
}

func innerDictionaries(v *vector.Vector) (size int64) {
	for _, child := range v.Children {
		if size += innerDictionaries(child); child.Dict != nil {
			size += child.Dict.Size()
		}
	}
	return size
}

type entry struct {
	key   Key
	chunk *Chunk
	size  int64
}

// Cache keeps the chunks that were used last, in at most half of a budget, and gives way to anything that needs the
// memory. It is safe for concurrent use.
type Cache struct {
	budget *memory.Budget

	mu      sync.Mutex
	entries map[Key]*list.Element
	byUse   list.List // of *entry, most recent first
	size    int64
	// refused counts the chunks that came while the cache was full.
	refused int
}

// NewCache makes an empty cache.
func NewCache(budget *memory.Budget) *Cache {
	c := &Cache{budget: budget, entries: map[Key]*list.Element{}}
	budget.OnPressure(func(bytes int64) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.shrinkTo(c.size - bytes)
	})
	return c
}

// Get returns nil if the chunk is not kept. The chunk must not be changed.
func (c *Cache) Get(key Key) *Chunk {
	c.mu.Lock()
	defer c.mu.Unlock()
	element := c.entries[key]
	if element == nil {
		return nil
	}
	c.byUse.MoveToFront(element)
	return element.Value.(*entry).chunk
}

// Wants reports whether the next chunk should be decoded for keeping. A full cache takes only a few, so that a scan of
// more than fits neither pays for packing every chunk nor pushes out all that is there.
func (c *Cache) Wants() bool {
	const oneIn, headroom = 16, 4 << 20
	c.mu.Lock()
	defer c.mu.Unlock()
	limit := c.budget.Limit()
	if room := min(limit/2-c.size, limit-c.budget.Used()); room > min(headroom, limit/16) {
		return true
	}
	c.refused++
	return c.refused%oneIn == 0
}

// Put keeps a chunk that will never change, if room can be made for it among the cache's own.
func (c *Cache) Put(key Key, chunk *Chunk) {
	size, capacity := chunk.Size(), c.budget.Limit()/2
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[key] != nil || size > capacity {
		return
	}
	c.shrinkTo(capacity - size)
	if !c.budget.TryReserve(size) {
		if size > c.size {
			return
		}
		if c.shrinkTo(c.size - size); !c.budget.TryReserve(size) {
			return
		}
	}
	c.size += size
	c.entries[key] = c.byUse.PushFront(&entry{key, chunk, size})
}

// Size is the memory that the cache holds, in bytes.
func (c *Cache) Size() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.size
}

func (c *Cache) shrinkTo(size int64) {
	for c.size > max(size, 0) {
		c.remove(c.byUse.Back())
	}
}

// Forget drops the chunks of the files with these identities.
func (c *Cache) Forget(files map[string]bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, element := range c.entries {
		if files[key.File] {
			c.remove(element)
		}
	}
}

func (c *Cache) remove(element *list.Element) {
	removed := c.byUse.Remove(element).(*entry)
	delete(c.entries, removed.key)
	c.size -= removed.size
	c.budget.Release(removed.size)
}
