package metastore

import (
	"cmp"
	"math"
	"slices"

	"skep/dfs"
	"skep/internal/auth"
	"skep/internal/journal"
)

// Dropped is a table or a view that can be brought back. Its partitions, files and history stay under its ID, and each
// file's record holds the reference that its name held.
type Dropped struct {
	Table *Table `cbor:"1,keyasint"`
	// Home is its schema, which may have been dropped too.
	Home *Schema `cbor:"2,keyasint"`
	// Time is in microseconds since 1970, and is the same for all that one commit drops.
	Time int64  `cbor:"3,keyasint"`
	User string `cbor:"4,keyasint"`
}

// DroppedTables lists them, newest first.
func (t *Txn) DroppedTables() ([]Dropped, error) {
	all, err := loadAll[Dropped](t.State(), droppedPrefix)
	slices.SortStableFunc(all, func(a, b Dropped) int { return cmp.Compare(b.Time, a.Time) })
	return all, err
}

// DropTable drops a table or a view: with purge, for good.
func (t *Txn) DropTable(table *Table, purge bool) error {
	home, err := t.Schema(table.Schema)
	if err != nil {
		return err
	}
	user := t.user
	return t.changeTable(table, func(w *writer) error {
		w.Delete(table.key())
		if table.ownsFolder() {
			w.Delete(folderKey(table.Location))
			if err := w.folders().Remove(table.Location, true); err != nil {
				return err
			}
		}
		if purge || w.store.Retention(table) == 0 {
			return w.forgetTable(table.ID)
		}
		w.Put(table.ID.key(droppedPrefix), encode(Dropped{table, home, w.now, user}))
		return w.eachContent(table.ID, w.folders().Retain)
	})
}

func (w *writer) eachContent(id ID, visit func(dfs.Content) error) error {
	files, err := loadAll[File](w, id.key(filePrefix))
	for i := 0; i < len(files) && err == nil; i++ {
		err = visit(files[i].Content)
	}
	return err
}

// forgetTable deletes all that is kept under a table's ID.
func (w *writer) forgetTable(id ID) error {
	err := w.forgetBefore(id, math.MaxInt64)
	for _, prefix := range []string{stampPrefix, headPrefix, droppedPrefix, partitionPrefix, filePrefix, editPrefix, untidyPrefix} {
		for key := range w.Scan(id.key(prefix)) {
			w.Delete(key)
		}
	}
	delete(w.edits, id)
	return err
}

func (w *writer) purgeDropped(table *Table) error {
	if err := w.eachContent(table.ID, w.folders().Release); err != nil {
		return err
	}
	return w.forgetTable(table.ID)
}

// PurgeDropped deletes a dropped table for good.
func (t *Txn) PurgeDropped(table *Table) error {
	return t.record(change{subject: table.subject(), requires: t.unchanged(table.ID.key(droppedPrefix)), apply: func(w *writer) error {
		return w.purgeDropped(table)
	}})
}

// Undrop brings a dropped table back as table, which differs from it at most by a free name and folder.
func (t *Txn) Undrop(dropped, table *Table) error {
	t.noteOrigin(dropped)
	requires := t.unchanged(schemaPrefix+table.Schema, table.ID.key(droppedPrefix), folderKey(table.Location))
	return t.changeTable(table, func(w *writer) error {
		w.Delete(table.ID.key(droppedPrefix))
		if err := w.addTable(table); err != nil || !table.ownsFolder() {
			return err
		}
		partitions, err := partitionsOf(w, table)
		for i := 0; i < len(partitions) && err == nil; i++ {
			if table.Tracks(partitions[i]) {
				err = w.refill(table, partitions[i])
			}
		}
		return cmp.Or(err, w.eachContent(table.ID, w.folders().Release))
	}, requires...)
}

// refill makes a partition's folder, and names its files there.
func (w *writer) refill(table *Table, partition Partition) error {
	files, err := loadAll[File](w, table.filesKey(partition.Name))
	err = cmp.Or(err, w.folders().Mkdirs(table.Folder(partition)))
	for i := 0; i < len(files) && err == nil; i++ {
		err = w.link(table.Folder(partition), files[i])
	}
	return err
}

// ForgetRole takes a role that is being dropped out of the dropped tables, so that a later role of its name finds nothing.
// What it owned passes to the administrator, without grants: a view must not lend anyone the administrator's rights.
func ForgetRole(txn *journal.Txn, role string) error {
	const all = ^auth.Action(0)
	records, err := loadAll[Dropped](txn, droppedPrefix)
	for _, record := range records {
		table, home := record.Table, record.Home
		granted := false
		for id, grants := range table.ColumnGrants {
			granted, table.ColumnGrants[id] = granted || grants[role] != 0, grants.With(role, all, false)
		}
		if !granted && table.Owner != role && table.Grants[role] == 0 && !home.mentions(role) {
			continue
		}
		if table.Grants = table.Grants.With(role, all, false); table.Owner == role {
			table.Owner, table.Grants, table.ColumnGrants = auth.Administrator, nil, nil
		}
		if home.Grants = home.Grants.With(role, all, false); home.Owner == role {
			home.Owner = auth.Administrator
		}
		if home.Defaults.mentions(role) {
			home.Defaults = nil
		}
		txn.Put(table.ID.key(droppedPrefix), encode(record))
	}
	return err
}
