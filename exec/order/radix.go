package order

import (
	"math/bits"

	"skep/exec/vector"
)

const (
	maxInserted  = 32
	maxDigitBits = 11
)

// sortWords is stable. It sorts by just enough of the highest bits that differ to tell most entries apart, and then each
// run of those that are still together.
func (s *sorter) sortWords(entries []entry) {
	if len(entries) <= maxInserted {
		insertionSort(entries)
		return
	}
	least, most, differing, sorted := entries[0].word, entries[0].word, uint64(0), true
	for _, e := range entries {
		sorted = sorted && e.word >= most
		least, most, differing = min(least, e.word), max(most, e.word), differing|(e.word^entries[0].word)
	}
	if sorted {
		return
	}
	size, top, bottom := bits.Len(uint(len(entries))), bits.Len64(most-least), bits.TrailingZeros64(differing)
	digitBits := min(size, maxDigitBits)
	passes := (min(top-bottom, size+size/2) + digitBits - 1) / digitBits
	low := max(bottom, top-passes*digitBits)
	digitBits = (top - low + passes - 1) / passes
	s.spare = vector.Resize(s.spare, len(entries))
	from, to := entries, s.spare
	for pass := range passes {
		s.radixPass(to, from, least, uint(low+pass*digitBits), 1<<digitBits-1)
		from, to = to, from
	}
	if passes%2 == 1 {
		copy(entries, from)
	}
	for start, end := 0, 1; low > bottom && start < len(entries); start, end = end, end+1 {
		for head := (entries[start].word - least) >> low; end < len(entries) && (entries[end].word-least)>>low == head; {
			end++
		}
		if end-start > 1 {
			s.sortWords(entries[start:end])
		}
	}
}

func insertionSort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		e, at := entries[i], i
		for ; at > 0 && entries[at-1].word > e.word; at-- {
			entries[at] = entries[at-1]
		}
		entries[at] = e
	}
}

//go:noinline
func (s *sorter) radixPass(to, from []entry, least uint64, shift uint, mask uint64) {
	const digits = 1 << maxDigitBits
	starts := &s.starts
	clear(starts[:mask+1])
	mask, shift = mask%digits, shift&63
	for _, e := range from {
		starts[(e.word-least)>>shift&mask]++
	}
	total := int32(0)
	for digit, count := range starts[:mask+1] {
		starts[digit], total = total, total+count
	}
	for _, e := range from {
		at := &starts[(e.word-least)>>shift&mask]
		to[*at] = e
		*at++
	}
}
