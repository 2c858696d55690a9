//go:build !purego

#include "textflag.h"

// func widenGroups(dst []float64, src []float32)
TEXT ·widenGroups(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ src_base+24(FP), SI

group:
	VCVTPS2PD (SI), Y0
	VCVTPS2PD 16(SI), Y1
	VCVTPS2PD 32(SI), Y2
	VCVTPS2PD 48(SI), Y3
	VMOVUPD   Y0, (DI)
	VMOVUPD   Y1, 32(DI)
	VMOVUPD   Y2, 64(DI)
	VMOVUPD   Y3, 96(DI)
	ADDQ      $64, SI
	ADDQ      $128, DI
	SUBQ      $16, CX
	JG        group
	VZEROUPPER
	RET

// func narrowGroups(dst []float32, src []float64)
TEXT ·narrowGroups(SB), NOSPLIT, $0-48
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), CX
	MOVQ src_base+24(FP), SI

group:
	VCVTPD2PSY (SI), X0
	VCVTPD2PSY 32(SI), X1
	VCVTPD2PSY 64(SI), X2
	VCVTPD2PSY 96(SI), X3
	VMOVUPS    X0, (DI)
	VMOVUPS    X1, 16(DI)
	VMOVUPS    X2, 32(DI)
	VMOVUPS    X3, 48(DI)
	ADDQ       $128, SI
	ADDQ       $64, DI
	SUBQ       $16, CX
	JG         group
	VZEROUPPER
	RET

// func rowTotalGroups(out []float64, centres *float64, offsets []int32, keepCentre, divisor float64) (anyNaN bool)
TEXT ·rowTotalGroups(SB), NOSPLIT, $0-73
	MOVQ         out_base+0(FP), DI
	MOVQ         out_len+8(FP), CX
	MOVQ         centres+24(FP), SI
	MOVQ         offsets_base+32(FP), R8
	MOVQ         offsets_len+40(FP), R9
	VBROADCASTSD keepCentre+56(FP), Y4
	VBROADCASTSD divisor+64(FP), Y5
	VXORPD       Y6, Y6, Y6
	VXORPD       Y7, Y7, Y7

group:
	VMULPD (SI), Y4, Y0
	VMULPD 32(SI), Y4, Y1
	VMULPD 64(SI), Y4, Y2
	VMULPD 96(SI), Y4, Y3
	VADDPD Y7, Y0, Y0
	VADDPD Y7, Y1, Y1
	VADDPD Y7, Y2, Y2
	VADDPD Y7, Y3, Y3
	XORQ   BX, BX

neighbor:
	MOVLQSX (R8)(BX*4), AX
	VADDPD  (SI)(AX*8), Y0, Y0
	VADDPD  32(SI)(AX*8), Y1, Y1
	VADDPD  64(SI)(AX*8), Y2, Y2
	VADDPD  96(SI)(AX*8), Y3, Y3
	INCQ    BX
	CMPQ    BX, R9
	JL      neighbor

	VDIVPD  Y5, Y0, Y0
	VDIVPD  Y5, Y1, Y1
	VDIVPD  Y5, Y2, Y2
	VDIVPD  Y5, Y3, Y3
	VMOVUPD Y0, (DI)
	VMOVUPD Y1, 32(DI)
	VMOVUPD Y2, 64(DI)
	VMOVUPD Y3, 96(DI)

	// Predicate 3 is "unordered": either operand is NaN.
	VCMPPD $3, Y0, Y1, Y0
	VCMPPD $3, Y2, Y3, Y2
	VORPD  Y0, Y6, Y6
	VORPD  Y2, Y6, Y6
	ADDQ   $128, SI
	ADDQ   $128, DI
	SUBQ   $16, CX
	JG     group

	VPTEST Y6, Y6
	SETNE  anyNaN+72(FP)
	VZEROUPPER
	RET

// NEIGHBOR fills a register with the j-th neighbour of one of the four cells.
#define NEIGHBOR(cell, j, to) \
	MOVLQSX      (32*cell+4*j)(R8), AX; \
	VBROADCASTSD (BX)(AX*8), to

// func squareTotals(out []float64, centres *float64, table []int32, keepCentre, divisor float64) (anyNaN bool)
TEXT ·squareTotals(SB), NOSPLIT, $0-73
	MOVQ         out_base+0(FP), DI
	MOVQ         out_len+8(FP), CX
	MOVQ         centres+24(FP), SI
	MOVQ         SI, BX
	MOVQ         table_base+32(FP), R8
	VBROADCASTSD keepCentre+56(FP), Y11
	VBROADCASTSD divisor+64(FP), Y12
	VXORPD       Y13, Y13, Y13
	VXORPD       Y14, Y14, Y14

four:
	// Neighbours lie up to a block ahead, farther than the processor looks by itself.
	PREFETCHT1 32768(SI)

	// Y1 is the cells at (0,0), (1,0), (0,1) and (1,1).
	VMOVUPD (SI), Y1
	VMULPD  Y1, Y11, Y0
	VADDPD  Y13, Y0, Y0

	// Y2 is the same at x-1, and Y3 at x+1.
	NEIGHBOR(0, 0, Y2)
	NEIGHBOR(0, 1, Y4)
	VBLENDPD  $12, Y4, Y2, Y2
	VUNPCKLPD Y1, Y2, Y2
	NEIGHBOR(3, 5, Y3)
	NEIGHBOR(3, 4, Y4)
	VBLENDPD  $12, Y4, Y3, Y3
	VUNPCKHPD Y3, Y1, Y3
	VADDPD    Y2, Y0, Y0

	// At y+1, the upper half of each joins a pair from the row above.
	NEIGHBOR(2, 1, Y4)
	NEIGHBOR(3, 1, Y5)
	NEIGHBOR(3, 2, Y6)
	NEIGHBOR(3, 3, Y7)
	VBLENDPD   $2, Y5, Y4, Y4
	VBLENDPD   $2, Y6, Y5, Y5
	VBLENDPD   $2, Y7, Y6, Y6
	VPERM2F128 $0x21, Y4, Y2, Y4
	VPERM2F128 $0x21, Y5, Y1, Y5
	VPERM2F128 $0x21, Y6, Y3, Y6
	VADDPD     Y4, Y0, Y0
	VADDPD     Y5, Y0, Y0
	VADDPD     Y6, Y0, Y0
	VADDPD     Y3, Y0, Y0

	// At y-1, a pair from the row below joins the lower half of each.
	NEIGHBOR(0, 7, Y4)
	NEIGHBOR(0, 6, Y5)
	NEIGHBOR(0, 5, Y6)
	NEIGHBOR(1, 5, Y7)
	VBLENDPD    $2, Y5, Y4, Y4
	VBLENDPD    $2, Y6, Y5, Y5
	VBLENDPD    $2, Y7, Y6, Y6
	VINSERTF128 $1, X2, Y4, Y4
	VINSERTF128 $1, X1, Y5, Y5
	VINSERTF128 $1, X3, Y6, Y6
	VADDPD      Y6, Y0, Y0
	VADDPD      Y5, Y0, Y0
	VADDPD      Y4, Y0, Y0

	VDIVPD  Y12, Y0, Y0
	VMOVUPD Y0, (DI)
	VCMPPD  $3, Y0, Y0, Y0
	VORPD   Y0, Y14, Y14
	ADDQ    $32, SI
	ADDQ    $32, DI
	ADDQ    $128, R8
	SUBQ    $4, CX
	JG      four

	VPTEST Y14, Y14
	SETNE  anyNaN+72(FP)
	VZEROUPPER
	RET
