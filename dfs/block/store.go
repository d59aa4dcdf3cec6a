package block

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"

	"skep/internal/datadir"
	"skep/internal/rpc"
	"skep/internal/vfs"
)

const (
	// DefaultReserve is the room that blocks leave free, so that reads and deletions still work on a full disk.
	DefaultReserve = 256 << 20
	// concurrentSyncs lets the file system flush many small replicas together, and bounds the open files.
	concurrentSyncs = 48
	shelves         = 256
)

// StoreConfig describes a worker's block store. Dir and Node are required.
type StoreConfig struct {
	Dir     *datadir.Dir
	Node    *rpc.Node
	Clock   vfs.Clock
	Reserve int64
}

// Store holds a worker's replicas. It is safe for concurrent use.
type Store struct {
	config      StoreConfig
	disk        vfs.FS
	incarnation string
	syncSlots   chan struct{}
	syncing     sync.WaitGroup
	stored      atomic.Int64

	shelving sync.Mutex
	shelved  [shelves]bool

	mu      sync.Mutex
	uploads map[ID]*upload
	// unsettled holds the replicas written here whose fate no master has told yet.
	unsettled map[ID]struct{}
	damaged   map[ID]struct{}
	// copiedAt gives the value of copies when a replica was last copied in.
	copiedAt map[ID]uint64
	copies   uint64
}

// OpenStore opens the store in a data folder, and serves it to other nodes.
func OpenStore(config StoreConfig) (*Store, error) {
	config.Clock = cmp.Or[vfs.Clock](config.Clock, vfs.SystemClock{})
	config.Reserve = cmp.Or(config.Reserve, DefaultReserve)
	s := &Store{
		config: config, disk: config.Dir.Disk(), incarnation: rand.Text(), syncSlots: make(chan struct{}, concurrentSyncs),
		uploads: map[ID]*upload{}, unsettled: map[ID]struct{}{}, damaged: map[ID]struct{}{}, copiedAt: map[ID]uint64{},
	}
	if err := s.disk.RemoveAll(config.Dir.Path("blocks", "incoming")); err != nil {
		return nil, err
	}
	serve(s, readMethod, s.serveRead)
	serve(s, packetMethod, s.servePacket)
	serve(s, syncMethod, s.awaitDurable)
	serve(s, copyMethod, s.copyIn)
	serve(s, verifyMethod, s.serveVerify)
	serve(s, reportMethod, s.report)
	serve(s, settleMethod, s.settle)
	return s, nil
}

// addressed names the worker that a request is for, since another may have taken its address.
type addressed[Request any] struct {
	Worker  string
	Request Request
}

func serve[Request, Response any](s *Store, method rpc.Method[addressed[Request], Response], handle func(context.Context, Request) (Response, error)) {
	method.Handle(s.config.Node, func(ctx context.Context, request addressed[Request]) (none Response, err error) {
		if request.Worker != s.worker() {
			return none, fmt.Errorf("%w: worker %s has taken the place of %s", rpc.ErrUnreachable, s.worker(), request.Worker)
		}
		return handle(ctx, request.Request)
	})
}

func call[Request, Response any](ctx context.Context, node *rpc.Node, method rpc.Method[addressed[Request], Response], to Holder, request Request) (Response, error) {
	return method.Call(ctx, node, to.Address, addressed[Request]{to.Worker, request})
}

func (s *Store) worker() string { return s.config.Dir.NodeID() }

// shelf is a block's folder. The blocks of one staging share one, so that a single sync makes all their names durable.
func (s *Store) shelf(id ID) string {
	return s.config.Dir.Path("blocks", fmt.Sprintf("%02x", id.Epoch%shelves))
}

// Path is the file of a block's replica.
func (s *Store) Path(id ID) string { return filepath.Join(s.shelf(id), id.String()) }

func (s *Store) makeShelf(id ID) error {
	s.shelving.Lock()
	defer s.shelving.Unlock()
	if s.shelved[id.Epoch%shelves] {
		return nil
	}
	// An earlier attempt, or an earlier process, may have made the folders and failed to sync them.
	blocks := s.config.Dir.Path("blocks")
	err := errors.Join(vfs.MkdirAll(s.disk, s.shelf(id)), s.disk.SyncDir(blocks), s.disk.SyncDir(filepath.Dir(blocks)))
	s.shelved[id.Epoch%shelves] = err == nil
	return err
}

// doubtShelf has the next write make the block's folder again, in case it has been removed.
func (s *Store) doubtShelf(id ID) {
	s.shelving.Lock()
	defer s.shelving.Unlock()
	s.shelved[id.Epoch%shelves] = false
}

// Usage returns the bytes in replicas, and the disk's size and free room less the reserve.
func (s *Store) Usage() (stored int64, space vfs.Space) {
	space, err := s.disk.Space(s.config.Dir.Path())
	if err != nil {
		slog.Warn("cannot measure the disk", "error", err)
	}
	space.Free = max(0, space.Free-s.config.Reserve)
	return max(0, s.stored.Load()), space
}

func (s *Store) checkRoom(bytes int) error {
	space, err := s.disk.Space(s.config.Dir.Path())
	if err == nil && space.Free-s.config.Reserve < int64(bytes) {
		return ErrFull
	}
	return err
}

func (s *Store) open(block Extent) (replicaReader, error) {
	file, err := s.disk.Open(s.Path(block.ID))
	if errors.Is(err, fs.ErrNotExist) {
		err = ErrNoReplica
	}
	return replicaReader{file, block.Size}, err
}

// noteFailure remembers damage for the next report. Other errors may pass, and condemn nothing.
func (s *Store) noteFailure(id ID, err error) error {
	if errors.Is(err, ErrDamaged) || errors.Is(err, ErrNoReplica) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.damaged[id] = struct{}{}
	}
	return err
}

type readRequest struct {
	Block  Extent
	Offset int64
	Length int
}

type readResponse struct {
	Data, Sums rpc.Bulk
}

var (
	readMethod   = rpc.Method[addressed[readRequest], readResponse]("block.Read")
	verifyMethod = rpc.Method[addressed[Extent], rpc.None]("block.Verify")
)

func (s *Store) serveRead(_ context.Context, request readRequest) (readResponse, error) {
	replica, err := s.open(request.Block)
	if err != nil {
		return readResponse{}, s.noteFailure(request.Block.ID, err)
	}
	defer replica.file.Close()
	data := make([]byte, min(request.Length, packetBytes))
	if err := replica.readAt(data, request.Offset); err != nil {
		return readResponse{}, s.noteFailure(request.Block.ID, err)
	}
	return readResponse{data, AppendSums(nil, data)}, nil
}

func (s *Store) serveVerify(ctx context.Context, block Extent) (rpc.None, error) {
	return rpc.None{}, s.noteFailure(block.ID, s.verifyReplica(block.ID, block.Size, func(int) error { return ctx.Err() }))
}

// verifyReplica reads a whole replica, and calls pace after each piece. A negative size stands for whatever is stored.
func (s *Store) verifyReplica(id ID, size int64, pace func(bytes int) error) error {
	replica, err := s.open(Extent{ID: id})
	if err != nil {
		return err
	}
	defer replica.file.Close()
	if replica.size, err = replica.storedSize(); err != nil {
		return err
	}
	if size >= 0 && size != replica.size {
		return fmt.Errorf("%w: it has %d bytes instead of %d", ErrDamaged, replica.size, size)
	}
	buffer := make([]byte, min(replica.size, packetBytes))
	for offset := int64(0); offset < replica.size && err == nil; offset += packetBytes {
		piece := buffer[:min(packetBytes, replica.size-offset)]
		if err = replica.readAt(piece, offset); err == nil {
			err = pace(len(piece))
		}
	}
	return err
}

// Close waits for the syncs in progress, and abandons unfinished replicas.
func (s *Store) Close() {
	s.dropUploads(func(ID) bool { return true })
	s.syncing.Wait()
}
