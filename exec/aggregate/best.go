package aggregate

import (
	"skep/exec/order"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/types"
)

// extreme works on any type. Each group points into a pool of the rows that have been best by their last column. Row 0 of
// the pool is NULLs, and the result is the first column.
type extreme struct {
	direction int
	pool      *vector.Batch
	// During an Update, best is the complement of a row of the batch for each group in changed.
	best, changed, winners []int32
	// bestWords has each group's word of the order. It settles most comparisons; words has those of the batch.
	bestWords, words []uint64
}

func newExtreme(direction int, columns ...types.Type) *extreme {
	e := &extreme{direction: direction, pool: &vector.Batch{Len: 1}}
	for _, t := range columns {
		e.pool.Columns = append(e.pool.Columns, vector.Of(t, types.NullValue))
	}
	return e
}

func (e *extreme) Grow(groups int) {
	e.best, e.bestWords = grow(e.best, groups), grow(e.bestWords, groups)
}

func (e *extreme) Size() int64              { return e.pool.Size() + 12*int64(cap(e.best)) }
func (e *extreme) StateTypes() []types.Type { return e.pool.Types() }

func (e *extreme) Update(groups []int32, args *vector.Batch) error {
	column, kept := args.Columns[len(args.Columns)-1], e.pool.Columns[len(args.Columns)-1]
	e.changed = e.changed[:0]
	e.words = order.RoughWords(e.words, column, plan.SortKey{Descending: e.direction < 0})
	bestWords := e.bestWords
	for row, word := range e.words {
		group := groupOf(groups, row)
		if word < bestWords[group] || column.IsNull(row) {
			continue
		}
		best := e.best[group]
		if holder, at := kept, best; best != 0 && word == bestWords[group] {
			if best < 0 {
				holder, at = column, ^best
			}
			if vector.Compare(column, row, holder, int(at))*e.direction <= 0 {
				continue
			}
		}
		if best >= 0 {
			e.changed = append(e.changed, group)
		}
		e.best[group], bestWords[group] = ^int32(row), word
	}
	e.winners = vector.Resize(e.winners, len(e.changed))
	for i, group := range e.changed {
		e.winners[i], e.best[group] = ^e.best[group], int32(e.pool.Len+i)
	}
	e.pool.AppendRows(args, e.winners)
	if e.pool.Len > 2*len(e.best)+vector.BatchSize {
		e.dropBeaten()
	}
	return nil
}

func (e *extreme) dropBeaten() {
	kept := newExtreme(0, e.pool.Types()...).pool
	kept.AppendRows(e.pool, e.best)
	for group, best := range e.best {
		e.best[group] = int32((group + 1) * vector.Bit(best != 0))
	}
	e.pool = kept
}

func (e *extreme) Merge(groups []int32, state *vector.Batch) error { return e.Update(groups, state) }

func (e *extreme) State(first int, out []*vector.Vector) {
	rows := e.best[first : first+out[0].Len]
	for c, column := range out {
		column.Reset(0)
		column.AppendRows(e.pool.Columns[c], rows)
	}
}

func (e *extreme) Final(first int, out *vector.Vector) error {
	e.State(first, []*vector.Vector{out})
	return nil
}
