package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"skep/engine/storage"
	"skep/internal/auth"
	"skep/metastore"
	"skep/sql/ast"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// alterPartitions makes the changes that leave the table's definition alone, and reports whether the action was one.
func (x *execution) alterPartitions(ctx context.Context, table *metastore.Table, spec ast.PartitionSpec, action ast.AlterAction) (bool, error) {
	switch action := action.(type) {
	case *ast.AddPartitions:
		return true, x.addPartitions(ctx, table, action)
	case *ast.DropPartitions:
		return true, x.dropPartitions(ctx, table, action)
	case *ast.RenamePartition:
		return true, x.renamePartition(ctx, table, spec, action.To)
	case *ast.ExchangePartition:
		return true, x.exchangePartitions(ctx, table, action)
	case *ast.Compact:
		return true, x.compact(ctx, table, spec)
	case *ast.Advise:
		x.adviseOnly(action.What)
		return true, nil
	}
	if spec == nil {
		return false, nil
	}
	partitions, err := x.somePartitions(ctx, table, spec)
	for i := 0; i < len(partitions) && err == nil; i++ {
		err = x.alterPartition(table, partitions[i], action)
	}
	return true, err
}

func (x *execution) alterPartition(table *metastore.Table, partition metastore.Partition, action ast.AlterAction) (err error) {
	switch action := action.(type) {
	case *ast.SetStorage:
		altered, err := alteredStorage(*cmp.Or(partition.Storage, &table.Storage), action)
		if partition.Storage = &altered; err != nil {
			return err
		}
	case *ast.SetLocation:
		if table.Tracks(partition) {
			return sqlerr.Unsupported("SET LOCATION on a managed partition").WithHint("Drop it, and add it again with a LOCATION.")
		}
		if partition.Location, err = x.resolveFolder(action.Path); err != nil {
			return err
		}
	case *ast.ChangeColumn:
		// Scripts bring each partition in line with the table, which they all are already.
		if column := findColumn(table, action.NewName); column != nil && action.Type != nil && column.Type.Equal(*action.Type) {
			return nil
		}
		return ownColumnsError()
	case *ast.AddColumns:
		for _, definition := range action.Columns {
			if column := findColumn(table, definition.Name); column == nil || !column.Type.Equal(definition.Type) {
				return ownColumnsError()
			}
		}
		return nil
	default:
		return sqlerr.Unsupported("this change to a single partition")
	}
	if err := checkStorage(table, partition); err != nil {
		return err
	}
	return x.store.PutPartition(table, partition)
}

func ownColumnsError() error {
	return sqlerr.Unsupported("a partition with columns of its own").WithHint("Alter the table: all its partitions follow.")
}

func (x *execution) addPartitions(ctx context.Context, table *metastore.Table, add *ast.AddPartitions) error {
	for i, spec := range add.Specs {
		partition, err := x.wholeSpec(ctx, table, spec)
		if err != nil {
			return err
		}
		if present, err := x.store.Partition(table, partition.Name); err != nil || present != nil && !add.IfNotExists {
			return cmp.Or(err, duplicatePartition(table, partition))
		} else if present != nil {
			continue
		}
		if location := add.Locations[i]; location != "" {
			if !strings.Contains(location, ":/") && !strings.HasPrefix(location, "/") {
				location = table.Location + "/" + location
			}
			if partition.Location, err = x.resolveFolder(location); err != nil {
				return err
			}
		}
		if partition.Location == table.Location+"/"+partition.Name {
			partition.Location = ""
		}
		if err := cmp.Or(x.store.PutPartition(table, partition), x.prepareFolder(table, table.Folder(partition))); err != nil {
			return err
		}
	}
	return nil
}

func duplicatePartition(table *metastore.Table, partition metastore.Partition) error {
	return sqlerr.New(sqlerr.DuplicateObject, "%q already has the partition %s", table.Name, partition.Name)
}

func (x *execution) dropPartitions(ctx context.Context, table *metastore.Table, drop *ast.DropPartitions) error {
	for _, spec := range drop.Specs {
		if i := slices.IndexFunc(spec, func(term ast.PartitionTerm) bool { return term.Value == nil }); i >= 0 {
			return sqlerr.New(sqlerr.SyntaxError, "DROP PARTITION needs a value for %q", spec[i].Column).At(spec[i].Offset())
		}
		find := x.somePartitions
		if drop.IfExists || x.settings.dialect.QuietDrop {
			find = x.matchingPartitions
		}
		partitions, err := find(ctx, table, spec)
		for i := 0; i < len(partitions) && err == nil; i++ {
			purge := drop.Purge || table.SkipsTrash()
			if err = x.store.DropPartition(table, partitions[i], purge); err == nil && table.External && ownsExternalData(table) {
				err = discardFolder(x.store, table, table.Folder(partitions[i]), purge)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// movePartition gives a partition other values, or another table. The files of one that is not tracked stay where they are.
func (x *execution) movePartition(source *metastore.Table, from metastore.Partition, target *metastore.Table, values []types.Value) error {
	to := newPartition(target, values)
	if source.ID != target.ID || to.Name != from.Name {
		if present, err := x.store.Partition(target, to.Name); err != nil || present != nil {
			return cmp.Or(err, duplicatePartition(target, to))
		}
	}
	if to.Storage = from.Storage; source.ID != target.ID {
		to.Storage = new(storageOf(source, from))
	}
	if !source.Tracks(from) {
		to.Location = source.Folder(from)
	} else if !target.Tracks(to) {
		return sqlerr.Unsupported("moving a managed partition to an external table")
	}
	return x.store.MovePartition(source, from, target, to)
}

func (x *execution) renamePartition(ctx context.Context, table *metastore.Table, spec, newSpec ast.PartitionSpec) error {
	to, err := x.wholeSpec(ctx, table, newSpec)
	if err != nil {
		return err
	}
	from, err := x.onePartition(ctx, table, spec)
	if err != nil {
		return err
	}
	if constrainsPartitions(table) {
		return sqlerr.Unsupported("renaming a partition whose columns have constraints")
	}
	return x.movePartition(table, from, table, to.Values)
}

func constrainsPartitions(table *metastore.Table) bool {
	return slices.ContainsFunc(table.PartitionBy, func(column metastore.Column) bool {
		return column.NotNull || slices.ContainsFunc(table.Constraints, func(c metastore.Constraint) bool {
			return c.Enforced && slices.Contains(c.Columns, column.ID)
		})
	})
}

func (x *execution) exchangePartitions(ctx context.Context, target *metastore.Table, exchange *ast.ExchangePartition) error {
	source, err := x.baseTable(exchange.From, auth.Define)
	if err != nil {
		return err
	}
	same := func(a, b metastore.Column) bool { return a.Name == b.Name && a.Type.Equal(b.Type) }
	if source.ID == target.ID || !slices.EqualFunc(source.Columns, target.Columns, same) || !slices.EqualFunc(source.PartitionBy, target.PartitionBy, same) {
		return sqlerr.New(sqlerr.DatatypeMismatch, "partitions are exchanged between two tables with the same columns")
	}
	partitions, err := x.somePartitions(ctx, source, exchange.Spec)
	for i := 0; i < len(partitions) && err == nil; i++ {
		err = x.movePartition(source, partitions[i], target, partitions[i].Values)
	}
	if err != nil || !constrainsRows(target) {
		return err
	}
	return x.checkRows(ctx, withoutConstraints(target), target)
}

// retypePartitions converts the partitions' values after a partition column has changed its type.
func (x *execution) retypePartitions(old, table *metastore.Table) error {
	if slices.EqualFunc(old.PartitionBy, table.PartitionBy, func(a, b metastore.Column) bool { return a.Type.Equal(b.Type) }) {
		return nil
	}
	partitions, err := x.store.Partitions(table)
	if err != nil {
		return err
	}
	for _, partition := range partitions {
		values := make([]types.Value, len(partition.Values))
		for i, value := range partition.Values {
			if values[i], err = parsePartitionText(table.PartitionBy[i].Type, partitionText(old.PartitionBy[i].Type, value)); err != nil {
				return sqlerr.From(err).WithDetail("The value is in the partition %s.", partition.Name)
			}
		}
		if err := x.movePartition(table, partition, table, values); err != nil {
			return err
		}
	}
	return x.store.RequireContents(table)
}

// repair compares an external table's partitions with its folders. A managed table's cannot differ.
func (x *execution) repair(repair *ast.Repair) error {
	table, err := x.baseTable(repair.Table, auth.Define)
	if err != nil || !table.External || len(table.PartitionBy) == 0 {
		return err
	}
	known, err := x.store.Partitions(table)
	if err != nil {
		return err
	}
	var lost, found []string
	for _, partition := range known {
		if _, err := x.lister().Stat(table.Folder(partition)); !storage.IsMissing(err) {
			continue
		}
		if lost = append(lost, partition.Name); repair.Drop {
			if err := x.store.DropPartition(table, partition, false); err != nil {
				return err
			}
		}
	}
	err = x.walkPartitionFolders(table, table.Location, nil, func(partition metastore.Partition) error {
		if present, err := x.store.Partition(table, partition.Name); present != nil || err != nil {
			return err
		}
		if found = append(found, partition.Name); !repair.Add {
			return nil
		}
		return x.store.PutPartition(table, partition)
	})
	x.reportPartitions(found, repair.Add, "added", "not in the table")
	x.reportPartitions(lost, repair.Drop, "dropped", "without a folder")
	return err
}

func (x *execution) reportPartitions(names []string, repaired bool, remedy, fault string) {
	const shown = 20
	if repaired {
		fault = remedy
	}
	if len(names) > shown {
		names = append(names[:shown], fmt.Sprintf("and %d more", len(names)-shown))
	}
	if len(names) > 0 {
		x.notice(fmt.Sprintf("partitions %s: %s", fault, strings.Join(names, " ")))
	}
}

func (x *execution) walkPartitionFolders(table *metastore.Table, folder string, values []types.Value, visit func(metastore.Partition) error) error {
	if len(values) == len(table.PartitionBy) {
		partition := newPartition(table, values)
		if folder != table.Folder(partition) {
			partition.Location = folder
		}
		return visit(partition)
	}
	column := table.PartitionBy[len(values)]
	children, err := x.lister().Children(folder)
	if err != nil {
		return err
	}
	for _, child := range children {
		name, text, named := strings.Cut(child.Name(), "=")
		if !child.IsDir || !named || !strings.EqualFold(unescapeName(name), column.Name) {
			x.notify(sqlerr.New(sqlerr.Warning, "%s is not a folder named %s=value, and is left out", child.Path, column.Name))
			continue
		}
		value, err := parsePartitionText(column.Type, unescapeName(text))
		if err != nil {
			return sqlerr.From(err).WithDetail("The value is in the name of %s.", child.Path)
		}
		if err := x.walkPartitionFolders(table, child.Path, append(slices.Clip(values), value), visit); err != nil {
			return err
		}
	}
	return nil
}
