//go:build !amd64 || purego

package packing

// vectorize converts no cell: the portable loops do them all.
func vectorize[S any, T float](_ []T, _ []S, _ bool, _, _, _, _ T) int { return 0 }
