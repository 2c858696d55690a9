//go:build !amd64 || purego

package codec

// Without vector instructions the portable loops do all the work.

func interleaveVector([]byte, [][]byte) int   { return 0 }
func shuffleVector(_, _ []byte, _ int) int    { return 0 }
func transposeBitsVector([]byte) int          { return 0 }
func swapVector([]byte, int) int              { return 0 }
func accumulateVector(_, _ []byte, _ int) int { return 0 }
