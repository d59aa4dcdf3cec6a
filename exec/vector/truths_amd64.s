#include "textflag.h"

// A test sets all the bits of each lane of Y0 in which it holds of Y0 and Y1.
#define EQUAL_INTS VPCMPEQQ Y1, Y0, Y0
#define LESS_INTS VPCMPGTQ Y0, Y1, Y0

// Equal, or both unordered with themselves.
#define EQUAL_FLOATS \
	VCMPPD $3, Y0, Y0, Y2; \
	VCMPPD $3, Y1, Y1, Y3; \
	VCMPPD $0, Y1, Y0, Y0; \
	VPAND  Y2, Y3, Y2;     \
	VPOR   Y2, Y0, Y0

// Not greater or equal, and the first ordered with itself.
#define LESS_FLOATS \
	VCMPPD $7, Y0, Y0, Y2; \
	VCMPPD $9, Y1, Y0, Y0; \
	VPAND  Y2, Y0, Y0

#define COMPARE(TEST) \
	XORQ    AX, AX;         \
loop:                       \
	VMOVDQU (SI)(AX*8), Y0; \
	VMOVDQU (DX)(AX*8), Y1; \
	TEST;                   \
	VPSRLQ  $63, Y0, Y0;    \
	VPXOR   Y7, Y0, Y0;     \
	VMOVDQU Y0, (DI)(AX*8); \
	ADDQ    $4, AX;         \
	CMPQ    AX, CX;         \
	JB      loop;           \
	VZEROUPPER

TEXT ·equalIntsAVX2(SB), NOSPLIT, $0-40
	MOVQ         out+0(FP), DI
	MOVQ         a+8(FP), SI
	MOVQ         b+16(FP), DX
	MOVQ         rows+24(FP), CX
	VPBROADCASTQ flip+32(FP), Y7
	COMPARE(EQUAL_INTS)
	RET

TEXT ·lessIntsAVX2(SB), NOSPLIT, $0-40
	MOVQ         out+0(FP), DI
	MOVQ         a+8(FP), SI
	MOVQ         b+16(FP), DX
	MOVQ         rows+24(FP), CX
	VPBROADCASTQ flip+32(FP), Y7
	COMPARE(LESS_INTS)
	RET

TEXT ·equalFloatsAVX2(SB), NOSPLIT, $0-40
	MOVQ         out+0(FP), DI
	MOVQ         a+8(FP), SI
	MOVQ         b+16(FP), DX
	MOVQ         rows+24(FP), CX
	VPBROADCASTQ flip+32(FP), Y7
	COMPARE(EQUAL_FLOATS)
	RET

TEXT ·lessFloatsAVX2(SB), NOSPLIT, $0-40
	MOVQ         out+0(FP), DI
	MOVQ         a+8(FP), SI
	MOVQ         b+16(FP), DX
	MOVQ         rows+24(FP), CX
	VPBROADCASTQ flip+32(FP), Y7
	COMPARE(LESS_FLOATS)
	RET

TEXT ·chooseAVX2(SB), NOSPLIT, $0-40
	MOVQ out+0(FP), DI
	MOVQ truths+8(FP), SI
	MOVQ yes+16(FP), DX
	MOVQ no+24(FP), BX
	MOVQ rows+32(FP), CX
	XORQ AX, AX

loop:
	VMOVDQU   (SI)(AX*8), Y0
	VMOVDQU   (BX)(AX*8), Y1
	VPSLLQ    $63, Y0, Y0
	VBLENDVPD Y0, (DX)(AX*8), Y1, Y1
	VMOVDQU   Y1, (DI)(AX*8)
	ADDQ      $4, AX
	CMPQ      AX, CX
	JB        loop
	VZEROUPPER
	RET

// Eight rows are always stored, but never past the eight that were just read.
TEXT ·keepAVX2(SB), NOSPLIT, $0-56
	MOVQ out+0(FP), DI
	MOVQ from+8(FP), SI
	MOVQ truths+16(FP), DX
	MOVQ rows+24(FP), CX
	MOVQ flip+32(FP), R8
	MOVQ positions+40(FP), R9
	XORQ AX, AX
	XORQ R10, R10

loop:
	VMOVDQU   (DX)(AX*8), Y0
	VMOVDQU   32(DX)(AX*8), Y1
	VPSLLQ    $63, Y0, Y0
	VPSLLQ    $63, Y1, Y1
	VMOVMSKPD Y0, BX
	VMOVMSKPD Y1, R11
	SHLQ      $4, R11
	ORQ       R11, BX
	XORQ      R8, BX
	VPMOVZXBD (R9)(BX*8), Y2
	VPERMD    (SI)(AX*4), Y2, Y2
	VMOVDQU   Y2, (DI)(R10*4)
	POPCNTQ   BX, BX
	ADDQ      BX, R10
	ADDQ      $8, AX
	CMPQ      AX, CX
	JB        loop
	MOVQ      R10, ret+48(FP)
	VZEROUPPER
	RET
