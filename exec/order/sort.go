// Package order sorts the rows of a batch.
package order

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"skep/exec/keys"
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
	in     *vector.Batch
	keys   []plan.SortKey
	spare  []entry
	starts [1 << maxDigitBits]int32
}

// Rows lists in's rows in order. Ties keep the order that they have.
func Rows(in *vector.Batch, by []plan.SortKey) []int32 {
	entries := make([]entry, in.Len)
	for i := range entries {
		entries[i].row = int32(i)
	}
	s := sorter{in: &vector.Batch{Columns: slices.Clone(in.Columns)}, keys: by}
	for _, key := range by {
		if column := s.in.Columns[key.Column]; column.Type.Layout() == types.LayoutBytes {
			s.in.Columns[key.Column] = cmp.Or(ranksOf(column), column)
		}
	}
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
			word := uint64(len(rest))
			if len(rest) > stringWordBytes {
				word = binary.BigEndian.Uint64(rest)&^0xFF | (stringWordBytes + 1)
			} else {
				for at, c := range rest {
					word |= uint64(c) << ((56 - 8*at) & 63)
				}
			}
			entries[i].word = word ^ flip
		}
	}
}

// Words gives each row a number, in out's storage. Of two rows whose numbers differ, that with the lower comes first.
// It gives nil for the values that have none: nested ones, and those beyond 64 bits.
func Words(out []uint64, column *vector.Vector, key plan.SortKey) []uint64 {
	if column.Highs != nil || column.Type.Layout() > types.LayoutBytes {
		return nil
	}
	var entries [256]entry
	out = vector.Resize(out, column.Len)
	for from := 0; from < column.Len; from += len(entries) {
		part := entries[:min(len(entries), column.Len-from)]
		for i := range part {
			part[i].row = int32(from + i)
		}
		fillWords(part, column, 0, -uint64(vector.Bit(key.Descending)))
		for i, e := range part {
			out[from+i] = e.word
		}
	}
	for i, null := range column.Nulls {
		if null {
			out[i] = uint64(vector.Bit(key.NullsFirst) - 1)
		}
	}
	return out
}

// CountBelow counts the words of a sorted list that are less than one. It does not branch.
func CountBelow(sorted []uint64, word uint64) int {
	base := 0
	for size := len(sorted); size > 0; size /= 2 {
		base += (size - size/2) & -vector.Bit(sorted[base+size/2] < word)
	}
	return base
}

// ranksOf gives the place of each row's string among the distinct ones, or nil if there are too many of those.
func ranksOf(column *vector.Vector) *vector.Vector {
	const trialRows = 4 * vector.BatchSize
	if column.Len < 2*trialRows {
		return nil
	}
	grouper, ids := keys.NewGrouper([]types.Type{column.Type}), make([]int32, column.Len)
	part := vector.NewBatch([]types.Type{column.Type})
	for from := 0; from < column.Len; from += vector.BatchSize {
		if from >= trialRows && grouper.Len() > from/2 {
			return nil
		}
		part.Slice(&vector.Batch{Columns: []*vector.Vector{column}}, from, min(from+vector.BatchSize, column.Len))
		grouper.Assign(part, ids[from:from+part.Len])
	}
	rankOf, ranks := make([]int64, grouper.Len()), vector.New(types.BigInt)
	for rank, id := range Rows(grouper.Keys(), []plan.SortKey{{}}) {
		rankOf[id] = int64(rank)
	}
	ranks.Reset(column.Len)
	vector.GatherSlice(ranks.Ints, rankOf, ids)
	ranks.Nulls = column.Nulls
	return ranks
}
