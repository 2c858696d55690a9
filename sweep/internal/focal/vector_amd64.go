//go:build !purego

package focal

import "golang.org/x/sys/cpu"

// The loops of vector.go in AVX2, for n numbers, where n is a positive multiple of 4.

var hasVectors = cpu.X86.HasAVX2

// hasWideVectors lets folds and weighted sums, which do the most for each number, use AVX-512.
var hasWideVectors = cpu.X86.HasAVX512DQ

//go:noescape
func widenFloat32(dst *float64, src *float32, n int)

//go:noescape
func widenInt16(dst *float64, src *int16, n int)

//go:noescape
func interleaveFloat32(dst *float64, stride int, src *float32, starts *[4]int, n int)

//go:noescape
func narrowVectors(dst *float32, src, centres *float64, n int, divisor, with float64, divides bool)

//go:noescape
func markVectors(cells *float64, n int, value, with float64)

//go:noescape
func hasNaNVectors(cells *float64, n int) bool

//go:noescape
func replaceVectors(dst, src, other *float64, n int, with float64)

//go:noescape
func presenceVectors(dst, src *float64, n int, one float64)

//go:noescape
func foldVectors(op operation, dst *float64, n int, first, src *float64, offsets []int32)

// weighVectors subtracts no centres if they are nil.
//
//go:noescape
func weighVectors(dst *float64, n int, centres, src *float64, offsets []int32, weights []float64)

//go:noescape
func spreadVectors(dst *float64, dstGap, n int, first *float64, firstGap int, src *float64, srcGap int, offsets []int32)

//go:noescape
func divideVectors(dst, divisors *float64, n, step int)

//go:noescape
func deviationVectors(counts, sums, squares *float64, n int, share, exactBelow, unsure float64) (allSure bool)

//go:noescape
func squareVectors(dst, src *float64, n int)

//go:noescape
func sortVectors(lows, highs *float64, n int)

//go:noescape
func lengthVectors(x, y *float64, n int)

//go:noescape
func shadeVectors(x, y *float64, n int, sunX, sunY, sunZ, one float64)

//go:noescape
func byteVectors(dst *uint8, src *float64, n int, half float64)

//go:noescape
func angleVectors(dst, y, x *float64, n int, table *float64)

// squareTotals takes 2 by 2 cells of a square table at a time, and fetches the 12 around them once.
//
//go:noescape
func squareTotals(out []float64, centres *float64, table []int32)
