package engine

import (
	"context"
	"errors"
	"time"

	"skep/dfs"
	"skep/internal/auth"
	"skep/internal/rpc"
	"skep/metastore"
	"skep/planner"
	"skep/planner/catalog"
	"skep/sql/ast"
	"skep/sql/parser"
	"skep/sql/sqlerr"
)

const (
	// mergedBytes is the most that one merge reads.
	mergedBytes = 128 << 20
	tidyEvery   = 15 * time.Second
	// A server that is closing spends no more than this on tidying, and merges no more than this at once.
	lastTidyTimeout = 2 * time.Second
	lastTidyBytes   = 16 << 20
)

// Upkeep expires history and merges small files, while this master leads, until the context ends.
func (e *Engine) Upkeep(ctx context.Context) {
	for rpc.Pause(ctx, tidyEvery) == nil {
		if err := e.tidy(ctx, time.Now(), mergedBytes); err != nil && ctx.Err() == nil {
			e.config.Logger.Warn("a round of compaction or expiry failed", "error", err)
		}
	}
}

// LastUpkeep is a short round for a process that may never live to see one of Upkeep's.
func (e *Engine) LastUpkeep() {
	ctx, cancel := context.WithTimeout(context.Background(), lastTidyTimeout)
	defer cancel()
	if err := e.tidy(ctx, time.Now(), lastTidyBytes); err != nil {
		e.config.Logger.Debug("some compaction or expiry is left for later", "error", err)
	}
}

func (e *Engine) tidy(ctx context.Context, now time.Time, limit int64) error {
	e.contents.forgetDropped(e.store.Exists)
	if j := e.config.Journal; !j.IsLeader() || dfs.InSafeMode(j.View()) {
		return nil
	}
	failure := e.store.Expire(ctx, now)
	// S3 may be slow to answer, and compaction must go on.
	limited, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	failure = errors.Join(failure, e.uploads().Sweep(limited, now))
	txn, err := e.store.Begin(ctx)
	if err != nil {
		return err
	}
	untidy, err := txn.UntidyPartitions()
	txn.Rollback()
	for i := 0; i < len(untidy) && ctx.Err() == nil; i++ {
		// A user's write wins, and the partition stays on the list.
		if err := e.tidyPartition(ctx, untidy[i], limit); !sqlerr.HasCode(err, sqlerr.SerializationFailure) {
			failure = errors.Join(failure, err)
		}
	}
	return errors.Join(failure, err)
}

// tidyPartition commits one merge after another, until none is worth while.
func (e *Engine) tidyPartition(ctx context.Context, untidy metastore.Untidy, limit int64) error {
	s, err := e.Connect(Client{Principal: auth.Principal{Name: auth.Administrator, Admin: true}})
	if err != nil {
		return err
	}
	defer s.Close()
	text := "COMPACT " + untidy.Table.Schema + "." + untidy.Table.Name
	s.noteStatement(text)
	for more := true; more && err == nil; {
		err = s.guarded(ctx, time.Time{}, func(ctx context.Context) (err error) {
			x := s.newExecution(parser.Parsed{Text: text}, Arguments{})
			if x.acting, err = s.user, x.openCatalog(ctx); err == nil {
				more, err = x.mergeOnce(ctx, untidy, limit)
			}
			return err
		})
		if err == nil {
			err = s.commit(ctx)
		}
	}
	return err
}

func (x *execution) mergeOnce(ctx context.Context, untidy metastore.Untidy, limit int64) (merged bool, _ error) {
	table, err := x.store.Table(untidy.Table.Schema, untidy.Table.Name)
	if table == nil || table.ID != untidy.Table.ID {
		return false, err
	}
	runs, err := x.mergeableRuns(table, untidy.Partition)
	if err != nil {
		return false, err
	}
	if chosen := worthMerging(runs, limit); chosen != nil {
		return true, x.merge(ctx, table, untidy.Partition, chosen)
	}
	if worthMerging(runs, mergedBytes) != nil {
		return false, nil
	}
	return false, x.store.MarkTidy(table, untidy.Partition)
}

// mergeableRuns lists the runs of neighbouring small files. Merging only those keeps the rows in their order, and so keeps
// the narrow ranges by which a scan skips files.
func (x *execution) mergeableRuns(table *metastore.Table, partition string) (runs [][]metastore.File, _ error) {
	if format, err := formatOf(storageOf(table, metastore.Partition{})); err != nil || format.Text != nil {
		return nil, err
	}
	files, err := x.store.Files(table, partition)
	for from, to := 0, 0; from < len(files); from = to + 1 {
		for to = from; to < len(files) && files[to].IsMergeable(); {
			to++
		}
		runs = append(runs, files[from:to])
	}
	return runs, err
}

// worthMerging picks some neighbours, if they are many or fill a merge. A file is taken only if the merge is at least four
// times its size, so a row is written again only a few times however often the table grows.
func worthMerging(runs [][]metastore.File, limit int64) (chosen []metastore.File) {
	const growth, negligible = 4, 64 << 10
	for _, run := range runs {
		for ; len(run) > 0 && chosen == nil; run = run[1:] {
			var total, largest int64
			for i := 0; i < len(run) && total+run[i].Content.Size() <= limit; i++ {
				total, largest = total+run[i].Content.Size(), max(largest, run[i].Content.Size())
				full := i+1 < len(run) && total+run[i+1].Content.Size() > mergedBytes
				if (i+1 >= metastore.ManyFiles || full) && (total >= growth*largest || largest < negligible) {
					chosen = run[:i+1]
				}
			}
		}
	}
	return chosen
}

// compact is ALTER TABLE ... COMPACT, which merges all the small files that it can.
func (x *execution) compact(ctx context.Context, table *metastore.Table, spec ast.PartitionSpec) error {
	partitions, err := x.somePartitions(ctx, table, spec)
	for i := 0; i < len(partitions) && err == nil; i++ {
		var runs [][]metastore.File
		runs, err = x.mergeableRuns(table, partitions[i].Name)
		for _, small := range runs {
			for len(small) > 1 && err == nil {
				count, total := 0, int64(0)
				for ; count < len(small) && total+small[count].Content.Size() <= mergedBytes; count++ {
					total += small[count].Content.Size()
				}
				err, small = x.merge(ctx, table, partitions[i].Name, small[:count]), small[count:]
			}
		}
	}
	return err
}

// merge writes some files' rows again, in their order, in one task.
func (x *execution) merge(ctx context.Context, table *metastore.Table, partition string, old []metastore.File) error {
	flat := withoutConstraints(table)
	flat.PartitionBy, flat.Buckets = nil, nil
	target, err := x.forPlanner(flat)
	if err != nil {
		return err
	}
	groups, err := x.describeFiles(table, metastore.Partition{Name: partition}, old)
	if err != nil {
		return err
	}
	source := *target
	source.Name, source.Contents = table.Name+" (small files)", func(context.Context) (*catalog.Contents, error) { return &catalog.Contents{Partitions: groups}, nil }
	request, options := x.request(), x.jobOptions()
	request.Workers, request.Slots, request.ManyTasks, options.ColumnCache = 1, 1, false, false
	planned, err := planner.PlanInto(ctx, selectFrom(&ast.Star{}, &ast.Table{ObjectName: x.addSynthetic(&source)}, nil), target, request)
	if err == nil {
		options.StagingToken, err = x.store.StagingToken(ctx)
	}
	if err != nil {
		return err
	}
	outcome, err := x.runJob(ctx, planned.Job, options, discardRows)
	if err != nil {
		return err
	}
	var merged []metastore.NewFile
	var lost int64
	for i, written := range outcome.Writes[0].Files {
		merged, lost = append(merged, writtenFile(table, target.Format, written, i)), lost-written.Rows
	}
	for _, file := range old {
		lost += file.Rows
	}
	if lost != 0 {
		return sqlerr.New(sqlerr.InternalError, "merging files of %q would lose %d rows, so they stay as they are", table.Name, lost)
	}
	makeNamesUnique(merged)
	x.store.Attribute(x.client.Principal.Name, "COMPACT")
	return x.store.Compact(table, partition, old, merged)
}
