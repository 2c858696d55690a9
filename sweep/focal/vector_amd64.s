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
