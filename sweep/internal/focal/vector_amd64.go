//go:build !purego

package focal

import "golang.org/x/sys/cpu"

// The functions of vector.go for whole groups of 16 numbers, in AVX2.

var hasVectors = cpu.X86.HasAVX2

//go:noescape
func widenGroups(dst []float64, src []float32)

//go:noescape
func narrowGroups(dst []float32, src []float64)

//go:noescape
func rowTotalGroups(out []float64, centres *float64, offsets []int32, keepCentre, divisor float64) (anyNaN bool)

// squareTotals is tableTotals for a Square batch. It takes 2 by 2 cells at a time, and fetches the 12 around them once.
//
//go:noescape
func squareTotals(out []float64, centres *float64, table []int32, keepCentre, divisor float64) (anyNaN bool)
