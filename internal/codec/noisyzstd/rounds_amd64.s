//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Stream i keeps the address of a 64-bit word on the stack, and that word's
// unread bits at the top of a register. A set bit below them shows how far they
// have moved. A round's symbols gather in a vector, since byte stores are slower.
//
// DI is the streams, SI the tables, DX the shift to a code and CX the symbols done.

#define WORD_AT(i) (8*i)(SP)
#define FIELD(i, name) (stream__size*i+name)(DI)

// LOAD takes the word at the address in bits, less its first AX bits.
#define LOAD(i, bits) MOVQ bits, WORD_AT(i); MOVQ (bits), bits; ORQ $1, bits; SHLXQ AX, bits, bits

// OPEN loads the word whose top byte holds the bit before the stream's position.
#define OPEN(i, table, bits, x, k) \
	MOVQ FIELD(i, stream_position), AX; LEAQ -57(AX), bits; SHRQ $3, bits; ADDQ CX, bits; \
	NEGQ AX; ANDL $7, AX; LOAD(i, bits)

#define SYMBOL(i, table, bits, x, k) \
	SHRXQ DX, bits, AX; MOVBLZX table(SI)(AX*2), BX; SHLXQ BX, bits, bits; VPINSRB $k, (table+1)(SI)(AX*2), x, x

#define REFILL(i, table, bits, x, k) \
	TZCNTQ bits, AX; MOVQ WORD_AT(i), bits; MOVL AX, BX; SHRL $3, BX; ANDL $7, AX; SUBQ BX, bits; LOAD(i, bits)

#define STORE(i, table, bits, x, k) MOVQ FIELD(i, stream_out), AX; VMOVQ x, (AX)(CX*1)

#define CLOSE(i, table, bits, x, k) \
	MOVQ WORD_AT(i), AX; SUBQ CX, AX; LEAQ 64(AX*8), AX; TZCNTQ bits, bits; SUBQ bits, AX; MOVQ AX, FIELD(i, stream_position)

#define FOUR(step, k) step(0, 0, R8, X0, k); step(1, 0, R9, X1, k); step(2, 0, R10, X2, k); step(3, 0, R11, X3, k)
#define EIGHT(step, k) \
	FOUR(step, k); step(4, 4096, R12, X4, k); step(5, 4096, R13, X5, k); step(6, 4096, R14, X6, k); step(7, 4096, R15, X7, k)

#define KERNEL(each) \
	MOVQ streams+0(FP), DI; MOVQ tables+8(FP), SI; MOVQ src+16(FP), CX; \
	each(OPEN, 0); \
	MOVL $(64-const_codeBits), DX; XORL CX, CX; \
loop: \
	each(SYMBOL, 0); each(SYMBOL, 1); each(SYMBOL, 2); each(SYMBOL, 3); each(SYMBOL, 4); \
	each(REFILL, 0); each(STORE, 0); \
	ADDQ $const_roundSymbols, CX; DECQ rounds+24(FP); JNZ loop; \
	MOVQ src+16(FP), CX; \
	each(CLOSE, 0)

// func fourStreams(streams *stream, tables *codeTable, src *byte, rounds int)
TEXT ·fourStreams(SB), NOSPLIT, $32-32
	KERNEL(FOUR)
	RET

// func eightStreams(streams *stream, tables *codeTable, src *byte, rounds int)
TEXT ·eightStreams(SB), NOSPLIT, $64-32
	KERNEL(EIGHT)
	RET
