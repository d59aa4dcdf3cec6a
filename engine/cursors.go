package engine

import (
	"context"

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
