package metastore

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"skep/dfs"
	"skep/internal/journal"
)

// Partition returns nil if the table has none of that name.
func (t *Txn) Partition(table *Table, name string) (*Partition, error) {
	if len(table.PartitionBy) == 0 {
		return &Partition{}, nil
	}
	return load[Partition](t.State(), table.partitionKey(name))
}

// Partitions lists a table's partitions by name.
func (t *Txn) Partitions(table *Table) ([]Partition, error) { return partitionsOf(t.State(), table) }

func partitionsOf(state journal.Reader, table *Table) ([]Partition, error) {
	if len(table.PartitionBy) == 0 {
		return []Partition{{}}, nil
	}
	return loadAll[Partition](state, table.partitionKey(""))
}

// Files lists a tracked partition's files, oldest first.
func (t *Txn) Files(table *Table, partition string) ([]File, error) {
	return loadAll[File](t.State(), table.filesKey(partition))
}

// RequirePartition makes the commit fail if another transaction changes the partition or its rows.
func (t *Txn) RequirePartition(table *Table, name string) error {
	subject := table.subject()
	if name != "" {
		subject = "partition " + name + " of " + subject
	}
	t.noteOrigin(table)
	requires := append(t.partitionUnchanged(table, name), t.unchanged(t.origins[table.ID].key())...)
	return t.record(change{subject: subject, requires: requires, reads: &partitionID{table.ID, name}})
}

// PutPartition adds a partition, or replaces its definition. One that stops being tracked must have no files.
func (t *Txn) PutPartition(table *Table, partition Partition) error {
	return t.changeTable(table, func(w *writer) error { return w.putPartition(table, partition) }, t.partitionUnchanged(table, partition.Name)...)
}

func (w *writer) putPartition(table *Table, partition Partition) error {
	w.set(table, table.partitionKey(partition.Name), encode(partition))
	if !table.Tracks(partition) {
		return nil
	}
	return w.folders().Mkdirs(table.Folder(partition))
}

// DropPartition drops a partition. With purge, it leaves the table's earlier versions too.
func (t *Txn) DropPartition(table *Table, partition Partition, purge bool) error {
	return t.changeTable(table, func(w *writer) error {
		if w.dropPartition(table, partition.Name); purge {
			if err := w.purgePartition(table, partition.Name); err != nil {
				return err
			}
		}
		if !table.Tracks(partition) {
			return nil
		}
		if err := w.folders().Remove(table.Folder(partition), true); err != nil {
			return err
		}
		return w.pruneFolders(table, partition)
	}, t.partitionUnchanged(table, partition.Name)...)
}

func (w *writer) dropPartition(table *Table, name string) {
	w.set(table, table.partitionKey(name), nil)
	w.clear(table, table.filesKey(name))
	w.Delete(table.editKey(name))
	w.Delete(table.ID.key(untidyPrefix) + name)
}

// pruneFolders removes the folders above a partition that has gone, as far as they are empty.
func (w *writer) pruneFolders(table *Table, partition Partition) error {
	for folder := path.Dir(table.Folder(partition)); len(folder) > len(table.Location); folder = path.Dir(folder) {
		if err := w.folders().Remove(folder, false); errors.Is(err, dfs.ErrNotEmpty) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

// MovePartition makes a partition another one, which is free, of the same table or of one with the same columns. Both are
// tracked, or neither is.
func (t *Txn) MovePartition(source *Table, from Partition, target *Table, to Partition) error {
	if err := t.RequirePartition(source, from.Name); err != nil {
		return err
	}
	t.noteOrigin(target)
	requires := t.partitionUnchanged(target, to.Name)
	return t.changeTable(source, func(w *writer) error {
		files, err := loadAll[File](w, source.filesKey(from.Name))
		if err != nil {
			return err
		}
		w.dropPartition(source, from.Name)
		w.set(target, target.partitionKey(to.Name), encode(to))
		w.stamp(target.ID)
		for _, file := range files {
			if source.ID != target.ID {
				file = file.movedBetween(source, target)
			}
			w.set(target, target.filesKey(to.Name)+file.Key, encode(file))
		}
		if !source.Tracks(from) || source.Folder(from) == target.Folder(to) {
			return nil
		}
		if err := w.folders().move(source.Folder(from), target.Folder(to)); err != nil {
			return err
		}
		return w.pruneFolders(source, from)
	}, append(requires, t.unchanged(target.key())...)...)
}

// movedBetween gives a file's columns the IDs that the same positions have in another table. One that the source has
// dropped keeps its name, under no ID, so that it stays hidden.
func (f File) movedBetween(source, target *Table) File {
	ids := map[int32]int32{}
	for i, column := range source.Columns {
		ids[column.ID] = target.Columns[i].ID
	}
	for i := range f.Columns {
		f.Columns[i].ID = ids[f.Columns[i].ID]
	}
	f.Foreign = true
	return f
}

// NewFile is a file on its way into a table: staged, with a Receipt, or at Source in the DFS, with its Content.
type NewFile struct {
	// Name is a wish: the file is given another if that is taken.
	File
	Receipt []byte
	Source  string
}

// Append adds files to a partition, and adds the partition if it is new. Only a tracked one takes files. Appends do not
// conflict with each other.
func (t *Txn) Append(table *Table, partition Partition, files []NewFile) error {
	batch := fmt.Sprintf("%016x%s", time.Now().UnixMicro(), rand.Text()[:8])
	for i := range files {
		files[i].Key = fmt.Sprintf("%s%06x", batch, i)
		if files[i].Receipt != nil {
			var err error
			if files[i].Content, err = t.remember(files[i].Receipt); err != nil {
				return err
			}
		}
	}
	return t.changeTable(table, func(w *writer) error {
		if err := w.ensurePartition(table, partition); err != nil {
			return err
		}
		if len(files) > 0 {
			w.markEdited(table, partition.Name)
		}
		return w.addFiles(table, partition.Name, files)
	})
}

func (w *writer) addFiles(table *Table, partition string, files []NewFile) (err error) {
	for _, file := range files {
		if file.Name, err = w.placeFile(table.Folder(Partition{Name: partition}), file); err != nil {
			return err
		}
		w.set(table, table.filesKey(partition)+file.Key, encode(file.File))
		w.markUntidy(table, partition, file.File)
	}
	return nil
}

func (w *writer) removeFile(table *Table, partition string, file File) error {
	w.set(table, table.filesKey(partition)+file.Key, nil)
	return w.folders().Remove(table.Folder(Partition{Name: partition})+"/"+file.Name, false)
}

func (w *writer) ensurePartition(table *Table, partition Partition) error {
	if partition.Name == "" {
		return nil
	}
	present, err := load[Partition](w, table.partitionKey(partition.Name))
	switch {
	case err != nil:
		return err
	case present == nil:
		return w.putPartition(table, partition)
	case present.Location != partition.Location:
		return Conflict("partition " + partition.Name + " of " + table.subject())
	}
	return nil
}

func (w *writer) placeFile(folder string, file NewFile) (name string, err error) {
	if file.Receipt == nil {
		if err := (folderGuard{}).CheckChange(w.Txn, file.Source); err != nil {
			return "", err
		}
	}
	return w.folders().Place(folder, file)
}

// CopyName is the name that Hive gives a file whose own name is taken. It keeps the extension.
func CopyName(name string, copies int) string {
	stem, _, _ := strings.Cut(name, ".")
	return fmt.Sprintf("%s_copy_%d%s", stem, copies, name[len(stem):])
}

// Place puts a file into a folder, and returns the name that it got.
func (e Editor) Place(folder string, file NewFile) (name string, err error) {
	name = file.Name
	for copies := 1; ; copies++ {
		if _, err := e.Stat(folder + "/" + name); errors.Is(err, dfs.ErrNotFound) {
			break
		} else if err != nil {
			return "", err
		}
		name = CopyName(file.Name, copies)
	}
	if file.Receipt != nil {
		_, err = e.Publish(folder+"/"+name, file.Receipt)
		return name, err
	}
	source, err := e.File(file.Source)
	if err != nil {
		return "", err
	}
	if source.Content.Identity() != file.Content.Identity() {
		return "", Conflict("file " + file.Source)
	}
	return name, e.move(file.Source, folder+"/"+name)
}

// RemoveFiles takes files out of a tracked partition. The commit fails if another transaction has changed the partition.
func (t *Txn) RemoveFiles(table *Table, partition Partition, doomed func(File) bool) error {
	if err := t.RequirePartition(table, partition.Name); err != nil {
		return err
	}
	return t.changeTable(table, func(w *writer) error {
		files, err := loadAll[File](w, table.filesKey(partition.Name))
		for i := 0; i < len(files) && err == nil; i++ {
			if doomed(files[i]) {
				w.markEdited(table, partition.Name)
				err = w.removeFile(table, partition.Name, files[i])
			}
		}
		return err
	})
}
