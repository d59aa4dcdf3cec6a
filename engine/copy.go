package engine

import (
	"context"
	"io"

	"skep/dfs"
	"skep/exec/files"
	"skep/exec/format/parquet"
	"skep/exec/vector"
	"skep/internal/auth"
	"skep/planner/catalog"
	"skep/sql/ast"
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

// copyFrom gathers the client's rows in a staged file that is never published, and inserts them from there. Defaults,
// constraints and partitions are thereby INSERT's.
func (x *execution) copyFrom(ctx context.Context, statement *ast.Copy) (*Result, error) {
	if x.client.CopyIn == nil {
		return nil, sqlerr.Unsupported("COPY FROM STDIN on this connection")
	}
	table, err := x.baseTable(statement.Table, auth.Insert)
	if err == nil {
		err = x.checkWritable()
	}
	if err != nil {
		return nil, err
	}
	names := statement.Columns
	if names == nil {
		names = columnNames(table.AllColumns())
	}
	source := &catalog.Table{Name: "stdin", Dialect: x.settings.dialect}
	var fields []types.Field
	for i, name := range names {
		column := findColumn(table, name)
		if column == nil {
			return nil, undefinedColumn(table, name)
		}
		fields = append(fields, types.Field{Name: name, Type: column.Type})
		source.Columns = append(source.Columns, catalog.Column{Column: files.Column{ID: int32(i + 1), Name: name, Type: column.Type}})
	}
	// The client sends its rows only once.
	x.irreversible = true
	file, err := x.stageRows(ctx, source, func(receive func(*vector.Batch) error) error {
		return x.client.CopyIn(ctx, fields, statement.Options, receive)
	})
	if err != nil {
		return nil, err
	}
	contents := &catalog.Contents{Partitions: []catalog.Partition{{Files: []catalog.File{file}}}}
	source.Contents = func(context.Context) (*catalog.Contents, error) { return contents, nil }
	query := selectFrom(&ast.Star{}, &ast.Table{ObjectName: x.addSynthetic(source)}, nil)
	result, err := x.write(ctx, &ast.Insert{Targets: []ast.InsertTarget{{Table: statement.Table, Columns: names, Query: query}}})
	if err != nil {
		return nil, err
	}
	return wrote("COPY", result.Rows), nil
}

func (x *execution) stageRows(ctx context.Context, source *catalog.Table, produce func(receive func(*vector.Batch) error) error) (catalog.File, error) {
	const maxBuffered = 32 << 20
	var columns []files.Column
	for _, column := range source.Columns {
		columns = append(columns, column.Column)
	}
	var staged catalog.File
	receipts, err := x.store.Upload(ctx, 1, func(_ int, file io.Writer) error {
		writer := parquet.NewWriter(file, columns, files.Format{})
		err := produce(func(batch *vector.Batch) error {
			staged.Rows += int64(batch.Len)
			if err := writer.Write(batch); err != nil || writer.Buffered() < maxBuffered {
				return err
			}
			return writer.Flush()
		})
		if err == nil {
			_, err = writer.Close()
		}
		return err
	})
	if err != nil {
		return staged, err
	}
	staged.Ref, err = stagedRef(source.Name, receipts[0])
	return staged, err
}

// stagedRef lets a file be read before it is published.
func stagedRef(name string, receipt []byte) (files.Ref, error) {
	content, err := dfs.ReceiptContent(receipt)
	if err != nil {
		return files.Ref{}, err
	}
	location, err := dfs.LocateStaged(receipt)
	return files.Ref{Path: name, Identity: content.Identity(), Size: content.Size(), Locator: location.Locator()}, err
}
