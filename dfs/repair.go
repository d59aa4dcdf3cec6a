package dfs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"skep/dfs/block"
	"skep/dfs/placement"
	"skep/internal/roster"
)

const (
	concurrentRepairs = 8
	// A batch of repairs is recorded in one commit, and a round starts no more batches after its time is up.
	repairBatch     = 128
	repairRoundTime = 5 * time.Second
	repairRetry     = 5 * time.Second
)

// repairStep is one block's work in a batch, and its result.
type repairStep struct {
	block  block.Extent
	record blockRecord
	// add lists the workers to copy to. Those in drop go only if those in keep, and the added ones, are sound.
	add, drop, keep []string

	added  []string
	failed bool
}

// places is the roster as package placement sees it.
type places struct {
	all  []placement.Worker
	byID map[string]int
}

func newPlaces(workers []roster.Worker) places {
	p := places{byID: map[string]int{}}
	for i, worker := range workers {
		p.all, p.byID[worker.ID] = append(p.all, asPlace(worker)), i
	}
	return p
}

func (p places) of(ids []string) (workers []placement.Worker) {
	for _, id := range ids {
		if i, known := p.byID[id]; known {
			workers = append(workers, p.all[i])
		}
	}
	return workers
}

func (p places) move(worker string, bytes int64) {
	place := &p.all[p.byID[worker]]
	place.Stored, place.Free = place.Stored+bytes, place.Free-bytes
}

func idsOf(workers []placement.Worker) (ids []string) {
	for _, worker := range workers {
		ids = append(ids, worker.ID)
	}
	return ids
}

// repair moves the blocks that need it one step towards their targets. The commit of a step brings the block up again.
func (u *upkeep) repair(ctx context.Context) error {
	started := time.Now()
	waiting := u.takePending()
	defer func() { u.addPending(waiting) }()
	for len(waiting) > 0 && time.Since(started) < repairRoundTime {
		view, workers := u.fs.config.Journal.View(), newPlaces(u.fs.config.Roster.Workers())
		var steps []*repairStep
		for len(waiting) > 0 && len(steps) < repairBatch {
			id := waiting[0]
			waiting = waiting[1:]
			record, found, err := load[blockRecord](view, blockKey(id))
			if err != nil {
				return err
			}
			if step := u.plan(workers, id, record); found && len(step.add)+len(step.drop) > 0 {
				steps = append(steps, step)
			}
		}
		if err := u.carryOut(ctx, steps); err != nil {
			return err
		}
	}
	return nil
}

func (u *upkeep) addPending(blocks []block.ID) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, id := range blocks {
		u.pending[id] = struct{}{}
	}
}

// takePending returns the blocks that have changed or are due for another try; or all of them, if the workers changed.
func (u *upkeep) takePending() []block.ID {
	u.mu.Lock()
	pending := u.pending
	u.pending = map[block.ID]struct{}{}
	u.mu.Unlock()
	if now := u.fs.config.Clock.Now(); now.Sub(u.retryAt).Abs() > repairRetry {
		maps.Copy(pending, u.stuck)
		clear(u.stuck)
		u.retryAt = now
	}
	var state strings.Builder
	for _, worker := range u.fs.config.Roster.Workers() {
		fmt.Fprintln(&state, worker.Registration, worker.Health, worker.Space.Free > u.fs.config.Layout.BlockSize)
	}
	if state.String() != u.rosterState {
		u.rosterState = state.String()
		for key := range u.fs.config.Journal.View().Scan(blockPrefix) {
			id, _ := block.ParseID(key[len(blockPrefix):])
			pending[id] = struct{}{}
		}
	}
	return slices.Collect(maps.Keys(pending))
}

func (u *upkeep) plan(workers places, id block.ID, record blockRecord) *repairStep {
	step := &repairStep{block: block.Extent{ID: id, Size: record.Size}, record: record}
	holders := workers.of(record.Holders)
	if !slices.ContainsFunc(slices.Concat(holders, workers.of(record.Damaged)), func(w placement.Worker) bool { return w.Reachable }) {
		return step
	}
	repair := placement.Plan(u.random, workers.all, holders, record.Replication, record.Size)
	step.add, step.drop = idsOf(repair.Add), idsOf(repair.Drop)
	for _, worker := range step.add {
		workers.move(worker, record.Size)
	}
	for _, holder := range holders {
		if holder.Reachable && holder.Counts && !slices.Contains(step.drop, holder.ID) {
			step.keep = append(step.keep, holder.ID)
		}
	}
	if len(step.add) == 0 && len(step.keep) >= record.Replication {
		step.drop = append(step.drop, record.Damaged...)
	}
	return step
}

func (u *upkeep) carryOut(ctx context.Context, steps []*repairStep) error {
	var group errgroup.Group
	group.SetLimit(concurrentRepairs)
	byBlock := map[block.ID]*repairStep{}
	for _, step := range steps {
		byBlock[step.block.ID] = step
		group.Go(func() error { u.copyAndVerify(ctx, step); return nil })
	}
	if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
		return err
	}
	dropped := map[block.ID][]string{}
	err := u.amendBlocks(ctx, slices.Collect(maps.Keys(byBlock)), func(id block.ID, record *blockRecord) {
		step := byBlock[id]
		record.Holders, record.Damaged = append(without(record.Holders, step.added...), step.added...), without(record.Damaged, step.added...)
		if dropped[id] = nil; !step.failed && record.Replication == step.record.Replication {
			dropped[id] = step.drop
			record.Holders, record.Damaged = without(record.Holders, step.drop...), without(record.Damaged, step.drop...)
		}
	})
	if err != nil {
		return err
	}
	doomed := map[string][]block.ID{}
	for id, step := range byBlock {
		if step.failed {
			u.stuck[id] = struct{}{}
		}
		for _, worker := range dropped[id] {
			doomed[worker] = append(doomed[worker], id)
		}
	}
	u.deleteReplicas(ctx, doomed)
	return nil
}

func (u *upkeep) copyAndVerify(ctx context.Context, step *repairStep) {
	// The limit allows for a disk or a network as slow as 2 MiB/s.
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout+time.Duration(step.block.Size>>21)*time.Second)
	defer cancel()
	fs := u.fs
	source, err := fs.locate(fs.config.Journal.View(), step.block)
	for _, worker := range step.add {
		if failure := fs.config.Client.Copy(ctx, asHolder(fs.config.Roster.Find(worker)), source); failure != nil {
			err = errors.Join(err, failure)
		} else {
			step.added = append(step.added, worker)
		}
	}
	for i := 0; i < len(step.keep) && len(step.drop) > 0 && err == nil; i++ {
		err = fs.config.Client.Verify(ctx, asHolder(fs.config.Roster.Find(step.keep[i])), step.block)
	}
	if step.failed = err != nil; step.failed {
		fs.config.Logger.Debug("cannot repair a block yet", "block", step.block.ID, "error", err)
	}
}
