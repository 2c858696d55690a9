package codec

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	deflateReach, deflateBlock = 32 << 10, 64 << 10
	longestMatch, endOfBlock   = 258, 256
	// Four codes of longestWritten bits fit in a word, beside what is left of a byte.
	longestWritten = 14
	// mostForCodes is more bytes than the start of a block takes, with a word to spare.
	mostForCodes = 512
	// The format never uses the last two symbols of either code.
	literalsWritten, distancesWritten = literalSymbols - 2, distanceSymbols - 2
)

// appendDeflate appends an RFC 1951 stream. On shuffled floats it takes half the time of the libraries at their fastest level.
func appendDeflate(dst, src []byte) []byte {
	m, d := newMatcher(), deflater{out: bitWriter{bytes: dst}}
	defer matchers.Put(m)
	for start := 0; start == 0 || start < len(src); start += deflateBlock {
		stop := min(start+deflateBlock, len(src))
		d.block(src[:stop], start, m.find(src[:stop], start, deflateReach), stop == len(src))
	}
	d.out.align()
	return d.out.bytes
}

type deflater struct {
	out                 bitWriter
	literals, distances code
}

// block writes src[start:] with codes of its own, or as it is if those save too little.
func (d *deflater) block(src []byte, start int, matches []match, isLast bool) {
	plain := len(src) - start
	d.out.bytes = slices.Grow(d.out.bytes, plain+mostForCodes)
	extraBits := d.count(src, start, matches)
	size := extraBits + d.literals.build(literalsWritten, longestWritten) + d.distances.build(distancesWritten, longestWritten)
	before := d.out
	d.out.putFlag(isLast)
	d.putCodes()
	if size/8+len(d.out.bytes)-len(before.bytes) >= plain-plain/64 {
		d.out = before
		d.putStored(src[start:], isLast)
		return
	}
	for _, m := range matches {
		d.out.putLiterals(&d.literals, src[start:m.start])
		distance := distanceSymbol(uint32(m.distance))
		for left := m.stop - m.start; left > 0; left -= piece(left) {
			d.out.putSymbol(&d.literals, lengthSymbol(piece(left)))
			d.out.putSymbol(&d.distances, distance)
		}
		start = int(m.stop)
	}
	d.out.putLiterals(&d.literals, src[start:])
	d.out.putSymbol(&d.literals, symbol{number: endOfBlock})
}

// count sets the counts of both codes, and returns the bits that follow their symbols.
func (d *deflater) count(src []byte, start int, matches []match) (extraBits int) {
	d.literals, d.distances = code{}, code{}
	d.literals.counts[endOfBlock] = 1
	for _, m := range matches {
		d.literals.countBytes(src[start:m.start])
		distance := distanceSymbol(uint32(m.distance))
		for left := m.stop - m.start; left > 0; left -= piece(left) {
			length := lengthSymbol(piece(left))
			d.literals.counts[length.number]++
			d.distances.counts[distance.number]++
			extraBits += int(length.extraBits + distance.extraBits)
		}
		start = int(m.stop)
	}
	d.literals.countBytes(src[start:])
	return extraBits
}

// putCodes writes the length of each symbol's code, in a code for those lengths.
func (d *deflater) putCodes() {
	lengths := slices.Concat(d.literals.lengths[:literalsWritten], d.distances.lengths[:distancesWritten])
	var prelude code
	prelude.countBytes(lengths)
	prelude.build(len(preludeOrder), preludeBits)
	const dynamic = 2
	d.out.put(dynamic|(literalsWritten-257)<<2|(distancesWritten-1)<<7|uint64(len(preludeOrder)-4)<<12, 16)
	for _, number := range preludeOrder {
		d.out.put(uint64(prelude.lengths[number]), 3)
	}
	d.out.putLiterals(&prelude, lengths)
}

func (d *deflater) putStored(src []byte, isLast bool) {
	for more := true; more; {
		n := min(len(src), deflateBlock/2)
		more = n < len(src)
		d.out.putFlag(isLast && !more)
		d.out.put(0, 2)
		d.out.align()
		d.out.put(uint64(n)|uint64(^uint16(n))<<16, 32)
		d.out.bytes, src = append(d.out.bytes, src[:n]...), src[n:]
	}
}

// piece is how much of a match's rest to write at once. It leaves none of under 3 bytes.
func piece(left int32) int32 {
	if left <= longestMatch || left >= longestMatch+3 {
		return min(left, longestMatch)
	}
	return left - 3
}

// A symbol stands for a range of lengths or distances, and extra bits say which.
type symbol struct{ number, extra, extraBits uint32 }

func lengthSymbol(length int32) symbol {
	if length == longestMatch {
		return symbol{number: 285}
	}
	n := uint32(length - 3)
	extraBits := uint32(bits.Len32(n >> 3))
	return symbol{257 + 4*extraBits + n>>extraBits, n & (1<<extraBits - 1), extraBits}
}

func distanceSymbol(distance uint32) symbol {
	n := distance - 1
	extraBits := uint32(bits.Len32(n >> 2))
	return symbol{2*extraBits + n>>extraBits, n & (1<<extraBits - 1), extraBits}
}

// A bitWriter appends bits, the lowest first. Its bytes must have a word of capacity to spare.
type bitWriter struct {
	bytes   []byte
	pending uint64
	count   uint // of pending bits, under 8 between calls
}

func (w *bitWriter) put(value uint64, count uint) {
	at := len(w.bytes)
	w.pending, w.count = w.pending|value<<w.count, w.count+count
	binary.LittleEndian.PutUint64(w.bytes[at:at+8], w.pending)
	w.bytes, w.pending, w.count = w.bytes[:at+int(w.count/8)], w.pending>>(w.count&56), w.count%8
}

func (w *bitWriter) putFlag(flag bool) {
	if flag {
		w.put(1, 1)
	} else {
		w.put(0, 1)
	}
}

func (w *bitWriter) align() { w.put(0, -w.count%8) }

func (w *bitWriter) putSymbol(c *code, s symbol) {
	length := uint(c.lengths[s.number])
	w.put(c.bits[s.number]|uint64(s.extra)<<length, length+uint(s.extraBits))
}

// putLiterals joins four codes into each word.
func (w *bitWriter) putLiterals(c *code, src []byte) {
	room, at, pending, count := w.bytes[:cap(w.bytes)], uint(len(w.bytes)), w.pending, w.count
	for ; len(src) >= 4; src = src[4:] {
		word := c.bits[src[3]]<<(c.lengths[src[2]]&63) | c.bits[src[2]]
		word = word<<(c.lengths[src[1]]&63) | c.bits[src[1]]
		word = word<<(c.lengths[src[0]]&63) | c.bits[src[0]]
		pending |= word << (count & 7)
		count += uint(c.lengths[src[0]] + c.lengths[src[1]] + c.lengths[src[2]] + c.lengths[src[3]])
		binary.LittleEndian.PutUint64(room[at:at+8], pending)
		at, pending, count = at+count/8, pending>>(count&56), count%8
	}
	w.bytes, w.pending, w.count = room[:at], pending, count
	for _, literal := range src {
		w.put(c.bits[literal], uint(c.lengths[literal]))
	}
}
