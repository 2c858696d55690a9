package codec

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/halofs/halofs/internal/buffers"
)

// maxPlanes is the widest element that is unshuffled in one pass, and that Blosc splits.
const maxPlanes = 16

// Unshuffle undoes the byte shuffle of elements of the given size. The buffers
// have the same length and do not overlap. Bytes after the last whole element are copied.
func Unshuffle(dst, src []byte, size int) {
	if size <= 1 || size > len(src) {
		copy(dst, src)
		return
	}
	n := len(src) / size
	copy(dst[n*size:], src[n*size:])
	if size > maxPlanes {
		for j := range size {
			scatter(dst[j:], src[j*n:][:n], size)
		}
		return
	}
	var planes [maxPlanes][]byte
	for j := range size {
		planes[j] = src[j*n:][:n]
	}
	interleave(dst, planes[:size])
}

// interleave writes byte i of plane j to byte j of element i.
func interleave(dst []byte, planes [][]byte) {
	interleaveFrom(dst, planes, interleaveVector(dst, planes))
}

// interleaveFrom is the portable interleave, from the given element on.
func interleaveFrom(dst []byte, planes [][]byte, from int) {
	size, n := len(planes), len(planes[0])
	if from == n {
		return
	}
	j := 0
	for ; j+4 <= size; j += 4 {
		a, b, c, d := planes[j][:n], planes[j+1][:n], planes[j+2][:n], planes[j+3][:n]
		for i := from; i < n; i++ {
			binary.LittleEndian.PutUint32(dst[i*size+j:], uint32(a[i])|uint32(b[i])<<8|uint32(c[i])<<16|uint32(d[i])<<24)
		}
	}
	for ; j < size; j++ {
		scatter(dst[from*size+j:], planes[j][from:], size)
	}
}

func scatter(dst, src []byte, step int) {
	for i, b := range src {
		dst[i*step] = b
	}
}

// Shuffle is the inverse of Unshuffle.
func Shuffle(dst, src []byte, size int) {
	n := len(src) / size
	shuffleFrom(dst, src, size, shuffleVector(dst, src, size))
	copy(dst[n*size:], src[n*size:])
}

func shuffleFrom(dst, src []byte, size, from int) {
	n := len(src) / size
	for j := range size {
		plane := dst[j*n:][:n]
		for i := from; i < n; i++ {
			plane[i] = src[i*size+j]
		}
	}
}

// bitUnshuffle undoes Blosc 1's bit shuffle, which leaves a block alone unless
// its elements come in eights.
func bitUnshuffle(dst, src []byte, size int) {
	n := len(src) / size
	if n%8 != 0 {
		copy(dst, src)
		return
	}
	planes := buffers.Get(n * size)
	defer buffers.Put(planes)
	for j := range size {
		var rows [8][]byte // Row b holds bit b of byte j of every element.
		for b := range rows {
			rows[b] = src[(8*j+b)*(n/8):][:n/8]
		}
		plane := planes[j*n:][:n]
		interleave(plane, rows[:])
		transposeBits(plane[transposeBitsVector(plane):])
	}
	Unshuffle(dst, planes, size)
	copy(dst[n*size:], src[n*size:])
}

// transposeBits takes each 8 bytes as a square of bits, and swaps its blocks of 1, 2 and 4 across the diagonal.
func transposeBits(squares []byte) {
	for ; len(squares) >= 8; squares = squares[8:] {
		x := binary.LittleEndian.Uint64(squares)
		t := (x ^ x>>7) & 0x00aa00aa00aa00aa
		x ^= t ^ t<<7
		t = (x ^ x>>14) & 0x0000cccc0000cccc
		x ^= t ^ t<<14
		t = (x ^ x>>28) & 0x00000000f0f0f0f0
		binary.LittleEndian.PutUint64(squares, x^t^t<<28)
	}
}

// SwapBytes reverses the byte order of each element of the given size, in place.
func SwapBytes(cells []byte, size int) {
	if size > 1 {
		swapPortable(cells[swapVector(cells, size):], size)
	}
}

func swapPortable(cells []byte, size int) {
	order := binary.LittleEndian
	for ; len(cells) >= size; cells = cells[size:] {
		switch size {
		case 2:
			order.PutUint16(cells, bits.ReverseBytes16(order.Uint16(cells)))
		case 4:
			order.PutUint32(cells, bits.ReverseBytes32(order.Uint32(cells)))
		case 8:
			order.PutUint64(cells, bits.ReverseBytes64(order.Uint64(cells)))
		default:
			slices.Reverse(cells[:size])
		}
	}
}
