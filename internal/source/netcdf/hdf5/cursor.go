package hdf5

import (
	"bytes"
	"math/bits"
)

// cursor reads little-endian fields. Past the end it gives zeros and sets short,
// so that a parser checks once, after its last field.
type cursor struct {
	rest  []byte
	file  *File
	short bool
}

func (f *File) cursor(block []byte) *cursor { return &cursor{rest: block, file: f} }

func (c *cursor) take(n int) []byte {
	if n < 0 || n > len(c.rest) {
		c.rest, c.short = nil, true
		return nil
	}
	field := c.rest[:n:n]
	c.rest = c.rest[n:]
	return field
}

func (c *cursor) skip(n int) { c.take(n) }

func (c *cursor) uint(width int) uint64 {
	var value uint64
	for i, b := range c.take(width) {
		value |= uint64(b) << (8 * i)
	}
	return value
}

// int is negative for a value past the largest int, which take and every limit refuse.
func (c *cursor) int(width int) int { return int(c.uint(width)) }

// wide reads a field in which all bits set means undefined or unlimited.
func (c *cursor) wide(width int) uint64 {
	value := c.uint(width)
	if value == 1<<(8*width)-1 {
		return uint64(undefined)
	}
	return value
}

func (c *cursor) address() Address { return Address(c.wide(c.file.offsetSize)) }

func (c *cursor) length() uint64 { return c.uint(c.file.lengthSize) }

// cString returns the bytes before the first NUL.
func cString(field []byte) string {
	text, _, _ := bytes.Cut(field, []byte{0})
	return string(text)
}

func padded(n int) int { return (n + 7) &^ 7 }

func log2(n uint64) int { return max(bits.Len64(n), 1) - 1 }

// widthFor is the size of a field that holds values up to limit.
func widthFor(limit uint64) int { return log2(limit)/8 + 1 }

func isPowerOfTwo(n uint64) bool { return bits.OnesCount64(n) == 1 }
