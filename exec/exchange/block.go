// Package exchange moves batches between stages: it cuts a task's rows into the shuffle's blocks, and encodes those
// that leave memory as Arrow.
package exchange

import (
	"skep/exec/keys"
	"skep/exec/operator"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/mrruntime"
)

// Block is a batch in the shuffle. It has no dictionaries and owns its memory.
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

// A block is sent once it has about this many rows or bytes.
const (
	blockRows  = 8 * vector.BatchSize
	blockBytes = 4 << 20
)

type writer struct {
	spec *plan.Exchange
	task mrruntime.Task
	open []*vector.Batch
	// turn is the partition that gets the next block, unless rows are hashed.
	turn int

	keys   operator.Picker
	hashes []uint64
	rows   [][]int32
}

// NewWriter sends rows to the partitions of an output.
func NewWriter(spec *plan.Exchange, partitions int, task mrruntime.Task) operator.Operator {
	return &writer{
		spec: spec, task: task, open: make([]*vector.Batch, partitions), turn: task.Index() % partitions,
		keys: operator.NewPicker(spec.Keys), rows: make([][]int32, partitions),
	}
}

func (w *writer) Push(in *vector.Batch) error {
	if w.spec.Kind != plan.Hash || len(w.open) == 1 {
		partition := w.turn
		w.block(partition, in).Append(in)
		return w.sendIfFull(partition)
	}
	w.hashes = keys.Hash(w.hashes, w.keys.Pick(nil, in, nil), in.Len)
	for row, hash := range w.hashes {
		partition := keys.Partition(hash, len(w.rows))
		w.rows[partition] = append(w.rows[partition], int32(row))
	}
	for partition, rows := range w.rows {
		if len(rows) == 0 {
			continue
		}
		w.block(partition, in).AppendRows(in, rows)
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
	if full.Len <= blockRows-vector.BatchSize && full.Size() < blockBytes {
		return nil
	}
	w.open[partition], w.turn = nil, (w.turn+1)%len(w.open)
	next := partition
	if w.spec.Kind != plan.Hash {
		next = w.turn
	}
	// Where one block filled, so will the next: give it its full size at once.
	for c, column := range w.block(next, full).Columns {
		column.Reserve(min(blockRows, full.Len+vector.BatchSize), len(full.Columns[c].Data)*9/8)
	}
	return w.task.Write(w.spec.Output, partition, Block{full})
}

func (w *writer) Finish() error {
	for partition, rest := range w.open {
		if rest != nil && rest.Len > 0 {
			if err := w.task.Write(w.spec.Output, partition, Block{rest}); err != nil {
				return err
			}
		}
	}
	return nil
}
