package block

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	mathrand "math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"skep/internal/rpc"
	"skep/internal/vfs"
)

// unknownKeptFor is how long a block that the masters have never heard of stays in the "lost" folder.
const unknownKeptFor = 7 * 24 * time.Hour

// Mark is a moment in a store's life. A verdict does not touch a replica that was copied in after its mark, so one
// that arrives late, or comes from a deposed leader, cannot delete a copy that the cluster has come to rely on.
type Mark struct {
	Incarnation string
	Copies      uint64
}

// Report is what a store tells the leader.
type Report struct {
	Mark Mark
	// Blocks lists every replica in a full report, and otherwise those that are not settled.
	Blocks []ID
	// Damaged lists the replicas that readers or the scrubber found damaged or missing.
	Damaged []ID
}

// Verdict is the leader's answer to a report.
type Verdict struct {
	Mark Mark
	// Keep settles replicas, Delete removes them, and Unknown sets them aside.
	Keep, Delete, Unknown []ID
	// Noted acknowledges damage.
	Noted []ID
}

var (
	reportMethod = rpc.Method[addressed[bool], Report]("block.Report")
	settleMethod = rpc.Method[addressed[Verdict], rpc.None]("block.Settle")
	copyMethod   = rpc.Method[addressed[Located], rpc.None]("block.Copy")
)

// Report asks a worker what it holds.
func (c *Client) Report(ctx context.Context, worker Holder, full bool) (Report, error) {
	return call(ctx, c.config.Node, reportMethod, worker, full)
}

// Settle tells a worker what to do with replicas.
func (c *Client) Settle(ctx context.Context, worker Holder, verdict Verdict) error {
	_, err := call(ctx, c.config.Node, settleMethod, worker, verdict)
	return err
}

// Copy has a worker make a durable, verified replica from the block's holders.
func (c *Client) Copy(ctx context.Context, to Holder, block Located) error {
	_, err := call(ctx, c.config.Node, copyMethod, to, block)
	return err
}

// Verify has a worker check a whole replica.
func (c *Client) Verify(ctx context.Context, worker Holder, block Extent) error {
	_, err := call(ctx, c.config.Node, verifyMethod, worker, block)
	return err
}

func (s *Store) report(_ context.Context, full bool) (report Report, err error) {
	s.mu.Lock()
	report = Report{Mark{s.incarnation, s.copies}, slices.Collect(maps.Keys(s.unsettled)), slices.Collect(maps.Keys(s.damaged))}
	s.mu.Unlock()
	if full {
		report.Blocks, err = s.list()
	}
	return report, err
}

func (s *Store) list() (blocks []ID, err error) {
	for shelf := range uint64(shelves) {
		names, err := s.disk.List(s.shelf(ID{Epoch: shelf}))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, name := range names {
			if id, ok := ParseID(name); ok {
				blocks = append(blocks, id)
			}
		}
	}
	return blocks, nil
}

func (s *Store) settle(_ context.Context, verdict Verdict) (_ rpc.None, err error) {
	if verdict.Mark.Incarnation != s.incarnation {
		return rpc.None{}, errors.New("the worker has restarted since its report")
	}
	doomed := map[ID]bool{}
	for _, id := range verdict.Delete {
		doomed[id] = true
	}
	s.dropUploads(func(id ID) bool { return doomed[id] })
	for _, id := range verdict.Delete {
		err = errors.Join(err, s.discard(id, verdict.Mark, s.disk.Remove))
	}
	for _, id := range verdict.Unknown {
		err = errors.Join(err, s.discard(id, verdict.Mark, s.setAside))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range verdict.Keep {
		delete(s.unsettled, id)
	}
	for _, id := range verdict.Noted {
		delete(s.damaged, id)
	}
	return rpc.None{}, err
}

func (s *Store) discard(id ID, mark Mark, remove func(path string) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.copiedAt[id] > mark.Copies {
		return nil
	}
	length := s.length(id)
	if err := remove(s.Path(id)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s.stored.Add(-length)
	delete(s.unsettled, id)
	delete(s.damaged, id)
	delete(s.copiedAt, id)
	return nil
}

// length is the size of a replica's file, or zero.
func (s *Store) length(id ID) int64 {
	file, err := s.disk.Open(s.Path(id))
	if err != nil {
		return 0
	}
	defer file.Close()
	length, _ := file.Size()
	return length
}

func (s *Store) setAside(path string) error {
	lost := s.config.Dir.Path("blocks", "lost")
	if err := vfs.MkdirAll(s.disk, lost); err != nil {
		return err
	}
	return s.disk.Rename(path, filepath.Join(lost, fmt.Sprintf("%d.%s", s.config.Clock.Now().Unix(), filepath.Base(path))))
}

// copyIn writes under a temporary name, since a damaged replica that it replaces may hold the only good copy of some
// chunks.
func (s *Store) copyIn(ctx context.Context, block Located) (rpc.None, error) {
	source := NewClient(ClientConfig{Node: s.config.Node, Local: s}).Open(ctx, "block "+block.Block.ID.String(), []Located{block})
	defer source.Close()
	return rpc.None{}, s.Put(block.Block, io.NewSectionReader(source, 0, block.Block.Size))
}

// Put durably stores a replica of a block that was written elsewhere.
func (s *Store) Put(block Extent, content io.Reader) (err error) {
	id, incoming := block.ID, s.config.Dir.Path("blocks", "incoming")
	if err := errors.Join(s.checkRoom(int(block.Size)), s.makeShelf(id), vfs.MkdirAll(s.disk, incoming)); err != nil {
		return err
	}
	temporary := filepath.Join(incoming, rand.Text())
	if err = s.download(content, block.Size, temporary); err == nil {
		s.mu.Lock()
		replaced := s.length(id)
		if err = s.disk.Rename(temporary, s.Path(id)); err == nil {
			s.copies++
			s.copiedAt[id], s.unsettled[id] = s.copies, struct{}{}
			delete(s.damaged, id)
			s.stored.Add(fileLength(block.Size) - replaced)
		}
		s.mu.Unlock()
	}
	if err != nil {
		s.doubtShelf(id)
		return errors.Join(asFull(err), s.disk.RemoveAll(temporary))
	}
	return s.disk.SyncDir(s.shelf(id))
}

func (s *Store) download(content io.Reader, size int64, path string) error {
	file, err := s.disk.Create(path)
	if err != nil {
		return err
	}
	writer := replicaWriter{file: file}
	buffer := make([]byte, min(size, packetBytes))
	for writer.size < size && err == nil {
		piece := buffer[:min(packetBytes, size-writer.size)]
		if _, err = io.ReadFull(content, piece); err == nil {
			err = writer.write(piece, AppendSums(nil, piece))
		}
	}
	if err == nil {
		err = writer.writeTrailer()
	}
	return errors.Join(err, writer.syncAndClose())
}

// Measure counts the bytes in replicas. Until it has run, Usage knows only of those written since the store opened.
func (s *Store) Measure(ctx context.Context) error {
	before := s.stored.Load()
	blocks, err := s.list()
	if err != nil {
		return err
	}
	total := int64(0)
	for _, id := range blocks {
		if err := ctx.Err(); err != nil {
			return err
		}
		total += s.length(id)
	}
	s.stored.Add(total - before)
	return nil
}

// Scrub reads every settled replica once, at about the given rate, so that damage is found while good copies exist. It
// also deletes the unknown blocks whose time is up.
func (s *Store) Scrub(ctx context.Context, bytesPerSecond int64) error {
	blocks, err := s.list()
	if err != nil {
		return err
	}
	pace := func(bytes int) error {
		return rpc.Pause(ctx, time.Duration(int64(max(bytes, 4096))*int64(time.Second)/bytesPerSecond))
	}
	// A worker that restarts often still gets round to every replica.
	mathrand.Shuffle(len(blocks), func(i, j int) { blocks[i], blocks[j] = blocks[j], blocks[i] })
	for _, id := range blocks {
		s.mu.Lock()
		_, writing := s.uploads[id]
		s.mu.Unlock()
		if !writing {
			err = s.noteFailure(id, s.verifyReplica(id, -1, pace))
		}
		if ctx.Err() != nil {
			return err
		}
	}
	return s.purgeLost()
}

func (s *Store) purgeLost() error {
	lost := s.config.Dir.Path("blocks", "lost")
	names, err := s.disk.List(lost)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, name := range names {
		stamp, _, _ := strings.Cut(name, ".")
		if since, bad := strconv.ParseInt(stamp, 10, 64); bad == nil && s.config.Clock.Now().Sub(time.Unix(since, 0)) > unknownKeptFor {
			err = errors.Join(err, s.disk.Remove(filepath.Join(lost, name)))
		}
	}
	return err
}
