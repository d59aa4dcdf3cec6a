package join

import (
	"math"

	"skep/exec/order"
	"skep/exec/plan"
	"skep/exec/vector"
)

// bandIndex narrows the rows that may have a value between their bounds. The join's condition decides among those.
type bandIndex struct {
	// rows are in the order of their lower bounds, whose words are in lows. Reach has the highest upper bound so far.
	rows        []int32
	lows, reach []uint64
}

// newBandIndex gives nil if the bounds have no words.
func newBandIndex(table *vector.Batch, band *plan.Band) *bandIndex {
	by := plan.SortKey{Column: band.Low}
	if band.Low == plan.Unbounded {
		by = plan.SortKey{Column: band.High, NullsFirst: true}
	}
	x := &bandIndex{rows: order.Rows(table, []plan.SortKey{by})}
	// A NULL bound matches nothing, so it is put where it widens no search.
	inOrder := func(key plan.SortKey, open uint64) []uint64 {
		sorted := make([]uint64, table.Len)
		if key.Column == plan.Unbounded {
			for i := range sorted {
				sorted[i] = open
			}
			return sorted
		}
		words := order.Words(nil, table.Columns[key.Column], key)
		if words == nil {
			return nil
		}
		vector.GatherSlice(sorted, words, x.rows)
		return sorted
	}
	x.lows, x.reach = inOrder(plan.SortKey{Column: band.Low}, 0), inOrder(plan.SortKey{Column: band.High, NullsFirst: true}, math.MaxUint64)
	if x.lows == nil || x.reach == nil {
		return nil
	}
	for i := 1; i < len(x.reach); i++ {
		x.reach[i] = max(x.reach[i], x.reach[i-1])
	}
	return x
}

// candidates gives a range of rows.
func (x *bandIndex) candidates(word uint64) [2]int32 {
	from, to := order.CountBelow(x.reach, word), len(x.rows)
	if word < math.MaxUint64 {
		to = order.CountBelow(x.lows, word+1)
	}
	return [2]int32{int32(from), int32(max(from, to))}
}
