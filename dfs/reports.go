package dfs

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"skep/dfs/block"
	"skep/internal/codec"
	"skep/internal/journal"
	"skep/internal/roster"
)

// heardReport is a worker's report in one round.
type heardReport struct {
	block.Report
	worker roster.Worker
	store  *storeState
	full   bool
	err    error
}

// hearReports compares what the workers hold with what the journal says. A replica is missing only if it was listed
// before the worker looked, and garbage only if it is still not listed afterwards.
func (u *upkeep) hearReports(ctx context.Context) error {
	j := u.fs.config.Journal
	before := j.View()
	reports := u.askForReports(ctx)
	after, err := j.Sync(ctx)
	if err != nil {
		return err
	}
	if after.Version(keeperKey) != u.fence {
		return errDeposed
	}
	suspects, err := findSuspects(before, reports)
	if err == nil {
		err = u.markDamaged(ctx, suspects)
	}
	if err != nil {
		return err
	}
	open := map[uint64]bool{}
	for key := range after.Scan(stagingPrefix) {
		open[uint64(after.Version(key))] = true
	}
	var group sync.WaitGroup
	defer group.Wait()
	for _, report := range reports {
		verdict, err := u.judge(after, open, report)
		if err != nil {
			return err
		}
		if report.full {
			report.store.lastListed = u.fs.config.Clock.Now()
		}
		if len(verdict.Keep)+len(verdict.Delete)+len(verdict.Unknown)+len(verdict.Noted) > 0 {
			group.Go(func() { u.settle(ctx, report.worker, report.store, verdict) })
		}
	}
	return nil
}

func (u *upkeep) askForReports(ctx context.Context) (reports []*heardReport) {
	var group sync.WaitGroup
	for _, worker := range u.fs.config.Roster.Workers() {
		if worker.Health != roster.Live {
			// It will have missed orders, so it starts again with a full report.
			delete(u.stores, worker.ID)
			continue
		}
		if u.stores[worker.ID] == nil {
			u.stores[worker.ID] = &storeState{}
		}
		report := &heardReport{worker: worker, store: u.stores[worker.ID]}
		report.full = u.fs.config.Clock.Now().Sub(report.store.lastListed) > fullReportEvery
		reports = append(reports, report)
		group.Go(func() { u.askForReport(ctx, report) })
	}
	group.Wait()
	return slices.DeleteFunc(reports, func(report *heardReport) bool { return report.err != nil })
}

func (u *upkeep) askForReport(ctx context.Context, report *heardReport) {
	timeout := requestTimeout
	if report.full {
		timeout = time.Minute
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if report.Report, report.err = u.fs.config.Client.Report(ctx, asHolder(report.worker), report.full); report.err != nil {
		return
	}
	if report.Mark.Incarnation != report.store.mark.Incarnation {
		report.store.lastListed = time.Time{}
	}
	report.store.mark = report.Mark
}

// findSuspects returns, for each block, the workers whose replica is damaged or missing.
func findSuspects(before *journal.View, reports []*heardReport) (map[block.ID][]string, error) {
	suspects, listed := map[block.ID][]string{}, map[string]map[block.ID]bool{}
	for _, report := range reports {
		for _, id := range report.Damaged {
			suspects[id] = append(suspects[id], report.worker.ID)
		}
		if report.full {
			listed[report.worker.ID] = make(map[block.ID]bool, len(report.Blocks))
			for _, id := range report.Blocks {
				listed[report.worker.ID][id] = true
			}
		}
	}
	if len(listed) == 0 {
		return suspects, nil
	}
	return suspects, eachBlock(before, func(id block.ID, record blockRecord) error {
		for _, worker := range record.Holders {
			if blocks, full := listed[worker]; full && !blocks[id] {
				suspects[id] = append(suspects[id], worker)
			}
		}
		return nil
	})
}

func eachBlock(view *journal.View, visit func(block.ID, blockRecord) error) error {
	for key, value := range view.Scan(blockPrefix) {
		id, _ := block.ParseID(key[len(blockPrefix):])
		record, err := decode[blockRecord](key, value)
		if err == nil {
			err = visit(id, record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// amendBlocks changes the records of those blocks that still exist.
func (u *upkeep) amendBlocks(ctx context.Context, blocks []block.ID, change func(block.ID, *blockRecord)) error {
	for batch := range slices.Chunk(blocks, commitLimit) {
		err := u.update(ctx, func(txn *journal.Txn) error {
			for _, id := range batch {
				record, found, err := load[blockRecord](txn, blockKey(id))
				if err != nil {
					return err
				}
				before := codec.Encode(record)
				if found {
					change(id, &record)
				}
				if after := codec.Encode(record); !slices.Equal(before, after) {
					txn.Put(blockKey(id), after)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func without(workers []string, unwanted ...string) []string {
	return slices.DeleteFunc(slices.Clone(workers), func(worker string) bool { return slices.Contains(unwanted, worker) })
}

func (u *upkeep) markDamaged(ctx context.Context, suspects map[block.ID][]string) error {
	found := map[string]map[block.ID]bool{}
	defer func() {
		for worker, blocks := range found {
			u.fs.config.Logger.Warn("a worker has damaged or missing replicas", "worker", u.fs.config.Roster.Find(worker).Address, "replicas", len(blocks))
			// One replica that has gone is a reason to look at the rest.
			u.stores[worker].lastListed = time.Time{}
		}
	}()
	return u.amendBlocks(ctx, slices.Collect(maps.Keys(suspects)), func(id block.ID, record *blockRecord) {
		for _, worker := range suspects[id] {
			if slices.Contains(record.Holders, worker) {
				record.Holders, record.Damaged = without(record.Holders, worker), append(record.Damaged, worker)
				if found[worker] == nil {
					found[worker] = map[block.ID]bool{}
				}
				found[worker][id] = true
			}
		}
	})
}

// judge decides the fate of the replicas in a report. The epochs of the stagings that are open in the view are in open.
func (u *upkeep) judge(view *journal.View, open map[uint64]bool, report *heardReport) (verdict block.Verdict, err error) {
	verdict.Noted = report.Damaged
	for _, id := range report.Blocks {
		record, published, err := load[blockRecord](view, blockKey(id))
		switch {
		case err != nil:
			return verdict, err
		case slices.Contains(record.Holders, report.worker.ID) || slices.Contains(record.Damaged, report.worker.ID):
			if !report.full {
				verdict.Keep = append(verdict.Keep, id)
			}
		case published:
			// A replica that the journal does not list is spare only while the listed ones are enough.
			if u.fs.health(id, record).Counted >= record.Replication {
				verdict.Delete = append(verdict.Delete, id)
			} else if !report.full {
				verdict.Keep = append(verdict.Keep, id)
			}
		case id.Epoch > uint64(view.Index()):
			verdict.Unknown = append(verdict.Unknown, id)
		case !open[id.Epoch]:
			verdict.Delete = append(verdict.Delete, id)
		}
	}
	return verdict, nil
}
