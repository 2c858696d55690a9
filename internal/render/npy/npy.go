// Package npy shows an array as a NumPy .npy file of version 1.0.
package npy

import (
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/views/tree"
)

const (
	magic      = "\x93NUMPY\x01\x00"
	prefixSize = len(magic) + 2

	minAlignment = 64
	maxAlignment = 8192 // NumPy refuses a header of more than 10,000 bytes
)

// New returns the file and the offset of its first cell. That is a multiple of
// alignment, a power of two that is taken to be at least 64 and at most 8192.
func New(v render.Variable, alignment int) (content tree.Content, dataOffset int64) {
	header := append(make([]byte, 0, 128), magic+"\x00\x00"...)
	header = fmt.Appendf(header, "{'descr': '%s', 'fortran_order': False, 'shape': (", v.DType)
	for d, n := range v.Shape {
		if d > 0 {
			header = append(header, ", "...)
		}
		header = strconv.AppendInt(header, int64(n), 10)
	}
	if len(v.Shape) == 1 {
		header = append(header, ',')
	}
	header = append(header, "), }"...)

	dataOffset = render.Align(int64(len(header))+1, int64(min(max(alignment, minAlignment), maxAlignment)))
	header = fmt.Appendf(header, "%*s", int(dataOffset)-len(header), "\n")
	binary.LittleEndian.PutUint16(header[len(magic):], uint16(len(header)-prefixSize))
	return tree.Parts{{Content: tree.Bytes(header)}, {Offset: dataOffset, Content: v.Cells}}, dataOffset
}
