package operator

import (
	"slices"

	"skep/exec/plan"
	"skep/exec/vector"
)

// Past either of these, a groupwise operator is finished at the next change of key.
const (
	chunkRows  = 8 * vector.BatchSize
	chunkBytes = 8 << 20
)

type groupwise struct {
	task  *Task
	keys  []plan.Column
	inner Operator
	rows  int
	bytes int64
	// last holds the last row's keys.
	last []*vector.Vector
	part *vector.Batch
}

// Groupwise takes rows that are sorted by keys, and finishes inner after every few whole groups, so that it never holds
// more than those. Inner must start afresh after each Finish.
func Groupwise(task *Task, keys []plan.Column, inner Operator) Operator {
	if len(keys) == 0 {
		return inner
	}
	return &groupwise{task: task, keys: keys, inner: inner}
}

func (g *groupwise) Push(in *vector.Batch) error {
	if g.part == nil {
		g.part = vector.NewBatch(in.Types())
		for _, key := range g.keys {
			g.last = append(g.last, vector.New(in.Columns[key].Type))
		}
	}
	cut := in.Len
	if full := g.rows >= chunkRows || g.bytes >= chunkBytes || g.rows > 0 && g.task.ForceSpill; full && !g.continues(in, in.Len-1) {
		for cut = 0; g.continues(in, cut); cut++ {
		}
	}
	if err := g.pushRange(in, 0, cut); err != nil {
		return err
	}
	if cut < in.Len {
		g.rows, g.bytes = 0, 0
		if err := g.inner.Finish(); err != nil {
			return err
		}
	}
	for i, key := range g.keys {
		g.last[i].Reset(0)
		g.last[i].AppendRange(in.Columns[key], in.Len-1, in.Len)
	}
	return g.pushRange(in, cut, in.Len)
}

func (g *groupwise) continues(in *vector.Batch, row int) bool {
	return slices.EqualFunc(g.keys, g.last, func(key plan.Column, last *vector.Vector) bool {
		return vector.Compare(in.Columns[key], row, last, 0) == 0
	})
}

func (g *groupwise) pushRange(in *vector.Batch, from, to int) error {
	if from == to {
		return nil
	}
	g.rows += to - from
	g.part.Slice(in, from, to)
	g.bytes += g.part.Size()
	return g.inner.Push(g.part)
}

func (g *groupwise) Finish() error { return g.inner.Finish() }
