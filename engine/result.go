package engine

import (
	"context"
	"errors"
	"iter"
	"strconv"
	"time"

	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/ast"
	"skep/sql/parser"
	"skep/sql/sqlerr"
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

// Cursor reads a result piece by piece. The query waits between pieces, on the snapshot that it started with.
type Cursor struct {
	result *Result
	next   func() (*vector.Batch, error, bool)
	stop   func()
	cancel context.CancelFunc
	// pending is the batch that the producer waits on, and position the first of its rows that has not been read.
	pending  *vector.Batch
	position int
	err      error

	// hold lets a declared cursor outlive owner, its transaction, and depth counts the savepoints before it.
	hold    bool
	owner   *transaction
	depth   int
	release func()
}

var errCursorClosed = sqlerr.New(sqlerr.QueryCanceled, "the cursor was closed")

// Open returns a cursor over the rows, which must be closed.
func (r *Result) Open() *Cursor {
	produce := r.produce
	ctx, cancel := context.WithCancel(context.Background())
	next, stop := iter.Pull2(func(yield func(*vector.Batch, error) bool) {
		err := produce(ctx, func(batch *vector.Batch) error {
			if !yield(batch, nil) {
				return errCursorClosed
			}
			return nil
		})
		if err != nil && !errors.Is(err, errCursorClosed) {
			yield(nil, err)
		}
	})
	r.produce = nil
	return &Cursor{result: r, next: next, stop: stop, cancel: cancel}
}

// Fetch returns the next rows, or all that are left if count is negative.
func (c *Cursor) Fetch(ctx context.Context, count int64, command string) *Result {
	source := c.result
	return &Result{
		Columns: source.Columns, Style: source.Style, Command: command, counted: source.counted,
		session: source.session, ctx: ctx, deadline: source.session.deadline(),
		produce: func(ctx context.Context, receive func(*vector.Batch) error) error {
			defer context.AfterFunc(ctx, c.cancel)()
			return c.read(count, receive)
		},
	}
}

func (c *Cursor) read(count int64, receive func(*vector.Batch) error) error {
	for count != 0 && c.err == nil {
		if c.pending == nil || c.position == c.pending.Len {
			var more bool
			if c.pending, c.err, more = c.next(); !more {
				break
			}
			c.position = 0
			continue
		}
		n := c.pending.Len - c.position
		if count > 0 {
			n = int(min(int64(n), count))
			count -= int64(n)
		}
		piece := vector.NewBatch(c.pending.Types())
		piece.Slice(c.pending, c.position, c.position+n)
		c.position += n
		if err := receive(piece); err != nil {
			return err
		}
	}
	return c.err
}

// Close stops the query.
func (c *Cursor) Close() {
	c.cancel()
	c.stop()
}
