package engine

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"skep/engine/storage"
	"skep/exec/files"
	"skep/exec/job"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/internal/auth"
	"skep/planner"
	"skep/planner/catalog"
	"skep/sql/ast"
	"skep/sql/dialect"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// CopyIn asks the client for rows of the given columns, and passes each batch to receive, which does not keep it.
type CopyIn func(ctx context.Context, columns []types.Field, options ast.CopyOptions, receive func(*vector.Batch) error) error

func (x *execution) copyRows(ctx context.Context, statement *ast.Copy) (*Result, error) {
	if statement.From {
		return x.copyFrom(ctx, statement)
	}
	query := statement.Query
	if query == nil {
		query = selectFrom(&ast.Star{At: statement.At}, &ast.Table{ObjectName: statement.Table}, nil)
		if block := query.Body.(*ast.Select); statement.Columns != nil {
			block.Items = nil
			for _, name := range statement.Columns {
				block.Items = append(block.Items, ast.SelectItem{Expr: &ast.Name{At: statement.At, Parts: []string{name}}})
			}
		}
	}
	result, err := x.query(ctx, query)
	if err != nil {
		return nil, err
	}
	result.Command, result.Copy = "COPY", &statement.Options
	return result, nil
}

// copyFrom gathers the client's rows in staged files. Unless those can be published as they are, it inserts the rows from
// there, so that defaults, constraints and partitions are INSERT's.
func (x *execution) copyFrom(ctx context.Context, statement *ast.Copy) (*Result, error) {
	if x.client.CopyIn == nil {
		return nil, sqlerr.Unsupported("COPY FROM STDIN on this connection")
	}
	table, err := x.baseTable(statement.Table, auth.Insert)
	if err != nil {
		return nil, err
	}
	target, err := x.forPlanner(table)
	if err == nil {
		err = x.checkTarget(planner.Write{Table: target}, auth.Insert)
	}
	if err != nil {
		return nil, err
	}
	names := statement.Columns
	if names == nil {
		names = columnNames(table.AllColumns())
	}
	var fields []types.Field
	var columns []files.Column
	for _, name := range names {
		column := findColumn(table, name)
		if column == nil {
			return nil, undefinedColumn(table, name)
		}
		fields = append(fields, types.Field{Name: name, Type: column.Type})
		columns = append(columns, files.Column{ID: column.ID, Name: name, Type: column.Type})
	}
	// The client sends its rows only once.
	x.irreversible = true
	staged, err := x.stageRows(ctx, columns, files.Format{Compression: target.Format.Compression}, func(receive func(*vector.Batch) error) error {
		return x.client.CopyIn(ctx, fields, statement.Options, receive)
	})
	if err != nil {
		return nil, err
	}
	result := wrote("COPY", 0)
	for _, file := range staged {
		result.Rows += file.Rows
	}
	if slices.Equal(names, columnNames(table.AllColumns())) && !table.External && takesAsTheyAre(target, staged) {
		return result, x.applyWrite(ctx, planner.Write{Table: target}, job.WriteResult{Files: staged}, map[string]bool{})
	}
	source, err := stagedTable(columns, staged)
	if err == nil {
		query := selectFrom(&ast.Star{}, &ast.Table{ObjectName: x.addSynthetic(source)}, nil)
		_, err = x.write(ctx, &ast.Insert{Targets: []ast.InsertTarget{{Table: statement.Table, Columns: names, Query: query}}})
	}
	return result, err
}

// takesAsTheyAre reports whether an INSERT of Parquet files with all the table's columns would only write them again.
func takesAsTheyAre(table *catalog.Table, staged []files.Written) bool {
	for c, column := range table.Columns {
		if column.NotNull && slices.ContainsFunc(staged, func(file files.Written) bool { return file.Stats[c].Nulls != 0 }) {
			return false
		}
	}
	return table.PartitionColumns == 0 && table.Format.Text == nil && table.Checks == nil
}

func stagedTable(columns []files.Column, staged []files.Written) (*catalog.Table, error) {
	source, partition := &catalog.Table{Name: "stdin", Dialect: dialect.Postgres}, catalog.Partition{}
	for _, column := range columns {
		source.Columns = append(source.Columns, catalog.Column{Column: column})
	}
	for _, file := range staged {
		ref, err := storage.StagedRef(source.Name, file.Receipt)
		if err != nil {
			return nil, err
		}
		partition.Files = append(partition.Files, catalog.File{Ref: ref, Rows: file.Rows})
	}
	source.Contents = func(context.Context) (*catalog.Contents, error) {
		return &catalog.Contents{Partitions: []catalog.Partition{partition}}, nil
	}
	return source, nil
}

// stageRows writes Parquet files on a goroutine of its own, while produce parses the next rows.
func (x *execution) stageRows(ctx context.Context, columns []files.Column, format files.Format, produce func(receive func(*vector.Batch) error) error) ([]files.Written, error) {
	token, err := x.store.StagingToken(ctx)
	if err != nil {
		return nil, err
	}
	// Enough batches are in flight to cover the encoding of a row group.
	const depth, maxBytesInFlight = 64, 32 << 20
	full, room := make(chan *vector.Batch, depth), semaphore.NewWeighted(maxBytesInFlight)
	spare := make(chan *vector.Batch, depth+2)
	weight := func(batch *vector.Batch) int64 { return min(batch.Size(), maxBytesInFlight) }
	var written []files.Written
	writing, alive := errgroup.WithContext(ctx)
	writing.Go(func() (err error) {
		spec := &plan.Write{Columns: columns, Format: format}
		written, err = job.WriteFiles(ctx, spec, x.engine.files.Stage(ctx, token), func(write func(*vector.Batch) error) error {
			for batch := range full {
				held := weight(batch)
				if err := write(batch); err != nil {
					return err
				}
				if room.Release(held); held < maxBytesInFlight/depth {
					spare <- batch
				}
			}
			return nil
		})
		return err
	})
	err = produce(func(borrowed *vector.Batch) error {
		var batch *vector.Batch
		select {
		case batch = <-spare:
			batch.Reset(0)
		default:
			batch = vector.NewBatch(borrowed.Types())
		}
		batch.Append(borrowed)
		if err := room.Acquire(alive, weight(batch)); err != nil {
			return err
		}
		select {
		case full <- batch:
			return nil
		case <-alive.Done():
			return alive.Err()
		}
	})
	close(full)
	return written, cmp.Or(writing.Wait(), err)
}
