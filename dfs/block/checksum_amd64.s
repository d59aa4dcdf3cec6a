#include "textflag.h"

// EACH applies a macro to the register and the number of each of the group's eight chunks.
#define EACH(DO) DO(AX, 0); DO(BX, 1); DO(CX, 2); DO(DX, 3); DO(R8, 4); DO(R9, 5); DO(R10, 6); DO(R11, 7)

#define START(sum, chunk) MOVL $0xffffffff, sum
#define STEP(sum, chunk) CRC32Q (chunk*512)(SI), sum
#define FINISH(sum, chunk) NOTL sum; BSWAPL sum; MOVL sum, (chunk*4)(DI)

// func sumGroups(sums, data *byte, groups int)
TEXT ·sumGroups(SB), NOSPLIT, $0-24
	MOVQ sums+0(FP), DI
	MOVQ data+8(FP), SI
	MOVQ groups+16(FP), R12

group:
	EACH(START)
	LEAQ 512(SI), R13

word:
	EACH(STEP)
	ADDQ $8, SI
	CMPQ SI, R13
	JNE  word

	EACH(FINISH)
	ADDQ $(7*512), SI
	ADDQ $(8*4), DI
	DECQ R12
	JNZ  group
	RET

// FOLD adds to Z0 the products of the 64 bytes in Z3, by halves of 16, with their factors.
#define FOLD(factors) \
	VPCLMULQDQ $0x00, factors, Z3, Z4; \
	VPCLMULQDQ $0x11, factors, Z3, Z5; \
	VPTERNLOGD $0x96, Z4, Z5, Z0

#define EACH_LATER_PART(DO) DO(64, Z17); DO(128, Z18); DO(192, Z19); DO(256, Z20); DO(320, Z21); DO(384, Z22); DO(448, Z23)
#define LOAD_FACTORS(offset, factors) VMOVDQU64 offset(AX), factors
#define LOAD_AND_FOLD(offset, factors) VMOVDQU64 offset(SI), Z3; FOLD(factors)

// func sumByFolding(sums, data *byte, chunks int, factors *[ChunkBytes / 8]uint64)
TEXT ·sumByFolding(SB), NOSPLIT, $0-32
	MOVQ sums+0(FP), DI
	MOVQ data+8(FP), SI
	MOVQ chunks+16(FP), CX
	MOVQ factors+24(FP), AX
	LOAD_FACTORS(0, Z16)
	EACH_LATER_PART(LOAD_FACTORS)

	// The CRC's initial value is the same as inverting the first four bytes.
	MOVL  $0xffffffff, AX
	VMOVD AX, X13

chunk:
	VPXOR  X0, X0, X0
	VPXORQ (SI), Z13, Z3
	FOLD(Z16)
	EACH_LATER_PART(LOAD_AND_FOLD)

	VEXTRACTI64X4 $1, Z0, Y1
	VPXOR         Y1, Y0, Y0
	VEXTRACTI128  $1, Y0, X1
	VPXOR         X1, X0, X0
	VMOVQ         X0, BX
	VPEXTRQ       $1, X0, DX
	XORL          AX, AX
	CRC32Q        BX, AX
	CRC32Q        DX, AX
	FINISH(AX, 0)

	ADDQ $512, SI
	ADDQ $4, DI
	DECQ CX
	JNZ  chunk
	VZEROUPPER
	RET
