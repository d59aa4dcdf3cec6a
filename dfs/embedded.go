package dfs

import (
	"context"
	"sync"
	"time"

	"skep/dfs/block"
	"skep/internal/datadir"
	"skep/internal/journal"
	"skep/internal/roster"
	"skep/internal/rpc"
	"skep/internal/vfs"
)

// Embedded is a file system with one master and one worker in this process, and its background work.
type Embedded struct {
	*FS
	store      *block.Store
	stop       context.CancelFunc
	background sync.WaitGroup
}

// OpenEmbedded starts a file system whose blocks are in the journal's own folder.
func OpenEmbedded(ctx context.Context, j *journal.Journal, dir *datadir.Dir) (*Embedded, error) {
	store, err := block.OpenStore(block.StoreConfig{Dir: dir, Node: j.Node()})
	if err != nil {
		return nil, err
	}
	workers := roster.New(roster.Config{Journal: j})
	agent := roster.NewAgent(roster.AgentConfig{Dir: dir, Node: j.Node(), Masters: []rpc.Address{j.Node().Address()}, Vitals: func() roster.Vitals {
		stored, space := store.Usage()
		return roster.Vitals{Stored: stored, Space: space}
	}})
	if err := agent.Join(ctx); err != nil {
		return nil, err
	}
	client := block.NewClient(block.ClientConfig{Node: j.Node(), Local: store, Masters: agent.Masters})
	embedded := &Embedded{FS: New(Config{Journal: j, Roster: workers, Client: client}), store: store}
	ctx, embedded.stop = context.WithCancel(context.WithoutCancel(ctx))
	embedded.background.Go(func() { agent.Run(ctx, time.Second) })
	embedded.background.Go(func() { embedded.Upkeep(ctx) })
	return embedded, nil
}

// OpenInMemory starts a file system, for tests, that keeps its blocks in memory.
func OpenInMemory(j *journal.Journal) (*Embedded, error) {
	dir, err := datadir.OpenOn(vfs.NewMemory(), "/worker")
	if err != nil {
		return nil, err
	}
	return OpenEmbedded(context.Background(), j, dir)
}

// Close stops the background work. It does not close the journal.
func (e *Embedded) Close() {
	e.stop()
	e.background.Wait()
	e.store.Close()
}
