//go:build !purego

package packing

import "golang.org/x/sys/cpu"

// vectorCells is how many cells the assembly takes at a time.
const vectorCells = 8

//go:noescape
func maskFloat32(out, in *float32, n int, marker, nan float32)

//go:noescape
func unpackInt16To32(out *float32, in *int16, n int, marker, nan, scale, offset float32)

//go:noescape
func unpackInt16To64(out *float64, in *int16, n int, marker, nan, scale, offset float64)

// vectorize converts the first cells with AVX2, for the types that most masked and
// packed data has, and returns how many.
func vectorize[S any, T float](out []T, in []S, packed bool, marker, nan, scale, offset T) int {
	n := len(in) / vectorCells * vectorCells
	if n == 0 || !cpu.X86.HasAVX2 {
		return 0
	}
	to32, narrow := any(&out[0]).(*float32)
	switch from := any(&in[0]).(type) {
	case *float32:
		if !narrow || packed {
			return 0
		}
		maskFloat32(to32, from, n, float32(marker), float32(nan))
	case *int16:
		if narrow {
			unpackInt16To32(to32, from, n, float32(marker), float32(nan), float32(scale), float32(offset))
		} else {
			unpackInt16To64(any(&out[0]).(*float64), from, n, float64(marker), float64(nan), float64(scale), float64(offset))
		}
	default:
		return 0
	}
	return n
}
