package keys

import (
	"math/bits"

	"skep/exec/vector"
	"skep/sql/types"
)

// Filter passes every value of a set, and few others. No NULL passes.
type Filter struct {
	// Low and High bound a set of integers, if HasRange. Full says that it has every value between them.
	HasRange, Full bool
	Low, High      int64
	// Bits has a bit for each value from Low up. If it is nil, the filter is a Bloom filter.
	Bits  []uint64
	bloom []uint64
}

// NewFilter describes the values of a column.
func NewFilter(column *vector.Vector) *Filter {
	f := &Filter{}
	if column.Type.Layout() == types.LayoutInt && column.Highs == nil {
		f.HasRange = true
		if f.Low, f.High = column.Bounds(); f.Low > f.High {
			f.Low, f.High = 0, 0
		}
		// A filter is tested on far more rows than an index, so it can afford a sparser bitmap.
		if width := uint64(f.High - f.Low); fitsBitmap(width, column.Len) || width <= min(1<<17*uint64(column.Len), 1<<27) {
			f.Bits = make([]uint64, width/64+1)
			for i, value := range column.Ints {
				if bit := uint64(value - f.Low); !column.IsNull(i) {
					f.Bits[bit/64] |= 1 << (bit % 64)
				}
			}
			return f
		}
	}
	f.bloom = make([]uint64, 1<<bits.Len(uint(column.Len/4)))
	for _, hash := range Hash(nil, []*vector.Vector{column.View()}, column.Len) {
		f.bloom[hash>>32&uint64(len(f.bloom)-1)] |= bloomBits(hash)
	}
	return f
}

func bloomBits(hash uint64) uint64 { return 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) }

// Keep keeps, in place, each rows[i] for which row i of values passes.
func (f *Filter) Keep(rows []int32, values *vector.Vector, s *Scratch) []int32 {
	n := 0
	if f.Bits != nil {
		for i, value := range values.Ints {
			bit := uint64(value - f.Low)
			rows[n] = rows[i]
			if bit/64 < uint64(len(f.Bits)) {
				n += int(f.Bits[bit/64]>>(bit%64)) & vector.Bit(!values.IsNull(i))
			}
		}
		return rows[:n]
	}
	s.words = Hash(s.words, []*vector.Vector{values}, values.Len)
	mask := uint64(len(f.bloom) - 1)
	for i, hash := range s.words {
		wanted := bloomBits(hash)
		rows[n] = rows[i]
		n += vector.Bit(f.bloom[hash>>32&mask]&wanted == wanted) & vector.Bit(!values.IsNull(i))
	}
	return rows[:n]
}
