package vector

import "sync/atomic"

// digests is what the tasks that meet one dictionary share.
type digests struct {
	rows     atomic.Int64
	words    atomic.Pointer[[]uint64]
	distinct bool
}

// Lasting marks a dictionary that many batches will use, so that its Digests are kept.
func (v *Vector) Lasting() *Vector {
	v.digests = &digests{}
	return v
}

// Distinct is Lasting for a dictionary that is known to have no repeats.
func (v *Vector) Distinct() *Vector {
	v.digests = &digests{distinct: true}
	return v
}

// IsDistinct reports whether different codes of a dictionary are sure to be different strings.
func (v *Vector) IsDistinct() bool { return v.digests != nil && v.digests.distinct }

// Digests gives a dictionary's strings reduced to words, for a caller that has so many rows of it. It gives nil until enough
// rows have come to make that worth it. Every caller must pass the same digest.
func (v *Vector) Digests(rows int, digest func([]byte) uint64) []uint64 {
	if shared := v.digests; shared == nil {
		if v.Len >= rows/2 {
			return nil
		}
	} else if words := shared.words.Load(); words != nil {
		return *words
	} else if shared.rows.Add(int64(rows)) < int64(v.Len/4) {
		return nil
	}
	words := make([]uint64, v.Len)
	for code := range words {
		words[code] = digest(v.Bytes(code))
	}
	if v.digests != nil {
		v.digests.words.Store(&words)
	}
	return words
}
