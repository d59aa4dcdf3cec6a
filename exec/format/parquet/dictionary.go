package parquet

import (
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"skep/exec/vector"
	"skep/sql/types"
)

// maxDictionaryValues keeps every code within 16 bits.
const maxDictionaryValues = 1 << 15

// textDictionary numbers distinct byte strings in the order that they come.
type textDictionary struct {
	values *vector.Vector
	// slots holds the top of a value's hash above its code plus one, and is at most half full.
	slots []uint64
}

func newTextDictionary(t types.Type) *textDictionary {
	return &textDictionary{values: vector.New(t), slots: make([]uint64, 16)}
}

func (d *textDictionary) code(value []byte) int32 {
	hash, mask := xxh3.Hash(value)>>32, uint64(len(d.slots)-1)
	at := hash & mask
	for ; d.slots[at] != 0; at = (at + 1) & mask {
		if slot := d.slots[at]; slot>>32 == hash && string(d.values.Bytes(int(uint32(slot))-1)) == string(value) {
			return int32(slot) - 1
		}
	}
	code := d.values.Extend(1)
	d.values.SetBytes(code, value)
	if d.slots[at] = hash<<32 | uint64(code+1); 2*d.values.Len > len(d.slots) {
		d.grow()
	}
	return int32(code)
}

func (d *textDictionary) grow() {
	old := d.slots
	d.slots = make([]uint64, 4*len(old))
	mask := uint64(len(d.slots) - 1)
	for _, slot := range old {
		if slot != 0 {
			at := slot >> 32 & mask
			for d.slots[at] != 0 {
				at = (at + 1) & mask
			}
			d.slots[at] = slot
		}
	}
}

// hopeless reports that the values seen so far are too various for a dictionary to pay, however many follow.
func (d *textDictionary) hopeless(seen int) bool {
	const fairSample = 8192
	return d.values.Len > maxDictionaryValues || seen >= fairSample && 10*d.values.Len > 9*seen
}

// pays reports whether the dictionary is worth having for so many values in all.
func (d *textDictionary) pays(values int) bool { return values > 0 && 2*d.values.Len <= values }

// findDictionary encodes text that has few distinct values.
func findDictionary(v *vector.Vector) (dictionary *vector.Vector, codes []int32, ok bool) {
	if v.Type.Layout() != types.LayoutBytes {
		return nil, nil, false
	}
	d := newTextDictionary(v.Type)
	for i := range v.Len {
		if codes = append(codes, d.code(v.Bytes(i))); d.hopeless(i) {
			return nil, nil, false
		}
	}
	return d.values, codes, d.pays(v.Len)
}

// numberDictionary encodes numbers that have few distinct values. It keeps its buffers from one use to the next.
type numberDictionary struct {
	// distinct lists the values that occur. Entries is what the codes index, and may hold more.
	distinct, entries []int64
	codes             []int32
	slots             []int32
}

// encode reports false if more than a tenth of the values are distinct.
func (d *numberDictionary) encode(values []int64) bool {
	limit := min(len(values)/10, maxDictionaryValues)
	d.distinct, d.codes = d.distinct[:0], vector.Resize(d.codes, len(values))
	if least, most := (&vector.Vector{Ints: values}).Bounds(); uint64(most-least) < uint64(min(1<<16, 4*len(values))) {
		return d.encodeDense(values, least, int(most-least)+1, limit)
	}
	shift := 64 - bits.Len(uint(2*limit+2))
	d.slots = vector.Resize(d.slots, 1<<(64-shift))
	clear(d.slots)
	for i, value := range values {
		at := uint64(value) * 0x9e3779b97f4a7c15 >> shift
		for d.slots[at] != 0 && d.distinct[d.slots[at]-1] != value {
			at = (at + 1) & uint64(len(d.slots)-1)
		}
		if d.slots[at] == 0 {
			if d.distinct = append(d.distinct, value); len(d.distinct) > limit {
				return false
			}
			d.slots[at] = int32(len(d.distinct))
		}
		d.codes[i] = d.slots[at] - 1
	}
	d.entries = append(d.entries[:0], d.distinct...)
	return true
}

// encodeDense lists every number in the range if that takes no wider codes, because then a reader looks nothing up.
func (d *numberDictionary) encodeDense(values []int64, least int64, span, limit int) bool {
	d.slots = vector.Resize(d.slots, span)
	clear(d.slots)
	for i, value := range values {
		d.codes[i], d.slots[value-least] = int32(value-least), 1
	}
	for offset, occurs := range d.slots {
		if d.slots[offset] = int32(len(d.distinct)); occurs != 0 {
			d.distinct = append(d.distinct, least+int64(offset))
		}
	}
	if len(d.distinct) > limit {
		return false
	}
	if codeWidth(span) > codeWidth(len(d.distinct)) {
		d.entries = append(d.entries[:0], d.distinct...)
		lookUp(d.codes, d.slots)
		return true
	}
	d.entries = slices.Grow(d.entries[:0], span)
	for offset := range span {
		d.entries = append(d.entries, least+int64(offset))
	}
	return true
}

func codeWidth(entries int) int { return max(bits.Len(uint(entries-1)), 1) }
