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

func TestRoughWordsNeverContradictTheOrder(t *testing.T) {
	for seed, columnType := range slices.Concat(sample.FlatTypes, sample.NestedTypes) {
		source := sample.New(uint64(seed))
		source.NullShare = 0.05
		// One value to a vector, so that wide numbers come in both of their forms.
		for range 2000 {
			a, b := vector.Of(columnType, source.Value(columnType)), vector.Of(columnType, source.Value(columnType))
			key := plan.SortKey{Descending: source.IntN(2) == 0, NullsFirst: source.IntN(2) == 0}
			if RoughWords(nil, a, key)[0] < RoughWords(nil, b, key)[0] && Compare(key, a, 0, b, 0) >= 0 {
				t.Fatalf("%v has a lower word than %v by %+v", a.Value(0), b.Value(0), key)
			}
			if !b.IsNull(0) && AllFollow(a, key, b, 0) && Compare(key, a, 0, b, 0) <= 0 {
				t.Fatalf("%v does not follow %v by %+v", a.Value(0), b.Value(0), key)
			}
		}
	}
}
