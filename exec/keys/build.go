package keys

import (
	"fmt"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"skep/exec/vector"
)

// inParallel visits each batch of some rows. While a join's table is built the tasks that need it wait, so it takes their cores.
func inParallel(in *vector.Batch, visit func(part *vector.Batch, from int, s *Scratch)) {
	const rowsPerCore = 16 * vector.BatchSize
	var taken atomic.Int64
	work := func() {
		part, s := vector.NewBatch(in.Types()), &Scratch{}
		for {
			from := int(taken.Add(vector.BatchSize)) - vector.BatchSize
			if from >= in.Len {
				return
			}
			part.Slice(in, from, min(from+vector.BatchSize, in.Len))
			visit(part, from, s)
		}
	}
	var others errgroup.Group
	for range min(runtime.GOMAXPROCS(0), in.Len/rowsPerCore) - 1 {
		others.Go(func() (err error) {
			// A bug must fail the task, and not the process.
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("%v", cause)
				}
			}()
			work()
			return nil
		})
	}
	work()
	if err := others.Wait(); err != nil {
		panic(err)
	}
}

// newRowTable indexes rows where they lie. A key's id is the number of one of its rows.
func newRowTable(in *vector.Batch, ids []int32) *table {
	t := &table{keys: in, slots: make([]uint64, slotsFor(in.Len))}
	inParallel(in, func(part *vector.Batch, from int, s *Scratch) {
		t.search(part, ids[from:], s, func() { t.claim(ids[from:], from, s) })
	})
	return t
}

// claim is probe for goroutines that fill one table.
func (t *table) claim(ids []int32, first int, s *Scratch) {
	slots, mask := t.slots, uint32(len(t.slots)-1)
	s.candidates = s.candidates[:0]
	for _, row := range s.pending {
		tag := uint32(s.words[row])
		for at := s.places[row] & mask; ; {
			slot := atomic.LoadUint64(&slots[at])
			if slot == 0 {
				if ids[row] = int32(first) + row; atomic.CompareAndSwapUint64(&slots[at], 0, uint64(tag)<<32|uint64(ids[row]+1)) {
					break
				}
			} else if at = (at + 1) & mask; uint32(slot>>32) == tag {
				ids[row], s.places[row], s.candidates = int32(slot)-1, at, append(s.candidates, row)
				break
			}
		}
	}
}

// claim gives each of some rows the number of a row with its word. A slot is taken before its word is written, so the words
// of the other rows are read from all.
//
//go:noinline
func (t *wordTable) claim(all []uint64, from int, ids []int32) {
	slots, mask, shift := t.slots, uint64(len(t.slots)-1), t.shift&63
	words := all[from:][:len(ids)]
	t.warm(words)
	for i, word := range words {
		home := scatter(word) >> shift
		for at := home; ; {
			next := atomic.LoadInt32(&slots[at].next)
			if next == 0 {
				if next = int32(from+i) + 1; !atomic.CompareAndSwapInt32(&slots[at].next, 0, next) {
					continue
				}
				if slots[at].word = word; at != home {
					atomic.StoreInt32(&slots[home].overflowed, 1)
				}
			} else if all[next-1] != word {
				at = (at + 1) & mask
				continue
			}
			ids[i] = next - 1
			break
		}
	}
}
