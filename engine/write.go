package engine

import (
	"cmp"
	"context"
	"slices"

	"skep/exec/files"
	"skep/exec/job"
	"skep/internal/auth"
	"skep/metastore"
	"skep/planner"
	"skep/planner/catalog"
	"skep/sql/ast"
	"skep/sql/sqlerr"
)

// work is a planned statement that may write.
type work struct {
	*planner.Statement
	// creates is the table that CREATE TABLE AS makes.
	creates *metastore.Table
	// needs is the privilege that writing takes, if that is not INSERT.
	needs auth.Action
}

func (x *execution) write(ctx context.Context, statement ast.Statement) (*Result, error) {
	result := wrote("INSERT 0", 0)
	switch statement.(type) {
	case *ast.Update:
		result.Command = "UPDATE"
	case *ast.Delete:
		result.Command = "DELETE"
	case *ast.Merge:
		result.Command = "MERGE"
	case *ast.CreateTable:
		result.Command = "SELECT"
	}
	work, err := x.planAny(ctx, statement)
	if work == nil || err != nil {
		return result, err
	}
	outcome, err := x.perform(ctx, work, x.jobOptions())
	if err != nil {
		return nil, err
	}
	for _, write := range outcome.Writes {
		result.Rows += write.Rows
	}
	return result, nil
}

// perform runs a job, and adds what it wrote to the transaction.
func (x *execution) perform(ctx context.Context, work *work, options job.Options) (*job.Result, error) {
	var err error
	for _, write := range work.Writes {
		if err = x.checkTarget(write, cmp.Or(work.needs, auth.Insert)); err != nil {
			return nil, err
		}
		if options.StagingToken, err = x.store.StagingToken(ctx); err != nil {
			return nil, err
		}
	}
	outcome, err := x.runJob(ctx, work.Job, options, discardRows)
	if err == nil && work.creates != nil {
		err = x.addTable(ctx, work.creates)
	}
	touched := map[string]bool{}
	for i := 0; i < len(work.Writes) && err == nil; i++ {
		err = x.applyWrite(ctx, work.Writes[i], outcome.Writes[i], touched)
	}
	return outcome, err
}

func (x *execution) checkTarget(write planner.Write, needed auth.Action) error {
	table := x.definitions[write.Table]
	if table == nil {
		return sqlerr.New(sqlerr.WrongObjectType, "%q cannot be written to", write.Table.Name)
	}
	if write.Mode == planner.Rewrite && table.External {
		return sqlerr.Unsupported("UPDATE, DELETE or MERGE of an external table").WithHint("Use INSERT OVERWRITE, or a managed table.")
	}
	if err := cmp.Or(x.checkWritable(), x.checkWritesDeclaredFormat(table)); err != nil {
		return err
	}
	if err := x.checkFolderWritable(table.Location); err != nil {
		return err
	}
	if write.Mode == planner.Overwrite {
		needed |= auth.Delete
	}
	return x.authorizeTable(needed, table)
}

// planInsert returns nil if IF NOT EXISTS leaves nothing to do.
func (x *execution) planInsert(ctx context.Context, original *ast.Insert) (*work, error) {
	insert := *original
	insert.Targets = nil
	for _, target := range original.Targets {
		var skip bool
		var err error
		if target.Directory != nil {
			target.Table, err = x.directoryTable(ctx, original, target)
		} else if target.IfNotExists {
			skip, err = x.partitionExists(ctx, target)
		}
		if err != nil {
			return nil, err
		}
		if target.Directory, target.IfNotExists = nil, false; !skip {
			insert.Targets = append(insert.Targets, target)
		}
	}
	if len(insert.Targets) == 0 {
		return nil, nil
	}
	planned, err := x.plan(ctx, &insert)
	if err != nil {
		return nil, err
	}
	return &work{Statement: planned}, x.checkInsertTargets(planned.Writes)
}

func (x *execution) checkInsertTargets(writes []planner.Write) error {
	for _, write := range writes {
		dynamic := len(write.Partition) < write.Table.PartitionColumns
		switch {
		case dynamic && !x.settings.dynamicPartitions:
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "dynamic partitions are turned off").
				WithHint("SET hive.exec.dynamic.partition = true.")
		case dynamic && x.settings.strictPartitions && len(write.Partition) == 0:
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "strict mode needs a value for the first partition column of %q", write.Table.Name).
				WithHint("SET hive.exec.dynamic.partition.mode = nonstrict.")
		}
	}
	return nil
}

func (x *execution) partitionExists(ctx context.Context, target ast.InsertTarget) (bool, error) {
	table, err := x.baseTable(target.Table, auth.Insert)
	if err != nil || len(table.PartitionBy) == 0 {
		return false, err
	}
	partition, err := x.wholeSpec(ctx, table, target.Partition)
	if err != nil {
		return false, err
	}
	present, err := x.store.Partition(table, partition.Name)
	if err != nil {
		return false, err
	}
	return present != nil, x.store.RequirePartition(table, partition.Name)
}

// applyWrite adds one target's new files to the transaction, and takes out those that they replace. touched holds
// the folders that the statement's earlier targets wrote.
func (x *execution) applyWrite(ctx context.Context, write planner.Write, outcome job.WriteResult, touched map[string]bool) error {
	table := x.definitions[write.Table]
	var changes partitionChanges
	if write.Mode != planner.Rewrite && len(write.Partition) == len(table.PartitionBy) {
		changes.of(newPartition(table, write.Partition))
	}
	for _, written := range outcome.Files {
		change := changes.of(newPartition(table, written.Partition))
		change.added = append(change.added, writtenFile(table, write.Table.Format, written, len(change.added)))
	}
	if err := x.noteRewrites(ctx, write, outcome.Replaced, &changes); err != nil {
		return err
	}
	for _, change := range changes.inOrder() {
		folder := table.Folder(change.partition)
		if change.overwrite = write.Mode == planner.Overwrite; change.overwrite && touched[folder] {
			return sqlerr.New(sqlerr.DuplicateObject, "one clause of the statement would overwrite what another writes to %s", folder)
		}
		touched[folder] = true
		if err := x.changePartition(ctx, table, change); err != nil {
			return err
		}
	}
	return nil
}

// noteRewrites makes the commit depend on the target's partitions that the job read, and finds the replaced files.
func (x *execution) noteRewrites(ctx context.Context, write planner.Write, replaced []string, changes *partitionChanges) error {
	if write.Mode == planner.Append || write.Mode == planner.Overwrite && len(write.Read) == 0 {
		return nil
	}
	table := x.definitions[write.Table]
	contents, err := write.Table.Contents(ctx)
	if err != nil {
		return err
	}
	read, doomed := map[string]bool{}, map[string]bool{}
	for _, ref := range write.Read {
		read[ref.Identity] = true
	}
	for _, identity := range replaced {
		doomed[identity] = true
	}
	for _, group := range contents.Partitions {
		partition := newPartition(table, group.Values)
		holds := func(identities map[string]bool) bool {
			return slices.ContainsFunc(group.Files, func(file catalog.File) bool { return identities[file.Identity] })
		}
		// A MERGE into an empty table has read that there is nothing to match.
		if holds(read) || len(group.Files) == 0 && write.Mode == planner.Rewrite {
			if err := x.store.RequirePartition(table, partition.Name); err != nil {
				return err
			}
		}
		if holds(doomed) {
			changes.of(partition).replaced = doomed
		}
	}
	return nil
}

func writtenFile(table *metastore.Table, format files.Format, written files.Written, index int) metastore.NewFile {
	file := metastore.NewFile{File: metastore.File{Name: partFileName(index), Rows: written.Rows}, Receipt: written.Receipt}
	if format.Text != nil {
		file.Text, file.Storage = true, new(storageOf(table, metastore.Partition{}))
		return file
	}
	file.Name, file.Columns = file.Name+".parquet", fileColumns(table)
	for i := range min(len(written.Stats), len(file.Columns)) {
		file.Columns[i].Stats = &written.Stats[i]
	}
	return file
}

func fileColumns(table *metastore.Table) []metastore.FileColumn {
	columns := make([]metastore.FileColumn, len(table.Columns))
	for i, column := range table.Columns {
		columns[i] = metastore.FileColumn{ID: column.ID, Name: column.Name, Type: column.Type}
	}
	return columns
}

// planAny plans the job of any statement, and returns nil for one that has none.
func (x *execution) planAny(ctx context.Context, statement ast.Statement) (*work, error) {
	switch statement := statement.(type) {
	case *ast.Query, *ast.Update, *ast.Delete, *ast.Merge:
		planned, err := x.plan(ctx, statement)
		return &work{Statement: planned, needs: neededToWrite(statement)}, err
	case *ast.Insert:
		return x.planInsert(ctx, statement)
	case *ast.CreateTable:
		if statement.Query != nil {
			return x.planCreateAs(ctx, statement)
		}
	}
	return nil, nil
}
