package codec

import (
	"encoding/binary"
	"errors"
	"io"
)

// LZW decodes TIFF's variant, whose codes grow one entry early. Like libtiff it stops once
// dst is full, since some writers leave out the code that ends the stream.
//
// Every string in the table has been written before, followed by its last byte. So the table is only where each code's output began.
func LZW(dst, src []byte) (int, error) {
	const clear, end, first, tableSize = 256, 257, 258, 4096
	if len(src) >= 2 && src[0] == 0 && src[1]&1 != 0 {
		return 0, errors.New("lzw: the variant of TIFF 5 is not supported")
	}
	var starts [tableSize + 2]int // by code; once the table is full, the last takes what follows
	next, width, bit, out := first, uint(9), uint(0), 0
	for out < len(dst) {
		var word uint32
		if at := bit >> 3; at+4 <= uint(len(src)) {
			word = binary.BigEndian.Uint32(src[at:])
		} else if bit+width <= 8*uint(len(src)) {
			var tail [4]byte
			copy(tail[:], src[at:])
			word = binary.BigEndian.Uint32(tail[:])
		} else {
			return 0, named("lzw", io.ErrUnexpectedEOF)
		}
		code := int(word << (bit & 7) >> ((32 - width) & 31))
		bit += width
		starts[next] = out
		switch {
		case code < clear:
			dst[out] = byte(code)
			out++
		case code == clear:
			next, width = first, 9
			continue
		case code == end:
			return out, nil
		case code >= next:
			return 0, named("lzw", errCorrupt)
		default:
			from, last := starts[code], starts[code+1]
			if length := last - from; length < 16 && out+16 <= len(dst) {
				*(*[16]byte)(dst[out:]) = [16]byte(dst[from:])
				dst[out+length] = dst[last] // The newest string ends with the byte that was just written.
				out += length + 1
			} else if out += copy(dst[out:], dst[from:last]); out < len(dst) {
				dst[out] = dst[last]
				out++
			}
		}
		if next <= tableSize {
			next++
		}
		if next == 1<<width && width < 12 {
			width++
		}
	}
	return out, nil
}
