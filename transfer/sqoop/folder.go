package sqoop

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"skep/dfs"
	"skep/engine/storage"
	"skep/exec/files"
	"skep/internal/journal"
	"skep/transfer/client"
)

// folderDestination is a folder of the DFS.
type folderDestination struct{ *run }

func (d folderDestination) folder() (string, error) {
	name := d.options["target-dir"]
	if name == "" {
		name = cmp.Or(d.options["warehouse-dir"], ".") + "/" + d.options["table"]
	}
	folder, err := storage.Resolve(name, false, d.call.User.Name)
	if err == nil && !storage.InDFS(folder) {
		err = fmt.Errorf("an import writes to the DFS or to a table, and not to %s: copy it on with skep distcp", folder)
	}
	return folder, err
}

func (d folderDestination) check() error {
	view, err := d.FS.Journal().Sync(d.ctx)
	if err != nil {
		return err
	}
	editor := d.FS.Edit(view.Begin(), d.who())
	folder, err := d.prepare(editor)
	if err == nil {
		_, err = editor.CreateEmpty(folder + "/_rehearsal")
	}
	return err
}

// prepare leaves the folder ready for new files.
func (d folderDestination) prepare(editor *dfs.Editor) (string, error) {
	folder, err := d.folder()
	if err != nil {
		return "", err
	}
	switch _, err = editor.Stat(folder); {
	case errors.Is(err, dfs.ErrNotFound):
		err = nil
	case err != nil || d.has("append") || d.has("merge-key") || d.options["incremental"] == "append":
	case d.has("incremental"):
		err = fmt.Errorf("%s exists, so --incremental lastmodified needs --merge-key or --append", folder)
	case d.has("delete-target-dir"):
		_, err = editor.Trash(folder)
	default:
		err = fmt.Errorf("output directory %s already exists: add --delete-target-dir or --append", folder)
	}
	return folder, cmp.Or(err, editor.MkdirsWithMode(folder, dfs.PrivateMode))
}

// addParts numbers the files after those that the folder has.
func addParts(editor *dfs.Editor, folder, extension string, parts []part) error {
	present, err := editor.List(folder)
	next := 0
	for _, file := range present {
		var number int
		if _, err := fmt.Sscanf(file.Name(), "part-m-%d", &number); err == nil {
			next = max(next, number+1)
		}
	}
	for i := 0; i < len(parts) && err == nil; i++ {
		if parts[i].Rows > 0 || next == 0 && i == 0 {
			_, err = editor.Publish(fmt.Sprintf("%s/part-m-%05d%s", folder, next+i, extension), parts[i].Receipt)
		}
	}
	return err
}

func (d folderDestination) publish(p plan, parts []part, record func(*journal.Txn) error) error {
	folder, err := d.folder()
	if err != nil {
		return err
	}
	snapshot, err := d.FS.Snapshot(d.ctx)
	if err != nil {
		return err
	}
	defer snapshot.Release()
	var old []files.Ref
	if d.has("merge-key") && countRows(parts) > 0 {
		if old, err = d.listFiles(snapshot, folder); err == nil && len(old) > 0 {
			parts, err = d.merge(p, old, parts)
		}
		if err != nil {
			return err
		}
	}
	return d.FS.Journal().Update(d.ctx, func(txn *journal.Txn) error {
		editor := d.FS.Edit(txn, d.who())
		_, err := d.prepare(editor)
		for i := 0; i < len(old) && err == nil; i++ {
			if now, missing := editor.Stat(old[i].Path); missing != nil || now.Content.Identity() != old[i].Identity {
				return fmt.Errorf("%s changed during the import", old[i].Path)
			}
			_, err = editor.Trash(old[i].Path)
		}
		if err = cmp.Or(err, addParts(editor, folder, p.Format, parts)); err != nil {
			return err
		}
		if _, err := editor.CreateEmpty(folder + "/_SUCCESS"); err != nil && !errors.Is(err, dfs.ErrExists) {
			return err
		}
		return record(txn)
	})
}

// merge adds to the new parts one that has the old rows whose keys they lack.
func (d folderDestination) merge(p plan, old []files.Ref, parts []part) ([]part, error) {
	var keys []int
	for _, name := range d.list("merge-key") {
		if keys = append(keys, indexOf(p.Columns, name)); slices.Contains(keys, -1) {
			return nil, fmt.Errorf("the merge key %s is not among the imported columns", name)
		}
	}
	merge := d.unmatchedText
	if p.Format == asParquet {
		merge = d.unmatchedParquet
	}
	kept, err := merge(p, keys, old, parts)
	return append([]part{kept}, parts...), err
}

func (d folderDestination) unmatchedText(p plan, keys []int, old []files.Ref, parts []part) (kept part, err error) {
	keyOf := func(r *record) string {
		var key []byte
		for _, i := range keys {
			key = fmt.Appendf(key, "%d:%s", len(r.fields[i]), r.fields[i])
		}
		return string(key)
	}
	fresh := map[string]bool{}
	for i := 0; i < len(parts) && err == nil; i++ {
		var file files.Ref
		if file, err = storage.StagedRef("new rows"+p.Format, parts[i].Receipt); err == nil {
			err = d.readText(d.ctx, file, p.Text, len(p.Columns), func(r *record) error {
				fresh[keyOf(r)] = true
				return nil
			})
		}
	}
	if err != nil {
		return kept, err
	}
	kept.Receipt, err = p.stageFile(d.ctx, d.store(), func(out io.Writer) (err error) {
		for i := 0; i < len(old) && err == nil; i++ {
			err = d.readText(d.ctx, old[i], p.Text, len(p.Columns), func(r *record) error {
				if fresh[keyOf(r)] {
					return nil
				}
				if kept.Rows++; r.whole[len(r.whole)-1] != p.Text.Line {
					r.whole = append(r.whole, p.Text.Line)
				}
				_, err := out.Write(r.whole)
				return err
			})
		}
		return err
	})
	return kept, err
}

func (d folderDestination) unmatchedParquet(p plan, keys []int, old []files.Ref, parts []part) (kept part, _ error) {
	var paths, keyNames []string
	for _, file := range old {
		paths = append(paths, client.Literal(file.Path))
	}
	names := lowerNames(p.Columns)
	for _, i := range keys {
		keyNames = append(keyNames, names[i])
	}
	err := d.withParts(parts, func(w *warehouse, fresh string) (err error) {
		query := fmt.Sprintf("SELECT %s FROM read_parquet(ARRAY[%s]) AS old WHERE NOT EXISTS (SELECT 1 FROM %s AS fresh WHERE %s)",
			client.Names(names), strings.Join(paths, ", "), fresh, sameKeys("old", "fresh", keyNames, client.Quote))
		kept, err = p.importSplit(d.ctx, w, query, d.store())
		return err
	})
	return kept, err
}
