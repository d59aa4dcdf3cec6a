package orc

import (
	"encoding/binary"
	"slices"
	"testing"
)

func TestShortVarintsAgreeWithTheStandardLibrary(t *testing.T) {
	var want []int64
	var data []byte
	for shift := range 55 {
		for _, n := range []int64{1 << shift, -1 << shift, 0x5555555555555555 >> (62 - shift)} {
			want, data = append(want, n), binary.AppendVarint(data, n)
		}
	}
	var err error
	in, got := &input{slices.Grow(binary.AppendVarint(data, 1<<60), padding), &err}, make([]int64, len(want))
	if !in.shortVarints(got) || !slices.Equal(got, want) {
		t.Fatalf("got %v", got)
	}
	if in.shortVarints(got[:1]) || in.wideVarint().Low != 1<<60 || err != nil {
		t.Errorf("a long number was not left for wideVarint: %v", err)
	}
}
