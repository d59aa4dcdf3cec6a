package order

import (
	"sort"

	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/types"
)

// Ranges cuts an order into consecutive parts. Rows with equal keys fall in one.
type Ranges struct {
	// keys number the columns of bounds, which has the last key of each part but the last.
	keys   []plan.SortKey
	bounds *vector.Batch
	// words has the first word of each bound, if those can be compared with a row's.
	words   []entry
	entries []entry
}

// NewRanges makes parts that hold equal shares of a sample, which has a column for each key.
func NewRanges(sample *vector.Batch, keys []plan.SortKey, parts int) *Ranges {
	r := &Ranges{bounds: vector.NewBatch(sample.Types())}
	for c, key := range keys {
		key.Column = plan.Column(c)
		r.keys = append(r.keys, key)
	}
	sorted := Rows(sample, r.keys)
	for part := 1; part < parts && len(sorted) > 0; part++ {
		r.bounds.AppendRows(sample, sorted[part*len(sorted)/parts:][:1])
	}
	r.words = r.firstWords(nil, r.bounds)
	return r
}

// firstWords gives nil for values whose order a first word does not follow.
func (r *Ranges) firstWords(entries []entry, in *vector.Batch) []entry {
	key, column := r.keys[0], in.Columns[0]
	if column.Highs != nil || column.Type.Layout() > types.LayoutBytes {
		return nil
	}
	entries = vector.Resize(entries, in.Len)
	for i := range entries {
		entries[i].row = int32(i)
	}
	fillWords(entries, column, 0, -uint64(vector.Bit(key.Descending)))
	for i, null := range column.Nulls {
		if null {
			entries[i].word = uint64(vector.Bit(key.NullsFirst) - 1)
		}
	}
	return entries
}

// Place sets the part of each row. In has a column for each key.
func (r *Ranges) Place(in *vector.Batch, parts []int32) {
	r.entries = r.firstWords(r.entries, in)
	for row := range parts {
		from, to := 0, r.bounds.Len
		if r.entries != nil && r.words != nil {
			word := r.entries[row].word
			from = countBelow(r.words, word)
			for to = from; to < len(r.words) && r.words[to].word == word; {
				to++
			}
		}
		if from < to {
			from += sort.Search(to-from, func(i int) bool { return CompareRows(r.keys, in, row, r.bounds, from+i) <= 0 })
		}
		parts[row] = int32(from)
	}
}

// countBelow is a binary search without branches.
func countBelow(sorted []entry, word uint64) int {
	base := 0
	for size := len(sorted); size > 0; size /= 2 {
		base += (size - size/2) & -vector.Bit(sorted[base+size/2].word < word)
	}
	return base
}
