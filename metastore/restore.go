package metastore

import (
	"bytes"
	"cmp"
	"strings"
)

// RestorePartition makes a partition what it is in past, the result of Past. was is its definition there, or nil if it did
// not exist. The commit fails if another transaction has changed the partition.
func (t *Txn) RestorePartition(table *Table, name string, was *Partition, past *Txn) error {
	present, err := t.Partition(table, name)
	switch {
	case err != nil || present == nil && was == nil:
		return err
	case was == nil:
		return t.DropPartition(table, *present, false)
	}
	files, err := past.Files(table, name)
	if err = cmp.Or(err, t.RequirePartition(table, name)); err != nil {
		return err
	}
	return t.changeTable(table, func(w *writer) error {
		w.markEdited(table, name)
		if value, _ := w.Get(table.partitionKey(name)); name != "" && !bytes.Equal(value, encode(*was)) {
			if err := w.putPartition(table, *was); err != nil {
				return err
			}
		}
		return w.setFiles(table, name, files)
	})
}

// setFiles gives a tracked partition files that it has had before.
func (w *writer) setFiles(table *Table, partition string, wanted []File) error {
	folder, prefix := table.Folder(Partition{Name: partition}), table.filesKey(partition)
	missing := map[string][]byte{}
	for _, file := range wanted {
		missing[file.Key] = encode(file)
	}
	for key, value := range w.Scan(prefix) {
		if name := strings.TrimPrefix(key, prefix); bytes.Equal(missing[name], value) {
			delete(missing, name)
			continue
		}
		file, err := decode[File](key, value)
		if err == nil {
			err = w.removeFile(table, partition, file)
		}
		if err != nil {
			return err
		}
	}
	for _, file := range wanted {
		if value := missing[file.Key]; value != nil {
			w.set(table, prefix+file.Key, value)
			if err := w.link(folder, file); err != nil {
				return err
			}
			w.markUntidy(table, partition, file)
		}
	}
	return nil
}

func (w *writer) link(folder string, file File) error {
	name := folder + "/" + file.Name
	// A draft does not record the blocks of its own new files.
	if !w.isDraft {
		if err := w.folders().CheckStored(name, file.Content); err != nil {
			return err
		}
	}
	return w.folders().Link(name, file.Content)
}
