package column

import (
	"bytes"
	"slices"
	"sync"
	"weak"

	"github.com/zeebo/xxh3"

	"skep/exec/vector"
)

// shared has the dictionaries that some chunk still uses, by a hash of their strings. A newer one may take another's place.
var shared struct {
	sync.Mutex
	dictionaries [4096]weak.Pointer[vector.Vector]
}

// Share gives a sorted dictionary of the same strings without repeats, and the new code of each old one. Chunks that have the same strings
// get the same dictionary, so that their codes can be compared, shuffled and sorted in place of the strings.
func Share(dictionary *vector.Vector) (_ *vector.Vector, codes []int32) {
	order := slices.Clone(vector.AllRows(dictionary.Len))
	slices.SortFunc(order, func(a, b int32) int { return bytes.Compare(dictionary.Bytes(int(a)), dictionary.Bytes(int(b))) })
	codes = make([]int32, len(order))
	kept := order[:0]
	for _, old := range order {
		if len(kept) == 0 || !bytes.Equal(dictionary.Bytes(int(old)), dictionary.Bytes(int(kept[len(kept)-1]))) {
			kept = append(kept, old)
		}
		codes[old] = int32(len(kept) - 1)
	}
	sorted := vector.New(dictionary.Type)
	sorted.AppendRows(dictionary, kept)

	shared.Lock()
	defer shared.Unlock()
	place := &shared.dictionaries[xxh3.Hash(sorted.Data)%uint64(len(shared.dictionaries))]
	if known := place.Value(); known != nil && known.Type.Equal(sorted.Type) && bytes.Equal(known.Data, sorted.Data) && slices.Equal(known.Spans, sorted.Spans) {
		return known, codes
	}
	*place = weak.Make(sorted.Distinct())
	return sorted, codes
}
