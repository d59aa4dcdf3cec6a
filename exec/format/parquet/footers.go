package parquet

import (
	"io"
	"sync"

	"skep/exec/files"
)

// footerGeneration is the memory of each of the cache's two generations.
const footerGeneration = 32 << 20

// Footers keeps the footers that were used last. It is safe for concurrent use.
type Footers struct {
	mu sync.Mutex
	// When recent is full it becomes older; what is not used again before that happens next is dropped.
	recent, older map[string]*File
	recentBytes   int64
}

// NewFooters makes an empty cache.
func NewFooters() *Footers { return &Footers{recent: map[string]*File{}} }

// Load returns a file's footer. It calls open only if the footer is not kept, and does not close what open returns.
func (c *Footers) Load(ref files.Ref, open func() (io.ReaderAt, error)) (*File, error) {
	f := c.get(ref.Identity)
	if f == nil {
		r, err := open()
		if err != nil {
			return nil, err
		}
		if f, err = Open(ref, r); err != nil {
			return nil, err
		}
		c.mu.Lock()
		c.keep(ref.Identity, f)
		c.mu.Unlock()
	}
	if f.path != ref.Path {
		renamed := *f
		renamed.path = ref.Path
		return &renamed, nil
	}
	return f, nil
}

// Forget drops the footers of the files with these identities.
func (c *Footers) Forget(files map[string]bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for identity := range files {
		if f := c.recent[identity]; f != nil {
			c.recentBytes -= f.footprint
		}
		delete(c.recent, identity)
		delete(c.older, identity)
	}
}

func (c *Footers) get(identity string) *File {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.recent[identity]
	if f == nil {
		if f = c.older[identity]; f != nil {
			c.keep(identity, f)
		}
	}
	return f
}

func (c *Footers) keep(identity string, f *File) {
	if c.recentBytes+f.footprint > footerGeneration {
		c.older, c.recent, c.recentBytes = c.recent, map[string]*File{}, 0
	}
	c.recent[identity] = f
	c.recentBytes += f.footprint
}
