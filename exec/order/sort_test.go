package order

import (
	"slices"
	"testing"

	"skep/exec/internal/sample"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/types"
)

func TestRowsAgreesWithAStableSortByComparison(t *testing.T) {
	allTypes := slices.Concat(sample.FlatTypes, sample.NestedTypes)
	for seed := range uint64(300) {
		source := sample.New(seed)
		source.NullShare = float64(seed%3) / 8
		batch := &vector.Batch{Len: source.IntN(600)}
		if seed%25 == 0 {
			batch.Len += 20_000
		}
		var keys []plan.SortKey
		for c := range 1 + source.IntN(3) {
			column := vector.New(allTypes[source.IntN(len(allTypes))])
			values := make([]types.Value, 1+source.IntN(1<<source.IntN(9+batch.Len/3000)))
			for i := range values {
				if values[i] = source.Value(column.Type); column.Type.IsText() && !values[i].Null {
					values[i].Bytes = string(make([]byte, seed%130)) + values[i].Bytes
				}
			}
			for range batch.Len {
				column.AppendValue(values[source.IntN(len(values))])
			}
			batch.Columns = append(batch.Columns, column)
			keys = append(keys, plan.SortKey{Column: plan.Column(c), Descending: source.IntN(2) == 0, NullsFirst: source.IntN(2) == 0})
		}
		want := slices.Clone(vector.AllRows(batch.Len))
		slices.SortStableFunc(want, func(a, b int32) int { return CompareRows(keys, batch, int(a), batch, int(b)) })
		if got := Rows(batch, keys); !slices.Equal(got, want) {
			t.Fatalf("seed %d, types %v: the order differs", seed, batch.Types())
		}
	}
}
