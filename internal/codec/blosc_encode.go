package codec

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/halofs/halofs/internal/buffers"
)

// MaxBloscBytes is the most that one Blosc frame holds.
const MaxBloscBytes = math.MaxInt32 - bloscHeader

// encodeSplit keeps a block of float32 within the second-level cache, and a split within LZ4's reach.
const encodeSplit = 64 << 10

// AppendBlosc appends src, of at most MaxBloscBytes, to dst as a Blosc frame
// with LZ4 and the byte shuffle of elements of typeSize bytes.
func AppendBlosc(dst, src []byte, typeSize int) []byte {
	if typeSize < 1 || typeSize > maxPlanes || len(src)%typeSize != 0 {
		typeSize = 1
	}
	frame := bloscFrame{
		flags: bloscLZ4<<codecShift | flagShuffle, typeSize: typeSize,
		size: len(src), blockSize: max(min(len(src), encodeSplit*typeSize), 1),
	}
	start := len(dst)
	dst = slices.Grow(dst, bloscHeader+len(src))
	out := dst[start : start+bloscHeader+len(src)]
	length, fits := frame.encode(out, src)
	if !fits {
		frame.flags |= flagVerbatim
		length = bloscHeader + copy(out[bloscHeader:], src)
	}
	out[0], out[1], out[2], out[3] = bloscVersion, 1, frame.flags, byte(typeSize)
	for i, field := range [...]int{frame.size, frame.blockSize, length} {
		binary.LittleEndian.PutUint32(out[4+4*i:], uint32(field))
	}
	return dst[:start+length]
}

// encode writes the offsets and blocks after the header, and reports whether they fit in out.
func (f *bloscFrame) encode(out, src []byte) (end int, fits bool) {
	if len(src) < minSplitSize {
		return 0, false
	}
	shuffled, packed := buffers.Get(f.blockSize), buffers.Get(2*f.blockSize)
	defer buffers.Put(shuffled)
	defer buffers.Put(packed)
	end = bloscHeader + 4*f.blocks()
	for i := range f.blocks() {
		binary.LittleEndian.PutUint32(out[bloscHeader+4*i:], uint32(end))
		block := src[i*f.blockSize : min((i+1)*f.blockSize, f.size)]
		Shuffle(shuffled, block, f.typeSize)
		for split := range slices.Chunk(shuffled[:len(block)], len(block)/f.splits(len(block))) {
			// A split that barely shrinks is left raw, which reads faster.
			if block := appendLZ4Block(packed[:0], split); len(block) < len(split)-len(split)/32 {
				split = block
			}
			if end+4+len(split) > len(out) {
				return 0, false
			}
			binary.LittleEndian.PutUint32(out[end:], uint32(len(split)))
			end += 4 + copy(out[end+4:], split)
		}
	}
	return end, true
}
