#include "textflag.h"

// Packing works within each half of a register; this order of 32-bit parts undoes that for bytes.
DATA byteOrder<>+0(SB)/8, $0x0703060205010400
GLOBL byteOrder<>(SB), RODATA|NOPTR, $8

// func largestAVX2(codes []int32) uint32
TEXT ·largestAVX2(SB), NOSPLIT, $0-28
	MOVQ  codes_base+0(FP), SI
	MOVQ  codes_len+8(FP), CX
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1

loop:
	VPMAXUD (SI), Y0, Y0
	VPMAXUD 32(SI), Y1, Y1
	ADDQ    $64, SI
	SUBQ    $16, CX
	JNZ     loop

	VPMAXUD      Y1, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPMAXUD      X1, X0, X0
	VPSHUFD      $0x4e, X0, X1
	VPMAXUD      X1, X0, X0
	VPSHUFD      $0xb1, X0, X1
	VPMAXUD      X1, X0, X0
	VMOVD        X0, AX
	VZEROUPPER
	MOVL         AX, ret+24(FP)
	RET

// func lookUpSixteenAVX2(codes []int32, table *[16]int32)
TEXT ·lookUpSixteenAVX2(SB), NOSPLIT, $0-32
	MOVQ    codes_base+0(FP), SI
	MOVQ    codes_len+8(FP), CX
	MOVQ    table+24(FP), DI
	VMOVDQU (DI), Y0
	VMOVDQU 32(DI), Y1

loop:
	VMOVDQU   (SI), Y2
	VPERMD    Y0, Y2, Y3
	VPERMD    Y1, Y2, Y4
	VPSLLD    $28, Y2, Y2    // bit 3 of the code, as the sign, picks the table's half
	VBLENDVPS Y2, Y4, Y3, Y3
	VMOVDQU   Y3, (SI)
	ADDQ      $32, SI
	SUBQ      $8, CX
	JNZ       loop
	VZEROUPPER
	RET

// func narrowTo8AVX2(out []uint8, codes []int32)
TEXT ·narrowTo8AVX2(SB), NOSPLIT, $0-48
	MOVQ      out_base+0(FP), DI
	MOVQ      codes_base+24(FP), SI
	MOVQ      codes_len+32(FP), CX
	VPMOVZXBD byteOrder<>(SB), Y2

loop:
	VMOVDQU   (SI), Y0
	VMOVDQU   64(SI), Y1
	VPACKUSDW 32(SI), Y0, Y0
	VPACKUSDW 96(SI), Y1, Y1
	VPACKUSWB Y1, Y0, Y0
	VPERMD    Y0, Y2, Y0
	VMOVDQU   Y0, (DI)
	ADDQ      $128, SI
	ADDQ      $32, DI
	SUBQ      $32, CX
	JNZ       loop
	VZEROUPPER
	RET

// func narrowTo16AVX2(out []uint16, codes []int32)
TEXT ·narrowTo16AVX2(SB), NOSPLIT, $0-48
	MOVQ out_base+0(FP), DI
	MOVQ codes_base+24(FP), SI
	MOVQ codes_len+32(FP), CX

loop:
	VMOVDQU   (SI), Y0
	VPACKUSDW 32(SI), Y0, Y0
	VPERMQ    $0xd8, Y0, Y0
	VMOVDQU   Y0, (DI)
	ADDQ      $64, SI
	ADDQ      $32, DI
	SUBQ      $16, CX
	JNZ       loop
	VZEROUPPER
	RET

// func spreadAVX2(out, codes []int32, nulls []bool) (rows, used int)
TEXT ·spreadAVX2(SB), NOSPLIT, $0-88
	MOVQ out_base+0(FP), DI
	MOVQ out_len+8(FP), R8
	MOVQ codes_base+24(FP), SI
	MOVQ codes_len+32(FP), R9
	MOVQ nulls_base+48(FP), R10
	MOVQ $0x0101010101010101, R11
	SUBQ $8, R8
	SUBQ $8, R9
	XORQ AX, AX
	XORQ BX, BX

loop:
	CMPQ      AX, R8
	JGT       done
	CMPQ      BX, R9
	JGT       done
	MOVQ      (R10)(AX*1), CX
	XORQ      R11, CX
	MOVQ      CX, DX
	IMULQ     R11, DX             // each byte counts the values up to its row
	MOVQ      DX, R12
	SUBQ      CX, R12
	VMOVQ     R12, X0
	VPMOVZXBD X0, Y0
	VPERMD    (SI)(BX*4), Y0, Y1
	VMOVDQU   Y1, (DI)(AX*4)
	SHRQ      $56, DX
	ADDQ      DX, BX
	ADDQ      $8, AX
	JMP       loop

done:
	VZEROUPPER
	MOVQ AX, rows+72(FP)
	MOVQ BX, used+80(FP)
	RET
