package exchange

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"skep/exec/vector"
	"skep/sql/types"
)

func TestIntegersAtTheEdgesOfEachWidthSurviveEncoding(t *testing.T) {
	for _, largest := range []int64{math.MaxInt16, math.MaxInt32, math.MaxInt64} {
		for _, edge := range []int64{largest, largest + 1, -largest - 1, -largest - 2} {
			want := []int64{0, edge, -1}
			var encoded bytes.Buffer
			if err := (Block{&vector.Batch{Len: 3, Columns: []*vector.Vector{{Type: types.BigInt, Len: 3, Ints: want}}}}).Encode(&encoded); err != nil {
				t.Fatal(err)
			}
			if got, err := Decode(encoded.Bytes()); err != nil || !slices.Equal(got.Columns[0].Ints, want) {
				t.Errorf("%d: %v", edge, err)
			}
		}
	}
}
