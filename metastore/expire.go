package metastore

import (
	"context"
	"time"

	"skep/internal/journal"
)

// expiryLimit bounds the versions that one commit forgets.
const expiryLimit = 1000

// Expire forgets the versions and dropped tables that are past their retention at a time. The DFS then collects their
// files, once no snapshot has them.
func (s *Store) Expire(ctx context.Context, now time.Time) error {
	view := s.journal.View()
	for key := range view.Scan(tablePrefix) {
		for more := true; more; {
			// Most tables have nothing to forget, which is found without a transaction.
			if _, oldest, err := s.oldestNeeded(s.journal.View(), key, now); err != nil {
				return err
			} else if oldest == 0 {
				break
			}
			err := s.journal.Update(ctx, func(txn *journal.Txn) error {
				txn.Get(key)
				id, oldest, err := s.oldestNeeded(txn.Base(), key, now)
				if more = oldest > 0; !more {
					return err
				}
				return s.writer(txn, false).forgetBefore(id, oldest)
			})
			if err != nil {
				return err
			}
		}
	}
	return s.expireDropped(ctx, view, now)
}

// oldestNeeded finds the version that was current when a table's retention began. It is zero if there are none before it.
func (s *Store) oldestNeeded(view *journal.View, tableKey string, now time.Time) (id ID, number int64, err error) {
	value, found := view.Get(tableKey)
	if !found {
		return 0, 0, nil
	}
	table, err := s.decoded.table(tableKey, value)
	if err != nil {
		return 0, 0, err
	}
	horizon, count := now.Add(-s.Retention(table)).UnixMicro(), 0
	for key, value := range view.Scan(table.ID.key(versionPrefix)) {
		version, err := decode[Version](key, value)
		if err != nil {
			return 0, 0, err
		}
		if version.Time > horizon || count > expiryLimit {
			break
		}
		if count++; count > 1 {
			number = version.Number
		}
	}
	return table.ID, number, nil
}

func (s *Store) expireDropped(ctx context.Context, view *journal.View, now time.Time) error {
	all, err := loadAll[Dropped](view, droppedPrefix)
	for i := 0; i < len(all) && err == nil; i++ {
		if table := all[i].Table; now.Sub(time.UnixMicro(all[i].Time)) >= s.Retention(table) {
			err = s.journal.Update(ctx, func(txn *journal.Txn) error {
				key := table.ID.key(droppedPrefix)
				if txn.Get(key); txn.Base().Version(key) != view.Version(key) {
					return nil
				}
				return s.writer(txn, false).purgeDropped(table)
			})
		}
	}
	return err
}
