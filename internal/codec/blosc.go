package codec

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/halofs/halofs/internal/buffers"
)

// The Blosc 1 frame: a header, the offset of each block, then the blocks. A
// block is shuffled on its own and compressed in one split, or in one per byte plane.
const (
	bloscHeader  = 16
	bloscVersion = 2

	flagShuffle    = 0x01
	flagVerbatim   = 0x02
	flagBitShuffle = 0x04
	flagReserved   = 0x08
	flagUnsplit    = 0x10
	codecShift     = 5

	bloscLZ4     = 1
	bloscSnappy  = 2
	minSplitSize = 128
)

var bloscCodecs = [8]Decompressor{0: bloscLZ, bloscLZ4: lz4Block, 3: Zlib, 4: Zstd}

type bloscFrame struct {
	data                      []byte
	flags                     byte
	typeSize, size, blockSize int
}

// Blosc decodes a Blosc 1 frame, by its header alone.
func Blosc(dst, src []byte) (int, error) {
	frame, err := parseBlosc(src)
	if err == nil && frame.size > len(dst) {
		err = ErrTooLong
	}
	if err == nil {
		err = frame.decode(dst[:frame.size])
	}
	return frame.size, named("blosc", err)
}

func parseBlosc(src []byte) (bloscFrame, error) {
	if len(src) < bloscHeader {
		return bloscFrame{}, fmt.Errorf("%d bytes are too few for a frame", len(src))
	}
	field := func(offset int) int { return int(binary.LittleEndian.Uint32(src[offset:])) }
	frame := bloscFrame{data: src, flags: src[2], typeSize: int(src[3]), size: field(4), blockSize: field(8)}
	switch {
	case src[0] != bloscVersion:
		return frame, fmt.Errorf("frame version %d is not supported", src[0])
	case field(12) != len(src):
		return frame, fmt.Errorf("the frame has %d bytes, but its header says %d", len(src), field(12))
	case frame.flags&flagReserved != 0 || frame.typeSize == 0 || frame.blockSize == 0 && frame.size > 0:
		return frame, errCorrupt
	}
	return frame, nil
}

func (f *bloscFrame) blocks() int { return (f.size + f.blockSize - 1) / f.blockSize }

// splits is the number of streams in a block of the given length.
func (f *bloscFrame) splits(length int) int {
	if f.flags&flagUnsplit == 0 && f.typeSize <= maxPlanes && length == f.blockSize && length/f.typeSize >= minSplitSize {
		return f.typeSize
	}
	return 1
}

func (f *bloscFrame) decode(dst []byte) error {
	switch id := f.flags >> codecShift; {
	case f.flags&flagVerbatim != 0 || f.size == 0:
		if len(f.data) != bloscHeader+f.size {
			return errCorrupt
		}
		copy(dst, f.data[bloscHeader:])
		return nil
	case id == bloscSnappy:
		return errors.New("the snappy compressor is not supported")
	case bloscCodecs[id] == nil:
		return fmt.Errorf("compressor %d is not supported", id)
	}
	tableEnd := bloscHeader + 4*f.blocks()
	if tableEnd > len(f.data) {
		return errCorrupt
	}
	scratch := buffers.Get(min(f.blockSize, f.size))
	defer buffers.Put(scratch)
	for i := range f.blocks() {
		start := int(binary.LittleEndian.Uint32(f.data[bloscHeader+4*i:]))
		if start < tableEnd || start > len(f.data) {
			return errCorrupt
		}
		block := dst[i*f.blockSize : min((i+1)*f.blockSize, f.size)]
		if err := f.decodeBlock(block, f.data[start:], scratch[:len(block)]); err != nil {
			return err
		}
	}
	return nil
}

func (f *bloscFrame) decodeBlock(dst, src, scratch []byte) error {
	byteShuffled := f.flags&flagShuffle != 0 && f.typeSize > 1
	bitShuffled := !byteShuffled && f.flags&flagBitShuffle != 0
	if !byteShuffled && !bitShuffled {
		scratch = dst
	}
	count := f.splits(len(dst))
	length := len(dst) / count
	if length*count != len(dst) {
		return errCorrupt
	}
	var splits [maxPlanes][]byte
	for j := range count {
		if len(src) < 4 || int(binary.LittleEndian.Uint32(src)) > len(src)-4 {
			return errCorrupt
		}
		stored := src[4:][:binary.LittleEndian.Uint32(src)]
		src = src[4+len(stored):]
		splits[j] = scratch[j*length:][:length]
		switch {
		case len(stored) != length:
			if err := Exactly(bloscCodecs[f.flags>>codecShift], splits[j], stored); err != nil {
				// The header promised the size, so an overlong split is damage and not ErrTooLong.
				return errCorrupt
			}
		case byteShuffled:
			splits[j] = stored // Noisy low bytes are stored raw, and are unshuffled from where they lie.
		default:
			copy(splits[j], stored)
		}
	}
	switch {
	case byteShuffled && count > 1:
		interleave(dst, splits[:count])
	case byteShuffled:
		Unshuffle(dst, splits[0], f.typeSize)
	case bitShuffled:
		bitUnshuffle(dst, scratch, f.typeSize)
	}
	return nil
}
