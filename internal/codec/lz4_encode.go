package codec

import "encoding/binary"

const (
	lz4Reach = 1<<16 - 1
	// The format ends with literals, and starts no match in its last 12 bytes, where none of 8 fits before those.
	lz4LastLiterals = 5
)

// appendLZ4Block appends one raw LZ4 block.
func appendLZ4Block(dst, src []byte) []byte {
	m := newMatcher()
	defer matchers.Put(m)
	written := 0
	for _, found := range m.find(src[:max(0, len(src)-lz4LastLiterals)], 0, lz4Reach) {
		extra := int(found.stop-found.start) - 4
		dst = appendLiterals(dst, src[written:found.start], extra)
		dst = appendLength(binary.LittleEndian.AppendUint16(dst, uint16(found.distance)), extra)
		written = int(found.stop)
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
