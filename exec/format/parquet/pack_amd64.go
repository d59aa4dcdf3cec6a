package parquet

import "golang.org/x/sys/cpu"

// Each of these takes a multiple of 32 codes.

//go:noescape
func largestAVX2(codes []int32) uint32

//go:noescape
func lookUpSixteenAVX2(codes []int32, table *[16]int32)

//go:noescape
func narrowTo8AVX2(out []uint8, codes []int32)

//go:noescape
func narrowTo16AVX2(out []uint16, codes []int32)

func blocks(codes []int32) []int32 {
	if !cpu.X86.HasAVX2 {
		return nil
	}
	return codes[:len(codes)&^31]
}

func largestInBlocks(codes []int32) (done int, largest uint32) {
	if codes = blocks(codes); len(codes) > 0 {
		largest = largestAVX2(codes)
	}
	return len(codes), largest
}

// lookUpBlocks handles only a table that fits two registers: the gather instruction is no faster than plain loads.
func lookUpBlocks(codes, table []int32) (done int) {
	var short [16]int32
	if codes = blocks(codes); len(codes) == 0 || len(table) > len(short) {
		return 0
	}
	copy(short[:], table)
	lookUpSixteenAVX2(codes, &short)
	return len(codes)
}

func narrowBlocksTo8(out []uint8, codes []int32) (done int) {
	if codes = blocks(codes); len(codes) > 0 {
		narrowTo8AVX2(out[:len(codes)], codes)
	}
	return len(codes)
}

func narrowBlocksTo16(out []uint16, codes []int32) (done int) {
	if codes = blocks(codes); len(codes) > 0 {
		narrowTo16AVX2(out[:len(codes)], codes)
	}
	return len(codes)
}

// spreadAVX2 takes eight rows at a time, for as long as eight rows and eight codes are left.
//
//go:noescape
func spreadAVX2(out, codes []int32, nulls []bool) (rows, used int)

func spreadBlocks(out, codes []int32, nulls []bool) (rows, used int) {
	if !cpu.X86.HasAVX2 {
		return 0, 0
	}
	return spreadAVX2(out, codes, nulls[:len(out)])
}
