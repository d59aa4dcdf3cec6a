package scan

import (
	"math"
	"math/bits"

	"skep/exec/column"
	"skep/exec/function"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/types"
)

// valueRange is the comparisons of one integer column with constants, merged. It is tested on packed codes as they lie.
// With no bounds it is IS NOT NULL, of any type.
type valueRange struct {
	column    int
	low, high int64
}

func rangeOf(condition *plan.Expr) (valueRange, bool) {
	if condition.IsCall(function.Not) && condition.Args[0].IsCall(function.IsNull) {
		tested := condition.Args[0].Args[0]
		return valueRange{column: int(tested.Column), low: math.MinInt64, high: math.MaxInt64}, tested.Op == plan.OpColumn && !tested.Type.IsNested()
	}
	column, op, constant, ok := condition.Comparison()
	if !ok || condition.Args[0].Type.Layout() != types.LayoutInt || condition.Args[0].Type.Kind == types.KindInterval ||
		constant.Excess != 0 || constant.Int == math.MinInt64 || constant.Int == math.MaxInt64 {
		return valueRange{}, false
	}
	r := valueRange{column: int(column), low: math.MinInt64, high: math.MaxInt64}
	switch op {
	case function.Equal:
		r.low, r.high = constant.Int, constant.Int
	case function.Less:
		r.high = constant.Int - 1
	case function.LessEqual:
		r.high = constant.Int
	case function.Greater:
		r.low = constant.Int + 1
	case function.GreaterEqual:
		r.low = constant.Int
	default:
		return r, false
	}
	return r, true
}

// mask clears the bit of each row that is outside the range. A NULL may pass.
func (r valueRange) mask(mask []uint64, chunk *column.Chunk) {
	switch {
	case r.low == math.MinInt64 && r.high == math.MaxInt64:
	case r.low > r.high:
		clear(mask)
	case chunk.Flat != nil && chunk.Flat.Highs != nil:
		r.maskWide(mask, chunk.Flat)
	case chunk.Flat != nil:
		maskValues(mask, chunk.Flat.Ints, r.low, uint64(r.high-r.low))
	case r.high < chunk.Base:
		clear(mask)
	default:
		maskCodes(mask, chunk, uint64(max(r.low, chunk.Base)-chunk.Base), uint64(r.high-chunk.Base))
	}
}

func maskCodes(mask []uint64, chunk *column.Chunk, low, high uint64) {
	high = min(high, uint64(chunk.MaxCode))
	switch {
	case chunk.Codes8 != nil:
		maskBetween(mask, chunk.Codes8, low, min(high, math.MaxUint8), chunk.MaxCode)
	case chunk.Codes16 != nil:
		maskBetween(mask, chunk.Codes16, low, min(high, math.MaxUint16), chunk.MaxCode)
	default:
		maskBetween(mask, chunk.Codes32, low, high, chunk.MaxCode)
	}
}

func maskBetween[T code](mask []uint64, codes []T, low, high uint64, maxCode uint32) {
	if low > high {
		clear(mask)
	} else if low > 0 || high < uint64(maxCode) {
		maskRange(mask, codes, T(low), T(high-low))
	}
}

//go:noinline
func maskValues(mask []uint64, values []int64, low int64, width uint64) {
	for w := range mask {
		if mask[w] == 0 {
			continue
		}
		// Each borrow is carried into the word, which takes no shift and no branch.
		var outside uint64
		some := values[w*64 : min(w*64+64, len(values))]
		for _, value := range some {
			_, borrow := bits.Sub64(width, uint64(value-low), 0)
			outside, _ = bits.Add64(outside, outside, borrow)
		}
		mask[w] &= bits.Reverse64(^outside << (64 - len(some)))
	}
}

// maskWide reads the extremes of int64 as open ends, which rangeOf never takes from a constant.
func (r valueRange) maskWide(mask []uint64, values *vector.Vector) {
	for i := range values.Len {
		value := values.Wide(i)
		below := r.low != math.MinInt64 && value.Compare(types.Int128From(r.low)) < 0
		above := r.high != math.MaxInt64 && value.Compare(types.Int128From(r.high)) > 0
		mask[i/64] &^= uint64(vector.Bit(below || above)) << (i % 64)
	}
}
