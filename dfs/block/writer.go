package block

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"skep/dfs/placement"
	"skep/internal/rpc"
	"skep/sql/sqlerr"
)

// Permit lets its bearer write blocks without asking a master.
type Permit struct {
	Epoch     uint64
	BlockSize int64
	// A block is sent to Replicas workers, and is not written unless MinReplicas have it.
	Replicas, MinReplicas int
	Workers               []placement.Worker
	Addresses             map[string]rpc.Address
}

// Session writes files under one permit. It is safe for concurrent use; each Writer is for one goroutine.
type Session struct {
	ctx    context.Context
	client *Client
	permit Permit

	mu       sync.Mutex
	random   *rand.Rand
	failed   map[string]bool
	unsynced map[string][]ID // by worker
}

// Begin starts a session.
func (c *Client) Begin(ctx context.Context, permit Permit) *Session {
	random := rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
	return &Session{ctx: ctx, client: c, permit: permit, random: random, failed: map[string]bool{}, unsynced: map[string][]ID{}}
}

// choose returns more workers for a block, other than those that have failed in this session.
func (s *Session) choose(holders []Holder, size int64) (chosen []Holder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var trusted, all, holding []placement.Worker
	for _, worker := range s.permit.Workers {
		if slices.ContainsFunc(holders, func(h Holder) bool { return h.Worker == worker.ID }) {
			holding = append(holding, worker)
		} else if !s.failed[worker.ID] {
			if all = append(all, worker); !s.client.isShunned(worker.ID) {
				trusted = append(trusted, worker)
			}
		}
	}
	writer := ""
	if local := s.client.config.Local; local != nil {
		writer = local.worker()
	}
	added := placement.Choose(s.random, trusted, holding, writer, s.permit.Replicas, size)
	added = append(added, placement.Choose(s.random, all, slices.Concat(holding, added), writer, s.permit.MinReplicas, size)...)
	for _, worker := range added {
		chosen = append(chosen, Holder{Worker: worker.ID, Address: s.permit.Addresses[worker.ID]})
	}
	return chosen
}

// each runs a request on several workers at once, and returns those where it succeeded.
func (s *Session) each(workers []Holder, request func(Holder) error) (succeeded []Holder, failures []error) {
	results := make([]error, len(workers))
	var group sync.WaitGroup
	for i := 1; i < len(workers); i++ {
		group.Go(func() { results[i] = request(workers[i]) })
	}
	if len(workers) > 0 {
		results[0] = request(workers[0])
	}
	group.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, worker := range workers {
		if results[i] == nil {
			succeeded = append(succeeded, worker)
		} else {
			s.failed[worker.Worker] = true
			failures = append(failures, fmt.Errorf("worker %s: %w", worker.Address, results[i]))
		}
	}
	return succeeded, failures
}

func (s *Session) send(to Holder, p packet) error {
	if s.client.isLocal(to.Worker) {
		return s.client.config.Local.accept(p)
	}
	return s.client.within(s.ctx, 2, to.Worker, func(ctx context.Context) error {
		_, err := call(ctx, s.client.config.Node, packetMethod, to, p)
		return err
	})
}

func (s *Session) awaitDurable(on Holder, blocks []ID) error {
	if s.client.isLocal(on.Worker) {
		_, err := s.client.config.Local.awaitDurable(s.ctx, blocks)
		return err
	}
	return s.client.within(s.ctx, 20, on.Worker, func(ctx context.Context) error {
		_, err := call(ctx, s.client.config.Node, syncMethod, on, blocks)
		return err
	})
}

// Sync returns when every file finished so far is durable on all the workers that Finish named.
func (s *Session) Sync() error {
	s.mu.Lock()
	unsynced := s.unsynced
	s.unsynced = map[string][]ID{}
	s.mu.Unlock()
	var workers []Holder
	for worker := range unsynced {
		workers = append(workers, Holder{Worker: worker, Address: s.permit.Addresses[worker]})
	}
	if _, failures := s.each(workers, func(on Holder) error { return s.awaitDurable(on, unsynced[on.Worker]) }); failures != nil {
		return s.writeFailed("cannot make a file durable", failures)
	}
	return nil
}

func (s *Session) writeFailed(what string, failures []error) error {
	if err := s.ctx.Err(); err != nil {
		return err
	}
	full := slices.ContainsFunc(failures, func(err error) bool { return errors.Is(err, ErrFull) }) ||
		len(failures) == 0 && slices.ContainsFunc(s.permit.Workers, func(w placement.Worker) bool { return w.Free < packetBytes })
	if full {
		return sqlerr.New(sqlerr.DiskFull, "%s: the disk is full", what).WithDetail("%s", joinFailures(failures)).
			WithHint("Drop tables, empty the trash with skep dfs -expunge -immediate, or add a worker.")
	}
	return sqlerr.New(sqlerr.IOError, "%s", what).WithDetail("%s", joinFailures(failures)).
		WithHint("skep dfsadmin -report shows the workers.")
}

// Writer cuts a new file into blocks, and sends each packet to all of a block's workers at once.
type Writer struct {
	session  *Session
	blocks   []Located
	current  Located
	failures []error
	pending  []byte
	sums     []byte
	err      error
}

var errFinished = errors.New("the file is already finished")

// Create starts a file.
func (s *Session) Create() *Writer { return &Writer{session: s} }

// Write implements io.Writer.
func (w *Writer) Write(data []byte) (int, error) {
	total := len(data)
	for len(data) > 0 && w.err == nil {
		left := w.session.permit.BlockSize - w.current.Block.Size
		size := int(min(left, packetBytes))
		full := data[:min(len(data), size-len(w.pending))]
		data = data[len(full):]
		if len(full) < size {
			w.pending = append(w.pending, full...)
			if full = w.pending; len(full) < size {
				break
			}
			w.pending = w.pending[:0]
		}
		if w.err = w.flush(full, int64(size) == left); w.err == nil && int64(size) == left {
			w.err = w.endBlock(true)
		}
	}
	if w.err != nil {
		return 0, w.err
	}
	return total, nil
}

func (w *Writer) flush(data []byte, last bool) error {
	s, block := w.session, &w.current
	if err := s.ctx.Err(); err != nil {
		return err
	}
	first := block.Block.Size == 0
	if first {
		block.Block.ID = ID{Epoch: s.permit.Epoch, Random: rand.Uint64()}
	}
	w.sums = AppendSums(w.sums[:0], data)
	send := func(to Holder) error { return s.send(to, packet{block.Block.ID, block.Block.Size, data, w.sums, last}) }
	survivors, failures := s.each(block.Holders, send)
	block.Holders, w.failures = survivors, append(w.failures, failures...)
	// A worker that refuses the first packet is simply replaced. One that fails later is replaced by endBlock.
	if first {
		w.recruit(int64(len(data)), send)
	}
	if len(block.Holders) == 0 {
		return s.writeFailed("no worker can store a block", w.failures)
	}
	block.Block.Size += int64(len(data))
	return nil
}

// recruit runs a request on more workers, until the current block has enough or none is left.
func (w *Writer) recruit(size int64, request func(Holder) error) {
	for w.session.ctx.Err() == nil && len(w.current.Holders) < w.session.permit.Replicas {
		candidates := w.session.choose(w.current.Holders, size)
		if len(candidates) == 0 {
			return
		}
		added, failures := w.session.each(candidates, request)
		w.current.Holders, w.failures = slices.Concat(w.current.Holders, added), append(w.failures, failures...)
	}
}

func (w *Writer) endBlock(syncNow bool) error {
	s, id := w.session, w.current.Block.ID
	if syncNow || len(w.failures) > 0 || len(w.current.Holders) < s.permit.MinReplicas {
		durable, failures := s.each(w.current.Holders, func(on Holder) error { return s.awaitDurable(on, []ID{id}) })
		w.current.Holders, w.failures = durable, append(w.failures, failures...)
		if source := w.current; len(durable) > 0 {
			w.recruit(source.Block.Size, func(to Holder) error {
				return s.client.within(s.ctx, 20, to.Worker, func(ctx context.Context) error { return s.client.Copy(ctx, to, source) })
			})
		}
	} else {
		s.mu.Lock()
		for _, holder := range w.current.Holders {
			s.unsynced[holder.Worker] = append(s.unsynced[holder.Worker], id)
		}
		s.mu.Unlock()
	}
	if got := len(w.current.Holders); got < max(1, s.permit.MinReplicas) {
		return s.writeFailed(fmt.Sprintf("a block reached %d workers, and needs %d", got, s.permit.MinReplicas), w.failures)
	}
	w.blocks, w.current, w.failures = append(w.blocks, w.current), Located{}, nil
	return nil
}

// Finish ends the file and returns its blocks, which are durable after Session.Sync.
func (w *Writer) Finish() ([]Located, error) { return w.finish(false) }

// FinishDurably ends the file and syncs it. Unlike Session.Sync, it survives the loss of a worker meanwhile.
func (w *Writer) FinishDurably() ([]Located, error) { return w.finish(true) }

func (w *Writer) finish(syncNow bool) ([]Located, error) {
	err := w.err
	if err == nil && (len(w.pending) > 0 || w.current.Block.Size > 0) {
		if err = w.flush(w.pending, true); err == nil {
			err = w.endBlock(syncNow)
		}
	}
	w.Abort()
	return w.blocks, err
}

// Abort gives the file up. What it has written is collected when its staging ends.
func (w *Writer) Abort() { w.pending, w.err = nil, errFinished }
