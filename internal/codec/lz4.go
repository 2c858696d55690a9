package codec

import (
	"encoding/binary"

	"github.com/pierrec/lz4/v4"
)

// LZ4 decodes numcodecs' framing: the decoded length, then one raw LZ4 block.
func LZ4(dst, src []byte) (int, error) {
	if len(src) <= 4 {
		return 0, named("lz4", errCorrupt)
	}
	n := int(binary.LittleEndian.Uint32(src))
	if n > len(dst) {
		return 0, named("lz4", ErrTooLong)
	}
	return n, named("lz4", Exactly(lz4Block, dst[:n], src[4:]))
}

func lz4Block(dst, src []byte) (int, error) {
	n, err := lz4.UncompressBlock(src, dst[:len(dst):len(dst)])
	if err != nil {
		return 0, errCorrupt
	}
	return n, nil
}
