// Package noisyzstd decodes the Zstandard frames that measured floats give,
// faster than a general decoder does.
//
// Noise leaves a compressor almost no matches, so such a frame is mostly
// Huffman-coded literals. They are decoded here two blocks at a time, straight
// to their place in the output, and the few matches by plain code. Any other
// frame is declined, and so is a damaged one, which leaves the general decoder
// to say what is wrong. The format is that of RFC 8878.
package noisyzstd

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/halofs/halofs/nd"
)

const (
	frameMagic    = 0xfd2fb528
	maxBlockBytes = 128 << 10
	maxWindow     = 1 << 31
	// bytesPerSequence is where matches begin to cost more here than literals save.
	bytesPerSequence = 100
	// bytesPerBlock keeps a frame of tiny blocks from costing time and memory.
	bytesPerBlock = 1024
)

// The kinds of a block, and of its literals.
const (
	kindRaw = iota
	kindRepeatedByte
	kindCompressed
	kindReusedTree // literals only
)

// block is one block with its sections found. A raw or repeated one is all literals.
type block struct {
	literalKind int
	literals    int // decoded bytes
	fourStreams bool
	from, to    int // the literals' place in the frame
	count       int // of sequences
	sequences   []byte
}

type decoder struct {
	src       []byte
	blocks    []block
	blockSize int // the most that the frame allows
	size      int // -1 if the frame does not say
	checksum  []byte
	huffman   huffmanTable
	sequencer sequencer
	sequences [2][]sequence
	pair      pair
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// Decode fills dst[:n] from src, or declines. It may write to dst even then.
func Decode(dst, src []byte) (n int, ok bool) {
	if !accelerated {
		return 0, false
	}
	d := decoders.Get().(*decoder)
	d.src = src
	if ok = d.survey(); ok {
		n, ok = d.decode(dst)
	}
	clear(d.blocks)
	d.pair.streams = [8]stream{}
	d.src, d.checksum, d.blocks = nil, nil, d.blocks[:0]
	decoders.Put(d)
	return n, ok
}

// little reads a little-endian number of up to 8 bytes, with zeros past the end of src.
func little(src []byte, at, length int) int {
	var word [8]byte
	copy(word[:length], src[min(at, len(src)):])
	return int(binary.LittleEndian.Uint64(word[:]))
}

// survey finds the blocks, and reports whether src is one frame that is worth decoding here.
func (d *decoder) survey() bool {
	src := d.src
	const reservedOrDictionary, hasChecksum, singleSegment = 0x0b, 0x04, 0x20
	if len(src) < bytesPerBlock || little(src, 0, 4) != frameMagic || src[4]&reservedOrDictionary != 0 {
		return false
	}
	at, window := 5, 0
	sizeBytes := 1 << (src[4] >> 6)
	if src[4]&singleSegment == 0 {
		window = (8 + int(src[at]&7)) << (7 + src[at]>>3)
		at, sizeBytes = at+1, sizeBytes&^1
	}
	switch d.size = little(src, at, sizeBytes); {
	case d.size < 0 || window > maxWindow:
		return false
	case sizeBytes == 0:
		d.size = -1
	case sizeBytes == 2:
		d.size += 256
	}
	if at += sizeBytes; window == 0 {
		window = d.size
	}
	d.blockSize = min(window, maxBlockBytes)
	sequences := 0
	for last := false; !last; {
		header := little(src, at, 3)
		kind, size := header>>1&3, header>>3
		b := block{literalKind: kind, literals: size, from: at + 3, to: at + 3 + size}
		if kind == kindRepeatedByte {
			b.to = b.from + 1
		}
		last, at = header&1 != 0, b.to
		if at > len(src) || size > d.blockSize || kind > kindCompressed || kind == kindCompressed && !b.findSections(src[:at]) {
			return false
		}
		d.blocks = append(d.blocks, b)
		if sequences += b.count; sequences > len(src)/bytesPerSequence || len(d.blocks) > 1+len(src)/bytesPerBlock {
			return false
		}
	}
	d.checksum = src[at:]
	return len(d.checksum) == int(src[4]&hasChecksum)
}

// findSections reads the headers of the literals and sequences of the block that ends src.
func (b *block) findSections(src []byte) bool {
	header := little(src, b.from, 5)
	format := header >> 2 & 3
	var headerBytes, stored int
	if b.literalKind = header & 3; b.literalKind >= kindCompressed {
		width := [...]int{10, 10, 14, 18}[format]
		headerBytes, b.fourStreams = (4+2*width)/8, format != 0
		b.literals, stored = header>>4&(1<<width-1), header>>(4+width)&(1<<width-1)
	} else {
		if headerBytes = [...]int{1, 2, 1, 3}[format]; headerBytes == 1 {
			b.literals = header & 0xff >> 3
		} else {
			b.literals = header & (1<<(8*headerBytes) - 1) >> 4
		}
		if stored = b.literals; b.literalKind == kindRepeatedByte {
			stored = 1
		}
	}
	b.from += headerBytes
	b.to = b.from + stored
	at := b.to + 1
	switch b.count = little(src, b.to, 1); {
	case b.count == 255:
		b.count, at = little(src, at, 2)+0x7f00, at+2
	case b.count >= 128:
		b.count, at = (b.count-128)<<8+little(src, at, 1), at+1
	}
	if at > len(src) {
		return false
	}
	b.sequences = src[at:]
	return (b.count == 0) == (len(b.sequences) == 0)
}

func (d *decoder) decode(dst []byte) (n int, ok bool) {
	d.huffman.valid = false
	d.sequencer.reset()
	for blocks := range slices.Chunk(d.blocks, 2) {
		var starts, literals, ends [2]int
		d.pair.streams = [8]stream{}
		for i, b := range blocks {
			var matched int
			d.sequences[i], matched, ok = d.sequencer.read(d.sequences[i][:0], b)
			size := b.literals + matched
			// The literals go to the block's end, and move left only as far as matches come between them.
			starts[i], literals[i], ends[i] = n, n+matched, n+size
			if !ok || size > d.blockSize || size > len(dst)-n || !d.openLiterals(i, dst[literals[i]:ends[i]], b) {
				return 0, false
			}
			n += size
		}
		ok = d.pair.decode(d.src)
		for i := range blocks {
			if !ok || !execute(d.sequences[i], dst[:ends[i]], starts[i], literals[i]) {
				return 0, false
			}
		}
	}
	return n, (d.size < 0 || d.size == n) && (len(d.checksum) == 0 || uint32(xxhash.Sum64(dst[:n])) == binary.LittleEndian.Uint32(d.checksum))
}

// openLiterals writes plain literals at once, and makes coded ones half of the pair.
func (d *decoder) openLiterals(half int, dst []byte, b block) bool {
	switch b.literalKind {
	case kindRaw:
		copy(dst, d.src[b.from:b.to])
		return true
	case kindRepeatedByte:
		nd.Fill(dst, d.src[b.from:b.to])
		return true
	case kindCompressed:
		b.from += d.huffman.read(d.src[b.from:b.to])
	}
	d.pair.tables[half] = d.huffman.entries
	return d.huffman.valid && d.pair.open(half, dst, d.src[:b.to], b.from, b.fourStreams)
}
