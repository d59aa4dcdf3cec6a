package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"golang.org/x/sync/errgroup"

	"skep/dfs"
	"skep/dfs/block"
	"skep/internal/datadir"
	"skep/internal/journal"
	"skep/internal/rpc"
)

// batchBytes is about how much of the journal one commit restores.
const batchBytes = 8 << 20

// Restore makes an empty folder a new cluster of one that holds what a backup does. No server starts on the folder until it has succeeded.
func Restore(ctx context.Context, place Place, name, folder string) (err error) {
	s, err := place.snapshot(ctx, name)
	if err == nil {
		err = place.checkWhole(ctx, s)
	}
	if err != nil {
		return err
	}
	dir, err := datadir.OpenToRestore(folder)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dir.Close()) }()
	if err := restoreBlocks(ctx, place, s.blocks, dir); err != nil {
		return err
	}
	j, err := journal.Open(ctx, journal.Config{Dir: dir, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	records := append(s.records, journal.Write{Key: journal.RestoredKey, Value: []byte(rand.Text())})
	if err := errors.Join(restoreRecords(ctx, j, records), j.Close()); err != nil {
		return err
	}
	return dir.EndRestore()
}

func restoreBlocks(ctx context.Context, place Place, blocks []block.Extent, dir *datadir.Dir) error {
	store, err := block.OpenStore(block.StoreConfig{Dir: dir, Node: rpc.Isolated()})
	if err != nil {
		return err
	}
	defer store.Close()
	copies, ctx := errgroup.WithContext(ctx)
	copies.SetLimit(concurrent)
	for _, extent := range blocks {
		copies.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return place.read(ctx, blockName(extent.ID), extent.Size+sealBytes, func(content io.Reader) error { return store.Put(extent, content) })
		})
	}
	return copies.Wait()
}

func restoreRecords(ctx context.Context, j *journal.Journal, records []journal.Write) error {
	var batch journal.Batch
	size := 0
	for i, record := range records {
		_, isBlock, err := dfs.BlockOf(record)
		if isBlock {
			record, err = dfs.HeldBy(record, j.NodeID())
		}
		batch.Writes, size = append(batch.Writes, record), size+len(record.Key)+len(record.Value)
		if err == nil && (size >= batchBytes || i == len(records)-1) {
			_, err = j.Commit(ctx, batch)
			batch, size = journal.Batch{}, 0
		}
		if err != nil {
			return fmt.Errorf("cannot restore the journal: %w", err)
		}
	}
	return nil
}
