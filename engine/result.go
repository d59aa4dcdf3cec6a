package engine

import (
	"context"
	"strconv"
	"time"

	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/ast"
	"skep/sql/parser"
	"skep/sql/types"
)

// Result is the outcome of a statement. A query has been planned, and runs when its rows are asked for: once, by Stream
// or through Open.
type Result struct {
	// Columns is nil if the statement gives no rows.
	Columns []types.Field
	Style   convert.Style
	Command string
	// Copy is set if the rows are those of COPY TO STDOUT.
	Copy *ast.CopyOptions
	// Rows counts the rows written, or those streamed so far.
	Rows int64

	counted bool
	produce producer
	session *Session
	// ctx and deadline are the statement's.
	ctx      context.Context
	deadline time.Time
	parsed   parser.Parsed
}

// producer hands out batches, each valid until receive returns.
type producer func(ctx context.Context, receive func(*vector.Batch) error) error

func done(command string) *Result { return &Result{Command: command} }

func wrote(command string, rows int64) *Result {
	return &Result{Command: command, Rows: rows, counted: true}
}

// textRows makes a result of text columns.
func textRows(command string, names []string, rows [][]string) *Result {
	columns := make([]types.Field, len(names))
	for i, name := range names {
		columns[i] = types.Field{Name: name, Type: types.String}
	}
	return &Result{Command: command, Columns: columns, produce: func(_ context.Context, receive func(*vector.Batch) error) error {
		batch := &vector.Batch{Len: len(rows)}
		for column := range names {
			v := vector.New(types.String)
			for _, row := range rows {
				v.AppendValue(types.Value{Bytes: row[column]})
			}
			batch.Columns = append(batch.Columns, v)
		}
		return receive(batch)
	}}
}

// textLines makes a result of one text column.
func textLines(command, name string, lines []string) *Result {
	rows := make([][]string, len(lines))
	for i := range lines {
		rows[i] = lines[i : i+1]
	}
	return textRows(command, []string{name}, rows)
}

// Tag is PostgreSQL's command tag. For a query it is complete once the rows have been streamed.
func (r *Result) Tag() string {
	if r.counted {
		return r.Command + " " + strconv.FormatInt(r.Rows, 10)
	}
	return r.Command
}

// Stream passes every row to receive, which must not keep the batch.
func (r *Result) Stream(receive func(*vector.Batch) error) error {
	produce := r.produce
	if r.produce = nil; produce == nil {
		return nil
	}
	err := r.session.guarded(r.ctx, r.deadline, func(ctx context.Context) error {
		return produce(ctx, func(batch *vector.Batch) error {
			r.Rows += int64(batch.Len)
			return receive(batch)
		})
	})
	r.session.auditRefusal(r.parsed, err)
	return err
}
