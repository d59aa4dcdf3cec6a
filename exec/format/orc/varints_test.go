package orc

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestShortVarintsAgreeWithTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for width := 1; width <= 56; width++ {
		for _, least := range []int64{0, 1 << (width - 1) / 2} {
			want, data := make([]int64, 1+random.IntN(500)), []byte{}
			for i := range want {
				want[i] = (least + random.Int64N(1<<(width-1)-least)) ^ -random.Int64N(2)
				data = binary.AppendVarint(data, want[i])
			}
			in, got := input{slices.Grow(append(data, 7), padding), new(error)}, make([]int64, len(want))
			if !in.shortVarints(got) || !slices.Equal(got, want) || len(in.data) != 1 {
				t.Fatalf("%d bits: got %v, want %v", width, got, want)
			}
		}
	}
	long := input{slices.Grow(append(binary.AppendVarint(nil, 1<<55), make([]byte, 200)...), padding), new(error)}
	if long.shortVarints(make([]int64, 100)) || len(long.data) != 209 {
		t.Error("a number of nine bytes was read")
	}
}
