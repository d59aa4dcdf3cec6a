package engine

import (
	"context"
	"errors"
	"iter"

	"skep/exec/vector"
	"skep/sql/ast"
	"skep/sql/sqlerr"
)

func (s *Session) closeCursors(ended func(*Cursor) bool) {
	for name, cursor := range s.cursors {
		if ended(cursor) {
			cursor.Close()
			cursor.release()
			delete(s.cursors, name)
		}
	}
}

func (s *Session) cursor(name string) (*Cursor, error) {
	if cursor := s.cursors[name]; cursor != nil {
		return cursor, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidCursorName, "cursor %q does not exist", name)
}

// CursorResult describes a declared cursor, or is nil.
func (s *Session) CursorResult(name string) *Result {
	if cursor := s.cursors[name]; cursor != nil {
		return cursor.result
	}
	return nil
}

func (x *execution) declareCursor(ctx context.Context, declare *ast.DeclareCursor) (*Result, error) {
	switch {
	case x.cursors[declare.Name] != nil:
		return nil, sqlerr.New(sqlerr.DuplicateCursor, "cursor %q already exists", declare.Name)
	case !declare.Hold && !x.txn.explicit && x.alone:
		return nil, sqlerr.New(sqlerr.NoActiveTransaction, "DECLARE CURSOR can only be used in transaction blocks").
			WithHint("Say BEGIN first, or declare it WITH HOLD.")
	case len(x.cursors) >= MaxCursors:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a session may have at most %d open cursors", MaxCursors)
	}
	result, err := x.query(ctx, declare.Query)
	if err != nil {
		return nil, err
	}
	result.session, result.Style = x.Session, x.style()
	cursor := result.Open()
	cursor.hold, cursor.owner, cursor.depth = declare.Hold, x.txn, len(x.txn.savepoints)
	cursor.release = x.txn.store.Hold()
	x.cursors[declare.Name] = cursor
	return done("DECLARE CURSOR"), nil
}

func (x *execution) fetch(ctx context.Context, fetch *ast.Fetch) (*Result, error) {
	cursor, err := x.cursor(fetch.Cursor)
	if err != nil {
		return nil, err
	}
	result := cursor.Fetch(ctx, fetch.Count, "FETCH")
	if !fetch.Skip {
		return result, nil
	}
	var skipped int64
	err = result.produce(ctx, func(batch *vector.Batch) error {
		skipped += int64(batch.Len)
		return nil
	})
	return wrote("MOVE", skipped), err
}

func (x *execution) closeCursor(name string) (*Result, error) {
	named, err := x.cursor(name)
	if name != "" && err != nil {
		return nil, err
	}
	x.closeCursors(func(cursor *Cursor) bool { return name == "" || cursor == named })
	return done("CLOSE CURSOR"), nil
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
