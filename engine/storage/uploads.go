package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"skep/internal/codec"
	"skep/internal/journal"
	"skep/metastore"
)

// S3 cannot show or remove several objects at once, so the journal says which of a folder's objects count. An upload is recorded
// before its first object is written, and lands with its transaction. The objects that have lost are hidden until they are deleted.
const (
	uploadPrefix = "upload/" // + folder + "/" + a zero byte + ID → upload
	uploadFormat = 1
	// uploadKept is how long a record outlives its last hidden object, for the listings that are under way.
	uploadKept = time.Hour
)

type uploadState uint8

const (
	uploading uploadState = iota
	landed
	abandoned
)

type upload struct {
	Format int `cbor:"1,keyasint"`
	// Cluster keeps one that was restored from a backup from deleting what the original has published since.
	Cluster string      `cbor:"2,keyasint"`
	State   uploadState `cbor:"3,keyasint,omitempty"`
	// Lease holds for as long as the transaction may commit.
	Lease    journal.Condition `cbor:"4,keyasint"`
	Added    []string          `cbor:"5,keyasint,omitempty"`
	Replaced []string          `cbor:"6,keyasint,omitempty"`
	// Swept is when the losers were deleted, in seconds since 1970.
	Swept int64 `cbor:"7,keyasint,omitempty"`
}

func (u upload) losers() []string {
	if u.State == landed {
		return u.Replaced
	}
	return u.Added
}

func decodeUpload(key string, value []byte) (upload, error) {
	record, err := codec.Decode[upload](value)
	if err != nil || record.Format != uploadFormat {
		return record, fmt.Errorf("record %q is damaged, or in a format that this version of Skep does not read", key)
	}
	return record, nil
}

// Uploads makes changes to folders in S3 atomic for this cluster's readers.
type Uploads struct{ Journal *journal.Journal }

// under returns this cluster's records under a prefix.
func (u Uploads) under(state journal.Reader, prefix string) (map[string]upload, error) {
	records := map[string]upload{}
	for key, value := range state.Scan(prefix) {
		record, err := decodeUpload(key, value)
		if err != nil {
			return nil, err
		}
		if record.Cluster == u.Journal.ClusterID() {
			records[key] = record
		}
	}
	return records, nil
}

// Moment is the state of S3 as one statement sees it.
type Moment struct {
	Uploads
	// States are where the uploads that count have landed: a view that is older than every listing, and a transaction's draft.
	States []journal.Reader
}

// AsOf is a Lister's Moment for a command that has one view.
func (u Uploads) AsOf(view *journal.View) func(context.Context) (Moment, error) {
	return func(context.Context) (Moment, error) { return Moment{u, []journal.Reader{view}}, nil }
}

func (m Moment) landedUnder(prefix string) (map[string]upload, error) {
	all := map[string]upload{}
	for _, state := range m.States {
		records, err := m.under(state, prefix)
		if err != nil {
			return nil, err
		}
		maps.DeleteFunc(records, func(_ string, record upload) bool { return record.State != landed })
		maps.Copy(all, records)
	}
	return all, nil
}

// Shown leaves out of a listing the objects that do not count. It fails with a conflict if some that do may have gone.
func (m Moment) Shown(ctx context.Context, folder string, listed []Entry) ([]Entry, error) {
	prefix := uploadPrefix + folder + "/"
	counted, err := m.landedUnder(prefix)
	if err != nil {
		return nil, err
	}
	now, err := m.Journal.Sync(ctx)
	if err != nil {
		return nil, err
	}
	records, err := m.under(now, prefix)
	if err != nil {
		return nil, err
	}
	maps.Copy(records, counted)
	hidden := map[string]bool{}
	for key, record := range records {
		if _, counts := counted[key]; !counts && record.State == landed {
			if len(record.Replaced) > 0 {
				return nil, metastore.Conflict("folder " + folder)
			}
			record.State = uploading
		}
		for _, location := range record.losers() {
			hidden[location] = true
		}
	}
	return slices.DeleteFunc(listed, func(entry Entry) bool { return hidden[entry.Path] }), nil
}

// Upload is a change to one folder, which has been recorded.
type Upload struct {
	moment      Moment
	folder, key string
	record      upload
	version     journal.Index
}

// Begin hides the objects that are about to be written.
func (m Moment) Begin(ctx context.Context, lease journal.Condition, folder string, added []string) (_ *Upload, err error) {
	u := &Upload{moment: m, folder: folder, key: uploadPrefix + folder + "/\x00" + rand.Text()}
	u.record = upload{Format: uploadFormat, Cluster: m.Journal.ClusterID(), Lease: lease, Added: added}
	u.version, err = m.Journal.Commit(ctx, journal.Batch{Writes: []journal.Write{{Key: u.key, Value: codec.Encode(u.record)}}})
	return u, err
}

// Land has a transaction show the new objects and, for an overwrite, hide all the others.
func (u *Upload) Land(txn *metastore.Txn, overwrite bool, replaced []Entry) error {
	siblings, record := uploadPrefix+u.folder+"/\x00", u.record
	seen, err := u.moment.landedUnder(siblings)
	if err != nil {
		return err
	}
	record.State = landed
	for _, entry := range replaced {
		record.Replaced = append(record.Replaced, entry.Path)
	}
	return txn.Carry("folder "+u.folder, func(txn *journal.Txn) error {
		// A draft's view is older than the record.
		if txn.Get(u.key); txn.Base().Index() >= u.version && txn.Base().Version(u.key) != u.version {
			return metastore.Conflict("folder " + u.folder)
		}
		if overwrite {
			others, err := u.moment.under(txn, siblings)
			if err != nil {
				return err
			}
			for key, other := range others {
				if _, known := seen[key]; other.State == landed && !known {
					return metastore.Conflict("folder " + u.folder)
				}
			}
		}
		txn.Put(u.key, codec.Encode(record))
		return nil
	})
}

// Settle deletes the objects that have lost. It is for when the transaction has ended, in whatever way.
func (u *Upload) Settle(ctx context.Context) error { return u.moment.settle(ctx, u.key, time.Now()) }

func (u Uploads) settle(ctx context.Context, key string, now time.Time) error {
	var losers []string
	err := u.amend(ctx, key, func(record *upload) {
		if record.State == uploading {
			// From here on no commit can land it, not even one that is on its way.
			record.State = abandoned
		}
		losers = record.losers()
	})
	if err == nil {
		err = deleteObjects(ctx, losers)
	}
	if err != nil {
		return err
	}
	return u.amend(ctx, key, func(record *upload) { record.Swept = now.Unix() })
}

func (u Uploads) amend(ctx context.Context, key string, change func(*upload)) error {
	return u.Journal.Update(ctx, func(txn *journal.Txn) error {
		value, found := txn.Get(key)
		if !found {
			return nil
		}
		record, err := decodeUpload(key, value)
		if change(&record); err == nil && !slices.Equal(codec.Encode(record), value) {
			txn.Put(key, codec.Encode(record))
		}
		return err
	})
}

// Sweep settles what a crash or a failure of S3 has left, and forgets old uploads.
func (u Uploads) Sweep(ctx context.Context, now time.Time) (failure error) {
	view, expired := u.Journal.View(), journal.Batch{}
	for key, value := range view.Scan(uploadPrefix) {
		record, err := decodeUpload(key, value)
		switch {
		case err != nil:
		case record.Cluster != u.Journal.ClusterID() || record.Swept != 0 && now.Sub(time.Unix(record.Swept, 0)) > uploadKept:
			expired.Writes = append(expired.Writes, journal.Write{Key: key, Delete: true})
		case record.Swept == 0 && (record.State != uploading || view.Unchanged(record.Lease.Key) != record.Lease):
			if err = u.settle(ctx, key, now); err != nil {
				folder, _, _ := strings.Cut(key[len(uploadPrefix):], "\x00")
				err = fmt.Errorf("%s holds objects that no longer count: %w", folder, err)
			}
		}
		failure = errors.Join(failure, err)
	}
	if len(expired.Writes) == 0 {
		return failure
	}
	_, err := u.Journal.Commit(ctx, expired)
	return errors.Join(failure, err)
}
