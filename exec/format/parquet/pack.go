package parquet

import (
	"math"

	"github.com/parquet-go/bitpack/unsafecast"

	"skep/exec/column"
)

type code interface{ uint8 | uint16 | uint32 }

// room gives a code for each of a chunk's rows.
func room[T code](d *Decoder, chunk *column.Chunk) []T {
	if d.keep {
		return make([]T, chunk.Rows)
	}
	return unsafecast.Slice[T](buffer(&d.packed, 4*chunk.Rows, false))[:chunk.Rows]
}

// packCodes stores codes, or their entries in a table, at the narrowest width that holds chunk.MaxCode.
func (d *Decoder) packCodes(chunk *column.Chunk, codes, table []int32) {
	if table != nil {
		lookUp(codes, table)
	}
	if chunk.Nulls != nil {
		codes = spreadCodes(buffer(&d.spread, chunk.Rows, false), codes, chunk.Nulls)
	}
	switch {
	case chunk.MaxCode <= math.MaxUint8:
		chunk.Codes8 = narrowTo8(room[uint8](d, chunk), codes)
	case chunk.MaxCode <= math.MaxUint16:
		chunk.Codes16 = narrowTo16(room[uint16](d, chunk), codes)
	default:
		chunk.Codes32 = narrow(room[uint32](d, chunk), codes, 0)
	}
}

// packIntegers is packCodes for values that are chunk.Base and more.
func (d *Decoder) packIntegers(chunk *column.Chunk, values []int64) {
	d.offsets = d.offsets[:0]
	narrow(unsafecast.Slice[uint32](grow(&d.offsets, len(values))), values, chunk.Base)
	d.packCodes(chunk, d.offsets, nil)
}

//go:noinline
func narrow[To code, From int32 | int64](out []To, in []From, base From) []To {
	in = in[:len(out)]
	for i, value := range in {
		out[i] = To(value - base)
	}
	return out
}

// The kernels below give whole blocks to the processor's vector unit, where there is one, and finish the rest here.

func largestCode(codes []int32) uint32 {
	done, largest := largestInBlocks(codes)
	for _, code := range codes[done:] {
		largest = max(largest, uint32(code))
	}
	return largest
}

// lookUp replaces codes, which have been checked, by their entries.
func lookUp(codes, table []int32) {
	rest := codes[lookUpBlocks(codes, table):]
	for ; len(rest) >= 4; rest = rest[4:] {
		a, b, c, d := table[uint32(rest[0])], table[uint32(rest[1])], table[uint32(rest[2])], table[uint32(rest[3])]
		rest[0], rest[1], rest[2], rest[3] = a, b, c, d
	}
	for i, code := range rest {
		rest[i] = table[code]
	}
}

// spreadCodes gives each row that is not NULL the next code, and each that is NULL some code.
func spreadCodes(out, codes []int32, nulls []bool) []int32 {
	rows, used := spreadBlocks(out, codes, nulls)
	for ; rows < len(out); rows++ {
		if out[rows] = 0; !nulls[rows] {
			out[rows] = codes[used]
			used++
		}
	}
	return out
}

func narrowTo8(out []uint8, codes []int32) []uint8 {
	done := narrowBlocksTo8(out, codes)
	narrow(out[done:], codes[done:], 0)
	return out
}

func narrowTo16(out []uint16, codes []int32) []uint16 {
	done := narrowBlocksTo16(out, codes)
	narrow(out[done:], codes[done:], 0)
	return out
}
