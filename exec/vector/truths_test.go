package vector

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"skep/sql/types"
)

func drawn[T any](random *rand.Rand, n int, from ...T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = from[random.IntN(len(from))]
	}
	return values
}

func TestTruthLoopsAgreeWithOneRowAtATime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	ints := []int64{math.MinInt64, -1, 0, 1, 2, 1 << 32, math.MaxInt64}
	floats := []float64{math.Inf(-1), -1, math.Copysign(0, -1), 0, 1, math.Inf(1), math.NaN(), -math.NaN()}
	for try := range 3000 {
		n, relation, negate := random.IntN(40), Relation(try%2), random.IntN(2) == 0
		a, b, x, y := drawn(random, n, ints...), drawn(random, n, ints...), drawn(random, n, floats...), drawn(random, n, floats...)
		ofInts, ofFloats, chosen, rows := make([]int64, n), make([]int64, n), slices.Clone(b), slices.Clone(AllRows(n))
		CompareInts(ofInts, a, b, relation, negate)
		CompareFloats(ofFloats, x, y, relation, negate)
		Choose(chosen, a, a, chosen)
		rows = rows[:KeepWhere(rows, rows, a, negate)]
		holds := func(order int) int64 { return int64(Bit((order == -int(relation)) != negate)) }
		var kept []int32
		for i := range n {
			if ofInts[i] != holds(Bit(a[i] > b[i])-Bit(a[i] < b[i])) || ofFloats[i] != holds(types.CompareFloats(x[i], y[i])) ||
				chosen[i] != []int64{b[i], a[i]}[a[i]&1] {
				t.Fatalf("relation %d of %d, %d and of %v, %v", relation, a[i], b[i], x[i], y[i])
			}
			if a[i]&1 == int64(Bit(negate)) {
				kept = append(kept, int32(i))
			}
		}
		if !slices.Equal(rows, kept) {
			t.Fatalf("of %v: kept %v", a, rows)
		}
	}
}
