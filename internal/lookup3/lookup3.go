// Package lookup3 is Bob Jenkins's hash, which guards HDF5's metadata.
package lookup3

import (
	"encoding/binary"
	"math/bits"
)

// Sum hashes data with an initial value of 0.
func Sum(data []byte) uint32 {
	a := 0xdeadbeef + uint32(len(data))
	b, c := a, a
	if len(data) == 0 {
		return c
	}
	add := func(block []byte) {
		a += binary.LittleEndian.Uint32(block)
		b += binary.LittleEndian.Uint32(block[4:])
		c += binary.LittleEndian.Uint32(block[8:])
	}
	for ; len(data) > 12; data = data[12:] {
		add(data)
		for _, k := range [...]int{4, 6, 8, 16, 19, 4} {
			a, b, c = b, c+b, (a-c)^bits.RotateLeft32(c, k)
		}
	}
	var last [12]byte
	copy(last[:], data)
	add(last[:])
	for _, k := range [...]int{14, 11, 25, 16, 4, 14, 24} {
		a, b, c = b, (c^b)-bits.RotateLeft32(b, k), a
	}
	return b
}
