package keys

import (
	"math/bits"
	"sync/atomic"

	"skep/exec/vector"
)

// wordTable numbers keys that have been packed into one word.
type wordTable struct {
	slots []wordSlot
	shift uint
	// mostlyNew says that most words of the last batch were new.
	mostlyNew bool
}

// wordSlot is empty if next, the key's id plus one, is zero.
type wordSlot struct {
	word uint64
	next int32
	// overflowed is 1, in a join's table, if a word that belongs in this slot lies further on.
	overflowed int32
}

func newWordTable(count int) wordTable {
	size := slotsFor(count)
	return wordTable{slots: make([]wordSlot, size), shift: uint(64 - bits.TrailingZeros(uint(size)))}
}

// insert gives new words the ids from count up, and lists their rows in the storage of created. The table must have room.
//
//go:noinline
func (t *wordTable) insert(words []uint64, ids []int32, count int32, created []int32) []int32 {
	slots, mask, shift := t.slots, uint64(len(t.slots)-1), t.shift&63
	rest, created := vector.AllRows(len(words)), vector.Resize(created, len(words))
	if t.warm(words); !t.mostlyNew {
		rest = t.tryFirstSlots(words, ids, created, 1)
	}
	created = created[:0]
	for _, row := range rest {
		word := words[row]
		at := scatter(word) >> shift
		for slots[at].next != 0 && slots[at].word != word {
			at = (at + 1) & mask
		}
		if slots[at].next == 0 {
			count++
			slots[at] = wordSlot{word: word, next: count}
			created = append(created, row)
		}
		ids[row] = slots[at].next - 1
	}
	t.mostlyNew = len(created) > len(words)/4*3
	return created
}

// takeOver fills an empty table from a smaller one. Slots keep their order, so both are walked from start to end.
//
//go:noinline
func (t *wordTable) takeOver(old *wordTable) {
	slots, mask, shift := t.slots, uint64(len(t.slots)-1), t.shift&63
	n := 0
	for _, slot := range old.slots {
		old.slots[n] = slot
		n += vector.Bit(slot.next != 0)
	}
	for _, slot := range old.slots[:n] {
		at := scatter(slot.word) >> shift
		for slots[at].next != 0 {
			at = (at + 1) & mask
		}
		slots[at] = slot
	}
	t.mostlyNew = old.mostlyNew
}

//go:noinline
func (t *wordTable) find(words []uint64, ids []int32, s *Scratch) {
	slots, mask, shift := t.slots, uint64(len(t.slots)-1), t.shift&63
	s.pending = vector.Resize(s.pending, len(words))
	t.warm(words)
	for _, row := range t.tryFirstSlots(words, ids, s.pending, 0) {
		word := words[row]
		at := (scatter(word)>>shift + 1) & mask
		for slots[at].word != word && slots[at].next != 0 {
			at = (at + 1) & mask
		}
		ids[row] = slots[at].next - 1
	}
}

// tryFirstSlots sets the ids of the words that are in their first slot. It lists the rows that may be further on, or if
// listAll is 1 all the others. With no branch between them its reads overlap, where those of a search cannot.
//
//go:noinline
func (t *wordTable) tryFirstSlots(words []uint64, ids, rest []int32, listAll int32) []int32 {
	slots, shift, n := t.slots, t.shift&63, int32(0)
	ids = ids[:len(words)]
	for i, word := range words {
		slot := &slots[scatter(word)>>shift]
		id := (slot.next - 1) | -int32(vector.Bit(slot.word != word))
		ids[i], rest[n] = id, int32(i)
		n += id >> 31 & (slot.overflowed | listAll)
	}
	return rest[:n]
}

// warm reads each word's first slot. With no branch between them the reads overlap, where those of a search cannot.
//
//go:noinline
func (t *wordTable) warm(words []uint64) (sum int32) {
	if 16*len(t.slots) > cachedBytes {
		for _, word := range words {
			sum += atomic.LoadInt32(&t.slots[scatter(word)>>(t.shift&63)].next)
		}
	}
	return sum
}

// scatter has its own multiplier, because a reducer's keys all share the upper bits of Hash.
func scatter(word uint64) uint64 {
	word *= 0xD6E8FEB86659FD93
	return (word ^ word>>32) * 0xD6E8FEB86659FD93
}
