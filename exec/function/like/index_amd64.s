#include "textflag.h"

// func skipAVX2(text, needle string) int
TEXT ·skipAVX2(SB), NOSPLIT, $0-40
	MOVQ text_base+0(FP), SI
	MOVQ text_len+8(FP), DX
	MOVQ needle_base+16(FP), DI
	MOVQ needle_len+24(FP), R9
	DECQ R9                       // the last byte's offset
	MOVQ R9, R8
	SHRQ $1, R8                   // the middle byte's offset
	VPBROADCASTB (DI), Y0
	VPBROADCASTB (DI)(R8*1), Y1
	VPBROADCASTB (DI)(R9*1), Y2
	SUBQ R9, DX
	SUBQ $32, DX                  // the last offset at which all three loads stay inside text
	ADDQ SI, R8
	ADDQ SI, R9
	XORQ AX, AX

loop:
	CMPQ      AX, DX
	JG        done
	VPCMPEQB  (SI)(AX*1), Y0, Y3
	VPCMPEQB  (R8)(AX*1), Y1, Y4
	VPCMPEQB  (R9)(AX*1), Y2, Y5
	VPAND     Y3, Y4, Y3
	VPAND     Y3, Y5, Y3
	VPMOVMSKB Y3, BX
	ADDQ      $32, AX
	TESTL     BX, BX
	JZ        loop
	BSFL      BX, BX
	LEAQ      -32(AX)(BX*1), AX

done:
	VZEROUPPER
	MOVQ AX, ret+32(FP)
	RET
