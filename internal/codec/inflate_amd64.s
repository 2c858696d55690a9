//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// AX   the next bits         BX   their count, in its low byte
// SI   input                 R8   where to stop reading
// DI   output                R9   where to stop writing
// R10  the start of dst      R11  the inflater
// CX   the entry of the next symbol, negative for a literal

#define REFILL \
	SHLXQ BX, (SI), DX; \
	ORQ   DX, AX;       \
	MOVL  BX, DX;       \
	NOTL  DX;           \
	SHRL  $3, DX;       \
	ANDL  $7, DX;       \
	ADDQ  DX, SI;       \
	ORL   $56, BX

#define LOOK_UP(table, width) \
	MOVL AX, CX;              \
	ANDL $((1<<width)-1), CX; \
	MOVL table(R11)(CX*4), CX

#define FOLLOW_LINK(table, width) \
	RORXL   $8, CX, R13;   \
	ANDL    $15, R13;      \
	RORXQ   $width, AX, DX; \
	BZHIL   R13, DX, DX;   \
	SHRL    $16, CX;       \
	ADDL    DX, CX;        \
	MOVL    table(R11)(CX*4), CX

#define CONSUME \
	SHRXQ CX, AX, AX; \
	SUBL  CX, BX

#define LITERAL \
	CONSUME;        \
	SHRL $16, CX;   \
	MOVB CX, (DI);  \
	INCQ DI

// SHORT_LITERAL also looks up the next entry, which need not wait for the shift.
#define SHORT_LITERAL \
	BEXTRL CX, AX, DX; \
	LITERAL;           \
	MOVL   inflater_literals(R11)(DX*4), CX

#define NEXT_LITERAL \
	TESTL CX, CX;         \
	JPL   refillForMatch; \
	SHORT_LITERAL

// VALUE takes a length or a distance with its extra bits.
#define VALUE(to) \
	BZHIQ CX, AX, to;  \
	CONSUME;           \
	RORXL $8, CX, DX;  \
	SHRXQ DX, to, to;  \
	SHRL  $16, CX;     \
	ADDQ  CX, to

// func inflateSymbols(f *inflater) bool
TEXT ·inflateSymbols(SB), NOSPLIT, $0-9
	MOVQ f+0(FP), R11
	MOVB $1, ret+8(FP)
	MOVQ inflater_src(R11), SI
	MOVQ (inflater_src+8)(R11), R8
	LEAQ -const_inputMargin(SI)(R8*1), R8
	ADDQ inflater_in(R11), SI
	MOVQ inflater_dst(R11), R10
	MOVQ (inflater_dst+8)(R11), R9
	LEAQ -const_outputMargin(R10)(R9*1), R9
	MOVQ inflater_out(R11), DI
	ADDQ R10, DI
	MOVQ inflater_bits(R11), AX
	MOVQ inflater_count(R11), BX

restart:
	REFILL
	LOOK_UP(inflater_literals, const_literalBits)

	// Here 56 bits are known: enough for four literals and the entry after them, or for a match.
step:
	CMPQ  SI, R8
	JHI   done
	CMPQ  DI, R9
	JHI   done
	TESTL CX, CX
	JPL   match
	SHORT_LITERAL
	NEXT_LITERAL
	NEXT_LITERAL
	NEXT_LITERAL
	REFILL
	JMP   step

refillForMatch:
	REFILL

match:
	TESTL $(const_entryLink|const_entryEnd|const_entryInvalid), CX
	JNZ   rareSymbol

length:
	VALUE(R12)
	LOOK_UP(inflater_distances, const_distanceBits)
	TESTL $(const_entryLink|const_entryInvalid), CX
	JNZ   rareDistance

distance:
	VALUE(R13)
	MOVQ DI, DX
	SUBQ R10, DX
	CMPQ R13, DX
	JHI  corrupt
	REFILL
	LOOK_UP(inflater_literals, const_literalBits)

	// Copy from DX to DI up to R12. Each loop may write up to 31 bytes too many.
	MOVQ DI, DX
	SUBQ R13, DX
	ADDQ DI, R12
	CMPQ R13, $16
	JLO  near

far:
	MOVOU (DX), X0
	MOVOU X0, (DI)
	MOVOU 16(DX), X0
	MOVOU X0, 16(DI)
	ADDQ  $32, DX
	ADDQ  $32, DI
	CMPQ  DI, R12
	JLO   far
	MOVQ  R12, DI
	JMP   step

	// The source overlaps what is written, so store its period over and over.
near:
	MOVOU (DX), X0
	CMPQ  R13, $1
	JNE   repeat
	PXOR  X1, X1
	PSHUFB X1, X0
	MOVL  $16, R13

repeat:
	MOVOU X0, (DI)
	ADDQ  R13, DI
	CMPQ  DI, R12
	JLO   repeat
	MOVQ  R12, DI
	JMP   step

rareSymbol:
	TESTL $const_entryLink, CX
	JZ    done
	FOLLOW_LINK(inflater_literals, const_literalBits)
	TESTL $(const_entryEnd|const_entryInvalid), CX
	JNZ   done
	TESTL CX, CX
	JPL   length
	LITERAL
	JMP   restart

rareDistance:
	TESTL $const_entryLink, CX
	JZ    corrupt
	FOLLOW_LINK(inflater_distances, const_distanceBits)
	TESTL $const_entryInvalid, CX
	JZ    distance

corrupt:
	MOVB $0, ret+8(FP)

done:
	SUBQ inflater_src(R11), SI
	MOVQ SI, inflater_in(R11)
	SUBQ R10, DI
	MOVQ DI, inflater_out(R11)
	MOVQ AX, inflater_bits(R11)
	ANDL $63, BX
	MOVQ BX, inflater_count(R11)
	RET

DATA adlerWeights<>+0(SB)/8, $0x191a1b1c1d1e1f20
DATA adlerWeights<>+8(SB)/8, $0x1112131415161718
DATA adlerWeights<>+16(SB)/8, $0x090a0b0c0d0e0f10
DATA adlerWeights<>+24(SB)/8, $0x0102030405060708
GLOBL adlerWeights<>(SB), RODATA|NOPTR, $32

#define TOTAL(y, x) \
	VEXTRACTI128 $1, y, X6;    \
	VPADDD       X6, x, x;     \
	VPHADDD      x, x, x;      \
	VPHADDD      x, x, x;      \
	VMOVD        x, AX

// func adlerSums(data *byte, n int) (sum, weighted uint32)
TEXT ·adlerSums(SB), NOSPLIT, $0-24
	MOVQ     data+0(FP), SI
	MOVQ     n+8(FP), CX
	VPXOR    Y0, Y0, Y0            // the sum of the bytes
	VPXOR    Y1, Y1, Y1            // the sum of that sum, before each vector
	VPXOR    Y2, Y2, Y2            // the bytes, weighted within their vector
	VPXOR    Y3, Y3, Y3
	VMOVDQU  adlerWeights<>(SB), Y4
	VPCMPEQW Y5, Y5, Y5
	VPSRLW   $15, Y5, Y5

loop:
	VMOVDQU    (SI), Y6
	VPADDD     Y0, Y1, Y1
	VPSADBW    Y3, Y6, Y7
	VPADDD     Y7, Y0, Y0
	VPMADDUBSW Y4, Y6, Y6
	VPMADDWD   Y5, Y6, Y6
	VPADDD     Y6, Y2, Y2
	ADDQ       $32, SI
	SUBQ       $32, CX
	JNZ        loop

	VPSLLD $5, Y1, Y1
	VPADDD Y1, Y2, Y2
	TOTAL(Y0, X0)
	MOVL   AX, sum+16(FP)
	TOTAL(Y2, X2)
	MOVL   AX, weighted+20(FP)
	VZEROUPPER
	RET
