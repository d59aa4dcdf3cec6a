package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"

	"skep/dfs"
	"skep/engine/storage"
	"skep/exec/files"
	"skep/metastore"
	"skep/sql/sqlerr"
)

// partitionChange is what one statement does to the files of one partition.
type partitionChange struct {
	partition metastore.Partition
	added     []metastore.NewFile
	// overwrite drops all the present files, and replaced those with the given identities.
	overwrite bool
	replaced  map[string]bool
}

type partitionChanges map[string]*partitionChange

func (c *partitionChanges) of(partition metastore.Partition) *partitionChange {
	if *c == nil {
		*c = partitionChanges{}
	}
	if (*c)[partition.Name] == nil {
		(*c)[partition.Name] = &partitionChange{partition: partition}
	}
	return (*c)[partition.Name]
}

func (c *partitionChanges) inOrder() []*partitionChange {
	return slices.SortedFunc(maps.Values(*c), func(a, b *partitionChange) int { return strings.Compare(a.partition.Name, b.partition.Name) })
}

// partFileName is how Hive names the files of a write.
func partFileName(index int) string { return fmt.Sprintf("%06d_0", index) }

func isTrue(value string) bool { return strings.EqualFold(value, "true") }

func (x *execution) changePartition(ctx context.Context, table *metastore.Table, change *partitionChange) error {
	present, err := x.store.Partition(table, change.partition.Name)
	if err != nil {
		return err
	}
	if present != nil {
		change.partition = *present
	}
	if !table.Tracks(change.partition) {
		return x.changeFolder(ctx, table, change)
	}
	if change.overwrite || change.replaced != nil {
		overwrite, replaced := change.overwrite, change.replaced
		doomed := func(file metastore.File) bool { return overwrite || replaced[file.Content.Identity()] }
		if err := x.store.RemoveFiles(table, change.partition, doomed); err != nil {
			return err
		}
	}
	if !change.overwrite {
		makeNamesUnique(change.added)
	}
	return x.store.Append(table, change.partition, change.added)
}

// makeNamesUnique spares the thousandth append from trying a thousand names.
func makeNamesUnique(added []metastore.NewFile) {
	suffix := "_" + strings.ToLower(rand.Text()[:8])
	for i, file := range added {
		if !file.Foreign {
			added[i].Name = strings.Replace(file.Name, "_0", "_0"+suffix, 1)
		}
	}
}

// changeFolder changes a partition that is whatever its folder holds.
func (x *execution) changeFolder(ctx context.Context, table *metastore.Table, change *partitionChange) error {
	folder := table.Folder(change.partition)
	if err := x.checkFolderWritable(folder); err != nil {
		return err
	}
	if change.replaced != nil {
		return sqlerr.Unsupported("UPDATE, DELETE or MERGE of a partition that has a LOCATION")
	}
	if err := x.adoptTableFormat(table, change); err != nil {
		return err
	}
	// A directory's table has no ID, and is not in the metastore.
	if table.ID != 0 {
		if err := x.store.Append(table, change.partition, nil); err != nil {
			return err
		}
	}
	if !storage.InDFS(folder) {
		return x.changeOutsideFolder(ctx, table, folder, change)
	}
	return x.changeDFSFolder(folder, modeOfNew(table, folder), change, table.SkipsTrash())
}

// adoptTableFormat keeps a folder from holding files of two formats: a job writes in the table's.
func (x *execution) adoptTableFormat(table *metastore.Table, change *partitionChange) error {
	if !slices.ContainsFunc(change.added, func(file metastore.NewFile) bool { return !file.Foreign }) {
		return nil
	}
	written := storageOf(table, metastore.Partition{})
	want, err := formatOf(written)
	if err != nil {
		return err
	}
	if have, err := formatOf(storageOf(table, change.partition)); err != nil || sameFormat(have, want) {
		return err
	}
	if !change.overwrite {
		return sqlerr.Unsupported("adding rows to a partition whose folder is not in the table's format").WithHint("Use INSERT OVERWRITE.")
	}
	if change.partition.Storage = nil; written.StoredAs == "" {
		change.partition.Storage = &metastore.Storage{StoredAs: storedAsParquet}
	}
	return x.store.PutPartition(table, change.partition)
}

func (x *execution) changeDFSFolder(folder string, mode dfs.Mode, change *partitionChange, purge bool) error {
	var receipts [][]byte
	for _, file := range change.added {
		if file.Receipt != nil {
			receipts = append(receipts, file.Receipt)
		}
	}
	old, err := x.lister().Files(folder)
	if err != nil {
		return err
	}
	overwrite, added := change.overwrite, change.added
	return x.store.EditFiles(x.fileUser(), "folder "+folder, receipts, func(editor metastore.Editor) error {
		if err := editor.MkdirsWithMode(folder, mode); err != nil {
			return err
		}
		if overwrite {
			if err := emptyFolder(editor, folder, old, purge); err != nil {
				return err
			}
		}
		for _, file := range added {
			if _, err := editor.Place(folder, file); err != nil {
				return err
			}
		}
		return nil
	})
}

// emptyFolder discards what a folder shows, provided that it is still the expected files.
func emptyFolder(editor metastore.Editor, folder string, expected []storage.Entry, purge bool) error {
	lister := storage.Lister{Tree: editor.Tree}
	present, err := lister.Files(folder)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(present, expected, func(a, b storage.Entry) bool { return a.Path == b.Path && a.Identity == b.Identity }) {
		return metastore.Conflict("folder " + folder)
	}
	children, err := lister.Children(folder)
	for i := 0; i < len(children) && err == nil; i++ {
		err = editor.Discard(children[i].Path, purge)
	}
	return err
}

// checkFolderWritable guards S3, and the server's disk, where a change cannot be rolled back.
func (x *execution) checkFolderWritable(folder string) error {
	if storage.InDFS(folder) {
		return nil
	}
	if x.txn.explicit && storage.OnDisk(folder) {
		return sqlerr.New(sqlerr.ActiveTransaction, "%s cannot be written inside a transaction block", folder)
	}
	return cmp.Or(x.authorizeLocation(folder), storage.CheckOutside(x.engine.config.DataFolder, folder))
}

func (x *execution) changeOutsideFolder(ctx context.Context, table *metastore.Table, folder string, change *partitionChange) error {
	var old []storage.Entry
	if change.overwrite {
		var err error
		if old, err = x.lister().Children(folder); err != nil {
			return err
		}
	}
	// There is no trash here, so a slip of the path must not cost a whole tree.
	if i := slices.IndexFunc(old, func(entry storage.Entry) bool { return entry.IsDir }); i >= 0 {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "cannot overwrite %s: it holds the folder %s", table.Name, old[i].Path).
			WithHint("Remove the folder, or write to another one.")
	}
	added := make([]files.Ref, len(change.added))
	for i, file := range change.added {
		if file.Receipt == nil {
			return sqlerr.Unsupported("moving files out of the DFS").WithHint("Use INSERT ... SELECT.")
		}
		var err error
		if added[i], err = storage.StagedRef(file.Name, file.Receipt); err != nil {
			return err
		}
	}
	if !storage.OnDisk(folder) {
		return x.changeBucketFolder(ctx, folder, added, change.overwrite, old)
	}
	// What is written here stays there, so the statement must not run a second time.
	x.irreversible = true
	return x.engine.files.Export(ctx, folder, added, old)
}
