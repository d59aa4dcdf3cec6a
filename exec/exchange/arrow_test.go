package exchange

import (
	"bytes"
	"slices"
	"testing"

	"skep/exec/internal/sample"
	"skep/exec/vector"
)

func TestBlocksSurviveEncoding(t *testing.T) {
	for seed := range uint64(40) {
		source := sample.New(seed)
		source.NullShare = float64(seed%4) / 3
		batch := vector.NewBatch(slices.Concat(sample.FlatTypes, sample.NestedTypes)[:source.IntN(26)])
		batch.Len = 1 + source.IntN(100)
		for _, column := range batch.Columns {
			for range batch.Len {
				column.AppendValue(source.Value(column.Type))
			}
		}
		var encoded bytes.Buffer
		if err := Copy(batch).Encode(&encoded); err != nil {
			t.Fatal(err)
		}
		decoded, err := Decode(encoded.Bytes())
		if err != nil || decoded.Len != batch.Len || len(decoded.Columns) != len(batch.Columns) {
			t.Fatalf("seed %d: %v, %+v", seed, err, decoded)
		}
		for c, column := range batch.Columns {
			for row := range batch.Len {
				if got := decoded.Columns[c]; !got.Type.Equal(column.Type) || got.Value(row).Compare(column.Value(row)) != 0 {
					t.Fatalf("seed %d: %s %v became %s %v", seed, column.Type, column.Value(row), got.Type, got.Value(row))
				}
			}
		}
	}
}
