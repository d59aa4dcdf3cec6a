package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hashicorp/raft"

	"skep/internal/vfs"
)

// The reserve is spent from the top down: on any commit, then only on those that free something, and last on elections.
const (
	reserveBytes     = 16 << 20
	keptForDeletions = 8 << 20
	keptForElections = 1 << 20
	reserveStep      = 256 << 10
)

// reserve is a file of padding that gives its room to the journal when the disk is full. Without it Raft panics on a term that it
// cannot store, and a leader that cannot store an entry steps down, so that nothing could be read or dropped. A nil reserve
// stands for storage that is not on a disk.
type reserve struct {
	disk   vfs.FS
	folder string

	mu   sync.Mutex
	size int64
}

func (r *reserve) path() string { return filepath.Join(r.folder, "reserve") }

// openReserve also leaves a little room for the other files that a starting server writes.
func openReserve(disk vfs.FS, folder string) (*reserve, error) {
	r := &reserve{disk: disk, folder: folder}
	file, err := disk.Open(r.path())
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return nil, err
	}
	r.size, err = file.Size()
	if r.free() < reserveStep {
		r.release(0)
	}
	return r, errors.Join(err, file.Close())
}

// free takes a disk that cannot be measured for an empty one, and leaves the failure to the write.
func (r *reserve) free() int64 {
	space, err := r.disk.Space(r.folder)
	if err != nil {
		return 1 << 62
	}
	return space.Free
}

// refill grows the reserve to its full size, while the disk has room to spare.
func (r *reserve) refill() error {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.size >= reserveBytes || r.free() < 2*(reserveBytes-r.size) {
		return nil
	}
	open := r.disk.Modify
	if r.size == 0 {
		open = r.disk.Create
	}
	file, err := open(r.path())
	if err != nil {
		return err
	}
	for padding := make([]byte, reserveStep); r.size < reserveBytes && err == nil; {
		var n int
		n, err = file.WriteAt(padding, r.size)
		r.size += int64(n)
	}
	return errors.Join(err, file.Close())
}

// release gives the disk one step, since whatever has filled it may take what the journal leaves.
func (r *reserve) release(keep int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.size <= keep {
		return false
	}
	file, err := r.disk.Modify(r.path())
	if err != nil {
		return false
	}
	defer file.Close()
	smaller := max(keep, r.size-reserveStep)
	if err := file.Truncate(smaller); err != nil {
		return false
	}
	r.size = smaller
	return true
}

// spend repeats a write that finds the disk full, for as long as the reserve has more than it must keep.
func (r *reserve) spend(keep int64, write func() error) error {
	for {
		if err := write(); !vfs.IsFull(err) || !r.release(keep) {
			return err
		}
	}
}

// admits reports whether there is room for an entry. bbolt copies the page that a new entry joins, so it may need twice its size.
func (r *reserve) admits(entry []byte) bool {
	if r == nil {
		return true
	}
	r.mu.Lock()
	size := r.size
	r.mu.Unlock()
	left := r.free() + size - 2*int64(len(entry))
	return left >= keptForDeletions || left >= 2*keptForElections && frees(entry)
}

// frees reports whether an entry deletes something or, as the upkeep's fence does, stores no value.
func frees(entry []byte) bool {
	decoded, err := decodeCommand(entry)
	writes := decoded.Batch.Writes
	return err == nil && (slices.ContainsFunc(writes, func(w Write) bool { return w.Delete }) ||
		!slices.ContainsFunc(writes, func(w Write) bool { return len(w.Value) > 0 }))
}

type logAndVotes interface {
	raft.LogStore
	raft.StableStore
}

// reservedStore draws on the reserve.
type reservedStore struct {
	logAndVotes
	reserve *reserve
}

func (s reservedStore) StoreLog(log *raft.Log) error { return s.StoreLogs([]*raft.Log{log}) }

func (s reservedStore) StoreLogs(logs []*raft.Log) error {
	keep := int64(0)
	if slices.ContainsFunc(logs, func(log *raft.Log) bool { return log.Type == raft.LogCommand }) {
		keep = keptForElections
	}
	return s.reserve.spend(keep, func() error { return s.logAndVotes.StoreLogs(logs) })
}

func (s reservedStore) DeleteRange(first, last uint64) error {
	return s.reserve.spend(0, func() error { return s.logAndVotes.DeleteRange(first, last) })
}

func (s reservedStore) Set(key, value []byte) error {
	return s.reserve.spend(0, func() error { return s.logAndVotes.Set(key, value) })
}

func (s reservedStore) SetUint64(key []byte, value uint64) error {
	return s.reserve.spend(0, func() error { return s.logAndVotes.SetUint64(key, value) })
}

// tidyCheckpoints removes what Raft's store leaves behind of a checkpoint that failed. Each try on a full disk would add to it.
type tidyCheckpoints struct {
	raft.SnapshotStore
	reserve *reserve
}

// unfinished is the folder in which Raft's store writes a checkpoint.
func (c tidyCheckpoints) unfinished(id string) string {
	return filepath.Join(c.reserve.folder, "snapshots", id+".tmp")
}

// removeUnfinished is for a start, when no checkpoint is being written.
func (c tidyCheckpoints) removeUnfinished() error {
	folder := filepath.Dir(c.unfinished(""))
	names, err := c.reserve.disk.List(folder)
	for _, name := range names {
		if filepath.Ext(name) == ".tmp" {
			err = errors.Join(err, c.reserve.disk.RemoveAll(filepath.Join(folder, name)))
		}
	}
	return err
}

func (c tidyCheckpoints) Create(version raft.SnapshotVersion, index, term uint64, members raft.Configuration, membersIndex uint64, transport raft.Transport) (raft.SnapshotSink, error) {
	if c.reserve.free() < keptForElections {
		return nil, fmt.Errorf("no room for a checkpoint in %s", c.reserve.folder)
	}
	sink, err := c.SnapshotStore.Create(version, index, term, members, membersIndex, transport)
	if err != nil {
		return nil, err
	}
	return tidySink{sink, c}, nil
}

type tidySink struct {
	raft.SnapshotSink
	store tidyCheckpoints
}

func (s tidySink) Close() error  { return errors.Join(s.SnapshotSink.Close(), s.tidy()) }
func (s tidySink) Cancel() error { return errors.Join(s.SnapshotSink.Cancel(), s.tidy()) }
func (s tidySink) tidy() error   { return s.store.reserve.disk.RemoveAll(s.store.unfinished(s.ID())) }
