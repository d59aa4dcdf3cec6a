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
