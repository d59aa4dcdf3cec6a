package keys

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"skep/exec/vector"
	"skep/sql/types"
)

// shapes give the values of a column by row, and between them lead a table through each of its forms.
var shapes = []struct {
	t     types.Type
	value func(r *rand.Rand, row int) types.Value
}{
	{types.BigInt, func(_ *rand.Rand, row int) types.Value { return types.Value{Int: int64(row / 3)} }},
	{types.BigInt, func(r *rand.Rand, _ int) types.Value { return types.Value{Int: r.Int64N(7) - 3} }},
	{types.BigInt, func(r *rand.Rand, row int) types.Value {
		return types.Value{Int: r.Int64N(int64(row+1)) * int64(1-row%3)}
	}},
	{types.BigInt, func(r *rand.Rand, _ int) types.Value { return types.Value{Int: r.Int64N(900) << 40} }},
	{types.BigInt, func(r *rand.Rand, _ int) types.Value { return types.Value{Int: math.MaxInt64 + r.Int64N(3)} }},
	{types.Decimal(38, 0), func(r *rand.Rand, row int) types.Value {
		return types.Value{Int: r.Int64N(5), Excess: r.Int64N(int64(1 + row/5000))}
	}},
	{types.Double, func(r *rand.Rand, _ int) types.Value {
		return types.Value{Float: []float64{0, 1.5, math.NaN()}[r.IntN(3)]}
	}},
	{types.String, func(r *rand.Rand, _ int) types.Value { return types.Value{Bytes: "abc"[:r.IntN(4)]} }},
	{types.String, func(r *rand.Rand, row int) types.Value { return types.Value{Bytes: fmt.Sprint(r.IntN(row + 1))} }},
	{types.Array(types.Int), func(r *rand.Rand, _ int) types.Value { return types.Value{Items: make([]types.Value, r.IntN(3))} }},
}

func randomKeys(r *rand.Rand, chosen []int, rows int) *vector.Batch {
	batch := &vector.Batch{Len: rows}
	for _, at := range chosen {
		column, nullsFrom := vector.New(shapes[at].t), r.IntN(2*rows+1)
		for row := range rows {
			if value := shapes[at].value(r, row); row > nullsFrom && r.IntN(9) == 0 {
				column.AppendValue(types.NullValue)
			} else {
				column.AppendValue(value)
			}
		}
		if column.Type.IsText() && r.IntN(2) == 0 {
			coded, entries := &vector.Vector{Type: column.Type}, 1+r.IntN(1<<r.IntN(13))
			for row := range coded.ResetCodes(rows, &vector.Vector{Type: column.Type, Len: rows, Spans: column.Spans, Data: column.Data}) {
				// Two such columns start with the same codes, and may then part.
				coded.Codes[row] = int32(row % max(entries, min(rows, 2500)*vector.Bit(row < 3000)))
			}
			coded.Nulls, column = column.Nulls, coded
		} else if column.Type.IsText() && r.IntN(2) == 0 {
			coded := &vector.Vector{Type: column.Type}
			for row := range coded.ResetCodes(rows, vector.Of(column.Type, types.Value{}, types.Value{Bytes: "a"}, types.Value{Bytes: "ab"}).Distinct()) {
				coded.Codes[row] = r.Int32N(3)
			}
			column = coded
		}
		batch.Columns = append(batch.Columns, column)
	}
	return batch
}

func chooseShapes(r *rand.Rand) []int { return r.Perm(len(shapes))[:1+r.IntN(3)] }

func spell(b *vector.Batch, row int) (key string, hasNull bool) {
	for _, column := range b.Columns {
		key, hasNull = key+fmt.Sprint(column.Value(row)), hasNull || column.IsNull(row)
	}
	return key, hasNull
}

func TestGrouperNumbersKeysAsAMapDoes(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 1))
		all := randomKeys(r, chooseShapes(r), 4500)
		g, part, known := NewGrouper(all.Types()), vector.NewBatch(all.Types()), map[string]int32{}
		for from := 0; from < all.Len; from += part.Len {
			part.Slice(all, from, min(all.Len, from+1+r.IntN(vector.BatchSize)))
			ids := make([]int32, part.Len)
			if c := r.IntN(6); c < len(part.Columns) {
				part.Columns[c] = part.Columns[c].Plain()
			}
			g.Assign(part, ids)
			for row, id := range ids {
				key, _ := spell(part, row)
				if earlier, seen := known[key]; seen && earlier != id {
					t.Fatalf("seed %d: %s has the ids %d and %d", seed, key, earlier, id)
				} else if stored, _ := spell(g.Keys(), int(id)); !seen && stored != key {
					t.Fatalf("seed %d: %s is in the group of %s", seed, key, stored)
				}
				known[key] = id
			}
		}
		if g.Len() != len(known) {
			t.Fatalf("seed %d: %d groups for %d keys", seed, g.Len(), len(known))
		}
	}
}

func TestIndexAndFilterFindExactlyTheBuiltKeys(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 2))
		chosen, nullSafe := chooseShapes(r), r.IntN(2) == 0
		rows := r.IntN(3000)
		if seed%10 == 0 {
			rows += 70_000 // enough to be indexed in parallel
		}
		build, probe := randomKeys(r, chosen, rows), randomKeys(r, chosen, vector.BatchSize)
		index, ids := NewIndex(build, []bool{nullSafe, nullSafe, nullSafe})
		byKey, inUse := map[string]int32{}, map[int32]bool{}
		for row, id := range ids {
			key, hasNull := spell(build, row)
			if (id == Missing) != (hasNull && !nullSafe) {
				t.Fatalf("seed %d: %s has the id %d", seed, key, id)
			} else if earlier, met := byKey[key]; met && earlier != id || !met && inUse[id] {
				t.Fatalf("seed %d: %s has the id %d, which is not its own", seed, key, id)
			} else if id != Missing {
				byKey[key], inUse[id] = id, true
			}
		}
		found, passes := make([]int32, probe.Len), map[int32]bool{}
		index.Find(probe, found, &Scratch{})
		for _, row := range index.Filter(build.Columns[0]).Keep(append([]int32(nil), vector.AllRows(probe.Len)...), probe.Columns[0], &Scratch{}) {
			passes[row] = true
		}
		for row, id := range found {
			key, hasNull := spell(probe, row)
			if want, built := byKey[key]; built && (id != want || !hasNull && !passes[int32(row)]) || !built && inUse[id] {
				t.Fatalf("seed %d: %s gives %d, built as %d (%v); passes the filter: %v", seed, key, id, want, built, passes[int32(row)])
			}
		}
	}
}
