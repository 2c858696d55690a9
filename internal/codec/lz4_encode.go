package codec

import (
	"encoding/binary"
	"math/bits"
)

const (
	lz4HashBits = 12
	lz4Reach    = 1<<16 - 1
	// The format ends with literals, and starts no match near the end.
	lz4LastLiterals, lz4LastMatch = 5, 12
	// The search steps by lz4FirstStep bytes, and by one more for each 1<<lz4Patience misses in a row.
	lz4FirstStep, lz4Patience = 4, 4
)

// appendLZ4Block appends one raw LZ4 block. It gives up on noise much sooner
// than a general encoder, since the low bytes of measured floats are all noise.
func appendLZ4Block(dst, src []byte) []byte {
	var seen [1 << lz4HashBits]uint16 // the low bits of the latest place with each hash
	word := func(at int) uint64 { return binary.LittleEndian.Uint64(src[at:]) }
	written, misses, limit := 0, 0, len(src)-lz4LastLiterals
	for at := 1; at <= len(src)-lz4LastMatch; {
		here := word(at)
		slot := &seen[here<<24*0x9e3779b97f4a7c15>>(64-lz4HashBits)]
		distance := (at - int(*slot)) & lz4Reach
		if *slot = uint16(at); distance == 0 || uint32(word(at-distance)) != uint32(here) {
			at += lz4FirstStep + misses>>lz4Patience
			misses++
			continue
		}
		end := at + 4
		for ; end+8 <= limit; end += 8 {
			if differ := word(end) ^ word(end-distance); differ != 0 {
				end += bits.TrailingZeros64(differ) / 8
				break
			}
		}
		for at > written && at > distance && src[at-1] == src[at-1-distance] {
			at--
		}
		extra := end - at - 4
		dst = appendLiterals(dst, src[written:at], extra)
		dst = appendLength(binary.LittleEndian.AppendUint16(dst, uint16(distance)), extra)
		at, written, misses = end, end, 0
	}
	return appendLiterals(dst, src[written:], 0)
}

// appendLiterals starts a sequence whose match is extra bytes longer than the shortest.
func appendLiterals(dst, literals []byte, extra int) []byte {
	token := byte(min(len(literals), 15)<<4 | min(extra, 15))
	return append(appendLength(append(dst, token), len(literals)), literals...)
}

// appendLength appends what a token's four bits cannot hold of a length.
func appendLength(dst []byte, n int) []byte {
	for n -= 15; n >= 0; n -= 255 {
		dst = append(dst, byte(min(n, 255)))
	}
	return dst
}
