package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"skep/internal/auth"
	"skep/metastore"
	"skep/sql/ast"
	"skep/sql/sqlerr"
)

func (x *execution) alterTable(ctx context.Context, alter *ast.AlterTable) error {
	if present, err := x.findTable(alter.Name.Parts, nil); present == nil && err == nil && alter.IfExists {
		x.notice(fmt.Sprintf("relation %q does not exist, skipping", alter.Name.Last()))
		return nil
	}
	table, err := x.relation(alter.Name, auth.Define)
	if err == nil && alter.Kind == ast.ViewObject {
		err = checkKind(table, ast.ViewObject)
	}
	for i := 0; i < len(alter.Actions) && err == nil; i++ {
		table, err = x.alterOnce(ctx, table, alter.Partition, alter.Actions[i])
	}
	return err
}

// alterOnce makes one change, and returns the table as it then is.
func (x *execution) alterOnce(ctx context.Context, old *metastore.Table, spec ast.PartitionSpec, action ast.AlterAction) (*metastore.Table, error) {
	switch action.(type) {
	case *ast.RenameTable, *ast.SetProperties, *ast.SetOwner:
	default:
		if err := checkKind(old, ast.TableObject); err != nil {
			return nil, err
		}
	}
	if handled, err := x.alterPartitions(ctx, old, spec, action); handled || err != nil {
		return old, err
	}
	table := old.Clone()
	if err := x.redefine(table, action); err != nil {
		return nil, err
	}
	if table.View == nil {
		if err := checkStorage(table, metastore.Partition{}); err != nil {
			return nil, err
		}
	}
	if err := x.store.AlterTable(old, table); err != nil {
		return nil, err
	}
	if err := x.retypePartitions(old, table); err != nil {
		return nil, err
	}
	if err := x.checkExpressions(ctx, table); err != nil {
		return nil, err
	}
	return table, x.checkRows(ctx, old, table)
}

func (x *execution) redefine(table *metastore.Table, action ast.AlterAction) error {
	switch action := action.(type) {
	case *ast.RenameTable:
		return x.rename(table, action.To)
	case *ast.SetProperties:
		return x.setProperties(table, action)
	case *ast.SetStorage:
		return x.setTableStorage(table, action)
	case *ast.SetLocation:
		return x.setTableLocation(table, action.Path)
	case *ast.SetOwner:
		table.Owner = action.Owner
		return x.newOwner(action.Owner)
	case *ast.SetBuckets:
		if table.Buckets = nil; action.Buckets != nil {
			return setBuckets(table, action.Buckets)
		}
	case *ast.AddColumns:
		return x.alterColumnList(table, action)
	case *ast.ChangeColumn:
		return x.changeColumn(table, action)
	case *ast.DropColumn:
		return x.dropColumn(table, action)
	case *ast.AddConstraint:
		return x.addConstraints(table, []ast.Constraint{action.Constraint})
	case *ast.DropConstraint:
		if i := constraintIndex(table, action.Name); i >= 0 {
			table.Constraints = slices.Delete(table.Constraints, i, i+1)
		} else if !action.IfExists {
			return sqlerr.New(sqlerr.UndefinedObject, "constraint %q of %q does not exist", action.Name, table.Name)
		}
	}
	return nil
}

func (x *execution) addConstraints(table *metastore.Table, constraints []ast.Constraint) error {
	for _, constraint := range constraints {
		if constraint.Kind == ast.Check {
			if err := x.adoptDialect(table); err != nil {
				return err
			}
		}
		if err := x.addConstraint(table, constraint); err != nil {
			return err
		}
	}
	return nil
}

func (x *execution) rename(table *metastore.Table, to ast.ObjectName) error {
	if len(to.Parts) == 1 && !x.settings.dialect.HiveOutput {
		// PostgreSQL renames within the table's schema, and Hive into the current one.
		to.Parts = []string{table.Schema, to.Parts[0]}
	}
	renamed, present, home, err := x.newRelation(to, table.Shadows != "")
	switch {
	case err != nil:
		return err
	case present != nil:
		return x.refuseDuplicate(to, false)
	case renamed.Shadows != "" && table.Shadows == "":
		return sqlerr.Unsupported("making a table temporary")
	}
	table.Schema, table.Name = renamed.Schema, renamed.Name
	if table.View == nil && !table.External {
		table.Location, err = x.managedFolder(home.Location + "/" + folderName(table.Name))
	}
	return err
}

func (x *execution) setProperties(table *metastore.Table, action *ast.SetProperties) error {
	table.Properties = withProperties(table.Properties, action.Set)
	for _, key := range action.Unset {
		delete(table.Properties, key)
	}
	if comment, given := table.Properties["comment"]; given || slices.Contains(action.Unset, "comment") {
		table.Comment = comment
	}
	external, given := table.Properties["EXTERNAL"]
	delete(table.Properties, "comment")
	delete(table.Properties, "EXTERNAL")
	switch {
	case !given || table.View != nil:
	case isTrue(external) && table.External:
		delete(table.Properties, purgeProperty)
	case isTrue(external):
		return x.makeExternal(table)
	case table.External:
		table.Properties[purgeProperty] = "true"
		x.notice(fmt.Sprintf("%s stays whatever its folder holds, and DROP TABLE will now delete that", table.Name))
	}
	return nil
}

// anyFile reports whether some tracked file matches, and makes the commit fail if the files change.
func (x *execution) anyFile(table *metastore.Table, matches func(metastore.Partition, metastore.File) bool) (bool, error) {
	partitions, err := x.store.Partitions(table)
	if err != nil {
		return false, err
	}
	for _, partition := range partitions {
		files, err := x.store.Files(table, partition.Name)
		if err != nil || slices.ContainsFunc(files, func(file metastore.File) bool { return matches(partition, file) }) {
			return err == nil, err
		}
	}
	return false, x.store.RequireContents(table)
}

// makeExternal lets go of a managed table's files, provided that they read the same without the metastore's notes.
func (x *execution) makeExternal(table *metastore.Table) error {
	if table.Storage.StoredAs == "" {
		text, err := x.anyFile(table, func(_ metastore.Partition, file metastore.File) bool { return file.Text })
		if err != nil {
			return err
		}
		if table.Storage.StoredAs = storedAsParquet; text {
			table.Storage.StoredAs = storedAsText
		}
	}
	differs, err := x.anyFile(table, func(partition metastore.Partition, file metastore.File) bool {
		folder, _ := formatOf(storageOf(table, partition)) // checked when it was declared
		if file.Storage != nil {
			written, _ := formatOf(*file.Storage)
			return !sameFormat(written, folder)
		}
		return file.Text != (folder.Text != nil) || slices.ContainsFunc(file.Columns, func(held metastore.FileColumn) bool {
			column := findColumn(table, held.Name)
			renamed := slices.ContainsFunc(table.Columns, func(c metastore.Column) bool { return c.ID == held.ID && c.Name != held.Name })
			return renamed || column != nil && column.ID != held.ID
		})
	})
	if differs {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%q has files in an earlier format, or with earlier column names", table.Name).
			WithHint("Rewrite them first: INSERT OVERWRITE the table with its own rows.")
	}
	table.External = true
	return err
}

func alteredStorage(storage metastore.Storage, action *ast.SetStorage) (metastore.Storage, error) {
	storage, err := declareStorage(storage, action.Storage)
	storage.Properties = withProperties(storage.Properties, nil)
	for _, key := range action.Unset {
		delete(storage.Properties, key)
	}
	return storage, err
}

// setTableStorage follows Hive: the present partitions keep how they are read.
func (x *execution) setTableStorage(table *metastore.Table, action *ast.SetStorage) error {
	err := x.pinPartitions(table, func(partition *metastore.Partition) {
		partition.Storage = cmp.Or(partition.Storage, new(table.Storage))
	})
	if err != nil {
		return err
	}
	if table.Storage, err = alteredStorage(table.Storage, action); err != nil {
		return err
	}
	if className(table.Storage.SerDe) == csvSerDe {
		x.applyCSVTypes(table)
	}
	return nil
}

func (x *execution) setTableLocation(table *metastore.Table, path string) error {
	if !table.External {
		return sqlerr.Unsupported("SET LOCATION on a managed table").WithHint("SET TBLPROPERTIES ('EXTERNAL' = 'TRUE') first.")
	}
	err := x.pinPartitions(table, func(partition *metastore.Partition) { partition.Location = table.Folder(*partition) })
	if err == nil {
		table.Location, err = x.resolveFolder(path)
	}
	return err
}

// pinPartitions records in each partition what it has so far taken from the table.
func (x *execution) pinPartitions(table *metastore.Table, pin func(*metastore.Partition)) error {
	if len(table.PartitionBy) == 0 {
		return nil
	}
	// The caller goes on to change its copy.
	present := table.Clone()
	partitions, err := x.store.Partitions(present)
	for i := 0; i < len(partitions) && err == nil; i++ {
		pin(&partitions[i])
		err = x.store.PutPartition(present, partitions[i])
	}
	return cmp.Or(err, x.store.RequireContents(present))
}

func (x *execution) adviseOnly(what string) {
	x.notice("ALTER TABLE ... " + strings.TrimSpace(what) + " changes nothing in Skep")
}
