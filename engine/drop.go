package engine

import (
	"cmp"

	"skep/dfs"
	"skep/engine/storage"
	"skep/internal/auth"
	"skep/metastore"
	"skep/sql/ast"
	"skep/sql/sqlerr"
)

func (x *execution) drop(drop *ast.Drop) error {
	for _, name := range drop.Names {
		var missing, err error
		switch drop.Kind {
		case ast.SchemaObject:
			missing, err = x.dropSchema(name, drop.Cascade)
		case ast.MacroObject:
			missing, err = x.dropMacro(name.Last())
		default:
			missing, err = x.dropRelation(name, drop)
		}
		switch {
		case err != nil:
			return err
		case missing == nil:
		case drop.IfExists || x.settings.dialect.QuietDrop && drop.Kind != ast.SchemaObject:
			x.notice(missing.Error() + ", skipping")
		case drop.Kind == ast.TableObject || drop.Kind == ast.ViewObject:
			return x.undefinedTable(name.Parts).At(name.Offset())
		default:
			return sqlerr.From(missing).At(name.Offset())
		}
	}
	return nil
}

func (x *execution) dropRelation(name ast.ObjectName, drop *ast.Drop) (missing, err error) {
	table, err := x.findTable(name.Parts, nil)
	if table == nil || err != nil {
		return sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", name.Last()), err
	}
	if wrong := checkKind(table, drop.Kind); wrong != nil {
		if drop.IfExists && x.settings.dialect.QuietDrop {
			return wrong, nil
		}
		return nil, sqlerr.From(wrong).WithHint("Use DROP %s.", kindOf(table))
	}
	if err := x.authorizeTable(auth.Define, table); err != nil {
		return nil, err
	}
	return nil, dropTable(x.store, table, drop.Purge)
}

func dropTable(txn *metastore.Txn, table *metastore.Table, purge bool) error {
	purge = purge || table.SkipsTrash()
	if ownsExternalData(table) && table.External {
		partitions, err := txn.Partitions(table)
		for i := 0; i < len(partitions) && err == nil; i++ {
			if partitions[i].Location != "" {
				err = discardFolder(txn, table, partitions[i].Location, purge)
			}
		}
		if err = cmp.Or(err, discardFolder(txn, table, table.Location, purge)); err != nil {
			return err
		}
	}
	return txn.DropTable(table, purge)
}

// discardFolder deletes an external table's folder, if it is in the DFS. The server's disk and S3 have no trash, and are left alone.
func discardFolder(txn *metastore.Txn, table *metastore.Table, folder string, purge bool) error {
	if !storage.InDFS(folder) {
		return nil
	}
	// The owner chose the folder, so it is deleted with the owner's rights, whoever drops the table.
	owner, err := auth.Lookup(txn.State(), table.Owner)
	if err != nil {
		return err
	}
	return txn.EditFiles(dfs.As(owner), "folder "+folder, nil, func(editor metastore.Editor) error {
		if _, err := editor.Stat(folder); storage.IsMissing(err) {
			return nil
		}
		return editor.Discard(folder, purge)
	})
}

// prepareFolder makes the folder of an external table or partition in the DFS, so that files can be put there.
func (x *execution) prepareFolder(table *metastore.Table, folder string) error {
	if !table.External || !storage.InDFS(folder) {
		return nil
	}
	if _, err := x.lister().Stat(folder); !storage.IsMissing(err) {
		return err
	}
	return x.store.EditFiles(x.fileUser(), "folder "+folder, nil, func(editor metastore.Editor) error {
		return editor.MkdirsWithMode(folder, modeOfNew(table, folder))
	})
}

// modeOfNew closes a folder that a statement makes, or its files would show every user what the grants do not. A folder
// inside the table's is as open as that one.
func modeOfNew(table *metastore.Table, folder string) dfs.Mode {
	if folder != table.Location && dfs.Within(folder, table.Location) {
		return dfs.FolderMode
	}
	return dfs.PrivateMode
}
