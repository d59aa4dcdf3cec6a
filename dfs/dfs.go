// Package dfs is the distributed file system: a namespace in the journal, over the immutable blocks of package block.
//
// Reading needs only a journal view, and changing only a journal transaction, so a change to files can share one commit
// with a change to tables. Data is written first, without a name, under a Staging; a commit then publishes it.
package dfs

import (
	"cmp"
	"context"
	"log/slog"
	"sync"

	"skep/dfs/block"
	"skep/internal/journal"
	"skep/internal/roster"
	"skep/internal/vfs"
)

// Defaults for new files.
const (
	DefaultReplication = 3
	DefaultBlockSize   = 128 << 20
	MinBlockSize       = 4 << 10
	MaxBlockSize       = 4 << 30
	MaxReplication     = 512
)

// Config describes a master's file system. Journal, Roster and Client are required.
type Config struct {
	Journal *journal.Journal
	Roster  *roster.Roster
	Client  *block.Client
	Clock   vfs.Clock
	Layout  Layout
	Upkeep  UpkeepConfig
	Logger  *slog.Logger
}

// Layout says how a file is stored. Zero fields mean the defaults.
type Layout struct {
	Replication int   `cbor:"1,keyasint,omitempty"`
	BlockSize   int64 `cbor:"2,keyasint,omitempty"`
}

func (l Layout) or(defaults Layout) Layout {
	return Layout{cmp.Or(l.Replication, defaults.Replication), cmp.Or(l.BlockSize, defaults.BlockSize)}
}

// Check refuses values outside the limits.
func (l Layout) Check() error {
	if l.Replication < 0 || l.Replication > MaxReplication {
		return fail(ErrInvalid, "", "replication must be between 1 and %d, not %d", MaxReplication, l.Replication)
	}
	if l.BlockSize != 0 && (l.BlockSize < MinBlockSize || l.BlockSize > MaxBlockSize || l.BlockSize%block.ChunkBytes != 0) {
		return fail(ErrInvalid, "", "the block size must be a multiple of %d between 4 KiB and 4 GiB, not %d", block.ChunkBytes, l.BlockSize)
	}
	return nil
}

// Guard protects paths that belong to something above the file system, such as a managed table.
type Guard interface {
	// CheckChange is asked before a path is created, written, or moved or removed with all that is below it. What it reads
	// from state becomes a condition of the commit.
	CheckChange(state journal.Reader, path string) error
}

// FS is the file system as one master serves it. It is safe for concurrent use.
type FS struct {
	config Config
	guard  Guard
	upkeep *upkeep

	mu       sync.Mutex
	pins     map[journal.Index]int
	stagings map[string]struct{}
}

// New returns a master's file system. The caller runs Upkeep in the background.
func New(config Config) *FS {
	config.Clock = cmp.Or[vfs.Clock](config.Clock, vfs.SystemClock{})
	config.Logger = cmp.Or(config.Logger, slog.Default())
	config.Layout = config.Layout.or(Layout{DefaultReplication, DefaultBlockSize})
	fs := &FS{config: config, pins: map[journal.Index]int{}, stagings: map[string]struct{}{}}
	fs.upkeep = newUpkeep(fs)
	claimsMethod.Handle(config.Journal.Node(), fs.serveClaims)
	balanceMethod.Handle(config.Journal.Node(), fs.upkeep.balance)
	replacedMethod.Handle(config.Journal.Node(), fs.serveReplaced)
	block.LocateMethod.Handle(config.Journal.Node(), fs.serveLocate)
	return fs
}

// SetGuard installs the guard. Call it before the file system is used.
func (fs *FS) SetGuard(guard Guard) { fs.guard = guard }

// Client is this process's access to blocks.
func (fs *FS) Client() Client { return Client{fs.config.Client} }

// Look returns the namespace as it is now. To read files' contents, use a Snapshot.
func (fs *FS) Look(ctx context.Context, who Principal) (Tree, error) {
	view, err := fs.config.Journal.Sync(ctx)
	return NewTree(view, who), err
}

// Update makes the changes of change in one commit. It may run change several times.
func (fs *FS) Update(ctx context.Context, who Principal, change func(*Editor) error) error {
	return fs.config.Journal.Update(ctx, func(txn *journal.Txn) error { return change(fs.Edit(txn, who)) })
}

// Snapshot is a view of the journal whose files stay readable, even if they are removed, until it is released.
type Snapshot struct {
	View *journal.View

	fs     *FS
	pinned journal.Index
	once   sync.Once
}

// Snapshot returns a view with every acknowledged commit. It writes nothing.
func (fs *FS) Snapshot(ctx context.Context) (*Snapshot, error) {
	// The pin comes before the view, so that no collection can fall between them.
	fs.mu.Lock()
	snapshot := &Snapshot{fs: fs, pinned: fs.config.Journal.View().Index()}
	fs.pins[snapshot.pinned]++
	fs.mu.Unlock()
	var err error
	if snapshot.View, err = fs.config.Journal.Sync(ctx); err != nil {
		snapshot.Release()
		return nil, err
	}
	return snapshot, nil
}

// Release lets removed files be collected. It may be called again.
func (s *Snapshot) Release() {
	s.once.Do(func() {
		s.fs.mu.Lock()
		defer s.fs.mu.Unlock()
		if s.fs.pins[s.pinned]--; s.fs.pins[s.pinned] == 0 {
			delete(s.fs.pins, s.pinned)
		}
	})
}
