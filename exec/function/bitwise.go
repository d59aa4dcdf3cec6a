package function

import (
	"math/bits"

	"skep/exec/vector"
	"skep/sql/types"
)

var integerOperands = takes(anyInteger, anyInteger).then(func(_ *call, args []types.Type) (types.Type, error) {
	return types.Type{Kind: max(args[0].Kind, args[1].Kind)}, nil
})

var bitwise = []declaration{
	{
		Manual: Manual{"a & b", "The bits set in both.", "6 & 3", "2"},
		names:  "&", typing: integerOperands, cannotFail: true,
		kernel: ofIntegers(func(out, a, b []int64) { mapPairs(out, a, b, func(x, y int64) int64 { return x & y }) }),
	},
	{
		Manual: Manual{"a | b", "The bits set in either.", "6 | 3", "7"},
		names:  "|", typing: integerOperands, cannotFail: true,
		kernel: ofIntegers(func(out, a, b []int64) { mapPairs(out, a, b, func(x, y int64) int64 { return x | y }) }),
	},
	{
		Manual: Manual{"a ^ b", "The bits set in just one. In postgres it is written a # b, and ^ is a power.", "6 ^ 3", "5"},
		names:  "^", typing: integerOperands, cannotFail: true,
		kernel: ofIntegers(func(out, a, b []int64) { mapPairs(out, a, b, func(x, y int64) int64 { return x ^ y }) }),
	},
	{
		Manual: Manual{"~a", "Every bit flipped.", "~6", "-7"},
		names:  "~", typing: takes(anyInteger).givesFirst(), cannotFail: true, body: func(r *row) { r.setInt(^r.int(0)) },
	},
	shift(Manual{"shiftleft(a, n)", "Moves the bits up. Also written a << n.", "shiftleft(3, 2)", "12"}, "shiftleft <<",
		func(top int64, n uint) int64 { return top << n }),
	shift(Manual{"shiftright(a, n)", "Moves the bits down, keeping the sign. Also written a >> n.", "shiftright(-8, 1)", "-4"},
		"shiftright >>", func(top int64, n uint) int64 { return top >> n }),
	shift(Manual{"shiftrightunsigned(a, n)", "Moves the bits down, filling with zeros.", "shiftrightunsigned(-1, 28)", "15"}, "",
		func(top int64, n uint) int64 { return int64(uint64(top) >> n) }),
	{
		Manual: Manual{"bit_count(a)", "Counts the bits set in a bigint.", "bit_count(7)", "3"},
		typing: takes(anInteger).gives(types.Int), body: func(r *row) { r.setInt(int64(bits.OnesCount64(uint64(r.int(0))))) },
	},
}

func ofIntegers(loop func(out, a, b []int64)) func(*site) (Kernel, error) {
	return always(func(args []*vector.Vector, out *vector.Vector) error {
		loop(out.Ints, args[0].Ints, args[1].Ints)
		return nil
	})
}

// shift works in 32 or 64 bits, as Java does. The operation sees the value in the top bits of a word.
func shift(manual Manual, names string, move func(top int64, n uint) int64) declaration {
	return declaration{
		Manual: manual, names: names, cannotFail: true,
		typing: takes(anyInteger, anInteger).then(func(_ *call, args []types.Type) (types.Type, error) {
			return types.Type{Kind: max(args[0].Kind, types.KindInt)}, nil
		}),
		kernel: func(s *site) (Kernel, error) {
			unused := 32 * uint(vector.Bit(s.result.Kind == types.KindInt))
			return ofIntegers(func(out, a, b []int64) {
				mapPairs(out, a, b, func(x, n int64) int64 { return move(x<<(unused&63), uint(n)&(63-unused)) >> (unused & 63) })
			})(s)
		},
	}
}
