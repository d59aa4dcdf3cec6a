package program

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"skep/exec/files"
)

// What the cache keeps while no task uses it.
const (
	maxIdleBytes   = 4 << 30
	maxIdleEntries = 256
	// A file that has been deleted stays for idleGrace, since the next task of a job that has it may be about to start.
	idleGrace = time.Minute
)

// shippedMode lets any shipped file be run, as in Hadoop.
const shippedMode = 0o555

// cache holds shipped files by their contents' identities, so that a worker fetches each once.
type cache struct {
	root  string
	store files.Store

	mu      sync.Mutex
	entries map[string]*entry
	// idle is in the order of last use.
	idle []*entry
}

type entry struct {
	key, path string
	users     int
	// first is the first part. The entry is outdated with it.
	first files.Visit

	// filling is a lock that a task can stop waiting for. It guards the rest.
	filling chan struct{}
	info    fs.FileInfo
	bytes   int64
}

func (f File) key() string {
	sum := sha256.New()
	for _, part := range f.Parts {
		fmt.Fprintf(sum, "%t %q %q\n", f.Archive, part.Path, part.Ref.Identity)
	}
	return string(sum.Sum(nil))
}

func (c *cache) acquire(ctx context.Context, file File) (*entry, error) {
	key := file.key()
	c.mu.Lock()
	e := c.entries[key]
	if e != nil && e.users == 0 && e.changed() {
		// A program that runs as root can write to a read-only file. The entry stays idle until its turn to go.
		e = nil
	}
	if e == nil {
		e = &entry{key: key, path: filepath.Join(c.root, "shipped-"+rand.Text()[:12]), filling: make(chan struct{}, 1)}
		c.entries[key] = e
	}
	if e.users++; len(file.Parts) > 0 {
		e.first = files.Visit{Path: file.Parts[0].Ref.Path, Identity: file.Parts[0].Ref.Identity}
	}
	c.idle = slices.DeleteFunc(c.idle, func(other *entry) bool { return other == e })
	c.mu.Unlock()
	if err := c.fill(ctx, e, file); err != nil {
		c.release(e)
		return nil, err
	}
	return e, nil
}

func (e *entry) changed() bool {
	now, err := os.Stat(e.path)
	return e.info == nil || err != nil || !now.ModTime().Equal(e.info.ModTime()) || now.Size() != e.info.Size()
}

func (c *cache) fill(ctx context.Context, e *entry, file File) (err error) {
	select {
	case e.filling <- struct{}{}:
		defer func() { <-e.filling }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if e.info != nil {
		return nil
	}
	if e.bytes, err = c.fetch(ctx, e.path, file); err == nil {
		e.info, err = os.Stat(e.path)
	}
	if err != nil {
		removeAll(e.path)
	}
	return err
}

func (c *cache) fetch(ctx context.Context, target string, file File) (int64, error) {
	folder := target
	if file.isSingle() && !file.Archive {
		folder, file.Parts = c.root, []Part{{filepath.Base(target), file.Parts[0].Ref}}
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return 0, err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	into := &tree{ctx: ctx, root: root}
	for _, part := range file.Parts {
		reader, err := c.store.Open(ctx, part.Ref)
		if err != nil {
			return 0, err
		}
		data := io.NewSectionReader(reader, 0, part.Ref.Size)
		if file.Archive {
			err = into.unpack(part.Ref.Path, data)
		} else {
			err = into.addFile(part.Path, data)
		}
		if err = errors.Join(err, reader.Close()); err != nil {
			return 0, err
		}
	}
	return into.bytes, nil
}

func (c *cache) release(e *entry) {
	for _, evicted := range c.retire(e) {
		removeAll(evicted.path)
	}
}

func (c *cache) retire(e *entry) (evicted []*entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.users--; e.users > 0 {
		return nil
	}
	c.idle, e.first.At = append(c.idle, e), time.Now()
	var bytes int64
	for _, idle := range c.idle {
		bytes += idle.bytes
	}
	// The newest stays whatever its size, since the job's next task wants it.
	for len(c.idle) > maxIdleEntries || bytes > maxIdleBytes && len(c.idle) > 1 {
		oldest := c.idle[0]
		c.unlist(oldest)
		c.idle, bytes, evicted = c.idle[1:], bytes-oldest.bytes, append(evicted, oldest)
	}
	return evicted
}

func (c *cache) unlist(e *entry) {
	if c.entries[e.key] == e {
		delete(c.entries, e.key)
	}
}

// Sweep deletes the copies of shipped files that are outdated.
func (h *Host) Sweep(ctx context.Context, outdated files.Outdated) {
	for _, e := range h.cache.evict(outdated(ctx, h.cache.longIdle())) {
		removeAll(e.path)
	}
}

func (c *cache) longIdle() (visits []files.Visit) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.idle {
		if time.Since(e.first.At) > idleGrace {
			visits = append(visits, e.first)
		}
	}
	return visits
}

func (c *cache) evict(visits []files.Visit) (evicted []*entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = slices.DeleteFunc(c.idle, func(e *entry) bool {
		chosen := slices.Contains(visits, e.first)
		if chosen {
			c.unlist(e)
			evicted = append(evicted, e)
		}
		return chosen
	})
	return evicted
}
