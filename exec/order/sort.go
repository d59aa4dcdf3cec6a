// Package order sorts the rows of a batch.
package order

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/types"
)

// An entry is a row with the next 64 bits of its key. Rows are sorted by one such word at a time, and only ties go on
// to the next, so that most comparisons never touch the columns.
type entry struct {
	word uint64
	row  int32
}

// BytesPerRow is the working memory that Rows needs.
const BytesPerRow = 36

type sorter struct {
	in    *vector.Batch
	keys  []plan.SortKey
	spare []entry
}

// Rows lists in's rows in order. Ties keep the order that they have.
func Rows(in *vector.Batch, keys []plan.SortKey) []int32 {
	entries := make([]entry, in.Len)
	for i := range entries {
		entries[i].row = int32(i)
	}
	s := sorter{in: in, keys: keys}
	s.byKey(entries, 0)
	rows := make([]int32, in.Len)
	for i, e := range entries {
		rows[i] = e.row
	}
	return rows
}

// Compare orders row i of a and row j of b, two columns of one key.
func Compare(key plan.SortKey, a *vector.Vector, i int, b *vector.Vector, j int) int {
	order := vector.Compare(a, i, b, j)
	if a.IsNull(i) || b.IsNull(j) {
		if key.NullsFirst {
			return -order
		}
	} else if key.Descending {
		return -order
	}
	return order
}

// CompareRows orders row i of a and row j of b.
func CompareRows(keys []plan.SortKey, a *vector.Batch, i int, b *vector.Batch, j int) int {
	for _, key := range keys {
		if order := Compare(key, a.Columns[key.Column], i, b.Columns[key.Column], j); order != 0 {
			return order
		}
	}
	return 0
}

func (s *sorter) byKey(entries []entry, k int) {
	if k == len(s.keys) || len(entries) < 2 {
		return
	}
	key := s.keys[k]
	column := s.in.Columns[key.Column]
	if column.Nulls != nil {
		var nulls []entry
		entries, nulls = s.splitNulls(entries, column.Nulls, key.NullsFirst)
		s.byKey(nulls, k+1)
	}
	s.byWord(entries, k, 0)
}

func (s *sorter) splitNulls(entries []entry, isNull []bool, nullsFirst bool) (values, nulls []entry) {
	front, back := entries[:0], s.spare[:0]
	for _, e := range entries {
		if isNull[e.row] == nullsFirst {
			front = append(front, e)
		} else {
			back = append(back, e)
		}
	}
	s.spare = back
	copy(entries[len(front):], back)
	if nullsFirst {
		return entries[len(front):], front
	}
	return front, entries[len(front):]
}

// maxWords bounds the recursion on long strings with a common start.
const maxWords = 16

func (s *sorter) byWord(entries []entry, k, depth int) {
	key := s.keys[k]
	column := s.in.Columns[key.Column]
	if column.Type.IsNested() || depth == maxWords {
		slices.SortStableFunc(entries, func(a, b entry) int { return CompareRows(s.keys[k:], s.in, int(a.row), s.in, int(b.row)) })
		return
	}
	flip := -uint64(vector.Bit(key.Descending))
	fillWords(entries, column, depth, flip)
	s.sortWords(entries)
	for from := 0; from < len(entries); {
		word, to := entries[from].word, from+1
		for to < len(entries) && entries[to].word == word {
			to++
		}
		switch {
		case to-from == 1:
		case column.Highs != nil && depth == 0, column.Type.Layout() == types.LayoutBytes && (word^flip)&0xFF > stringWordBytes:
			s.byWord(entries[from:to], k, depth+1)
		default:
			s.byKey(entries[from:to], k+1)
		}
		from = to
	}
}

// A string's word has seven of its bytes, and then how many are left, up to eight.
const stringWordBytes = 7

func fillWords(entries []entry, column *vector.Vector, depth int, flip uint64) {
	const sign = 1 << 63
	switch column.Type.Layout() {
	case types.LayoutInt:
		values := column.Ints
		if column.Highs != nil && depth == 0 {
			values = column.Highs
		}
		if depth == 0 {
			flip ^= sign
		}
		for i := range entries {
			entries[i].word = uint64(values[entries[i].row]) ^ flip
		}
	case types.LayoutFloat:
		for i := range entries {
			value := column.Floats[entries[i].row] + 0 // adding zero turns -0 into 0
			word := math.Float64bits(value)
			word ^= uint64(int64(word)>>63) | sign
			if math.IsNaN(value) {
				word = math.MaxUint64
			}
			entries[i].word = word ^ flip
		}
	default:
		for i := range entries {
			rest := column.Bytes(int(entries[i].row))[depth*stringWordBytes:]
			var padded [8]byte
			copy(padded[:], rest)
			padded[stringWordBytes] = byte(min(len(rest), stringWordBytes+1))
			entries[i].word = binary.BigEndian.Uint64(padded[:]) ^ flip
		}
	}
}

func (s *sorter) sortWords(entries []entry) {
	var differing uint64
	sorted := true
	for i := 1; i < len(entries); i++ {
		differing |= entries[i].word ^ entries[0].word
		sorted = sorted && entries[i-1].word <= entries[i].word
	}
	if sorted {
		return
	}
	if len(entries) < 128 {
		slices.SortFunc(entries, func(a, b entry) int {
			if a.word != b.word {
				return cmp.Compare(a.word, b.word)
			}
			return int(a.row - b.row)
		})
		return
	}
	s.spare = vector.Resize(s.spare, len(entries))
	from, to := entries, s.spare
	for shift := uint(0); shift < 64; shift += 8 {
		if differing>>shift&0xFF != 0 {
			radixPass(to, from, shift)
			from, to = to, from
		}
	}
	if &from[0] != &entries[0] {
		copy(entries, from)
	}
}

//go:noinline
func radixPass(to, from []entry, shift uint) {
	var starts [256]int32
	for _, e := range from {
		starts[uint8(e.word>>(shift&63))]++
	}
	total := int32(0)
	for digit, count := range starts {
		starts[digit], total = total, total+count
	}
	for _, e := range from {
		digit := uint8(e.word >> (shift & 63))
		to[starts[digit]] = e
		starts[digit]++
	}
}
