package function

import (
	"slices"
	"testing"

	"skep/exec/internal/sample"
	"skep/sql/dialect"
	"skep/sql/types"
)

func nullsFirst(a, b types.Value) int {
	if a.Null || b.Null {
		return int(truth(b.Null) - truth(a.Null))
	}
	return a.Compare(b)
}

func elementAt(items []types.Value, index int64) types.Value {
	if index < 0 || index >= int64(len(items)) {
		return types.NullValue
	}
	return items[index]
}

func TestListFunctionsAgreeWithSlices(t *testing.T) {
	source := sample.New(8)
	for try := range 400 {
		const rows = 20
		element := []types.Type{types.Int, types.String, types.Decimal(38, 2), types.Double}[try%4]
		source.NullShare = []float64{0, 0.2}[try/4%2]
		candidates := source.Values(element, 5, 5)
		var lists, wanted, indexes []types.Value
		for range rows {
			list := types.Value{Null: source.Float64() < source.NullShare}
			for range source.IntN(1+try%31) * int(truth(!list.Null)) {
				list.Items = append(list.Items, candidates[source.IntN(5)])
			}
			lists, wanted = append(lists, list), append(wanted, candidates[source.IntN(5)])
			indexes = append(indexes, types.Value{Int: source.Int64N(13) - 6})
		}
		list, value, index := column(types.Array(element), lists...), column(element, wanted...), column(types.Int, indexes...)
		check := func(name string, want func(items []types.Value, i int) types.Value, inputs ...input) {
			out, err := evaluate(name, dialect.Hive, rows, inputs...)
			for i, list := range lists {
				if err != nil || !list.Null && !sameValue(out.Value(i), want(slices.Clone(list.Items), i)) || list.Null && name != "array_contains" && !out.IsNull(i) {
					t.Fatalf("%s of %+v, %+v, %d: got %+v, %v", name, list, wanted[i], indexes[i].Int, out.Value(i), err)
				}
			}
		}
		place := func(items []types.Value, value types.Value) int {
			return slices.IndexFunc(items, func(item types.Value) bool { return sameValue(item, value) })
		}
		sorted := func(items []types.Value) []types.Value {
			return slices.SortedFunc(slices.Values(slices.DeleteFunc(items, func(v types.Value) bool { return v.Null })), nullsFirst)
		}
		check("subscript", func(items []types.Value, i int) types.Value { return elementAt(items, indexes[i].Int) }, list, index)
		check("element_at", func(items []types.Value, i int) types.Value {
			if n := indexes[i].Int; n < 0 {
				return elementAt(items, int64(len(items))+n)
			}
			return elementAt(items, indexes[i].Int-1)
		}, list, index)
		check("array_contains", func(items []types.Value, i int) types.Value {
			return types.BoolValue(!wanted[i].Null && place(items, wanted[i]) >= 0)
		}, list, value)
		check("array_position", func(items []types.Value, i int) types.Value {
			if wanted[i].Null {
				return types.NullValue
			}
			return types.Value{Int: int64(place(items, wanted[i]) + 1)}
		}, list, value)
		check("array_min", func(items []types.Value, _ int) types.Value { return elementAt(sorted(items), 0) }, list)
		check("array_max", func(items []types.Value, _ int) types.Value {
			items = sorted(items)
			return elementAt(items, int64(len(items)-1))
		}, list)
		check("sort_array", func(items []types.Value, _ int) types.Value {
			return types.Value{Items: slices.SortedFunc(slices.Values(items), nullsFirst)}
		}, list)
		check("array_distinct", func(items []types.Value, _ int) (distinct types.Value) {
			for _, item := range items {
				if place(distinct.Items, item) < 0 {
					distinct.Items = append(distinct.Items, item)
				}
			}
			return distinct
		}, list)
	}
}

func TestExplodeResumesWithinAList(t *testing.T) {
	var lists []types.Value
	var want []int64
	var wantOrigins []int32
	for row, length := range []int{0, 3, 8, 9, 2028, 5, 4500, 0, 17} {
		var list types.Value
		for n := range length {
			if list.Items = append(list.Items, types.Value{Int: int64(row*10000 + n)}); row != 5 {
				want, wantOrigins = append(want, list.Items[n].Int), append(wantOrigins, int32(row))
			}
		}
		lists = append(lists, list)
	}
	in := column(types.Array(types.Int), lists...)
	in.rows.SetNull(5)
	batches, origins, err := generate("explode", dialect.Hive, in)
	var got []int64
	for _, batch := range batches {
		got = append(got, batch.Columns[0].Ints...)
	}
	if err != nil || !slices.Equal(got, want) || !slices.Equal(origins, wantOrigins) {
		t.Errorf("%d rows and %d origins, of %d: %v", len(got), len(origins), len(want), err)
	}
}
