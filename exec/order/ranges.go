package order

import (
	"sort"

	"skep/exec/plan"
	"skep/exec/vector"
)

// Ranges cuts an order into consecutive parts. Rows with equal keys fall in one.
type Ranges struct {
	// keys number the columns of bounds, which has the last key of each part but the last.
	keys   []plan.SortKey
	bounds *vector.Batch
	// words has the first word of each bound, if those can be compared with a row's.
	words, rowWords []uint64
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
	r.words = Words(nil, r.bounds.Columns[0], r.keys[0])
	return r
}

// Place sets the part of each row. In has a column for each key.
func (r *Ranges) Place(in *vector.Batch, parts []int32) {
	r.rowWords = Words(r.rowWords, in.Columns[0], r.keys[0])
	for row := range parts {
		from, to := 0, r.bounds.Len
		if r.rowWords != nil && r.words != nil {
			word := r.rowWords[row]
			from = CountBelow(r.words, word)
			for to = from; to < len(r.words) && r.words[to] == word; {
				to++
			}
		}
		if from < to {
			from += sort.Search(to-from, func(i int) bool { return CompareRows(r.keys, in, row, r.bounds, from+i) <= 0 })
		}
		parts[row] = int32(from)
	}
}
