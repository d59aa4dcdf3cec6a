package block

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"skep/internal/rpc"
	"skep/internal/vfs"
)

// packet is the next part of a new block. It is written under its final name: no reader knows the ID yet.
type packet struct {
	Block      ID
	Offset     int64
	Data, Sums rpc.Bulk
	Last       bool
}

var (
	packetMethod = rpc.Method[addressed[packet], rpc.None]("block.Packet")
	syncMethod   = rpc.Method[addressed[[]ID], rpc.None]("block.Sync")
)

// upload is a replica from its first packet until its writer has heard that it is durable.
type upload struct {
	mu     sync.Mutex
	writer *replicaWriter // nil once it takes no more packets
	synced chan struct{}
	err    error // set before synced is closed
}

var errNoUpload = errors.New("the worker has restarted, or has given the block up")

func (s *Store) servePacket(_ context.Context, p packet) (rpc.None, error) {
	if err := verify(p.Data, p.Sums, p.Offset); err != nil {
		return rpc.None{}, fmt.Errorf("in transit: %w", err)
	}
	return rpc.None{}, s.accept(p)
}

func (s *Store) accept(p packet) error {
	up, err := s.uploadFor(p)
	if err != nil {
		return asFull(err)
	}
	up.mu.Lock()
	defer up.mu.Unlock()
	writer := up.writer
	if writer == nil || writer.size != p.Offset {
		return errNoUpload
	}
	if err = s.checkRoom(len(p.Data)); err == nil {
		err = writer.write(p.Data, p.Sums)
	}
	if err == nil && p.Last {
		err = writer.writeTrailer()
	}
	if err != nil {
		up.abandon(err)
		// Removing the file now gives its room back. If that fails, it is collected with the staging.
		_ = s.disk.Remove(s.Path(p.Block))
		return asFull(err)
	}
	if p.Last {
		up.writer = nil
		s.stored.Add(fileLength(writer.size))
		s.syncSlots <- struct{}{}
		s.syncing.Go(func() {
			up.err = writer.syncAndClose()
			close(up.synced)
			<-s.syncSlots
		})
	}
	return nil
}

func asFull(err error) error {
	if vfs.IsFull(err) {
		return fmt.Errorf("%w: %w", ErrFull, err)
	}
	return err
}

func (u *upload) abandon(cause error) {
	if u.writer != nil {
		u.err = errors.Join(cause, u.writer.file.Close())
		u.writer = nil
		close(u.synced)
	}
}

func (s *Store) uploadFor(p packet) (*upload, error) {
	s.mu.Lock()
	up := s.uploads[p.Block]
	s.mu.Unlock()
	if up != nil {
		return up, nil
	}
	if p.Offset != 0 {
		return nil, errNoUpload
	}
	if err := s.makeShelf(p.Block); err != nil {
		return nil, err
	}
	// A first packet that arrives late or twice must not empty a finished replica.
	if existing, err := s.disk.Open(s.Path(p.Block)); err == nil {
		return nil, errors.Join(errors.New("the block exists"), existing.Close())
	}
	file, err := s.disk.Create(s.Path(p.Block))
	if err != nil {
		s.doubtShelf(p.Block)
		return nil, err
	}
	up = &upload{writer: &replicaWriter{file: file}, synced: make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.uploads[p.Block], s.unsettled[p.Block] = up, struct{}{}
	return up, nil
}

// awaitDurable returns when the replicas and their names would survive a power cut.
func (s *Store) awaitDurable(ctx context.Context, blocks []ID) (rpc.None, error) {
	folders := map[string]bool{}
	for _, id := range blocks {
		s.mu.Lock()
		up := s.uploads[id]
		s.mu.Unlock()
		if up == nil {
			return rpc.None{}, errNoUpload
		}
		select {
		case <-up.synced:
		case <-ctx.Done():
			return rpc.None{}, ctx.Err()
		}
		if up.err != nil {
			return rpc.None{}, asFull(up.err)
		}
		folders[s.shelf(id)] = true
	}
	for folder := range folders {
		if err := s.disk.SyncDir(folder); err != nil {
			return rpc.None{}, asFull(err)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range blocks {
		delete(s.uploads, id)
	}
	return rpc.None{}, nil
}

func (s *Store) dropUploads(drop func(ID) bool) {
	var dropped []*upload
	s.mu.Lock()
	for id, up := range s.uploads {
		if drop(id) {
			dropped = append(dropped, up)
			delete(s.uploads, id)
		}
	}
	s.mu.Unlock()
	for _, up := range dropped {
		up.mu.Lock()
		up.abandon(errNoUpload)
		up.mu.Unlock()
	}
}
