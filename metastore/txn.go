// Package metastore keeps schemas, tables, partitions and the files of managed tables in the journal, and changes them in
// transactions that carry the matching changes to the DFS. It leaves names' resolution, privileges and formats to engine.
package metastore

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"time"

	"skep/dfs"
	"skep/internal/journal"
	"skep/sql/sqlerr"
)

// Store is the metastore as one master serves it.
type Store struct {
	journal *journal.Journal
	fs      *dfs.FS
	decoded decodedTables
	// turns line up this master's commits to a table, which would otherwise race for its next version and start again.
	turns [64]chan struct{}
}

// New opens the metastore, and has the DFS refuse changes to managed tables' folders.
func New(j *journal.Journal, fs *dfs.FS) *Store {
	fs.SetGuard(folderGuard{})
	s := &Store{journal: j, fs: fs}
	for i := range s.turns {
		s.turns[i] = make(chan struct{}, 1)
	}
	return s
}

// Txn is a snapshot with a private list of changes. It is for one goroutine, and must be committed or rolled back.
//
// Each change is applied at once to a draft, which later reads see. Commit applies them all again to the newest state, so
// that writers meet only where a change has asked that something stay as the snapshot has it. After an error the draft may
// hold half a change: the transaction must be rolled back, wholly or to a Mark.
type Txn struct {
	store    *Store
	snapshot *dfs.Snapshot
	draft    *journal.Txn
	changes  []change
	staging  *dfs.Staging
	// receipts holds this transaction's new files, by the identity of their content.
	receipts map[string][]byte
	holders  int
	// origins holds the tables that the transaction has changed or depends on, as it first saw them.
	origins         map[ID]*Table
	user, operation string
}

type change struct {
	// subject names, for a message, what must not have changed.
	subject  string
	requires []journal.Condition
	apply    func(*writer) error
	// reads is a partition whose files must be the snapshot's.
	reads     *partitionID
	operation string
}

// writer is where a change is applied: to the draft, or to the commit.
type writer struct {
	*journal.Txn
	store   *Store
	fs      *dfs.FS
	isDraft bool
	now     int64
	// operation is that of the change being applied.
	operation string
	edits     map[ID]*edit
	untidy    map[string]bool
}

func (s *Store) writer(txn *journal.Txn, isDraft bool) *writer {
	return &writer{Txn: txn, store: s, fs: s.fs, isDraft: isDraft, now: time.Now().UnixMicro(), untidy: map[string]bool{}}
}

// Attribute says who makes the changes that follow, and by what operation, for the tables' history.
func (t *Txn) Attribute(user, operation string) { t.user, t.operation = user, operation }

func (t *Txn) noteOrigin(table *Table) {
	if t.origins == nil {
		t.origins = map[ID]*Table{}
	}
	t.origins[table.ID] = cmp.Or(t.origins[table.ID], table)
}

// Begin starts a transaction that sees every acknowledged commit.
func (s *Store) Begin(ctx context.Context) (*Txn, error) {
	snapshot, err := s.fs.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return &Txn{store: s, snapshot: snapshot, holders: 1}, nil
}

// State is the journal as the transaction sees it.
func (t *Txn) State() journal.Reader {
	if t.draft != nil {
		return t.draft
	}
	return t.snapshot.View
}

func (t *Txn) record(c change) error {
	if t.draft == nil {
		t.draft = t.snapshot.View.Begin()
	}
	c.operation = cmp.Or(c.operation, t.operation)
	t.changes = append(t.changes, c)
	if c.apply == nil {
		return nil
	}
	return c.apply(t.store.writer(t.draft, true))
}

// Carry adds another package's writes to the transaction. apply runs now, and again on the newest state at the commit.
func (t *Txn) Carry(subject string, apply func(*journal.Txn) error) error {
	return t.record(change{subject: subject, apply: func(w *writer) error { return apply(w.Txn) }})
}

func (t *Txn) unchanged(keys ...string) []journal.Condition {
	conditions := make([]journal.Condition, len(keys))
	for i, key := range keys {
		conditions[i] = t.snapshot.View.Unchanged(key)
	}
	return conditions
}

// Mark is a point in a transaction. Its zero value is the start.
type Mark int

// Mark returns the present point.
func (t *Txn) Mark() Mark { return Mark(len(t.changes)) }

// RollbackTo undoes the changes since a mark.
func (t *Txn) RollbackTo(mark Mark) error {
	kept := t.changes[:mark]
	t.draft, t.changes = nil, nil
	for _, c := range kept {
		if err := t.record(c); err != nil {
			return err
		}
	}
	return nil
}

// Conflict is the error of a transaction that another has overtaken.
func Conflict(subject string) error {
	return sqlerr.New(sqlerr.SerializationFailure, "could not serialize access: %s was changed by another transaction", subject).
		WithHint("Run the transaction again.")
}

// Commit publishes every change in one journal entry, or none, and ends the transaction.
func (t *Txn) Commit(ctx context.Context) error {
	defer t.Rollback()
	if len(t.changes) == 0 {
		return nil
	}
	var wanted [len(t.store.turns)]bool
	for id := range t.origins {
		wanted[int(id)%len(wanted)] = true
	}
	for i, turn := range &t.store.turns {
		if !wanted[i] {
			continue
		}
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return t.store.journal.Update(ctx, t.replay)
}

func (t *Txn) replay(txn *journal.Txn) error {
	for _, c := range t.changes {
		for _, required := range c.requires {
			observe := txn.Base().Unchanged
			if required.Prefix {
				observe = txn.Base().PrefixUnchanged
			}
			if observe(required.Key) != required {
				return Conflict(c.subject)
			}
			txn.Require(required)
		}
	}
	w := t.store.writer(txn, false)
	if err := t.rewindCompactions(w); err != nil {
		return err
	}
	for _, c := range t.changes {
		if c.apply == nil {
			continue
		}
		w.operation = c.operation
		// It worked on the draft, so a path that is now missing or taken is another's doing.
		if err := c.apply(w); errors.Is(err, dfs.ErrNotFound) || errors.Is(err, dfs.ErrExists) {
			return Conflict(c.subject)
		} else if err != nil {
			return err
		}
	}
	return w.recordVersions(t.user)
}

// Rollback ends the transaction, and gives up the files that it has not published. It does nothing after Commit.
func (t *Txn) Rollback() {
	if t.store == nil {
		return
	}
	if t.staging != nil {
		t.staging.Close()
	}
	t.store, t.changes, t.draft = nil, nil, nil
	t.release()
}

// Hold keeps the snapshot's files readable after the transaction has ended, until release is called.
func (t *Txn) Hold() (release func()) {
	t.holders++
	return t.release
}

func (t *Txn) release() {
	if t.holders--; t.holders == 0 {
		t.snapshot.Release()
	}
}

func (t *Txn) stage(ctx context.Context) (err error) {
	if t.staging == nil {
		t.staging, err = t.store.fs.Stage(ctx, dfs.Layout{})
	}
	return err
}

// StagingToken lets tasks write files that this transaction can publish.
func (t *Txn) StagingToken(ctx context.Context) ([]byte, error) {
	if err := t.stage(ctx); err != nil {
		return nil, err
	}
	return t.staging.Token(), nil
}

// Lease returns a condition that stops holding soon after the transaction has ended, or its master has been lost.
func (t *Txn) Lease(ctx context.Context) (journal.Condition, error) {
	if err := t.stage(ctx); err != nil {
		return journal.Condition{}, err
	}
	return t.staging.IsOpen(), nil
}

// Upload stores each stream as a file that this transaction can publish, and returns the receipts.
func (t *Txn) Upload(ctx context.Context, count int, write func(i int, file io.Writer) error) ([][]byte, error) {
	token, err := t.StagingToken(ctx)
	if err != nil {
		return nil, err
	}
	output, receipts := t.store.fs.Client().Stage(ctx, token), make([][]byte, count)
	for i := range receipts {
		file, err := output.Create()
		if err != nil {
			return nil, err
		}
		if err = write(i, file); err == nil {
			receipts[i], err = file.Finish()
		}
		if err != nil {
			file.Abort()
			return nil, err
		}
	}
	return receipts, output.Sync()
}

func (t *Txn) remember(receipt []byte) (dfs.Content, error) {
	content, err := dfs.ReceiptContent(receipt)
	if t.receipts == nil {
		t.receipts = map[string][]byte{}
	}
	t.receipts[content.Identity()] = receipt
	return content, err
}

// Locate finds the blocks of a file that the transaction sees, its own new ones included.
func (t *Txn) Locate(content dfs.Content) (dfs.Location, error) {
	if receipt := t.receipts[content.Identity()]; receipt != nil {
		return dfs.LocateStaged(receipt)
	}
	return t.store.fs.Locate(content)
}

// Tree reads the DFS as the transaction sees it.
func (t *Txn) Tree(who dfs.Principal) dfs.Tree { return dfs.NewTree(t.State(), who) }

// Editor changes the DFS within a transaction.
type Editor struct {
	*dfs.Editor
	isDraft bool
}

// Publish gives a staged file a name.
func (e Editor) Publish(name string, receipt []byte) (dfs.Status, error) {
	if e.isDraft {
		return e.Preview(name, receipt)
	}
	return e.Editor.Publish(name, receipt)
}

// Discard moves a path to the trash or, with purge, deletes it.
func (e Editor) Discard(name string, purge bool) error {
	if purge {
		return e.Remove(name, true)
	}
	_, err := e.Trash(name)
	return err
}

// EditFiles changes the DFS outside managed tables' folders. edit runs now and again at the commit, and may publish the
// given receipts.
func (t *Txn) EditFiles(who dfs.Principal, subject string, receipts [][]byte, edit func(Editor) error) error {
	for _, receipt := range receipts {
		if _, err := t.remember(receipt); err != nil {
			return err
		}
	}
	return t.record(change{subject: subject, apply: func(w *writer) error { return edit(Editor{w.fs.Edit(w.Txn, who), w.isDraft}) }})
}

// folders edits the folders of managed tables. They are the system's: users read a table through SQL, by its grants.
func (w *writer) folders() Editor { return Editor{w.fs.Edit(w.Txn, dfs.System).Unguarded(), w.isDraft} }

// stamp notes that an object has changed. It reads nothing, so that appends do not meet here.
func (w *writer) stamp(id ID) { w.Put(id.key(stampPrefix), []byte(rand.Text())) }
