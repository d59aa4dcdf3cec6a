package dfs

import (
	"context"
	"crypto/rand"
	"fmt"
	"path"

	"skep/dfs/block"
	"skep/dfs/placement"
	"skep/internal/codec"
	"skep/internal/journal"
	"skep/internal/roster"
	"skep/internal/rpc"
)

// Staging is the right to write nameless files and publish them. One commit opens it; the files cost none.
//
// It is leased to this master. When it is closed, or the master is lost, the leader ends it with a commit. From then on
// nothing of it can be published, not even by a commit that was already on its way, and only then are its unpublished
// blocks deleted.
type Staging struct {
	fs     *FS
	name   string
	epoch  journal.Index
	layout Layout
}

type token struct {
	Staging string
	Layout  Layout
	Permit  block.Permit
}

type receipt struct {
	Staging string
	Epoch   journal.Index
	Layout  Layout
	Blocks  []block.Located
}

// Stage opens a staging for files with the given layout.
func (fs *FS) Stage(ctx context.Context, layout Layout) (*Staging, error) {
	if err := layout.Check(); err != nil {
		return nil, err
	}
	s := &Staging{fs: fs, name: rand.Text(), layout: layout.or(fs.config.Layout)}
	fs.mu.Lock()
	fs.stagings[s.name] = struct{}{}
	fs.mu.Unlock()
	open := journal.Write{Key: stagingPrefix + s.name, Value: []byte(fs.config.Journal.NodeID())}
	var err error
	if s.epoch, err = fs.config.Journal.Commit(ctx, journal.Batch{Writes: []journal.Write{open}}); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close gives up the files that have not been published. It is right after any commit, whatever its outcome.
func (s *Staging) Close() {
	s.fs.mu.Lock()
	defer s.fs.mu.Unlock()
	delete(s.fs.stagings, s.name)
}

// IsOpen holds until the leader has ended the staging.
func (s *Staging) IsOpen() journal.Condition {
	return journal.Condition{Key: stagingPrefix + s.name, Version: s.epoch}
}

// Token is what a task needs to write files: see Client.Stage. It lists the workers that are live now.
func (s *Staging) Token() []byte {
	permit := block.Permit{
		Epoch: uint64(s.epoch), BlockSize: s.layout.BlockSize, Replicas: s.layout.Replication, MinReplicas: 1,
		Addresses: map[string]rpc.Address{},
	}
	registered := 0
	for _, worker := range s.fs.config.Roster.Workers() {
		if worker.Retiring || worker.Replaced {
			continue
		}
		if registered++; worker.Health == roster.Live {
			permit.Workers = append(permit.Workers, asPlace(worker))
			permit.Addresses[worker.ID] = worker.Address
		}
	}
	if registered >= 3 {
		permit.MinReplicas = min(2, permit.Replicas)
	}
	return codec.Encode(token{s.name, s.layout, permit})
}

func asPlace(worker roster.Worker) placement.Worker {
	return placement.Worker{
		ID: worker.ID, Rack: worker.Rack, Free: worker.Space.Free, Stored: worker.Stored,
		Reachable: worker.Health == roster.Live, Counts: worker.Health != roster.Dead && !worker.Retiring,
	}
}

// ReceiptContent returns the content of a staged file, which is the same once it is published.
func ReceiptContent(encoded []byte) (Content, error) {
	staged, err := decodeReceipt(encoded)
	return staged.content(), err
}

func decodeReceipt(encoded []byte) (receipt, error) {
	staged, err := codec.Decode[receipt](encoded)
	if err != nil {
		return staged, fmt.Errorf("malformed receipt of a staged file: %w", err)
	}
	return staged, nil
}

func (r receipt) content() (content Content) {
	for _, located := range r.Blocks {
		content = append(content, located.Block)
	}
	return content
}

// Publish gives a staged file a name that is free, and makes the folders above it.
func (e *Editor) Publish(name string, stagedReceipt []byte) (Status, error) {
	staged, err := decodeReceipt(stagedReceipt)
	if err != nil {
		return Status{}, err
	}
	file, err := e.create(name, staged.Layout, staged.content())
	if err != nil {
		return file, err
	}
	return file, e.adopt(file.Path, staged)
}

// CreateEmpty makes an empty file, and the folders above it.
func (e *Editor) CreateEmpty(name string) (Status, error) {
	return e.create(name, e.fs.config.Layout, nil)
}

func (e *Editor) create(name string, layout Layout, content Content) (Status, error) {
	way, err := e.follow(name)
	if err == nil && way.exists() {
		err = failAt(ErrExists, way.path)
	}
	if err == nil {
		err = e.checkChange("create file", way.path)
	}
	if err == nil {
		way, err = e.makeFolders(way, path.Dir(way.path), 0)
	}
	if err == nil {
		err = e.who.May(Write|Execute, way.last())
	}
	if err != nil {
		return Status{}, err
	}
	file := e.newAttributes(way.last(), closedAtTheTop(way.last(), way.path, FileMode))
	file.Layout, file.Content, file.Accessed = layout, content, e.now
	way, err = e.link(way, file, Usage{1, file.space()})
	return way.last(), err
}

// adopt records a staged file's blocks.
func (e *Editor) adopt(name string, staged receipt) error {
	key := stagingPrefix + staged.Staging
	if _, open := e.txn.Get(key); !open || e.txn.Base().Version(key) != staged.Epoch {
		return fail(ErrExpired, name, "cannot publish %s: %s", name, ErrExpired)
	}
	for _, located := range staged.Blocks {
		key := blockKey(located.Block.ID)
		if _, taken := e.txn.Get(key); taken {
			return fail(ErrExists, name, "cannot publish %s: its data has been published before", name)
		}
		record := blockRecord{Size: located.Block.Size, Replication: staged.Layout.Replication}
		for _, holder := range located.Holders {
			record.Holders = append(record.Holders, holder.Worker)
		}
		e.txn.Put(key, codec.Encode(record))
	}
	return nil
}

// Preview is Publish for a draft: a transaction that is never committed, and whose view may be older than the staging.
func (e *Editor) Preview(name string, stagedReceipt []byte) (Status, error) {
	staged, err := decodeReceipt(stagedReceipt)
	if err != nil {
		return Status{}, err
	}
	return e.create(name, staged.Layout, staged.content())
}
