package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"skep/internal/auth"
	"skep/metastore"
	"skep/planner/catalog"
	"skep/sql/ast"
	"skep/sql/sqlerr"
)

// restore makes a new version that equals an earlier one, in whole or in some partitions.
func (x *execution) restore(ctx context.Context, restore *ast.Restore) error {
	table, err := x.versionedTable(restore.Table, auth.Define)
	if err != nil {
		return err
	}
	moment := catalog.Moment{ByTime: restore.To.ByTime}
	if moment.Value, err = x.constant(ctx, restore.To.Value, moment.Type()); err != nil {
		return err
	}
	then, past, err := x.pastOf(table, moment)
	if err != nil {
		return err
	}
	if restore.Partition != nil {
		return x.restoreSome(ctx, table, then, past, restore.Partition)
	}
	// Going back must not shorten the history, or the restore could not be undone.
	then.Properties = withProperties(then.Properties, nil)
	for _, key := range []string{metastore.RetentionProperty, "auto.purge", "skip.trash"} {
		delete(then.Properties, key)
		if value, given := table.Properties[key]; given {
			then.Properties[key] = value
		}
	}
	if !metastore.SameDefinition(table, then) {
		err = x.store.AlterTable(table, then)
	}
	if err = cmp.Or(err, x.store.RequireContents(then)); err != nil {
		return err
	}
	_, err = x.restorePartitions(then, past, nil, func(*metastore.Partition) error { return nil })
	return err
}

// restorePartitions restores those that pass the tests now or did then, and counts them. adapt may change or refuse each earlier one.
func (x *execution) restorePartitions(table *metastore.Table, past *metastore.Txn, tests []partitionTest, adapt func(*metastore.Partition) error) (int, error) {
	wanted := map[string]*metastore.Partition{}
	for _, state := range []*metastore.Txn{x.store, past} {
		partitions, err := state.Partitions(table)
		if err != nil {
			return 0, err
		}
		for _, partition := range partitions {
			if slices.ContainsFunc(tests, func(test partitionTest) bool { return !test.passes(partition) }) {
				continue
			}
			if wanted[partition.Name] = nil; state == past {
				wanted[partition.Name] = &partition
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		was := wanted[name]
		if was != nil {
			if err := adapt(was); err != nil {
				return 0, err
			}
			if was.Location != "" {
				x.notify(sqlerr.New(sqlerr.Warning, "the partition %s is whatever %s holds now: its files have no history", name, was.Location))
			}
		}
		if err := x.store.RestorePartition(table, name, was, past); err != nil {
			return 0, err
		}
	}
	return len(wanted), nil
}

// restoreSome restores partitions under the present definition, which their files and rows must fit.
func (x *execution) restoreSome(ctx context.Context, table, then *metastore.Table, past *metastore.Txn, spec ast.PartitionSpec) error {
	tests, err := x.partitionTests(ctx, table, spec)
	if err != nil {
		return err
	}
	if len(tests) < len(spec) {
		return sqlerr.New(sqlerr.SyntaxError, "RESTORE needs a value for each column in PARTITION").At(spec[0].Offset())
	}
	if !slices.EqualFunc(table.PartitionBy, then.PartitionBy, func(a, b metastore.Column) bool { return a.Type.Equal(b.Type) }) {
		return misfit("a partition column has changed its type")
	}
	count, err := x.restorePartitions(table, past, tests, func(partition *metastore.Partition) error {
		if storage := storageOf(then, *partition); !reflect.DeepEqual(storage, storageOf(table, *partition)) {
			partition.Storage = &storage
		}
		files, err := past.Files(then, partition.Name)
		for i := 0; i < len(files) && err == nil; i++ {
			err = checkFits(files[i], then, table)
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case count == 0:
		return sqlerr.New(sqlerr.UndefinedObject, "%q has no such partition, and had none then", table.Name).At(spec[0].Offset())
	}
	return x.checkRows(ctx, withoutConstraints(table), table)
}

func withoutConstraints(table *metastore.Table) *metastore.Table {
	bare := table.Clone()
	bare.Constraints = nil
	for _, columns := range [][]metastore.Column{bare.Columns, bare.PartitionBy} {
		for i := range columns {
			columns[i].NotNull = false
		}
	}
	return bare
}

func misfit(reason string) error {
	return sqlerr.New(sqlerr.DatatypeMismatch, "the partition cannot be restored alone: %s", reason).
		WithHint("Restore the whole table, or INSERT OVERWRITE the partition from the table FOR SYSTEM_VERSION AS OF that version.")
}

// checkFits refuses a file of an earlier definition that the present one would misread.
func checkFits(file metastore.File, then, table *metastore.Table) error {
	for i, column := range table.Columns {
		if file.Text && i < len(then.Columns) && then.Columns[i].ID != column.ID {
			return misfit("its text files are read by position, and the columns have moved")
		}
		if held := heldColumn(file, i, column.ID); held != nil && !widens(held.Type, column.Type) {
			return misfit(fmt.Sprintf("column %q held %s values, which %s might not keep exactly", column.Name, held.Type, column.Type))
		}
	}
	return nil
}
