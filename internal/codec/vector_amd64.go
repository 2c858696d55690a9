//go:build !purego

package codec

import "golang.org/x/sys/cpu"

// Each function here does as much of a job as whole vectors allow, and returns
// how far it came. The portable loop does the rest.

const vectorBytes = 32

var hasAVX2 = cpu.X86.HasAVX2

// wholeVectors rounds n down to what the assembly takes.
func wholeVectors(n int) int {
	if !hasAVX2 {
		return 0
	}
	return n &^ (vectorBytes - 1)
}

func interleaveVector(dst []byte, planes [][]byte) int {
	n := wholeVectors(len(planes[0]))
	if n == 0 {
		return 0
	}
	switch dst = dst[:n*len(planes)]; len(planes) {
	case 2:
		interleave2(&dst[0], &planes[0], n)
	case 4:
		interleave4(&dst[0], &planes[0], n)
	case 8:
		interleave8(&dst[0], &planes[0], n)
	default:
		return 0
	}
	return n
}

func shuffleVector(dst, src []byte, size int) int {
	plane := len(src) / size
	n := wholeVectors(plane)
	if n == 0 {
		return 0
	}
	switch dst = dst[:plane*size]; size {
	case 2:
		shuffle2(&dst[0], &src[0], plane, n)
	case 4:
		shuffle4(&dst[0], &src[0], plane, n)
	case 8:
		shuffle8(&dst[0], &src[0], plane, n)
	default:
		return 0
	}
	return n
}

func transposeBitsVector(squares []byte) int {
	n := wholeVectors(len(squares))
	if n > 0 {
		transposeSquares(&squares[0], n)
	}
	return n
}

func swapVector(cells []byte, size int) int {
	var order [16]byte
	n := wholeVectors(len(cells))
	if n == 0 || len(order)%size != 0 {
		return 0
	}
	for i := range order {
		order[i] = byte(i ^ (size - 1))
	}
	reorder(&cells[0], n, &order)
	return n
}

func accumulateVector(dst, src []byte, size int) int {
	n := wholeVectors(len(src))
	switch {
	case n == 0 || size > 4:
		return 0
	case size == 1:
		accumulate1(&dst[0], &src[0], n)
	case size == 2:
		accumulate2(&dst[0], &src[0], n)
	default:
		accumulate4(&dst[0], &src[0], n)
	}
	return n
}

//go:noescape
func interleave2(dst *byte, planes *[]byte, n int)

//go:noescape
func interleave4(dst *byte, planes *[]byte, n int)

//go:noescape
func interleave8(dst *byte, planes *[]byte, n int)

//go:noescape
func shuffle2(dst, src *byte, plane, n int)

//go:noescape
func shuffle4(dst, src *byte, plane, n int)

//go:noescape
func shuffle8(dst, src *byte, plane, n int)

//go:noescape
func transposeSquares(squares *byte, n int)

//go:noescape
func reorder(cells *byte, n int, order *[16]byte)

//go:noescape
func accumulate1(dst, src *byte, n int)

//go:noescape
func accumulate2(dst, src *byte, n int)

//go:noescape
func accumulate4(dst, src *byte, n int)
