package codec

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
)

// ChecksumBytes is what each checksum adds to the data.
const ChecksumBytes = 4

var (
	errChecksum = errors.New("checksum mismatch")
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
)

// CRC32C verifies the Castagnoli checksum that ends src, and returns what precedes it.
func CRC32C(src []byte) ([]byte, error) {
	end := len(src) - ChecksumBytes
	if end < 0 || crc32.Checksum(src[:end], castagnoli) != binary.LittleEndian.Uint32(src[end:]) {
		return nil, named("crc32c", errChecksum)
	}
	return src[:end], nil
}

// LeadingCRC32C is CRC32C for a checksum that starts src.
func LeadingCRC32C(src []byte) ([]byte, error) {
	if len(src) < ChecksumBytes || crc32.Checksum(src[ChecksumBytes:], castagnoli) != binary.LittleEndian.Uint32(src) {
		return nil, named("crc32c", errChecksum)
	}
	return src[ChecksumBytes:], nil
}

// Fletcher32 verifies HDF5's checksum that ends src, and returns what precedes it.
func Fletcher32(src []byte) ([]byte, error) {
	end := len(src) - ChecksumBytes
	if end < 0 || fletcher32(src[:end]) != binary.LittleEndian.Uint32(src[end:]) {
		return nil, named("fletcher32", errChecksum)
	}
	return src[:end], nil
}

func fletcher32(data []byte) uint32 {
	const stretch = 1 << 20 // bytes that cannot overflow the sums
	// A non-zero multiple of 65535 folds to 65535, not to 0.
	fold := func(sum uint64) uint64 {
		if sum == 0 {
			return 0
		}
		return (sum-1)%65535 + 1
	}
	var low, high uint64
	for part := range slices.Chunk(data, stretch) {
		for ; len(part) >= 2; part = part[2:] {
			low += uint64(binary.BigEndian.Uint16(part))
			high += low
		}
		if len(part) == 1 {
			low += uint64(part[0]) << 8
			high += low
		}
		low, high = fold(low), fold(high)
	}
	return uint32(high<<16 | low)
}
