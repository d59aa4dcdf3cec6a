package journal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"skep/internal/datadir"
	"skep/internal/rpc"
	"skep/internal/vfs"
)

// testCluster is real Raft on a simulated network. It runs inside a synctest bubble, so its timeouts cost no time.
type testCluster struct {
	t       *testing.T
	network *rpc.Simulated
	peers   []rpc.Address
	masters []*testMaster
}

type testMaster struct {
	address rpc.Address
	disk    *vfs.Memory
	storage *Storage
	log     *failingLog
	journal atomic.Pointer[Journal]
}

// failingLog refuses to store entries while it is full.
type failingLog struct {
	raft.LogStore
	full atomic.Bool
}

func (l *failingLog) StoreLogs(logs []*raft.Log) error {
	if l.full.Load() {
		return syscall.ENOSPC
	}
	return l.LogStore.StoreLogs(logs)
}

func newCluster(t *testing.T, masters int) *testCluster {
	c := &testCluster{t: t, network: rpc.NewSimulated()}
	for i := range masters {
		master := &testMaster{address: rpc.Address(fmt.Sprint("master", i))}
		master.wipe()
		c.peers, c.masters = append(c.peers, master.address), append(c.masters, master)
	}
	t.Cleanup(func() {
		for _, master := range c.masters {
			c.crash(master)
		}
		// Delayed messages and Raft's timers run out, so that the bubble can end.
		time.Sleep(time.Minute)
	})
	c.start(c.masters...)
	return c
}

func (m *testMaster) wipe() {
	m.disk, m.storage = vfs.NewMemory(), MemoryStorage()
	m.log = &failingLog{LogStore: m.storage.Log}
	m.storage.Log, m.storage.Checkpoints = m.log, &memoryCheckpoints{}
}

func (c *testCluster) open(ctx context.Context, master *testMaster) error {
	dir, err := datadir.OpenOn(master.disk, "/data")
	if err != nil {
		return err
	}
	j, err := Open(ctx, Config{
		Dir: dir, Node: c.network.Attach(master.address), Peers: c.peers, Storage: master.storage,
		CheckpointEvery: 16, Patience: 8 * time.Second, Logger: slog.New(slog.DiscardHandler),
	})
	if err == nil {
		master.journal.Store(j)
	}
	return err
}

func (c *testCluster) start(masters ...*testMaster) {
	ctx, cancel := context.WithTimeout(c.t.Context(), 2*time.Minute)
	defer cancel()
	var group sync.WaitGroup
	for _, master := range masters {
		group.Go(func() {
			if err := c.open(ctx, master); err != nil {
				c.t.Error(err)
			}
		})
	}
	if group.Wait(); c.t.Failed() {
		c.t.FailNow()
	}
}

func (c *testCluster) crash(master *testMaster) {
	c.network.Detach(master.address)
	if j := master.journal.Load(); j != nil {
		check(c.t, j.Close())
	}
	master.disk = master.disk.AfterCrash()
}

// leader returns the master that leads, and then the others.
func (c *testCluster) leader() (leader *testMaster, others []*testMaster) {
	for ; leader == nil; time.Sleep(10 * time.Millisecond) {
		others = nil
		for _, master := range c.masters {
			if master.journal.Load().IsLeader() && leader == nil {
				leader = master
			} else {
				others = append(others, master)
			}
		}
	}
	return leader, others
}

func (c *testCluster) expectEverywhere(want map[string]string) {
	c.t.Helper()
	for _, master := range c.masters {
		view, err := master.journal.Load().Sync(c.t.Context())
		check(c.t, err)
		if got := contents(view, "k/"); !maps.Equal(got, want) {
			c.t.Fatalf("%s has %v, want %v", master.address, got, want)
		}
	}
}

// memoryCheckpoints keeps the last whole checkpoint. Raft's own store in memory shows one that is half written.
type memoryCheckpoints struct {
	latest atomic.Pointer[raft.InmemSnapshotStore]
}

type memorySink struct {
	raft.SnapshotSink
	publish   func()
	cancelled bool
}

func (m *memoryCheckpoints) Create(version raft.SnapshotVersion, index, term uint64, members raft.Configuration, membersIndex uint64, transport raft.Transport) (raft.SnapshotSink, error) {
	store := raft.NewInmemSnapshotStore()
	sink, err := store.Create(version, index, term, members, membersIndex, transport)
	return &memorySink{SnapshotSink: sink, publish: func() { m.latest.Store(store) }}, err
}

func (s *memorySink) Cancel() error { s.cancelled = true; return nil }

func (s *memorySink) Close() error {
	if !s.cancelled {
		s.publish()
	}
	return nil
}

func (m *memoryCheckpoints) List() ([]*raft.SnapshotMeta, error) {
	if store := m.latest.Load(); store != nil {
		return store.List()
	}
	return nil, nil
}

func (m *memoryCheckpoints) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	if store := m.latest.Load(); store != nil {
		return store.Open(id)
	}
	return nil, nil, errors.New("no checkpoint")
}
