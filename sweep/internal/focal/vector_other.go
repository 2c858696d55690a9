//go:build !amd64 || purego

package focal

var hasVectors, hasWideVectors bool

func widenFloat32(*float64, *float32, int)                                    {}
func widenInt16(*float64, *int16, int)                                        {}
func interleaveFloat32(*float64, int, *float32, *[4]int, int)                 {}
func narrowVectors(*float32, *float64, *float64, int, float64, float64, bool) {}
func markVectors(*float64, int, float64, float64)                             {}
func hasNaNVectors(*float64, int) bool                                        { return false }
func replaceVectors(*float64, *float64, *float64, int, float64)               {}
func presenceVectors(*float64, *float64, int, float64)                        {}
func foldVectors(operation, *float64, int, *float64, *float64, []int32)       {}
func weighVectors(*float64, int, *float64, *float64, []int32, []float64)      {}
func spreadVectors(*float64, int, int, *float64, int, *float64, int, []int32) {}
func divideVectors(*float64, *float64, int, int)                              {}
func deviationVectors(*float64, *float64, *float64, int, float64, float64, float64) bool {
	return false
}
func squareVectors(*float64, *float64, int)                                    {}
func sortVectors(*float64, *float64, int)                                      {}
func lengthVectors(*float64, *float64, int)                                    {}
func shadeVectors(*float64, *float64, int, float64, float64, float64, float64) {}
func byteVectors(*uint8, *float64, int, float64)                               {}
func angleVectors(*float64, *float64, *float64, int, *float64)                 {}
func squareTotals([]float64, *float64, []int32)                                {}
