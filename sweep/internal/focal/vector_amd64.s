//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// VCMPPD's predicates.
#define EQUAL $0
#define EITHER_NAN $3
#define NOT_AT_LEAST $9
#define GREATER $14

// Most loops count numbers in AX, up to CX. NEXT ends one, and its function.
#define NEXT(loop) \
	ADDQ $4, AX; \
	CMPQ AX, CX; \
	JL   loop;   \
	VZEROUPPER;  \
	RET

// func widenFloat32(dst *float64, src *float32, n int)
TEXT ·widenFloat32(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ n+16(FP), CX
	XORQ AX, AX

four:
	VCVTPS2PD (SI)(AX*4), Y0
	VMOVUPD   Y0, (DI)(AX*8)
	NEXT(four)

// func widenInt16(dst *float64, src *int16, n int)
TEXT ·widenInt16(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ n+16(FP), CX
	XORQ AX, AX

four:
	VPMOVSXWD (SI)(AX*2), X0
	VCVTDQ2PD X0, Y0
	VMOVUPD   Y0, (DI)(AX*8)
	NEXT(four)

// STORE widens four numbers for one cell, and moves on to the next.
#define STORE(numbers) \
	VCVTPS2PD numbers, Y4; \
	VMOVUPD   Y4, (DI);    \
	LEAQ      (DI)(DX*8), DI

// func interleaveFloat32(dst *float64, stride int, src *float32, starts *[4]int, n int)
TEXT ·interleaveFloat32(SB), NOSPLIT, $0-40
	MOVQ dst+0(FP), DI
	MOVQ stride+8(FP), DX
	MOVQ src+16(FP), SI
	MOVQ starts+24(FP), BX
	MOVQ n+32(FP), CX
	MOVQ (BX), R8
	MOVQ 8(BX), R9
	MOVQ 16(BX), R10
	MOVQ 24(BX), R11
	XORQ AX, AX

four:
	VMOVUPS   (SI)(R8*4), X0
	VMOVUPS   (SI)(R10*4), X2
	VUNPCKHPS (SI)(R9*4), X0, X1
	VUNPCKLPS (SI)(R9*4), X0, X0
	VUNPCKHPS (SI)(R11*4), X2, X3
	VUNPCKLPS (SI)(R11*4), X2, X2
	VUNPCKLPD X2, X0, X4
	STORE(X4)
	VUNPCKHPD X2, X0, X4
	STORE(X4)
	VUNPCKLPD X3, X1, X4
	STORE(X4)
	VUNPCKHPD X3, X1, X4
	STORE(X4)
	ADDQ      $16, SI
	NEXT(four)

// func narrowVectors(dst *float32, src, centres *float64, n int, divisor, with float64, divides bool)
TEXT ·narrowVectors(SB), NOSPLIT, $0-49
	MOVQ         dst+0(FP), DI
	MOVQ         src+8(FP), SI
	MOVQ         centres+16(FP), BX
	MOVQ         n+24(FP), CX
	VBROADCASTSD divisor+32(FP), Y2
	VBROADCASTSD with+40(FP), Y3
	MOVBQZX      divides+48(FP), DX
	XORQ         AX, AX

four:
	VMOVUPD (SI)(AX*8), Y0
	TESTQ   DX, DX
	JE      mask
	VDIVPD  Y2, Y0, Y0

mask:
	VCMPPD     EITHER_NAN, (BX)(AX*8), Y0, Y1
	VBLENDVPD  Y1, Y3, Y0, Y0
	VCVTPD2PSY Y0, X0
	VMOVUPS    X0, (DI)(AX*4)
	NEXT(four)

// func markVectors(cells *float64, n int, value, with float64)
TEXT ·markVectors(SB), NOSPLIT, $0-32
	MOVQ         cells+0(FP), DI
	MOVQ         n+8(FP), CX
	VBROADCASTSD value+16(FP), Y2
	VBROADCASTSD with+24(FP), Y3
	XORQ         AX, AX

four:
	VMOVUPD   (DI)(AX*8), Y0
	VCMPPD    EQUAL, Y2, Y0, Y1
	VBLENDVPD Y1, Y3, Y0, Y0
	VMOVUPD   Y0, (DI)(AX*8)
	NEXT(four)

// func hasNaNVectors(cells *float64, n int) bool
TEXT ·hasNaNVectors(SB), NOSPLIT, $0-17
	MOVQ   cells+0(FP), SI
	MOVQ   n+8(FP), CX
	VXORPD Y1, Y1, Y1

four:
	VMOVUPD (SI), Y0
	VCMPPD  EITHER_NAN, Y0, Y0, Y0
	VORPD   Y0, Y1, Y1
	ADDQ    $32, SI
	SUBQ    $4, CX
	JG      four
	VPTEST  Y1, Y1
	SETNE   ret+16(FP)
	VZEROUPPER
	RET

// func replaceVectors(dst, src, other *float64, n int, with float64)
TEXT ·replaceVectors(SB), NOSPLIT, $0-40
	MOVQ         dst+0(FP), DI
	MOVQ         src+8(FP), SI
	MOVQ         other+16(FP), BX
	MOVQ         n+24(FP), CX
	VBROADCASTSD with+32(FP), Y2
	XORQ         AX, AX

four:
	VMOVUPD   (SI)(AX*8), Y0
	VCMPPD    EITHER_NAN, (BX)(AX*8), Y0, Y1
	VBLENDVPD Y1, Y2, Y0, Y0
	VMOVUPD   Y0, (DI)(AX*8)
	NEXT(four)

// func presenceVectors(dst, src *float64, n int, one float64)
TEXT ·presenceVectors(SB), NOSPLIT, $0-32
	MOVQ         dst+0(FP), DI
	MOVQ         src+8(FP), SI
	MOVQ         n+16(FP), CX
	VBROADCASTSD one+24(FP), Y2
	XORQ         AX, AX

four:
	VCMPPD  EITHER_NAN, (SI)(AX*8), Y2, Y0
	VANDNPD Y2, Y0, Y0
	VMOVUPD Y0, (DI)(AX*8)
	NEXT(four)

// FOUR is a loop over four vectors of some bytes at a time, which goes on at next once fewer are left.
#define FOUR(START, PREPARE, TERM, size, a, b, c, d, e, f, g, h, spare, weight, top, term, store, next) \
top: \
	CMPQ    CX, $(size/2); \
	JL      next; \
	START(0, a, e); \
	START(size, b, f); \
	START((2*size), c, g); \
	START((3*size), d, h); \
	XORQ    BX, BX; \
	TESTQ   R9, R9; \
	JE      store; \
term: \
	MOVLQSX (R8)(BX*4), AX; \
	PREPARE(weight); \
	TERM(0, a, e, spare, weight); \
	TERM(size, b, f, spare, weight); \
	TERM((2*size), c, g, spare, weight); \
	TERM((3*size), d, h, spare, weight); \
	INCQ    BX; \
	CMPQ    BX, R9; \
	JL      term; \
store: \
	VMOVUPD a, (DI); \
	VMOVUPD b, size(DI); \
	VMOVUPD c, (2*size)(DI); \
	VMOVUPD d, (3*size)(DI); \
	ADVANCE((size/2)); \
	JMP     top

// FOLD is a whole loop over CX numbers at DI, with R9 offsets at R8 from SI. It takes 32 numbers at a time if there is
// AVX-512, then 16, and then 4. For the vector at a distance in bytes, START begins a total, and TERM takes in the one
// at offset AX, after PREPARE. The other arguments are labels.
#define FOLD(START, PREPARE, TERM, entry, z, zTerm, zStore, y, yTerm, yStore, one, oneTerm, oneStore) \
entry: \
	CMPB    ·hasWideVectors(SB), $0; \
	JE      y; \
	FOUR(START, PREPARE, TERM, 64, Z0, Z1, Z2, Z3, Z8, Z9, Z10, Z11, Z4, Z5, z, zTerm, zStore, y); \
	FOUR(START, PREPARE, TERM, 32, Y0, Y1, Y2, Y3, Y8, Y9, Y10, Y11, Y4, Y5, y, yTerm, yStore, one); \
one: \
	TESTQ   CX, CX; \
	JE      end; \
	START(0, Y0, Y8); \
	XORQ    BX, BX; \
	TESTQ   R9, R9; \
	JE      oneStore; \
oneTerm: \
	MOVLQSX (R8)(BX*4), AX; \
	PREPARE(Y5); \
	TERM(0, Y0, Y8, Y4, Y5); \
	INCQ    BX; \
	CMPQ    BX, R9; \
	JL      oneTerm; \
oneStore: \
	VMOVUPD Y0, (DI); \
	ADVANCE(4); \
	JMP     one

#define ADVANCE(n) \
	ADDQ $(8*n), SI; \
	ADDQ $(8*n), DX; \
	ADDQ $(8*n), DI; \
	SUBQ $n, CX

#define FIRST(at, total, centre) VMOVUPD at(DX), total
#define ZERO(at, total, centre) VXORPD total, total, total
#define CENTRE(at, total, centre) VMOVUPD at(DX), centre; ZERO(at, total, centre)
#define NOTHING(weight) NOP
#define WEIGHT(weight) VBROADCASTSD (R10)(BX*8), weight
#define PLUS(at, total, centre, spare, weight) VADDPD at(SI)(AX*8), total, total
#define LESSER(at, total, centre, spare, weight) VMOVUPD at(SI)(AX*8), spare; VMINPD total, spare, total
#define LARGER(at, total, centre, spare, weight) VMOVUPD at(SI)(AX*8), spare; VMAXPD total, spare, total
#define PRODUCT(at, total, centre, spare, weight) VMULPD at(SI)(AX*8), weight, spare; VADDPD spare, total, total
#define DIFFERENCE(at, total, centre, spare, weight) \
	VMOVUPD at(SI)(AX*8), spare; VSUBPD centre, spare, spare; VMULPD weight, spare, spare; VADDPD spare, total, total

// func foldVectors(op operation, dst *float64, n int, first, src *float64, offsets []int32)
TEXT ·foldVectors(SB), NOSPLIT, $0-64
	MOVQ dst+8(FP), DI
	MOVQ n+16(FP), CX
	MOVQ first+24(FP), DX
	MOVQ src+32(FP), SI
	MOVQ offsets_base+40(FP), R8
	MOVQ offsets_len+48(FP), R9
	CMPQ op+0(FP), $const_least
	JE   least
	JG   greatest
	FOLD(FIRST, NOTHING, PLUS, add, a1, a2, a3, a4, a5, a6, a7, a8, a9)
	FOLD(FIRST, NOTHING, LESSER, least, l1, l2, l3, l4, l5, l6, l7, l8, l9)
	FOLD(FIRST, NOTHING, LARGER, greatest, g1, g2, g3, g4, g5, g6, g7, g8, g9)

end:
	VZEROUPPER
	RET

// func weighVectors(dst *float64, n int, centres, src *float64, offsets []int32, weights []float64)
TEXT ·weighVectors(SB), NOSPLIT, $0-80
	MOVQ  dst+0(FP), DI
	MOVQ  n+8(FP), CX
	MOVQ  centres+16(FP), DX
	MOVQ  src+24(FP), SI
	MOVQ  offsets_base+32(FP), R8
	MOVQ  offsets_len+40(FP), R9
	MOVQ  weights_base+56(FP), R10
	TESTQ DX, DX
	JNE   centred
	FOLD(ZERO, WEIGHT, PRODUCT, plain, p1, p2, p3, p4, p5, p6, p7, p8, p9)
	FOLD(CENTRE, WEIGHT, DIFFERENCE, centred, c1, c2, c3, c4, c5, c6, c7, c8, c9)

end:
	VZEROUPPER
	RET

// PART loads a count from AX, with its sum and squares as they are about the greatest value, Y1. It moves AX.
#define PART(gap, count, sum, squares) \
	VMOVUPD (AX), count;           \
	ADDQ    gap, AX;               \
	VMOVUPD (AX), Y7;              \
	VSUBPD  Y1, Y7, Y7;            \
	VCMPPD  GREATER, Y14, count, Y8; \
	VANDPD  Y8, Y7, Y7;            \
	VMOVUPD (AX)(gap*1), Y8;       \
	VMULPD  Y7, count, sum;        \
	VADDPD  Y8, sum, sum;          \
	VADDPD  Y8, sum, squares;      \
	VMULPD  Y7, squares, squares;  \
	VADDPD  (AX)(gap*2), squares, squares

// func spreadVectors(dst *float64, dstGap, n int, first *float64, firstGap int, src *float64, srcGap int, offsets []int32)
TEXT ·spreadVectors(SB), NOSPLIT, $0-80
	MOVQ   dst+0(FP), DI
	MOVQ   dstGap+8(FP), R10
	MOVQ   n+16(FP), CX
	MOVQ   first+24(FP), DX
	MOVQ   firstGap+32(FP), R11
	MOVQ   src+40(FP), SI
	MOVQ   srcGap+48(FP), R12
	MOVQ   offsets_base+56(FP), R8
	MOVQ   offsets_len+64(FP), R9
	SHLQ   $3, R10
	SHLQ   $3, R11
	SHLQ   $3, R12
	VXORPD Y14, Y14, Y14

four:
	VMOVUPD (DX)(R11*1), Y1
	LEAQ    (SI)(R12*1), R13
	XORQ    BX, BX
	TESTQ   R9, R9
	JE      parts

top:
	MOVLQSX (R8)(BX*4), AX
	VMOVUPD (R13)(AX*8), Y4
	VMAXPD  Y1, Y4, Y1
	INCQ    BX
	CMPQ    BX, R9
	JL      top

parts:
	MOVQ  DX, AX
	PART(R11, Y0, Y2, Y3)
	XORQ  BX, BX
	TESTQ R9, R9
	JE    store

part:
	MOVLQSX (R8)(BX*4), AX
	LEAQ    (SI)(AX*8), AX
	PART(R12, Y4, Y5, Y6)
	VADDPD  Y4, Y0, Y0
	VADDPD  Y5, Y2, Y2
	VADDPD  Y6, Y3, Y3
	INCQ    BX
	CMPQ    BX, R9
	JL      part

store:
	LEAQ    (DI)(R10*1), AX
	VMOVUPD Y0, (DI)
	VMOVUPD Y1, (AX)
	VMOVUPD Y2, (AX)(R10*1)
	VMOVUPD Y3, (AX)(R10*2)
	ADVANCE(4)
	JG      four
	VZEROUPPER
	RET

// func divideVectors(dst, divisors *float64, n, step int)
TEXT ·divideVectors(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ divisors+8(FP), SI
	MOVQ n+16(FP), CX
	MOVQ step+24(FP), DX
	SHLQ $5, DX
	XORQ AX, AX

four:
	VMOVUPD (DI)(AX*8), Y0
	VDIVPD  (SI), Y0, Y0
	VMOVUPD Y0, (DI)(AX*8)
	ADDQ    DX, SI
	NEXT(four)

// func deviationVectors(counts, sums, squares *float64, n int, share, exactBelow, unsure float64) (allSure bool)
TEXT ·deviationVectors(SB), NOSPLIT, $0-57
	MOVQ         counts+0(FP), DI
	MOVQ         sums+8(FP), SI
	MOVQ         squares+16(FP), BX
	MOVQ         n+24(FP), CX
	VBROADCASTSD share+32(FP), Y8
	VBROADCASTSD exactBelow+40(FP), Y9
	VBROADCASTSD unsure+48(FP), Y10
	VXORPD       Y3, Y3, Y3
	VXORPD       Y11, Y11, Y11
	XORQ         AX, AX

four:
	VMOVUPD   (DI)(AX*8), Y0
	VMOVUPD   (SI)(AX*8), Y1
	VMULPD    Y1, Y1, Y1
	VMULPD    (BX)(AX*8), Y0, Y4 // whole
	VSUBPD    Y1, Y4, Y2         // part
	VMULPD    Y8, Y4, Y5
	VCMPPD    GREATER, Y2, Y5, Y5
	VCMPPD    NOT_AT_LEAST, Y9, Y4, Y4
	VANDNPD   Y5, Y4, Y5
	VORPD     Y5, Y11, Y11
	VMAXPD    Y2, Y3, Y2
	VSQRTPD   Y2, Y2
	VDIVPD    Y0, Y2, Y2
	VBLENDVPD Y5, Y10, Y2, Y2
	VMOVUPD   Y2, (DI)(AX*8)
	ADDQ      $4, AX
	CMPQ      AX, CX
	JL        four
	VPTEST    Y11, Y11
	SETEQ     allSure+56(FP)
	VZEROUPPER
	RET

// func squareVectors(dst, src *float64, n int)
TEXT ·squareVectors(SB), NOSPLIT, $0-24
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ n+16(FP), CX
	XORQ AX, AX

four:
	VMOVUPD (SI)(AX*8), Y0
	VMULPD  Y0, Y0, Y0
	VMOVUPD Y0, (DI)(AX*8)
	NEXT(four)

// func sortVectors(lows, highs *float64, n int)
TEXT ·sortVectors(SB), NOSPLIT, $0-24
	MOVQ lows+0(FP), DI
	MOVQ highs+8(FP), SI
	MOVQ n+16(FP), CX
	XORQ AX, AX

four:
	VMOVUPD (DI)(AX*8), Y0
	VMOVUPD (SI)(AX*8), Y1
	VMINPD  Y1, Y0, Y2
	VMAXPD  Y1, Y0, Y3
	VMOVUPD Y2, (DI)(AX*8)
	VMOVUPD Y3, (SI)(AX*8)
	NEXT(four)

// SQUARED loads Y0 and Y1 from DI and SI, and leaves the sum of their squares in Y2.
#define SQUARED \
	VMOVUPD (DI)(AX*8), Y0; \
	VMOVUPD (SI)(AX*8), Y1; \
	VMULPD  Y0, Y0, Y2;     \
	VMULPD  Y1, Y1, Y3;     \
	VADDPD  Y3, Y2, Y2

// func lengthVectors(x, y *float64, n int)
TEXT ·lengthVectors(SB), NOSPLIT, $0-24
	MOVQ x+0(FP), DI
	MOVQ y+8(FP), SI
	MOVQ n+16(FP), CX
	XORQ AX, AX

four:
	SQUARED
	VSQRTPD Y2, Y2
	VMOVUPD Y2, (DI)(AX*8)
	NEXT(four)

// func shadeVectors(x, y *float64, n int, sunX, sunY, sunZ, one float64)
TEXT ·shadeVectors(SB), NOSPLIT, $0-56
	MOVQ         x+0(FP), DI
	MOVQ         y+8(FP), SI
	MOVQ         n+16(FP), CX
	VBROADCASTSD sunX+24(FP), Y8
	VBROADCASTSD sunY+32(FP), Y9
	VBROADCASTSD sunZ+40(FP), Y10
	VBROADCASTSD one+48(FP), Y11
	VXORPD       Y12, Y12, Y12
	XORQ         AX, AX

four:
	SQUARED
	VADDPD  Y11, Y2, Y2
	VSQRTPD Y2, Y2
	VMULPD  Y8, Y0, Y0
	VMULPD  Y9, Y1, Y1
	VSUBPD  Y0, Y10, Y0
	VSUBPD  Y1, Y0, Y0
	VMAXPD  Y0, Y12, Y0
	VDIVPD  Y2, Y0, Y0
	VADDPD  Y11, Y0, Y0
	VMOVUPD Y0, (DI)(AX*8)
	NEXT(four)

// func byteVectors(dst *uint8, src *float64, n int, half float64)
TEXT ·byteVectors(SB), NOSPLIT, $0-32
	MOVQ         dst+0(FP), DI
	MOVQ         src+8(FP), SI
	MOVQ         n+16(FP), CX
	VBROADCASTSD half+24(FP), Y1
	XORQ         AX, AX

four:
	VADDPD      (SI)(AX*8), Y1, Y0
	VCVTTPD2DQY Y0, X0 // NaN becomes the least integer.
	VPACKUSDW   X0, X0, X0
	VPACKUSWB   X0, X0, X0
	VMOVD       X0, (DI)(AX*1)
	NEXT(four)

// HORNER takes in the i-th term of the series.
#define HORNER(i) \
	VBROADCASTSD (48+8*i)(DX), Y8; \
	VMULPD       Y7, Y0, Y0;       \
	VADDPD       Y8, Y0, Y0

// MIRROR takes the angle from the i-th constant, where a mask says so.
#define MIRROR(i, where) \
	VBROADCASTSD (8*i)(DX), Y8; \
	VSUBPD       Y0, Y8, Y8;    \
	VBLENDVPD    where, Y8, Y0, Y0

// func angleVectors(dst, y, x *float64, n int, table *float64)
TEXT ·angleVectors(SB), NOSPLIT, $0-40
	MOVQ         dst+0(FP), DI
	MOVQ         y+8(FP), SI
	MOVQ         x+16(FP), BX
	MOVQ         n+24(FP), CX
	MOVQ         table+32(FP), DX
	VPCMPEQQ     Y14, Y14, Y14
	VPSRLQ       $1, Y14, Y14 // all bits but the sign
	VXORPD       Y13, Y13, Y13
	VBROADCASTSD (DX), Y12
	VBROADCASTSD 8(DX), Y11
	VBROADCASTSD 40(DX), Y10
	XORQ         AX, AX

four:
	VANDPD       (SI)(AX*8), Y14, Y0
	VANDPD       (BX)(AX*8), Y14, Y1
	VCMPPD       GREATER, Y1, Y0, Y2 // isSteep
	VBLENDVPD    Y2, Y1, Y0, Y3 // low
	VBLENDVPD    Y2, Y0, Y1, Y4 // high
	VMULPD       Y12, Y4, Y5
	VCMPPD       GREATER, Y5, Y3, Y5
	VSUBPD       Y4, Y3, Y0
	VADDPD       Y4, Y3, Y1
	VBLENDVPD    Y5, Y0, Y3, Y3
	VBLENDVPD    Y5, Y1, Y4, Y4
	VANDPD       Y11, Y5, Y5
	VDIVPD       Y4, Y3, Y6 // t
	VMULPD       Y6, Y6, Y7
	VBROADCASTSD 48(DX), Y0
	HORNER(1); HORNER(2); HORNER(3); HORNER(4); HORNER(5)
	HORNER(6); HORNER(7); HORNER(8); HORNER(9); HORNER(10)
	VMULPD       Y6, Y0, Y0
	VADDPD       Y5, Y0, Y0
	MIRROR(2, Y2)
	VCMPPD       GREATER, (BX)(AX*8), Y13, Y2
	MIRROR(3, Y2)
	VCMPPD       GREATER, (SI)(AX*8), Y13, Y2
	MIRROR(4, Y2)
	VCMPPD       NOT_AT_LEAST, Y10, Y0, Y2
	VANDPD       Y2, Y0, Y0
	VMOVUPD      Y0, (DI)(AX*8)
	NEXT(four)

// NEIGHBOR fills a register with the j-th neighbour of one of the four cells.
#define NEIGHBOR(cell, j, to) \
	MOVLQSX      (32*cell+4*j)(R8), AX; \
	VBROADCASTSD (BX)(AX*8), to

// func squareTotals(out []float64, centres *float64, table []int32)
TEXT ·squareTotals(SB), NOSPLIT, $0-56
	MOVQ         out_base+0(FP), DI
	MOVQ         out_len+8(FP), CX
	MOVQ         centres+24(FP), SI
	MOVQ         SI, BX
	MOVQ         table_base+32(FP), R8

four:
	// Y1 is the cells at (0,0), (1,0), (0,1) and (1,1).
	VMOVUPD (SI), Y1
	VMOVAPD Y1, Y0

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

	VMOVUPD Y0, (DI)
	ADDQ    $32, SI
	ADDQ    $32, DI
	ADDQ    $128, R8
	SUBQ    $4, CX
	JG      four

	VZEROUPPER
	RET
