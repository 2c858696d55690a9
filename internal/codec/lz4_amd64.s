//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Shuffled planes are mostly short matches of unforeseeable length, so the usual
// sequence takes no branch on a length: it copies more than it needs.

// A sequence with at most one extra length byte stays within these of where it starts.
#define INPUT_MARGIN 32
#define OUTPUT_MARGIN 384

// SI and DI are the places in src and dst, R8 and R9 their limits, and R11 and R12
// what they were when the sequence began. CX is a match's length, and DX its distance.

// func lz4Sequences(dst, src []byte, repeats *[16]repeat) (out, in int)
TEXT ·lz4Sequences(SB), NOSPLIT, $0-72
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), R9
	MOVQ src_base+24(FP), SI
	MOVQ src_len+32(FP), R8
	MOVQ repeats+48(FP), R13
	MOVQ DI, R10
	LEAQ -INPUT_MARGIN(SI)(R8*1), R8
	LEAQ -OUTPUT_MARGIN(DI)(R9*1), R9
	PCALIGN $32

sequence:
	MOVQ SI, R11
	MOVQ DI, R12
	CMPQ SI, R8
	JAE  stop
	CMPQ DI, R9
	JAE  stop
	MOVBLZX (SI), CX
	MOVL CX, BX
	SHRL $4, BX
	ANDL $15, CX
	CMPL BX, $15
	JEQ  manyLiterals
	VMOVDQU 1(SI), X0
	VMOVDQU X0, (DI)
	LEAQ 1(SI)(BX*1), SI
	ADDQ BX, DI

match:
	MOVWLZX (SI), DX
	MOVBLZX 2(SI), AX
	LEAL 1(CX), BX
	SHRL $4, BX // 1 if an extra length byte follows
	IMULL BX, AX
	LEAQ 2(SI)(BX*1), SI
	LEAQ 4(CX)(AX*1), CX
	CMPL AX, $255
	JEQ  longMatch

copy:
	MOVQ DI, AX
	SUBQ R10, AX
	CMPQ DX, AX
	JA   stop
	MOVQ DI, AX // where the copy has come to
	MOVQ DI, BX
	SUBQ DX, BX // and where it reads
	ADDQ CX, DI
	CMPL DX, $16
	JB   periodic
	VMOVDQU 0(BX), X0
	VMOVDQU X0, 0(AX)
	VMOVDQU 16(BX), X0
	VMOVDQU X0, 16(AX)
	CMPQ CX, $32
	JBE  sequence
	ADDQ $32, AX

more:
	MOVQ AX, BX
	SUBQ DX, BX
	VMOVDQU 0(BX), X0
	VMOVDQU X0, 0(AX)
	VMOVDQU 16(BX), X0
	VMOVDQU X0, 16(AX)
	VMOVDQU 32(BX), X0
	VMOVDQU X0, 32(AX)
	VMOVDQU 48(BX), X0
	VMOVDQU X0, 48(AX)
	ADDQ $64, AX
	CMPQ AX, DI
	JAE  sequence
	JMP  more

periodic:
	TESTL DX, DX
	JZ   stop
	IMULL $repeat__size, DX
	VBROADCASTI128 (BX), Y0
	VPSHUFB repeat_order(R13)(DX*1), Y0, Y0
	MOVQ repeat_step(R13)(DX*1), DX

periods:
	VMOVDQU Y0, (AX)
	VMOVDQU Y0, (AX)(DX*1)
	LEAQ (AX)(DX*2), AX
	CMPQ AX, DI
	JAE  sequence
	JMP  periods

longMatch:
	CMPQ SI, R8
	JAE  stop
	MOVBLZX (SI), AX
	INCQ SI
	ADDQ AX, CX
	CMPL AX, $255
	JEQ  longMatch
	LEAQ (DI)(CX*1), AX
	CMPQ AX, R9
	JB   copy
	JMP  stop

manyLiterals:
	INCQ SI
	CMPQ SI, R8
	JAE  stop
	MOVBLZX (SI), AX
	ADDQ AX, BX
	CMPL AX, $255
	JEQ  manyLiterals
	LEAQ 1(SI), DX
	MOVQ DI, AX
	LEAQ (DX)(BX*1), SI
	ADDQ BX, DI
	CMPQ SI, R8
	JAE  stop
	CMPQ DI, R9
	JAE  stop

literals:
	VMOVDQU (DX), Y0
	VMOVDQU Y0, (AX)
	ADDQ $32, DX
	ADDQ $32, AX
	CMPQ AX, DI
	JB   literals
	JMP  match

stop:
	SUBQ R10, R12
	SUBQ src_base+24(FP), R11
	MOVQ R12, out+56(FP)
	MOVQ R11, in+64(FP)
	VZEROUPPER
	RET
