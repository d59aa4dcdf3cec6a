package convert

import (
	"math/big"
	"testing"

	"skep/exec/internal/sample"
	"skep/sql/types"
)

func TestDecimalToFloatIsTheNearest(t *testing.T) {
	source := sample.New(1)
	for range 50_000 {
		n, scale := source.Digits(types.MaxPrecision), source.IntN(24)
		want, _ := new(big.Rat).SetFrac(n.Big(), types.BigPow10(scale)).Float64()
		if got := DecimalToFloat(n, scale); got != want {
			t.Fatalf("%v at scale %d is %v, want %v", n.Big(), scale, got, want)
		}
	}
}
