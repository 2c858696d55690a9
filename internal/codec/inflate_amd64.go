//go:build !purego

package codec

import "golang.org/x/sys/cpu"

var hasBMI = cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// The assembly checks nothing within a step, so it stops this far from the buffers' ends.
const (
	inputMargin  = 32
	outputMargin = 320
)

// symbolsVector decodes until the block is about to end, or a buffer is. It fails for a bad distance.
func (f *inflater) symbolsVector() bool {
	if !hasBMI || f.in+inputMargin >= len(f.src) || f.out+outputMargin >= len(f.dst) {
		return true
	}
	return inflateSymbols(f)
}

// adlerVector adds whole vectors of at most adlerSpan bytes to the two sums, and returns how far it came.
func adlerVector(a, b *uint64, data []byte) int {
	n := wholeVectors(len(data))
	if n > 0 {
		sum, weighted := adlerSums(&data[0], n)
		*a, *b = *a+uint64(sum), *b+*a*uint64(n)+uint64(weighted)
	}
	return n
}

//go:noescape
func inflateSymbols(f *inflater) bool

// adlerSums returns the sum of n bytes, and the sum of each times its distance from the end.
//
//go:noescape
func adlerSums(data *byte, n int) (sum, weighted uint32)
