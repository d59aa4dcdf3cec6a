package sketch

import (
	"math"
	"testing"

	"skep/sql/types"
)

func describe(from, to int64) types.ColumnStats {
	var s Sketch
	for n := from; n < to; n++ {
		s.Add(Mix(uint64(n)))
	}
	return types.ColumnStats{HasRange: true, Min: types.Value{Int: from}, Max: types.Value{Int: to - 1}, Nulls: 1, Sketch: s[:]}
}

func TestMergedEstimatesCountOverlapOnce(t *testing.T) {
	for _, n := range []int64{1, 10, 300, 5000, 300000} {
		merged := MergeStats(MergeStats(NoRows(), describe(n, 3*n)), describe(0, 2*n))
		if math.Abs(float64(merged.Distinct)/float64(3*n)-1) > 0.2 || merged.Min.Int != 0 || merged.Max.Int != 3*n-1 || merged.Nulls != 2 {
			t.Errorf("%d values: got %d from %d to %d", 3*n, merged.Distinct, merged.Min.Int, merged.Max.Int)
		}
	}
}

func TestWhatIsUnknownStaysUnknown(t *testing.T) {
	if merged := MergeStats(describe(0, 5), types.ColumnStats{Nulls: -1}); merged.HasRange || merged.Nulls >= 0 || merged.Sketch != nil {
		t.Errorf("got %+v", merged)
	}
}
