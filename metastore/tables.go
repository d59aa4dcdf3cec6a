package metastore

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"sync"

	"skep/dfs"
	"skep/internal/journal"
	"skep/sql/sqlerr"
)

// Table returns nil if there is none of that name. What is passed to a Txn, or returned by one, must not be changed later.
func (t *Txn) Table(schema, name string) (*Table, error) {
	key := tableKey(schema, name)
	if value, found := t.State().Get(key); found {
		return t.store.decoded.table(key, value)
	}
	return nil, nil
}

// Tables lists a schema's tables and views by name.
func (t *Txn) Tables(schema string) (tables []*Table, _ error) {
	for key, value := range t.State().Scan(tableKey(schema, "")) {
		table, err := t.store.decoded.table(key, value)
		if err != nil {
			return nil, err
		}
		tables = append(tables, table)
	}
	return tables, nil
}

// decodedTables keeps the definition that each key was last seen to hold, since listing a catalog decodes them all.
type decodedTables struct {
	mu      sync.Mutex
	entries map[string]decodedTable
}

type decodedTable struct {
	value []byte
	table *Table
}

const maxDecodedTables = 50_000

func (d *decodedTables) table(key string, value []byte) (*Table, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if known, found := d.entries[key]; found && bytes.Equal(known.value, value) {
		return known.table, nil
	}
	table, err := decode[*Table](key, value)
	if err != nil {
		return nil, err
	}
	if d.entries == nil || len(d.entries) == maxDecodedTables {
		d.entries = map[string]decodedTable{}
	}
	d.entries[key] = decodedTable{value, table}
	return table, nil
}

// Version differs between any two states of a table's definition, partitions and listed files.
func (t *Txn) Version(table *Table) string {
	stamp, _ := t.State().Get(table.ID.key(stampPrefix))
	head, _ := t.State().Get(table.ID.key(headPrefix))
	return string(stamp) + string(head)
}

// Exists reports whether a table has been committed and not dropped, as far as this master knows.
func (s *Store) Exists(table ID) bool {
	view := s.journal.View()
	return view.Version(table.key(stampPrefix)) != 0 && view.Version(table.key(droppedPrefix)) == 0
}

func (t *Table) subject() string { return "table " + t.Name }

// changeTable records a change that holds only if nobody has redefined the table.
func (t *Txn) changeTable(table *Table, apply func(*writer) error, alsoRequires ...journal.Condition) error {
	t.noteOrigin(table)
	return t.record(change{subject: table.subject(), requires: append(t.unchanged(table.key()), alsoRequires...), apply: func(w *writer) error {
		w.touch(table)
		w.stamp(table.ID)
		return apply(w)
	}})
}

// RequireContents makes the commit fail if another transaction changes the table's definition or rows.
func (t *Txn) RequireContents(table *Table) error {
	return t.record(change{subject: table.subject(), requires: t.unchanged(table.ID.key(stampPrefix))})
}

// FreeFolder returns the wanted folder if a managed table may have it, and else a free one beside it.
func (t *Txn) FreeFolder(wanted string) (string, error) {
	tree := t.Tree(dfs.System)
	for n, name := 1, wanted; ; n, name = n+1, fmt.Sprintf("%s-%d", wanted, n) {
		status, err := tree.Stat(name)
		if errors.Is(err, dfs.ErrNotFound) {
			return name, nil
		}
		if _, owned := t.State().Get(folderKey(name)); err != nil || status.IsDir && !owned && tree.CountChildren(status) == 0 {
			return name, err
		}
	}
}

// CreateTable adds a table or a view under a free name, in a schema that exists.
func (t *Txn) CreateTable(table *Table) error {
	requires := t.unchanged(schemaPrefix+table.Schema, table.ID.key(stampPrefix), folderKey(table.Location))
	return t.changeTable(table, func(w *writer) error { return w.addTable(table) }, requires...)
}

func (w *writer) addTable(table *Table) error {
	w.Put(table.key(), encode(table))
	if !table.ownsFolder() {
		return nil
	}
	if err := w.claimFolder(table); err != nil {
		return err
	}
	return w.folders().MkdirsWithMode(table.Location, dfs.PrivateMode)
}

// claimFolder guards a table's folder, and clears the way for it.
func (w *writer) claimFolder(table *Table) error {
	if err := (folderGuard{}).CheckChange(w.Txn, table.Location); err != nil {
		return err
	}
	w.Put(folderKey(table.Location), []byte(table.Schema+"."+table.Name))
	err := w.folders().Remove(table.Location, false)
	switch {
	case errors.Is(err, dfs.ErrNotEmpty):
		return Conflict("folder " + table.Location)
	case errors.Is(err, dfs.ErrNotFound):
		return nil
	}
	return err
}

// AlterTable replaces a definition. A managed table's folder moves with its Location. A table that becomes external is
// what its folder holds from then on.
func (t *Txn) AlterTable(old, table *Table) error {
	var requires []journal.Condition
	if table.key() != old.key() {
		requires = t.unchanged(table.key(), schemaPrefix+table.Schema, folderKey(table.Location))
	}
	return t.changeTable(old, func(w *writer) error {
		w.Delete(old.key())
		w.Put(table.key(), encode(table))
		e := w.touch(table)
		if e.replaced = cmp.Or(e.replaced, old); !old.ownsFolder() {
			return nil
		}
		w.Delete(folderKey(old.Location))
		switch {
		case !table.ownsFolder():
			w.clear(table, table.ID.key(filePrefix))
		case table.Location != old.Location:
			if err := w.claimFolder(table); err != nil {
				return err
			}
			return w.folders().move(old.Location, table.Location)
		default:
			w.Put(folderKey(table.Location), []byte(table.Schema+"."+table.Name))
		}
		return nil
	}, requires...)
}

func (e Editor) move(from, to string) error {
	if err := e.Mkdirs(path.Dir(to)); err != nil {
		return err
	}
	return e.Rename(from, to)
}

func folderKey(folder string) string { return folderPrefix + folder + "/" }

// folderGuard keeps the DFS from changing what a managed table's folder holds, or from moving it.
type folderGuard struct{}

func (folderGuard) CheckChange(state journal.Reader, name string) error {
	refuse := func(table []byte) error {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "cannot change %s: the managed table %s keeps its files there", name, table).
			WithHint("Use LOAD DATA, INSERT, TRUNCATE, ALTER TABLE or DROP TABLE on %s.", table)
	}
	for folder := path.Dir(name); folder != "/" && folder != "."; folder = path.Dir(folder) {
		if table, owned := state.Get(folderKey(folder)); owned {
			return refuse(table)
		}
	}
	for _, table := range state.Scan(folderKey(path.Clean("/" + name))) {
		return refuse(table)
	}
	return nil
}
