package codec

import (
	"bytes"
	"encoding/binary"
	"io"
	"sync"
)

// inflater decodes RFC 1951 from one buffer into another. Having both whole, it needs no window
// and few checks, which makes it faster than a streaming reader. Compressed
// NetCDF is nearly all deflate.
type inflater struct {
	src, dst []byte
	in, out  int    // in passes the end of src where zeros stand in for the input
	bits     uint64 // the next bits of the input, the first lowest
	count    uint64 // how many of them are known

	// Each subtable has at least two codes.
	literals  [1<<literalBits + literalSymbols/2<<(longestCode-literalBits)]uint32
	distances [1<<distanceBits + distanceSymbols/2<<(longestCode-distanceBits)]uint32
}

var inflaters = sync.Pool{New: func() any { return new(inflater) }}

// inflate returns how many bytes it wrote, and what follows the stream.
func inflate(dst, src []byte) (n int, rest []byte, err error) {
	f := inflaters.Get().(*inflater)
	f.src, f.dst, f.in, f.out, f.bits, f.count = src, dst, 0, 0, 0, 0
	defer func() {
		f.src, f.dst = nil, nil
		inflaters.Put(f)
	}()
	for last := false; !last; {
		last = f.take(1) == 1
		err = f.block()
		if 8*f.in-int(f.count) > 8*len(src) {
			return 0, nil, io.ErrUnexpectedEOF
		}
		if err != nil {
			return 0, nil, err
		}
	}
	f.align()
	return f.out, src[f.in:], nil
}

// refill makes at least 56 bits known, which is enough for a length and its distance.
func (f *inflater) refill() {
	var word [8]byte
	if f.in+8 <= len(f.src) {
		word = [8]byte(f.src[f.in:])
	} else if f.in < len(f.src) {
		copy(word[:], f.src[f.in:])
	}
	f.bits |= binary.LittleEndian.Uint64(word[:]) << (f.count & 63)
	f.in += int(63-f.count) >> 3
	f.count |= 56
}

func (f *inflater) take(n uint64) int {
	if f.count < n {
		f.refill()
	}
	value := f.bits & (1<<n - 1)
	f.bits, f.count = f.bits>>n, f.count-n
	return int(value)
}

// align skips to the next whole byte, and gives back the bytes that were read ahead.
func (f *inflater) align() { f.in, f.bits, f.count = f.in-int(f.count>>3), 0, 0 }

// symbol takes one code and its extra bits, which must be known, and returns its entry and value.
func (f *inflater) symbol(table []uint32, width uint32) (entry uint32, value int) {
	if entry = table[f.bits&(1<<width-1)]; entry&entryLink != 0 {
		entry = table[entry>>16+uint32(f.bits)>>width&(1<<(entry>>8&15)-1)]
	}
	n := entry & 31
	extra := uint32(f.bits) & (1<<n - 1) >> (entry >> 8 & 15)
	f.bits, f.count = f.bits>>n, f.count-uint64(n)
	return entry, int(entry>>16 + extra)
}

var fixedLengths = bytes.Join([][]byte{
	bytes.Repeat([]byte{8}, 144), bytes.Repeat([]byte{9}, 112), bytes.Repeat([]byte{7}, 24), bytes.Repeat([]byte{8}, 8),
	bytes.Repeat([]byte{5}, distanceSymbols),
}, nil)

func (f *inflater) block() error {
	const stored, fixed, dynamic = 0, 1, 2
	switch kind := f.take(2); {
	case kind == stored:
		return f.storedBlock()
	case kind == fixed && f.setCodes(fixedLengths, literalSymbols), kind == dynamic && f.readCodes():
		if !f.symbolsVector() {
			return errCorrupt
		}
		return f.symbols()
	}
	return errCorrupt
}

func (f *inflater) storedBlock() error {
	f.align()
	size, complement := f.take(16), f.take(16)
	f.align()
	switch {
	case size^complement != 0xffff:
		return errCorrupt
	case size > len(f.src)-f.in:
		return io.ErrUnexpectedEOF
	case size > len(f.dst)-f.out:
		return ErrTooLong
	}
	copy(f.dst[f.out:], f.src[f.in:f.in+size])
	f.in, f.out = f.in+size, f.out+size
	return nil
}

func (f *inflater) setCodes(lengths []uint8, literals int) bool {
	return buildTable(f.literals[:], literalBits, lengths[:literals], literalMeanings[:]) &&
		buildTable(f.distances[:], distanceBits, lengths[literals:], distanceMeanings[:])
}

// readCodes reads the lengths of a block's two codes, which are themselves in a code: the prelude.
func (f *inflater) readCodes() bool {
	literals, distances, preludeCount := 257+f.take(5), 1+f.take(5), 4+f.take(4)
	var preludeLengths [len(preludeMeanings)]uint8
	for _, symbol := range preludeOrder[:preludeCount] {
		preludeLengths[symbol] = uint8(f.take(3))
	}
	var prelude [1 << preludeBits]uint32
	if literals > 286 || distances > 30 || !buildTable(prelude[:], preludeBits, preludeLengths[:], preludeMeanings[:]) {
		return false
	}
	var room [literalSymbols + distanceSymbols]uint8
	lengths := room[:literals+distances]
	for i := 0; i < len(lengths); {
		f.refill()
		entry, symbol := f.symbol(prelude[:], preludeBits)
		length, repeat := uint8(0), 1
		switch {
		case entry&entryInvalid != 0 || symbol == 16 && i == 0:
			return false
		case symbol < 16:
			length = uint8(symbol)
		case symbol == 16:
			length, repeat = lengths[i-1], 3+f.take(2)
		case symbol == 17:
			repeat = 3 + f.take(3)
		default:
			repeat = 11 + f.take(7)
		}
		if repeat > len(lengths)-i {
			return false
		}
		for ; repeat > 0; repeat, i = repeat-1, i+1 {
			lengths[i] = length
		}
	}
	return f.setCodes(lengths, literals)
}

// symbols decodes up to the end of a block.
func (f *inflater) symbols() error {
	for f.in <= len(f.src)+8 {
		f.refill()
		f.shortLiterals()
		if f.count < 48 {
			continue
		}
		entry, value := f.symbol(f.literals[:], literalBits)
		switch {
		case entry&entryEnd != 0:
			return nil
		case entry&entryInvalid != 0:
			return errCorrupt
		case entry&entryLiteral != 0:
			if f.out == len(f.dst) {
				return ErrTooLong
			}
			f.dst[f.out] = byte(value)
			f.out++
			continue
		}
		entry, distance := f.symbol(f.distances[:], distanceBits)
		switch {
		case entry&entryInvalid != 0 || distance > f.out:
			return errCorrupt
		case value > len(f.dst)-f.out:
			return ErrTooLong
		}
		for from, end := f.out-distance, f.out+value; f.out < end; {
			f.out += copy(f.dst[f.out:end], f.dst[from:f.out])
		}
	}
	return io.ErrUnexpectedEOF
}

// shortLiterals decodes a run of literals from the bits that are known, with its state in registers.
func (f *inflater) shortLiterals() {
	bits, count, out, dst := f.bits, f.count, f.out, f.dst
	for ; count >= literalBits && uint(out) < uint(len(dst)); out++ {
		entry := f.literals[bits&(1<<literalBits-1)]
		if entry&entryLiteral == 0 {
			break
		}
		dst[out] = byte(entry >> 16)
		bits, count = bits>>(entry&63), count-uint64(entry&63)
	}
	f.bits, f.count, f.out = bits, count, out
}
