// Package order sorts the rows of a batch.
package order

import (
	"cmp"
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
	s.packKeys(in.Len)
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
