package dfs

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"skep/dfs/block"
	"skep/internal/journal"
	"skep/internal/roster"
	"skep/internal/rpc"
)

const (
	// commitLimit bounds the records that one commit of the upkeep changes.
	commitLimit    = 10_000
	requestTimeout = 5 * time.Second
	// fullReportEvery is how often a worker lists all its replicas, and trashEvery how often the trash is looked at.
	fullReportEvery = 10 * time.Minute
	trashEvery      = time.Hour
)

// UpkeepConfig tunes the leader's background work. Zero fields mean the defaults.
type UpkeepConfig struct {
	// Interval is the pause between rounds.
	Interval time.Duration
	// Lease is how long the snapshots and stagings of a master that does not answer are honoured.
	Lease time.Duration
	// TrashFor is how long deleted files stay in the trash.
	TrashFor time.Duration
}

// upkeep is the leader's background work: collecting garbage, comparing workers' reports with the journal, and
// restoring replication. One round runs at a time.
//
// It deletes a replica only after the journal has stopped listing it, and all its commits are conditional on the fence,
// which the next leader's upkeep moves. So a deposed leader can neither lose a replica nor record one.
type upkeep struct {
	fs     *FS
	config UpkeepConfig

	running sync.Mutex
	random  *rand.Rand
	// fence is the version of keeperKey that this master wrote, or zero.
	fence        journal.Index
	mastersHeard map[string]heardClaims
	stores       map[string]*storeState
	rosterState  string
	// stuck holds the blocks whose repair failed, until retryAt.
	stuck            map[block.ID]struct{}
	retryAt, trashAt time.Time

	mu sync.Mutex
	// pending holds the blocks to look at. It is nil while this master does not lead.
	pending map[block.ID]struct{}
}

// storeState is what the upkeep knows of a worker's store.
type storeState struct {
	mark       block.Mark
	lastListed time.Time
}

var errDeposed = errors.New("another master has taken over the upkeep")

func newUpkeep(fs *FS) *upkeep {
	u := &upkeep{fs: fs, config: fs.config.Upkeep, random: rand.New(rand.NewPCG(rand.Uint64(), 0))}
	u.config.Interval = cmp.Or(u.config.Interval, time.Second)
	u.config.Lease = cmp.Or(u.config.Lease, 10*time.Minute)
	u.config.TrashFor = cmp.Or(u.config.TrashFor, 7*24*time.Hour)
	fs.config.Journal.Subscribe(blockPrefix, func(_ *journal.View, changes []journal.Write) {
		u.mu.Lock()
		defer u.mu.Unlock()
		for i := 0; i < len(changes) && u.pending != nil; i++ {
			if id, ok := block.ParseID(changes[i].Key[len(blockPrefix):]); ok && !changes[i].Delete {
				u.pending[id] = struct{}{}
			}
		}
	})
	return u
}

// TrashFor is how long deleted files stay in the trash.
func (fs *FS) TrashFor() time.Duration { return fs.upkeep.config.TrashFor }

// Upkeep runs rounds of upkeep, while this master leads, until the context ends.
func (fs *FS) Upkeep(ctx context.Context) {
	for rpc.Pause(ctx, fs.upkeep.config.Interval) == nil {
		if err := fs.UpkeepOnce(ctx); err != nil && ctx.Err() == nil {
			fs.config.Logger.Warn("a round of DFS upkeep failed", "error", err)
		}
	}
}

// UpkeepOnce runs one round, if this master leads and safe mode is off.
func (fs *FS) UpkeepOnce(ctx context.Context) error {
	u := fs.upkeep
	u.running.Lock()
	defer u.running.Unlock()
	if !fs.config.Journal.IsLeader() || InSafeMode(fs.config.Journal.View()) {
		u.resign()
		return nil
	}
	if err := u.takeOver(ctx); err != nil {
		return err
	}
	if err := u.hearReports(ctx); err != nil {
		return err
	}
	return errors.Join(u.collect(ctx), u.repair(ctx), u.emptyTrash(ctx))
}

// HasGarbage reports whether there are stagings or removed blocks for the upkeep to look at.
func (fs *FS) HasGarbage() bool {
	view := fs.config.Journal.View()
	return !isEmpty(view, stagingPrefix) || !isEmpty(view, removedPrefix) || !isEmpty(view, leasePrefix)
}

func (u *upkeep) resign() {
	u.fence = 0
	u.mu.Lock()
	defer u.mu.Unlock()
	u.pending = nil
}

func (u *upkeep) takeOver(ctx context.Context) (err error) {
	j := u.fs.config.Journal
	if u.fence != 0 && j.View().Version(keeperKey) == u.fence {
		return nil
	}
	u.mastersHeard, u.stores, u.stuck, u.rosterState = map[string]heardClaims{}, map[string]*storeState{}, map[block.ID]struct{}{}, ""
	u.mu.Lock()
	u.pending = map[block.ID]struct{}{}
	u.mu.Unlock()
	u.fence, err = j.Commit(ctx, journal.Batch{Writes: []journal.Write{{Key: keeperKey}}})
	return err
}

// update commits under the fence. After a failure the commit may still be on its way, so the next round moves the fence
// before it believes anything.
func (u *upkeep) update(ctx context.Context, change func(*journal.Txn) error) error {
	err := u.fs.config.Journal.Update(ctx, func(txn *journal.Txn) error {
		if txn.Get(keeperKey); txn.Base().Version(keeperKey) != u.fence {
			return errDeposed
		}
		return change(txn)
	})
	if err != nil {
		u.fence = 0
	}
	return err
}

// deleteReplicas tells workers to delete what the journal no longer lists. What they miss, a full report brings up again.
func (u *upkeep) deleteReplicas(ctx context.Context, byWorker map[string][]block.ID) {
	var group sync.WaitGroup
	for id, blocks := range byWorker {
		if worker, store := u.fs.config.Roster.Find(id), u.stores[id]; store != nil && worker.Health == roster.Live {
			group.Go(func() { u.settle(ctx, worker, store, block.Verdict{Delete: blocks}) })
		}
	}
	group.Wait()
}

func (u *upkeep) settle(ctx context.Context, worker roster.Worker, store *storeState, verdict block.Verdict) {
	ctx, cancel := context.WithTimeout(ctx, 6*requestTimeout)
	defer cancel()
	verdict.Mark = store.mark
	if err := u.fs.config.Client.Settle(ctx, asHolder(worker), verdict); err != nil {
		u.fs.config.Logger.Debug("a worker did not take its orders", "worker", worker.Address, "error", err)
		store.lastListed = time.Time{}
	}
}

func (u *upkeep) emptyTrash(ctx context.Context) error {
	now := u.fs.config.Clock.Now()
	every := min(trashEvery, u.config.TrashFor)
	if now.Sub(u.trashAt) < every {
		return nil
	}
	u.trashAt = now
	homes, err := NewTree(u.fs.config.Journal.View(), System).Glob("/user/*")
	for _, home := range homes {
		err = errors.Join(err, u.fs.Update(ctx, System, func(e *Editor) error { return e.expunge(home.Path, u.config.TrashFor, every) }))
	}
	return err
}
