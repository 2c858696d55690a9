//go:build !amd64 || purego

package codec

func (f *inflater) symbolsVector() bool      { return true }
func adlerVector(_, _ *uint64, _ []byte) int { return 0 }
