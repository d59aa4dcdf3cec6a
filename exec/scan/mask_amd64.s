#include "textflag.h"

// A code is in range when code-low, unsigned, is unchanged by taking its minimum with width. Y0 holds low, Y1 width.
#define IN_RANGE(SUB, MIN, EQ, offset, into) \
	VMOVDQU offset(SI), Y7; \
	SUB     Y0, Y7, Y7;     \
	MIN     Y1, Y7, into;   \
	EQ      Y7, into, into

#define SET_UP(BROADCAST) \
	MOVQ      mask+0(FP), DI;   \
	MOVQ      codes+8(FP), SI;  \
	MOVQ      words+16(FP), CX; \
	MOVL      low+24(FP), AX;   \
	MOVL      width+28(FP), BX; \
	VMOVD     AX, X0;           \
	VMOVD     BX, X1;           \
	BROADCAST X0, Y0;           \
	BROADCAST X1, Y1

// Y2 and Y3 hold a byte for each of 64 codes.
#define STORE_WORD(step) \
	VPMOVMSKB Y2, AX;    \
	VPMOVMSKB Y3, BX;    \
	SHLQ      $32, BX;   \
	ORQ       BX, AX;    \
	ANDQ      AX, (DI);  \
	ADDQ      $8, DI;    \
	ADDQ      $step, SI; \
	DECQ      CX

TEXT ·maskRange8AVX2(SB), NOSPLIT, $0-32
	SET_UP(VPBROADCASTB)

loop:
	IN_RANGE(VPSUBB, VPMINUB, VPCMPEQB, 0, Y2)
	IN_RANGE(VPSUBB, VPMINUB, VPCMPEQB, 32, Y3)
	STORE_WORD(64)
	JNZ loop
	VZEROUPPER
	RET

// Packing works within 128-bit lanes, so a permutation restores the order.
#define BYTES_OF_16(first, second, into) \
	IN_RANGE(VPSUBW, VPMINUW, VPCMPEQW, first, Y4);  \
	IN_RANGE(VPSUBW, VPMINUW, VPCMPEQW, second, Y5); \
	VPACKSSWB Y5, Y4, into;                          \
	VPERMQ    $0xD8, into, into

TEXT ·maskRange16AVX2(SB), NOSPLIT, $0-32
	SET_UP(VPBROADCASTW)

loop:
	BYTES_OF_16(0, 32, Y2)
	BYTES_OF_16(64, 96, Y3)
	STORE_WORD(128)
	JNZ loop
	VZEROUPPER
	RET

#define WORDS_OF_32(first, second, into) \
	IN_RANGE(VPSUBD, VPMINUD, VPCMPEQD, first, Y8);  \
	IN_RANGE(VPSUBD, VPMINUD, VPCMPEQD, second, Y9); \
	VPACKSSDW Y9, Y8, into;                          \
	VPERMQ    $0xD8, into, into

#define BYTES_OF_32(a, b, c, d, into) \
	WORDS_OF_32(a, b, Y4);  \
	WORDS_OF_32(c, d, Y5);  \
	VPACKSSWB Y5, Y4, into; \
	VPERMQ    $0xD8, into, into

TEXT ·maskRange32AVX2(SB), NOSPLIT, $0-32
	SET_UP(VPBROADCASTD)

loop:
	BYTES_OF_32(0, 32, 64, 96, Y2)
	BYTES_OF_32(128, 160, 192, 224, Y3)
	STORE_WORD(256)
	JNZ loop
	VZEROUPPER
	RET

// Eight rows are written for each byte, and the output moves on by as many as are set. Y0 holds the byte's first row.
#define ROWS_OF_BYTE(i) \
	MOVBLZX   i(SI), AX;        \
	VPMOVZXBD (R8)(AX*8), Y2;   \
	VPADDD    Y0, Y2, Y2;       \
	VMOVDQU   Y2, (DI)(DX*4);   \
	POPCNTL   AX, AX;           \
	ADDQ      AX, DX;           \
	VPADDD    Y1, Y0, Y0

TEXT ·maskedRowsAVX2(SB), NOSPLIT, $0-40
	MOVQ         out+0(FP), DI
	MOVQ         mask+8(FP), SI
	MOVQ         words+16(FP), CX
	MOVQ         positions+24(FP), R8
	XORQ         DX, DX
	VPXOR        Y0, Y0, Y0
	MOVL         $8, AX
	VMOVD        AX, X1
	VPBROADCASTD X1, Y1

loop:
	ROWS_OF_BYTE(0)
	ROWS_OF_BYTE(1)
	ROWS_OF_BYTE(2)
	ROWS_OF_BYTE(3)
	ROWS_OF_BYTE(4)
	ROWS_OF_BYTE(5)
	ROWS_OF_BYTE(6)
	ROWS_OF_BYTE(7)
	ADDQ $8, SI
	DECQ CX
	JNZ  loop
	MOVQ DX, ret+32(FP)
	VZEROUPPER
	RET

// Each of these puts the lower 32 bits of eight codes in Y2.
#define EIGHT_BYTES(at) VPMOVZXBD at(SI), Y2
#define EIGHT_SHORTS(at) VPMOVZXWD at(SI), Y2
#define EIGHT_LONGS(at) VMOVDQU at(SI), Y2
#define EIGHT_QUADS(at) \
	VMOVDQU at(SI), Y2;                \
	VSHUFPS $0x88, (32+at)(SI), Y2, Y2; \
	VPERMQ  $0xd8, Y2, Y2

// Looks up eight codes and shifts their bits into the top of AX. Y0 holds the offset, Y1 the bitmap's last bit, Y6 31s.
// The gather leaves out the lanes that are beyond the bitmap.
#define IN_BITMAP(LOAD, at) \
	LOAD(at);                         \
	VPADDD     Y0, Y2, Y2;            \
	VPMINUD    Y1, Y2, Y3;            \
	VPCMPEQD   Y2, Y3, Y3;            \
	VPSRLD     $5, Y2, Y4;            \
	VPXOR      Y5, Y5, Y5;            \
	VPGATHERDD Y3, (R8)(Y4*4), Y5;    \
	VPANDN     Y6, Y2, Y2;            \
	VPSLLVD    Y2, Y5, Y5;            \
	VMOVMSKPS  Y5, BX;                \
	SHRQ       $8, BX, AX

#define BITMAP_LOOP(name, skip, LOAD, step) \
name:                        \
	CMPQ (DI), $0;           \
	JEQ  skip;               \
	IN_BITMAP(LOAD, (0*step)); \
	IN_BITMAP(LOAD, (1*step)); \
	IN_BITMAP(LOAD, (2*step)); \
	IN_BITMAP(LOAD, (3*step)); \
	IN_BITMAP(LOAD, (4*step)); \
	IN_BITMAP(LOAD, (5*step)); \
	IN_BITMAP(LOAD, (6*step)); \
	IN_BITMAP(LOAD, (7*step)); \
	ANDQ AX, (DI);           \
skip:                        \
	ADDQ $8, DI;             \
	ADDQ $(8*step), SI;      \
	DECQ CX;                 \
	JNZ  name;               \
	VZEROUPPER;              \
	RET

TEXT ·maskBitmapAVX2(SB), NOSPLIT, $0-48
	MOVQ         mask+0(FP), DI
	MOVQ         codes+8(FP), SI
	MOVQ         words+16(FP), CX
	MOVL         offset+24(FP), AX
	MOVL         lastBit+28(FP), BX
	MOVQ         bitmap+32(FP), R8
	MOVQ         codeBytes+40(FP), DX
	VMOVD        AX, X0
	VMOVD        BX, X1
	MOVL         $31, AX
	VMOVD        AX, X6
	VPBROADCASTD X0, Y0
	VPBROADCASTD X1, Y1
	VPBROADCASTD X6, Y6
	CMPQ         DX, $2
	JLT          bytes
	JEQ          shorts
	CMPQ         DX, $4
	JEQ          longs
	BITMAP_LOOP(quads, nextQuads, EIGHT_QUADS, 64)
	BITMAP_LOOP(longs, nextLongs, EIGHT_LONGS, 32)
	BITMAP_LOOP(shorts, nextShorts, EIGHT_SHORTS, 16)
	BITMAP_LOOP(bytes, nextBytes, EIGHT_BYTES, 8)

#define WIDEN(LOAD, ADD, step) \
	LOAD    (SI), Y1;     \
	ADD     Y0, Y1, Y1;   \
	VMOVDQU Y1, (DI);     \
	LOAD    step(SI), Y2; \
	ADD     Y0, Y2, Y2;   \
	VMOVDQU Y2, 32(DI);   \
	ADDQ    $(2*step), SI; \
	ADDQ    $64, DI

#define WIDEN_LOOP(name, LOAD, ADD, step) \
name:                        \
	WIDEN(LOAD, ADD, step);  \
	DECQ CX;                 \
	JNZ  name;               \
	VZEROUPPER;              \
	RET

TEXT ·widenAVX2(SB), NOSPLIT, $0-48
	MOVQ  out+0(FP), DI
	MOVQ  codes+8(FP), SI
	MOVQ  blocks+16(FP), CX
	MOVQ  base+24(FP), AX
	MOVQ  outBytes+32(FP), BX
	MOVQ  codeBytes+40(FP), DX
	VMOVQ AX, X0
	CMPQ  BX, $4
	JEQ   toLongs
	VPBROADCASTQ X0, Y0
	SHLQ  $1, CX
	CMPQ  DX, $2
	JLT   bytesToQuads
	JEQ   shortsToQuads
	WIDEN_LOOP(longsToQuads, VPMOVZXDQ, VPADDQ, 16)
	WIDEN_LOOP(shortsToQuads, VPMOVZXWQ, VPADDQ, 8)
	WIDEN_LOOP(bytesToQuads, VPMOVZXBQ, VPADDQ, 4)

toLongs:
	VPBROADCASTD X0, Y0
	CMPQ DX, $2
	JLT  bytesToLongs
	JEQ  shortsToLongs
	WIDEN_LOOP(longsToLongs, VMOVDQU, VPADDD, 32)
	WIDEN_LOOP(shortsToLongs, VPMOVZXWD, VPADDD, 16)
	WIDEN_LOOP(bytesToLongs, VPMOVZXBD, VPADDD, 8)
