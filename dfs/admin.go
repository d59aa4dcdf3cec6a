package dfs

import (
	"context"
	"errors"
	"slices"

	"skep/dfs/block"
	"skep/dfs/placement"
	"skep/internal/journal"
	"skep/internal/roster"
	"skep/internal/rpc"
	"skep/internal/vfs"
)

// InSafeMode reports whether changes to files, and the upkeep, are suspended.
func InSafeMode(state journal.Reader) bool {
	_, on := state.Get(safeModeKey)
	return on
}

// SetSafeMode enters or leaves safe mode, on every master.
func (e *Editor) SetSafeMode(on bool) error {
	if on {
		e.txn.Put(safeModeKey, nil)
	} else {
		e.txn.Delete(safeModeKey)
	}
	return e.who.MustBeSuperuser()
}

// Journal is the journal that holds the namespace.
func (fs *FS) Journal() *journal.Journal { return fs.config.Journal }

// Roster lists the workers that hold the blocks.
func (fs *FS) Roster() *roster.Roster { return fs.config.Roster }

// Space adds up the disks of the workers that are not dead.
func (fs *FS) Space() (stored int64, space vfs.Space) {
	for _, worker := range fs.config.Roster.Workers() {
		if worker.Health != roster.Dead {
			stored, space = stored+worker.Stored, vfs.Space{Total: space.Total + worker.Space.Total, Free: space.Free + worker.Space.Free}
		}
	}
	return stored, space
}

// BlockHealth is the state of a block's replicas.
type BlockHealth struct {
	Block block.Extent
	Want  int
	// Good lists the workers with a good replica that are not dead. Counted leaves out those that are retiring.
	Good    []roster.Worker
	Counted int
	Damaged int
}

// Lost reports whether the block has no good replica.
func (h BlockHealth) Lost() bool { return len(h.Good) == 0 }

// UnderReplicated reports whether the block can be read, but has fewer replicas than it wants.
func (h BlockHealth) UnderReplicated() bool { return !h.Lost() && h.Counted < h.Want }

func (fs *FS) health(id block.ID, record blockRecord) BlockHealth {
	health := BlockHealth{Block: block.Extent{ID: id, Size: record.Size}, Want: record.Replication, Damaged: len(record.Damaged)}
	for _, holder := range record.Holders {
		if worker := fs.config.Roster.Find(holder); worker.Health != roster.Dead {
			if health.Good = append(health.Good, worker); !worker.Retiring {
				health.Counted++
			}
		}
	}
	return health
}

// Health describes a content's blocks as a view has them.
func (fs *FS) Health(view *journal.View, content Content) (blocks []BlockHealth, err error) {
	for _, extent := range content {
		record, _, err := load[blockRecord](view, blockKey(extent.ID))
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, fs.health(extent.ID, record))
	}
	return blocks, nil
}

// Census counts the whole file system's blocks.
type Census struct {
	Blocks, UnderReplicated, WithDamage, Lost int
	Workers                                   []WorkerCensus
}

// WorkerCensus is a worker and its share of the blocks.
type WorkerCensus struct {
	roster.Worker
	Blocks int
	// Retired is set once a retiring worker may be switched off: its blocks are safe elsewhere, and every write that may
	// have chosen it has ended.
	Retired bool
}

// TakeCensus looks at every block.
func (fs *FS) TakeCensus(view *journal.View) (census Census, err error) {
	held := map[string]int{}
	err = eachBlock(view, func(id block.ID, record blockRecord) error {
		health := fs.health(id, record)
		census.Blocks++
		if health.Lost() {
			census.Lost++
		} else if health.UnderReplicated() {
			census.UnderReplicated++
		}
		if health.Damaged > 0 {
			census.WithDamage++
		}
		for _, holder := range record.Holders {
			held[holder]++
		}
		return nil
	})
	oldestWrite := view.Index() + 1
	for key := range view.Scan(stagingPrefix) {
		oldestWrite = min(oldestWrite, view.Version(key))
	}
	for _, worker := range fs.config.Roster.Workers() {
		retired := worker.Retiring && held[worker.ID] == 0 && oldestWrite > worker.ChangedAt
		census.Workers = append(census.Workers, WorkerCensus{worker, held[worker.ID], retired})
	}
	return census, err
}

// Moved counts the balancer's work.
type Moved struct{ Blocks, Bytes int64 }

var balanceMethod = rpc.Method[float64, Moved]("dfs.Balance")

// Balance moves replicas until each worker's disk is as full as the average, give or take threshold, a fraction.
func (fs *FS) Balance(ctx context.Context, threshold float64) (Moved, error) {
	j := fs.config.Journal
	return balanceMethod.Call(ctx, j.Node(), j.Leader(), threshold)
}

func (u *upkeep) balance(ctx context.Context, threshold float64) (moved Moved, err error) {
	workers := newPlaces(u.fs.config.Roster.Workers())
	var steps []*repairStep
	flush := func() error {
		err := u.carryOutMoves(ctx, steps)
		for _, step := range steps {
			if err == nil && len(step.added) > 0 && !step.failed {
				moved = Moved{moved.Blocks + 1, moved.Bytes + step.block.Size}
			}
		}
		steps = nil
		return err
	}
	err = eachBlock(u.fs.config.Journal.View(), func(id block.ID, record blockRecord) error {
		from, to, ok := placement.Rebalance(workers.all, workers.of(record.Holders), record.Size, threshold)
		if !ok || len(record.Holders) != record.Replication {
			return nil
		}
		workers.move(from.ID, -record.Size)
		workers.move(to.ID, record.Size)
		steps = append(steps, &repairStep{
			block: block.Extent{ID: id, Size: record.Size}, record: record,
			add: []string{to.ID}, drop: []string{from.ID}, keep: without(record.Holders, from.ID),
		})
		if len(steps) < concurrentRepairs {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	return moved, err
}

// carryOutMoves takes turns with the rounds of upkeep, and so skips the blocks that they have changed meanwhile.
func (u *upkeep) carryOutMoves(ctx context.Context, steps []*repairStep) error {
	u.running.Lock()
	defer u.running.Unlock()
	j := u.fs.config.Journal
	if !j.IsLeader() || InSafeMode(j.View()) {
		return errors.New("the balancer stopped: the leader changed, or safe mode is on")
	}
	if err := u.takeOver(ctx); err != nil {
		return err
	}
	return u.carryOut(ctx, slices.DeleteFunc(slices.Clone(steps), func(step *repairStep) bool {
		record, _, _ := load[blockRecord](j.View(), blockKey(step.block.ID))
		return !slices.Equal(record.Holders, step.record.Holders)
	}))
}
