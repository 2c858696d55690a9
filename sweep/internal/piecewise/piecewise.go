// Package piecewise writes large buffers to files in small pieces.
//
// Linux caches each write in one block of memory of that size. In a virtual machine, large free blocks have often gone
// back to the host, and take up to ten times as long to fill as the small ones that lie between those in use.
package piecewise

import (
	"io"
	"slices"
)

const pieceSize = 128 << 10

// Writer passes each write on in pieces.
type Writer struct{ File io.Writer }

func (w Writer) Write(data []byte) (written int, err error) {
	for piece := range slices.Chunk(data, pieceSize) {
		n, err := w.File.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
