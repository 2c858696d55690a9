//go:build !amd64 || purego

package noisyzstd

// Without the assembly this package has nothing to gain, so it declines every frame.
const accelerated = false

func fourStreams(*stream, *codeTable, *byte, int)  {}
func eightStreams(*stream, *codeTable, *byte, int) {}
