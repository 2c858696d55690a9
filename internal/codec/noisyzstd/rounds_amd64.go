//go:build !purego

package noisyzstd

import "golang.org/x/sys/cpu"

var accelerated = cpu.X86.HasAVX && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// fourStreams decodes rounds × roundSymbols from each of four streams that
// share a table, and lowers their positions. It checks no bounds.
//
//go:noescape
func fourStreams(streams *stream, tables *codeTable, src *byte, rounds int)

// eightStreams does the same for two such sets at once.
//
//go:noescape
func eightStreams(streams *stream, tables *codeTable, src *byte, rounds int)
