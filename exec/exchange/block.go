// Package exchange moves batches between stages: it cuts a task's rows into the shuffle's blocks, and encodes those
// that leave memory as Arrow.
package exchange

import (
	"math/bits"

	"skep/exec/keys"
	"skep/exec/operator"
	"skep/exec/order"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/internal/memory"
	"skep/mrruntime"
)

// Block is a batch in the shuffle. It owns its memory, but for its dictionaries.
type Block struct{ *vector.Batch }

// Size implements mrruntime.Block.
func (b Block) Size() mrruntime.Size {
	return mrruntime.Size{Rows: int64(b.Len), Bytes: b.Batch.Size()}
}

// Copy makes a block of a borrowed batch.
func Copy(in *vector.Batch) Block {
	out := vector.NewBatch(in.Types())
	out.Append(in)
	return Block{out}
}

// A block is sent once it has about this many rows, or its share of the writer's memory within these bounds.
const (
	blockRows     = 8 * vector.BatchSize
	minBlockBytes = 32 << 10
	maxBlockBytes = 4 << 20
)

// Send takes a full block of a partition, and may keep it.
type Send func(partition int, rows *vector.Batch) error

type writer struct {
	send       Send
	blockBytes int64
	account    *memory.Account
	open       []*vector.Batch
	// turn is the partition that gets the next block, unless keys decide.
	turn int

	// place, unless it is nil, sets each row's partition from its keys.
	place  func(keys *vector.Batch, partitions []int32) error
	keys   operator.Picker
	places []int32
	rows   [][]int32
}

func newWriter(task *operator.Task, keys []plan.Column, partitions int, send Send) *writer {
	w := &writer{
		send: send, account: task.Account("a shuffle"), open: make([]*vector.Batch, partitions), turn: task.Env.Task % partitions,
		keys: operator.NewPicker(keys), rows: make([][]int32, partitions),
	}
	if !task.ForceSpill {
		w.blockBytes = max(min(task.Share()/8/int64(partitions), maxBlockBytes), minBlockBytes)
	}
	return w
}

// newHasher rotates the hash, to pick other bits of it than those that brought the rows to this task.
func newHasher(task *operator.Task, hashKeys []plan.Column, partitions, rotation int, send Send) *writer {
	w := newWriter(task, hashKeys, partitions, send)
	var hashes []uint64
	if len(hashKeys) > 0 && partitions > 1 {
		w.place = func(in *vector.Batch, places []int32) error {
			hashes = keys.Hash(hashes, in.Columns, in.Len)
			for row, hash := range hashes {
				places[row] = int32(keys.Partition(bits.RotateLeft64(hash, rotation), partitions))
			}
			return nil
		}
	}
	return w
}

// NewWriter spreads rows over partitions: by the hash of keys, or if there are none by turns.
func NewWriter(task *operator.Task, hashKeys []plan.Column, partitions int, send Send) operator.Operator {
	return newHasher(task, hashKeys, partitions, 0, send)
}

// NewSlicer is NewWriter for rows that a shuffle may have partitioned by the same keys already.
func NewSlicer(task *operator.Task, hashKeys []plan.Column, partitions int, send Send) operator.Operator {
	return newHasher(task, hashKeys, partitions, 16, send)
}

// NewRanger gives each partition a range of an order. Every task must be shown the same sample of the keys.
func NewRanger(task *operator.Task, by []plan.SortKey, readSample func(func(*vector.Batch) error) error, partitions int, send Send) operator.Operator {
	columns := make([]plan.Column, len(by))
	for i, key := range by {
		columns[i] = key.Column
	}
	w := newWriter(task, columns, partitions, send)
	var ranges *order.Ranges
	w.place = func(in *vector.Batch, places []int32) (err error) {
		if ranges == nil {
			sample := vector.NewBatch(in.Types())
			err = readSample(func(block *vector.Batch) error {
				// Other tasks read the block too, so it is taken through a view.
				return task.EmitAll(block, func(part *vector.Batch) error {
					sample.Append(part)
					return nil
				})
			})
			ranges = order.NewRanges(sample, by, partitions)
		}
		ranges.Place(in, places)
		return err
	}
	return w
}

func (w *writer) Push(in *vector.Batch) error {
	if w.place == nil {
		partition := w.turn
		w.block(partition, in).Keep(in, nil)
		return w.sendIfFull(partition)
	}
	w.places = vector.Resize(w.places, in.Len)
	if err := w.place(&vector.Batch{Len: in.Len, Columns: w.keys.Pick(nil, in, nil)}, w.places); err != nil {
		return err
	}
	for row, partition := range w.places {
		w.rows[partition] = append(w.rows[partition], int32(row))
	}
	for partition, rows := range w.rows {
		if len(rows) == 0 {
			continue
		}
		w.block(partition, in).Keep(in, rows)
		w.rows[partition] = rows[:0]
		if err := w.sendIfFull(partition); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) block(partition int, like *vector.Batch) *vector.Batch {
	if w.open[partition] == nil {
		w.open[partition] = vector.NewBatch(like.Types())
	}
	return w.open[partition]
}

func (w *writer) sendIfFull(partition int) error {
	full := w.open[partition]
	if full.Len <= blockRows-vector.BatchSize && full.Size() < w.blockBytes {
		return nil
	}
	w.open[partition], w.turn = nil, (w.turn+1)%len(w.open)
	w.account.Overdraw(full.Size() * int64(len(w.open)))
	next := partition
	if w.place == nil {
		next = w.turn
	}
	// Where one block filled, so will the next: give it its full size at once.
	for c, column := range w.block(next, full).Columns {
		if like := full.Columns[c]; like.Dict == nil && column.Len == 0 {
			column.Reserve(min(blockRows, full.Len*9/8), len(like.Data)*9/8)
		}
	}
	return w.send(partition, full)
}

func (w *writer) Finish() error {
	defer w.account.Close()
	defer clear(w.open)
	for partition, rest := range w.open {
		if rest != nil && rest.Len > 0 {
			if err := w.send(partition, rest); err != nil {
				return err
			}
		}
	}
	return nil
}

type spill struct{ mrruntime.Spill }

// NewSpill keeps batches in the runtime's scratch space.
func NewSpill(task mrruntime.Task) operator.Spill { return spill{task.NewSpill()} }

func (s spill) Write(rows *vector.Batch) error { return s.Spill.Write(Block{rows}) }

func (s spill) Read(index int) (*vector.Batch, error) {
	block, err := s.Spill.Read(index)
	if err != nil {
		return nil, err
	}
	return block.(Block).Batch, nil
}
