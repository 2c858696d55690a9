//go:build !purego

#include "textflag.h"

// AVX2 unpacks within each 16-byte lane, so the low lanes carry the first 16
// elements of a round and the high lanes the next 16. n is a positive multiple of 32.

// ZIP interleaves the bytes, words, doublewords or quadwords of a and b into low and high.
#define ZIPB(a, b, low, high) VPUNPCKLBW b, a, low; VPUNPCKHBW b, a, high
#define ZIPW(a, b, low, high) VPUNPCKLWD b, a, low; VPUNPCKHWD b, a, high
#define ZIPD(a, b, low, high) VPUNPCKLDQ b, a, low; VPUNPCKHDQ b, a, high
#define ZIPQ(a, b, low, high) VPUNPCKLQDQ b, a, low; VPUNPCKHQDQ b, a, high

// LOW and HIGH store one lane of a, then the same lane of b.
#define LOW(a, b, to) VPERM2I128 $0x20, b, a, Y15; VMOVDQU Y15, to(DI)
#define HIGH(a, b, to) VPERM2I128 $0x31, b, a, Y15; VMOVDQU Y15, to(DI)

// PLANE loads 32 bytes of the j-th slice at SI.
#define PLANE(j, y) MOVQ (24*j)(SI), DX; VMOVDQU (DX)(AX*1), y

#define NEXT(loop) ADDQ $32, AX; CMPQ AX, CX; JB loop; VZEROUPPER; RET

// func interleave2(dst *byte, planes *[]byte, n int)
TEXT ·interleave2(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ planes+8(FP), SI
	MOVQ n+16(FP), CX
	XORQ AX, AX

loop:
	PLANE(0, Y0); PLANE(1, Y1)
	ZIPB(Y0, Y1, Y2, Y3)
	LOW(Y2, Y3, 0); HIGH(Y2, Y3, 32)
	ADDQ $64, DI
	NEXT(loop)

// func interleave4(dst *byte, planes *[]byte, n int)
TEXT ·interleave4(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ planes+8(FP), SI
	MOVQ n+16(FP), CX
	XORQ AX, AX

loop:
	PLANE(0, Y0); PLANE(1, Y1); PLANE(2, Y2); PLANE(3, Y3)
	ZIPB(Y0, Y1, Y4, Y5); ZIPB(Y2, Y3, Y6, Y7)
	ZIPW(Y4, Y6, Y0, Y1); ZIPW(Y5, Y7, Y2, Y3)
	LOW(Y0, Y1, 0); LOW(Y2, Y3, 32); HIGH(Y0, Y1, 64); HIGH(Y2, Y3, 96)
	ADDQ $128, DI
	NEXT(loop)

// func interleave8(dst *byte, planes *[]byte, n int)
TEXT ·interleave8(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ planes+8(FP), SI
	MOVQ n+16(FP), CX
	XORQ AX, AX

loop:
	PLANE(0, Y0); PLANE(1, Y1); PLANE(2, Y2); PLANE(3, Y3)
	PLANE(4, Y4); PLANE(5, Y5); PLANE(6, Y6); PLANE(7, Y7)
	ZIPB(Y0, Y1, Y8, Y9); ZIPB(Y2, Y3, Y10, Y11); ZIPB(Y4, Y5, Y12, Y13); ZIPB(Y6, Y7, Y14, Y15)
	ZIPW(Y8, Y10, Y0, Y1); ZIPW(Y9, Y11, Y2, Y3); ZIPW(Y12, Y14, Y4, Y5); ZIPW(Y13, Y15, Y6, Y7)
	ZIPD(Y0, Y4, Y8, Y9); ZIPD(Y1, Y5, Y10, Y11); ZIPD(Y2, Y6, Y12, Y13); ZIPD(Y3, Y7, Y0, Y1)
	LOW(Y8, Y9, 0); LOW(Y10, Y11, 32); LOW(Y12, Y13, 64); LOW(Y0, Y1, 96)
	HIGH(Y8, Y9, 128); HIGH(Y10, Y11, 160); HIGH(Y12, Y13, 192); HIGH(Y0, Y1, 224)
	ADDQ $256, DI
	NEXT(loop)

// These orders group the bytes of a lane's elements by their place.
DATA byPlace2<>+0(SB)/8, $0x0e0c0a0806040200
DATA byPlace2<>+8(SB)/8, $0x0f0d0b0907050301
GLOBL byPlace2<>(SB), RODATA|NOPTR, $16
DATA byPlace4<>+0(SB)/8, $0x0d0905010c080400
DATA byPlace4<>+8(SB)/8, $0x0f0b07030e0a0602
GLOBL byPlace4<>(SB), RODATA|NOPTR, $16
DATA byPlace8<>+0(SB)/8, $0x0b030a0209010800
DATA byPlace8<>+8(SB)/8, $0x0f070e060d050c04
GLOBL byPlace8<>(SB), RODATA|NOPTR, $16

// GROUP loads a lane from each of two offsets and groups their bytes.
#define GROUP(low, high, x, y) VMOVDQU low(SI), x; VINSERTI128 $1, high(SI), y, y; VPSHUFB Y15, y, y

// PAIR stores to the next two planes, which lie BX apart.
#define PAIR(a, b) VMOVDQU a, (DX); VMOVDQU b, (DX)(BX*1); LEAQ (DX)(BX*2), DX

// func shuffle2(dst, src *byte, plane, n int)
TEXT ·shuffle2(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ plane+16(FP), BX
	MOVQ n+24(FP), CX
	XORQ AX, AX
	VBROADCASTI128 byPlace2<>(SB), Y15

loop:
	GROUP(0, 32, X0, Y0); GROUP(16, 48, X1, Y1)
	ZIPQ(Y0, Y1, Y2, Y3)
	LEAQ (DI)(AX*1), DX
	PAIR(Y2, Y3)
	ADDQ $64, SI
	NEXT(loop)

// func shuffle4(dst, src *byte, plane, n int)
TEXT ·shuffle4(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ plane+16(FP), BX
	MOVQ n+24(FP), CX
	XORQ AX, AX
	VBROADCASTI128 byPlace4<>(SB), Y15

loop:
	GROUP(0, 64, X0, Y0); GROUP(16, 80, X1, Y1); GROUP(32, 96, X2, Y2); GROUP(48, 112, X3, Y3)
	ZIPD(Y0, Y1, Y4, Y5); ZIPD(Y2, Y3, Y6, Y7)
	ZIPQ(Y4, Y6, Y0, Y1); ZIPQ(Y5, Y7, Y2, Y3)
	LEAQ (DI)(AX*1), DX
	PAIR(Y0, Y1); PAIR(Y2, Y3)
	ADDQ $128, SI
	NEXT(loop)

// func shuffle8(dst, src *byte, plane, n int)
TEXT ·shuffle8(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ plane+16(FP), BX
	MOVQ n+24(FP), CX
	XORQ AX, AX

loop:
	VBROADCASTI128 byPlace8<>(SB), Y15
	GROUP(0, 128, X0, Y0); GROUP(16, 144, X1, Y1); GROUP(32, 160, X2, Y2); GROUP(48, 176, X3, Y3)
	GROUP(64, 192, X4, Y4); GROUP(80, 208, X5, Y5); GROUP(96, 224, X6, Y6); GROUP(112, 240, X7, Y7)
	ZIPW(Y0, Y1, Y8, Y9); ZIPW(Y2, Y3, Y10, Y11); ZIPW(Y4, Y5, Y12, Y13); ZIPW(Y6, Y7, Y14, Y15)
	ZIPD(Y8, Y10, Y0, Y1); ZIPD(Y9, Y11, Y2, Y3); ZIPD(Y12, Y14, Y4, Y5); ZIPD(Y13, Y15, Y6, Y7)
	ZIPQ(Y0, Y4, Y8, Y9); ZIPQ(Y1, Y5, Y10, Y11); ZIPQ(Y2, Y6, Y12, Y13); ZIPQ(Y3, Y7, Y14, Y15)
	LEAQ (DI)(AX*1), DX
	PAIR(Y8, Y9); PAIR(Y10, Y11); PAIR(Y12, Y13); PAIR(Y14, Y15)
	ADDQ $256, SI
	NEXT(loop)

#define MASK(bits, x, y) MOVQ $bits, DX; VMOVQ DX, x; VPBROADCASTQ x, y

// EXCHANGE swaps the bits of Y0 under mask with those that lie shift above them.
#define EXCHANGE(shift, mask) VPSRLQ $shift, Y0, Y1; VPXOR Y0, Y1, Y1; VPAND mask, Y1, Y1; VPXOR Y1, Y0, Y0; VPSLLQ $shift, Y1, Y1; VPXOR Y1, Y0, Y0

// func transposeSquares(squares *byte, n int)
TEXT ·transposeSquares(SB), NOSPLIT, $0-16
	MOVQ squares+0(FP), DI
	MOVQ n+8(FP), CX
	XORQ AX, AX
	MASK(0x00aa00aa00aa00aa, X2, Y2); MASK(0x0000cccc0000cccc, X3, Y3); MASK(0x00000000f0f0f0f0, X4, Y4)

loop:
	VMOVDQU (DI)(AX*1), Y0
	EXCHANGE(7, Y2); EXCHANGE(14, Y3); EXCHANGE(28, Y4)
	VMOVDQU Y0, (DI)(AX*1)
	NEXT(loop)

// func reorder(cells *byte, n int, order *[16]byte)
TEXT ·reorder(SB), NOSPLIT, $0-24
	MOVQ cells+0(FP), DI
	MOVQ n+8(FP), CX
	MOVQ order+16(FP), SI
	XORQ AX, AX
	VBROADCASTI128 (SI), Y1

loop:
	VMOVDQU (DI)(AX*1), Y0
	VPSHUFB Y1, Y0, Y0
	VMOVDQU Y0, (DI)(AX*1)
	NEXT(loop)

// ACCUMULATE sums within each lane by doubling steps, and then adds what came before the lane. The
// order last copies a lane's last element all over it, and Y2 holds the sum so far in every element.
#define ACCUMULATE(ADD, last, steps) \
	MOVQ last, DX; VMOVQ DX, X3; VPBROADCASTQ X3, Y3; XORQ AX, AX; VPXOR Y2, Y2, Y2; \
loop: \
	VMOVDQU (SI)(AX*1), Y0; steps; \
	VPSHUFB Y3, Y0, Y1; VPERM2I128 $0x08, Y1, Y1, Y4; VPERM2I128 $0x01, Y1, Y1, Y5; \
	ADD Y4, Y0, Y0; ADD Y2, Y0, Y0; VMOVDQU Y0, (DI)(AX*1); \
	ADD Y5, Y1, Y1; ADD Y1, Y2, Y2; \
	NEXT(loop)
#define STEP(ADD, bytes) VPSLLDQ $bytes, Y0, Y1; ADD Y1, Y0, Y0

// func accumulate1(dst, src *byte, n int)
TEXT ·accumulate1(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ n+16(FP), CX
	ACCUMULATE(VPADDB, $0x0f0f0f0f0f0f0f0f, STEP(VPADDB, 1); STEP(VPADDB, 2); STEP(VPADDB, 4); STEP(VPADDB, 8))

// func accumulate2(dst, src *byte, n int)
TEXT ·accumulate2(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ n+16(FP), CX
	ACCUMULATE(VPADDW, $0x0f0e0f0e0f0e0f0e, STEP(VPADDW, 2); STEP(VPADDW, 4); STEP(VPADDW, 8))

// func accumulate4(dst, src *byte, n int)
TEXT ·accumulate4(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ n+16(FP), CX
	ACCUMULATE(VPADDD, $0x0f0e0d0c0f0e0d0c, STEP(VPADDD, 4); STEP(VPADDD, 8))
