package engine

import (
	"context"
	"slices"
	"time"

	"skep/engine/storage"
	"skep/internal/audit"
	"skep/metastore"
	"skep/sql/ast"
	"skep/sql/sqlerr"
)

// State says where a session stands. The values are those of PostgreSQL's ReadyForQuery.
type State byte

// The states of a session.
const (
	Idle          State = 'I'
	InTransaction State = 'T'
	Failed        State = 'E'
)

// transaction lasts from BEGIN to its end or, without BEGIN, until the next Sync.
type transaction struct {
	// store is nil until a statement looks at the catalog, which fixes the snapshot.
	store                      *metastore.Txn
	explicit, failed, readOnly bool
	// used is set once a statement has run, rather than been prepared.
	used bool
	// audited is set once the audit log shows one of its statements as pending.
	audited bool
	// initial is the settings to return to on a rollback, and lasting those after a commit: without SET LOCAL.
	initial, lasting *settings
	savepoints       []savepoint
	// uploads are its writes to S3.
	uploads []*storage.Upload
}

type savepoint struct {
	name             string
	mark             metastore.Mark
	current, lasting *settings
	readOnly         bool
}

// State reports whether a transaction block is open.
func (s *Session) State() State {
	switch {
	case s.txn == nil || !s.txn.explicit:
		return Idle
	case s.txn.failed:
		return Failed
	}
	return InTransaction
}

// IdleLimit is how long the client may now stay silent, or zero for ever. A transaction keeps deleted files from being freed.
func (s *Session) IdleLimit() time.Duration {
	if s.txn == nil {
		return 0
	}
	return s.settings.idleTimeout
}

// CheckUsable fails if the transaction has.
func (s *Session) CheckUsable() error {
	if s.State() == Failed {
		return sqlerr.New(sqlerr.InFailedTransaction, "current transaction is aborted, commands ignored until end of transaction block")
	}
	return nil
}

// Fail notes that a statement, or the sending of its rows, went wrong.
func (s *Session) Fail() {
	if s.State() == Idle {
		s.rollback()
	} else {
		s.txn.failed = true
	}
}

// Sync commits the statements since the last Sync, unless they are in a transaction block.
func (s *Session) Sync(ctx context.Context) error {
	if s.State() != Idle {
		return nil
	}
	return s.commit(ctx)
}

func (s *Session) ensureTransaction() {
	if s.txn == nil {
		s.txn = &transaction{initial: s.settings, lasting: s.settings, readOnly: s.settings.readOnly}
	}
}

// snapshot returns the transaction's view of the catalog.
func (s *Session) snapshot(ctx context.Context) (*metastore.Txn, error) {
	var err error
	if s.txn.store == nil {
		s.txn.store, err = s.engine.store.Begin(ctx)
	}
	return s.txn.store, err
}

func (s *Session) commit(ctx context.Context) error {
	txn := s.txn
	if txn == nil {
		return nil
	}
	if txn.store != nil {
		if err := txn.store.Commit(ctx); err != nil {
			s.rollback()
			return err
		}
	}
	s.closeCursors(func(cursor *Cursor) bool { return !cursor.hold })
	s.auditEnd(audit.OK)
	s.settleUploads(txn)
	s.txn, s.settings = nil, txn.lasting
	return nil
}

func (s *Session) rollback() {
	txn := s.txn
	if txn == nil {
		return
	}
	s.closeCursors(func(cursor *Cursor) bool { return cursor.owner == txn })
	if txn.store != nil {
		txn.store.Rollback()
	}
	s.auditEnd(audit.RolledBack)
	s.settleUploads(txn)
	s.txn, s.settings = nil, txn.initial
}

func (x *execution) controlTransaction(ctx context.Context, statement *ast.Transaction) (*Result, error) {
	switch statement.Action {
	case ast.Begin:
		if x.txn.explicit {
			x.notify(sqlerr.New(sqlerr.ActiveTransaction, "there is already a transaction in progress"))
		}
		x.txn.explicit = true
		return done("BEGIN"), x.setAccessMode(statement.ReadOnly)
	case ast.SetTransaction:
		return done("SET"), x.setAccessMode(statement.ReadOnly)
	case ast.SetTransactionDefaults:
		if statement.ReadOnly == nil {
			return done("SET"), nil
		}
		return x.set(&ast.Set{Name: "default_transaction_read_only", Value: onOff(*statement.ReadOnly)})
	case ast.Commit, ast.Rollback:
		if !x.txn.explicit {
			x.notify(sqlerr.New(sqlerr.NoActiveTransaction, "there is no transaction in progress"))
		}
		if statement.Action == ast.Commit && !x.txn.failed {
			return done("COMMIT"), x.commit(ctx)
		}
		x.rollback()
		return done("ROLLBACK"), nil
	}
	return x.useSavepoint(statement)
}

func (x *execution) setAccessMode(readOnly *bool) error {
	if readOnly == nil {
		return nil
	}
	if x.txn.readOnly && !*readOnly && x.txn.store != nil {
		return sqlerr.New(sqlerr.ActiveTransaction, "READ WRITE must be set before any query")
	}
	x.txn.readOnly = *readOnly
	return nil
}

func (x *execution) useSavepoint(statement *ast.Transaction) (*Result, error) {
	txn := x.txn
	if !txn.explicit {
		return nil, sqlerr.New(sqlerr.NoActiveTransaction, "savepoints can only be used in transaction blocks")
	}
	if txn.audited {
		// Savepoints decide which of the pending statements a commit keeps.
		x.writer = &x.parsed
	}
	if statement.Action == ast.Savepoint {
		point := savepoint{name: statement.Savepoint, current: x.settings, lasting: txn.lasting, readOnly: txn.readOnly}
		if txn.store != nil {
			point.mark = txn.store.Mark()
		}
		txn.savepoints = append(txn.savepoints, point)
		return done("SAVEPOINT"), nil
	}
	for i, point := range slices.Backward(txn.savepoints) {
		switch {
		case point.name != statement.Savepoint:
		case statement.Action == ast.ReleaseSavepoint:
			txn.savepoints = txn.savepoints[:i]
			for _, cursor := range x.cursors {
				cursor.depth = min(cursor.depth, i)
			}
			return done("RELEASE"), nil
		default:
			return done("ROLLBACK"), x.rollBackTo(i)
		}
	}
	return nil, sqlerr.New(sqlerr.InvalidSavepoint, "savepoint %q does not exist", statement.Savepoint)
}

func (x *execution) rollBackTo(index int) error {
	txn, point := x.txn, x.txn.savepoints[index]
	x.closeCursors(func(cursor *Cursor) bool { return cursor.owner == txn && cursor.depth > index })
	txn.savepoints, txn.failed = txn.savepoints[:index+1], false
	x.settings, txn.lasting, txn.readOnly = point.current, point.lasting, point.readOnly
	if txn.store == nil {
		return nil
	}
	return txn.store.RollbackTo(point.mark)
}
