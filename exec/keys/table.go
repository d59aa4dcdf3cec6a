package keys

import (
	"math/bits"
	"sync/atomic"

	"skep/exec/vector"
)

// Missing is the id of a key that a table does not hold.
const Missing = -1

// Scratch is one goroutine's working space for look-ups.
type Scratch struct {
	words                        []uint64
	places                       []uint32
	pending, candidates, created []int32

	// dictIDs has the id of each string of dict, and last of NULL, once dictRows have made that worth finding.
	dict     *vector.Vector
	dictRows int
	dictIDs  []int32
}

// table numbers keys of any types, in which NULL equals NULL. A slot holds 32 bits of hash, and the key's id plus one.
type table struct {
	keys  *vector.Batch
	slots []uint64
}

func slotsFor(count int) int { return 1 << bits.Len(uint(max(2*count-1, 15))) }

func (t *table) reserve(count int) {
	if 2*count <= len(t.slots) {
		return
	}
	old := t.slots
	t.slots = make([]uint64, slotsFor(max(count, len(old)*3/2)))
	for _, slot := range old {
		if slot != 0 {
			t.place(slot)
		}
	}
}

func (t *table) place(slot uint64) {
	mask := uint64(len(t.slots) - 1)
	at := slot >> 32 & mask
	for t.slots[at] != 0 {
		at = (at + 1) & mask
	}
	t.slots[at] = slot
}

// indexKeys makes slots for keys that are stored already, and are all different.
func (t *table) indexKeys() {
	t.slots = make([]uint64, slotsFor(t.keys.Len))
	for id, hash := range Hash(nil, t.keys.Columns, t.keys.Len) {
		t.place(hash<<32 | uint64(id+1))
	}
}

// look sets ids. With insert it adds the keys that it lacks; without, it only reads the table.
func (t *table) look(in *vector.Batch, ids []int32, insert bool, s *Scratch) {
	if insert {
		t.reserve(t.keys.Len + in.Len)
	}
	t.search(in, ids, s, func() {
		if t.probe(ids, insert, s); len(s.created) > 0 {
			t.keys.Keep(in, s.created)
		}
	})
}

// search has advance find candidates for the pending rows, until none turns out to be another key.
func (t *table) search(in *vector.Batch, ids []int32, s *Scratch, advance func()) {
	s.words = Hash(s.words, in.Columns, in.Len)
	s.places = vector.Resize(s.places, in.Len)
	for i, hash := range s.words {
		s.places[i] = uint32(hash)
	}
	t.warm(s.words)
	s.pending = append(s.pending[:0], vector.AllRows(in.Len)...)
	for len(s.pending) > 0 {
		advance()
		s.pending = s.pending[:0]
		equal := s.candidates
		for c, column := range in.Columns {
			equal, s.pending = splitEqual(equal, s.pending, column, t.keys.Columns[c], ids)
		}
	}
}

// probe moves each pending row to an empty slot, or to one with its hash, which makes it a candidate for comparison.
func (t *table) probe(ids []int32, insert bool, s *Scratch) {
	slots, mask := t.slots, uint32(len(t.slots)-1)
	candidates, created := s.candidates[:0], s.created[:0]
	for _, row := range s.pending {
		tag := uint32(s.words[row])
		at := s.places[row] & mask
		for slots[at] != 0 && uint32(slots[at]>>32) != tag {
			at = (at + 1) & mask
		}
		ids[row] = int32(slots[at]) - 1
		if slots[at] != 0 {
			s.places[row] = at + 1
			candidates = append(candidates, row)
		} else if insert {
			ids[row] = int32(t.keys.Len + len(created))
			slots[at] = uint64(tag)<<32 | uint64(ids[row]+1)
			created = append(created, row)
		}
	}
	s.candidates, s.created = candidates, created
}

// cachedBytes is the size of table that is likely to be in the processor's own cache.
const cachedBytes = 512 << 10

// warm is that of a wordTable, for hashes.
//
//go:noinline
func (t *table) warm(hashes []uint64) (sum uint64) {
	if 8*len(t.slots) > cachedBytes {
		for _, hash := range hashes {
			sum += atomic.LoadUint64(&t.slots[hash&uint64(len(t.slots)-1)])
		}
	}
	return sum
}
