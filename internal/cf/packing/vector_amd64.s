//go:build !purego

#include "textflag.h"

// In each loop n is a positive multiple of 8, Y12 holds the marker and Y13 NaN.
// The product and the sum are separate instructions, because NumPy rounds twice.

// func maskFloat32(out, in *float32, n int, marker, nan float32)
TEXT ·maskFloat32(SB), NOSPLIT, $0-32
	MOVQ         out+0(FP), DI
	MOVQ         in+8(FP), SI
	MOVQ         n+16(FP), CX
	VBROADCASTSS marker+24(FP), Y12
	VBROADCASTSS nan+28(FP), Y13
	XORQ         AX, AX

loop:
	VMOVUPS   (SI)(AX*4), Y0
	VCMPPS    $0, Y12, Y0, Y1
	VBLENDVPS Y1, Y13, Y0, Y0
	VMOVUPS   Y0, (DI)(AX*4)
	ADDQ      $8, AX
	CMPQ      AX, CX
	JLT       loop
	VZEROUPPER
	RET

// func unpackInt16To32(out *float32, in *int16, n int, marker, nan, scale, offset float32)
TEXT ·unpackInt16To32(SB), NOSPLIT, $0-40
	MOVQ         out+0(FP), DI
	MOVQ         in+8(FP), SI
	MOVQ         n+16(FP), CX
	VBROADCASTSS marker+24(FP), Y12
	VBROADCASTSS nan+28(FP), Y13
	VBROADCASTSS scale+32(FP), Y10
	VBROADCASTSS offset+36(FP), Y11
	XORQ         AX, AX

loop:
	VPMOVSXWD (SI)(AX*2), Y0
	VCVTDQ2PS Y0, Y0
	VCMPPS    $0, Y12, Y0, Y1
	VMULPS    Y10, Y0, Y0
	VADDPS    Y11, Y0, Y0
	VBLENDVPS Y1, Y13, Y0, Y0
	VMOVUPS   Y0, (DI)(AX*4)
	ADDQ      $8, AX
	CMPQ      AX, CX
	JLT       loop
	VZEROUPPER
	RET

// func unpackInt16To64(out *float64, in *int16, n int, marker, nan, scale, offset float64)
TEXT ·unpackInt16To64(SB), NOSPLIT, $0-56
	MOVQ         out+0(FP), DI
	MOVQ         in+8(FP), SI
	MOVQ         n+16(FP), CX
	VBROADCASTSD marker+24(FP), Y12
	VBROADCASTSD nan+32(FP), Y13
	VBROADCASTSD scale+40(FP), Y10
	VBROADCASTSD offset+48(FP), Y11
	XORQ         AX, AX

loop:
	VPMOVSXWD (SI)(AX*2), X0
	VCVTDQ2PD X0, Y0
	VCMPPD    $0, Y12, Y0, Y1
	VMULPD    Y10, Y0, Y0
	VADDPD    Y11, Y0, Y0
	VBLENDVPD Y1, Y13, Y0, Y0
	VMOVUPD   Y0, (DI)(AX*8)
	ADDQ      $4, AX
	CMPQ      AX, CX
	JLT       loop
	VZEROUPPER
	RET
