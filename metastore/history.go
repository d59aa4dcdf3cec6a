package metastore

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"skep/internal/journal"
)

// RetentionProperty is the table property that says for how many days earlier versions are kept.
const RetentionProperty = "history.days"

// Version is a table as one commit left it.
type Version struct {
	// Number counts from 1.
	Number int64 `cbor:"1,keyasint"`
	// Time is in microseconds since 1970, and grows with Number.
	Time      int64  `cbor:"2,keyasint"`
	User      string `cbor:"3,keyasint"`
	Operation string `cbor:"4,keyasint"`
	// Total describes all the files. Added and Removed count those that differ from the version before.
	Total   Totals `cbor:"5,keyasint"`
	Added   int64  `cbor:"6,keyasint,omitempty"`
	Removed int64  `cbor:"7,keyasint,omitempty"`
}

// Totals adds up files. Uncounted is the number of those whose rows are unknown.
type Totals struct {
	_                             struct{} `cbor:",toarray"`
	Files, Bytes, Rows, Uncounted int64
}

func (t *Totals) add(file File, sign int64) {
	t.Files += sign
	if t.Bytes += sign * file.Content.Size(); file.Rows < 0 {
		t.Uncounted += sign
	} else {
		t.Rows += sign * file.Rows
	}
}

// undo leads from a version to the one before it. It holds a reference to the content of each file in it.
type undo struct {
	// Table is set if the definition differed.
	Table *Table `cbor:"1,keyasint,omitempty"`
	// Before has the earlier values of the keys of partitions and files.
	Before []journal.Write `cbor:"2,keyasint,omitempty"`
}

func (id ID) numbered(prefix string, number int64) string {
	return fmt.Sprintf("%s%016x", id.key(prefix), number)
}

// ParseRetention reads a value of RetentionProperty.
func ParseRetention(text string) (_ time.Duration, ok bool) {
	const century = 36_500
	days, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(days) || days < 0 || days > century {
		return 0, false
	}
	return time.Duration(days * 24 * float64(time.Hour)), true
}

// SkipsTrash reports whether what is removed from the table is deleted for good.
func (t *Table) SkipsTrash() bool {
	return t.Shadows != "" || strings.EqualFold(t.Properties["auto.purge"], "true") || strings.EqualFold(t.Properties["skip.trash"], "true")
}

// Retention is how long a table's replaced versions are kept, and the table itself once it is dropped.
func (s *Store) Retention(table *Table) time.Duration {
	if table.SkipsTrash() {
		return 0
	}
	if declared, ok := ParseRetention(table.Properties[RetentionProperty]); ok {
		return declared
	}
	return s.fs.TrashFor()
}

// Versions lists the committed versions that can still be read, oldest first.
func (t *Txn) Versions(table *Table) ([]Version, error) {
	return loadAll[Version](t.snapshot.View, table.ID.key(versionPrefix))
}

// LatestVersion is the last of Versions. Its Number is zero if the table has not been committed.
func (t *Txn) LatestVersion(table *Table) (Version, error) {
	head, err := load[Version](t.snapshot.View, table.ID.key(headPrefix))
	return *cmp.Or(head, &Version{}), err
}

// TotalsOf adds up files.
func TotalsOf(files []File) (total Totals) {
	for _, file := range files {
		total.add(file, 1)
	}
	return total
}

// Past returns a table's definition at one of its Versions, and a transaction that reads its partitions and files as they
// were then. That one changes nothing, needs no end, and lasts as long as t.
func (t *Txn) Past(table *Table, number int64) (*Table, *Txn, error) {
	view := t.snapshot.View
	var undos []*undo
	for key, value := range view.ScanFrom(table.ID.key(undoPrefix), table.ID.numbered(undoPrefix, number+1)) {
		step, err := decode[*undo](key, value)
		if err != nil {
			return nil, nil, err
		}
		undos = append(undos, step)
	}
	state, definition := view.Begin(), cmp.Or(t.origins[table.ID], table)
	for _, step := range slices.Backward(undos) {
		definition = cmp.Or(step.Table, definition)
		for _, before := range step.Before {
			if before.Delete {
				state.Delete(before.Key)
			} else {
				state.Put(before.Key, before.Value)
			}
		}
	}
	state.Put(table.ID.key(stampPrefix), fmt.Appendf(nil, "version %d in %s of %s", number, table.Location, t.Version(table)))
	return definition, &Txn{store: t.store, snapshot: t.snapshot, draft: state}, nil
}

// edit is what one commit does to one table.
type edit struct {
	// table is the newest definition, and replaced the one from before the commit if that has been changed.
	table, replaced *Table
	operations      []string
	keys            map[string]struct{}
	// purged holds the partitions that history must not keep.
	purged []string
}

// touch notes that the change being applied is to a table.
func (w *writer) touch(table *Table) *edit {
	if w.edits == nil {
		w.edits = map[ID]*edit{}
	}
	e := w.edits[table.ID]
	if e == nil {
		e = &edit{keys: map[string]struct{}{}}
		w.edits[table.ID] = e
	}
	if e.table = table; w.operation != "" && !slices.Contains(e.operations, w.operation) {
		e.operations = append(e.operations, w.operation)
	}
	return e
}

// set writes, or with nil deletes, the key of a partition or a file so that history hears of it.
func (w *writer) set(table *Table, key string, value []byte) {
	if w.touch(table).keys[key] = struct{}{}; value == nil {
		w.Delete(key)
	} else {
		w.Put(key, value)
	}
}

func (w *writer) clear(table *Table, prefix string) {
	for key := range w.Scan(prefix) {
		w.set(table, key, nil)
	}
}

func (t *Table) isOfPartition(key, partition string) bool {
	return key == t.partitionKey(partition) || strings.HasPrefix(key, t.filesKey(partition))
}

// recordVersions gives each table that the commit has touched its next version.
func (w *writer) recordVersions(user string) error {
	for id, e := range w.edits {
		head, err := load[Version](w, id.key(headPrefix))
		if err != nil {
			return err
		}
		head = cmp.Or(head, &Version{})
		next := Version{Number: head.Number + 1, Time: max(w.now, head.Time+1), User: user, Operation: strings.Join(e.operations, ", "), Total: head.Total}
		keeps := head.Number > 0 && w.store.Retention(e.table) > 0
		step, err := w.compare(e, &next, keeps)
		if err != nil {
			return err
		}
		if keeps {
			w.Put(id.numbered(undoPrefix, next.Number), encode(step))
		}
		w.Put(id.numbered(versionPrefix, next.Number), encode(next))
		w.Put(id.key(headPrefix), encode(next))
		if !keeps {
			if err := w.forgetBefore(id, next.Number); err != nil {
				return err
			}
		}
	}
	return nil
}

// compare counts an edit's files into a version and, if it is kept, returns the way back.
func (w *writer) compare(e *edit, version *Version, keeps bool) (undo, error) {
	step := undo{Table: e.replaced}
	for _, key := range slices.Sorted(maps.Keys(e.keys)) {
		before, existed := w.Base().Get(key)
		after, exists := w.Get(key)
		if bytes.Equal(before, after) {
			continue
		}
		kept := existed && keeps && !slices.ContainsFunc(e.purged, func(partition string) bool { return e.table.isOfPartition(key, partition) })
		if kept {
			step.Before = append(step.Before, journal.Write{Key: key, Value: before})
		} else if exists {
			step.Before = append(step.Before, journal.Write{Key: key, Delete: true})
		}
		if !strings.HasPrefix(key, filePrefix) {
			continue
		}
		if exists {
			file, err := decode[File](key, after)
			if err != nil {
				return step, err
			}
			version.Total.add(file, 1)
			version.Added++
		}
		if existed {
			file, err := decode[File](key, before)
			if err == nil && kept {
				err = w.folders().Retain(file.Content)
			}
			if err != nil {
				return step, err
			}
			version.Total.add(file, -1)
			version.Removed++
		}
	}
	return step, nil
}

// release gives up the files among the earlier values of keys.
func (w *writer) release(values []journal.Write) error {
	for _, before := range values {
		if before.Delete || !strings.HasPrefix(before.Key, filePrefix) {
			continue
		}
		file, err := decode[File](before.Key, before.Value)
		if err == nil {
			err = w.folders().Release(file.Content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// forgetBefore makes a version the oldest. Its callers depend on the table's head, so its scans need no conditions.
func (w *writer) forgetBefore(id ID, number int64) error {
	w.Get(id.key(headPrefix))
	state := w.Peek()
	for key := range state.Scan(id.key(versionPrefix)) {
		if key >= id.numbered(versionPrefix, number) {
			break
		}
		w.Delete(key)
	}
	for key, value := range state.Scan(id.key(undoPrefix)) {
		if key > id.numbered(undoPrefix, number) {
			break
		}
		// Two masters must not both release it.
		w.Get(key)
		step, err := decode[undo](key, value)
		if err == nil {
			err = w.release(step.Before)
		}
		if err != nil {
			return err
		}
		w.Delete(key)
	}
	return nil
}

// purgePartition takes a partition out of every version.
func (w *writer) purgePartition(table *Table, partition string) error {
	e := w.touch(table)
	if e.purged = append(e.purged, partition); w.isDraft {
		return nil
	}
	for key, value := range w.Scan(table.ID.key(undoPrefix)) {
		if !bytes.Contains(value, []byte(partition)) {
			continue
		}
		step, err := decode[undo](key, value)
		if err != nil {
			return err
		}
		var kept, doomed []journal.Write
		for _, before := range step.Before {
			if table.isOfPartition(before.Key, partition) {
				doomed = append(doomed, before)
			} else {
				kept = append(kept, before)
			}
		}
		if step.Before = kept; len(doomed) > 0 {
			w.Put(key, encode(step))
		}
		if err := w.release(doomed); err != nil {
			return err
		}
	}
	return nil
}
