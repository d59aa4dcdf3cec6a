package metastore

import (
	"fmt"
	"strings"

	"skep/internal/journal"
)

// Compaction changes a partition's files and not its rows, so it marks neither the partition nor the table as edited, and no
// transaction conflicts with it. One that depends on the partition first puts back the files that its snapshot has.

// The sizes at which a partition is worth a look.
const (
	SmallFileBytes = 16 << 20
	SmallFileRows  = 1 << 18
	ManyFiles      = 10
)

// IsMergeable reports whether a file is small, and holds nothing that reading and writing it again could lose.
func (f File) IsMergeable() bool {
	return !f.Text && !f.Foreign && f.Content.Size() < SmallFileBytes && f.Rows < SmallFileRows
}

// markUntidy notes a partition that has gained a small file and has many. It adds no condition, so that appends do not meet here.
func (w *writer) markUntidy(table *Table, partition string, added File) {
	key := table.ID.key(untidyPrefix) + partition
	if w.isDraft || !added.IsMergeable() || table.Shadows != "" || w.untidy[key] {
		return
	}
	count := 0
	for range w.Peek().Scan(table.filesKey(partition)) {
		if count++; count == ManyFiles {
			w.Put(key, nil)
			w.untidy[key] = true
			return
		}
	}
}

// Untidy is a partition that may have files to merge.
type Untidy struct {
	Table     *Table
	Partition string
}

// UntidyPartitions lists those that have gained small files since MarkTidy.
func (t *Txn) UntidyPartitions() (found []Untidy, _ error) {
	view, marked := t.snapshot.View, false
	for range view.Scan(untidyPrefix) {
		marked = true
		break
	}
	if !marked {
		return nil, nil
	}
	for key, value := range view.Scan(tablePrefix) {
		table, err := t.store.decoded.table(key, value)
		if err != nil {
			return nil, err
		}
		prefix := table.ID.key(untidyPrefix)
		for mark := range view.Scan(prefix) {
			found = append(found, Untidy{table, strings.TrimPrefix(mark, prefix)})
		}
	}
	return found, nil
}

// MarkTidy takes a partition off the list, unless it has gained a file since the snapshot.
func (t *Txn) MarkTidy(table *Table, partition string) error {
	key := table.ID.key(untidyPrefix) + partition
	return t.record(change{subject: table.subject(), requires: t.unchanged(key), apply: func(w *writer) error {
		w.Delete(key)
		return nil
	}})
}

// Compact replaces some files of a partition with staged ones that hold the same rows. The commit fails if any has gone.
func (t *Txn) Compact(table *Table, partition string, old []File, merged []NewFile) error {
	t.noteOrigin(table)
	requires := t.unchanged(table.key())
	for _, file := range old {
		requires = append(requires, t.snapshot.View.Unchanged(table.filesKey(partition)+file.Key))
	}
	for i := range merged {
		var err error
		if merged[i].Content, err = t.remember(merged[i].Receipt); err != nil {
			return err
		}
		// The rows keep their place among the partition's.
		if merged[i].Key = old[min(i, len(old)-1)].Key; i >= len(old) {
			merged[i].Key += fmt.Sprintf("%06x", i)
		}
	}
	return t.record(change{subject: table.subject(), requires: requires, apply: func(w *writer) error {
		for _, file := range old {
			if err := w.removeFile(table, partition, file); err != nil {
				return err
			}
		}
		if w.isDraft {
			w.stamp(table.ID)
		}
		return w.addFiles(table, partition, merged)
	}})
}

// partitionID names a partition across changes to its table's definition.
type partitionID struct {
	table ID
	name  string
}

// rewindCompactions runs first in a commit, once it is known that nothing else has changed the required partitions.
func (t *Txn) rewindCompactions(w *writer) error {
	seen := map[partitionID]bool{}
	for _, c := range t.changes {
		if c.reads == nil || seen[*c.reads] {
			continue
		}
		seen[*c.reads] = true
		table := t.origins[c.reads.table]
		prefix := table.filesKey(c.reads.name)
		now := w.Base().PrefixUnchanged(prefix)
		if w.Require(now); now == t.snapshot.View.PrefixUnchanged(prefix) {
			continue
		}
		files, err := loadAll[File](t.snapshot.View, prefix)
		if err == nil {
			err = w.setFiles(table, c.reads.name, files)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// markEdited notes that a partition's rows have changed. It reads nothing, so that appends do not meet here.
func (w *writer) markEdited(table *Table, partition string) { w.Put(table.editKey(partition), nil) }

func (t *Txn) partitionUnchanged(table *Table, name string) []journal.Condition {
	return t.unchanged(table.partitionKey(name), table.editKey(name))
}
