package engine

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"skep/engine/storage"
	"skep/exec/files"
	"skep/internal/journal"
	"skep/sql/sqlerr"
)

// settleTimeout bounds a session's wait for S3 to delete what has been replaced. The upkeep does the rest.
const settleTimeout = 5 * time.Minute

func (e *Engine) uploads() storage.Uploads { return storage.Uploads{Journal: e.config.Journal} }

// s3Moment fixes which uploads the statement sees. One that is a whole transaction uses its snapshot, which agrees with its
// partitions. In a longer transaction the objects of then may have gone, and it could not start again.
func (x *execution) s3Moment(ctx context.Context) (_ storage.Moment, err error) {
	moment := storage.Moment{Uploads: x.engine.uploads(), States: []journal.Reader{x.store.State()}}
	if x.alone {
		return moment, nil
	}
	if x.firstListing == nil {
		x.firstListing, err = x.engine.config.Journal.Sync(ctx)
	}
	moment.States = append(moment.States, x.firstListing)
	return moment, err
}

// changeBucketFolder uploads now what the commit will show.
func (x *execution) changeBucketFolder(ctx context.Context, folder string, added []files.Ref, overwrite bool, replaced []storage.Entry) error {
	moment, err := x.s3Moment(ctx)
	if err != nil {
		return err
	}
	lease, err := x.store.Lease(ctx)
	if err != nil {
		return err
	}
	names := storage.ObjectNames(folder, added)
	upload, err := moment.Begin(ctx, lease, folder, names)
	if err != nil {
		return err
	}
	x.txn.uploads = append(x.txn.uploads, upload)
	if err := x.engine.files.Upload(ctx, added, names); err != nil {
		return err
	}
	return upload.Land(x.store, overwrite, replaced)
}

// settleUploads leaves each folder as other programs should find it, now that the transaction has ended.
func (s *Session) settleUploads(txn *transaction) {
	if txn.uploads == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), settleTimeout)
	defer cancel()
	var settling errgroup.Group
	settling.SetLimit(4)
	for _, upload := range txn.uploads {
		settling.Go(func() error { return upload.Settle(ctx) })
	}
	if err := settling.Wait(); err != nil {
		s.notify(sqlerr.New(sqlerr.IOError, "some objects that no longer count are still in S3: %v", err).
			WithHint("Skep does not read them, and keeps trying to delete them. Until then other programs see them."))
	}
}
