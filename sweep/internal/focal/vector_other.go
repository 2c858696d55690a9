//go:build !amd64 || purego

package focal

var hasVectors = false

func widenGroups([]float64, []float32)                                   {}
func narrowGroups([]float32, []float64)                                  {}
func rowTotalGroups([]float64, *float64, []int32, float64, float64) bool { return false }
func squareTotals([]float64, *float64, []int32, float64, float64) bool   { return false }
