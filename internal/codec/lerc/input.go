package lerc

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// input is the rest of a stream. Past its end, or after any other fault, it is bad and gives zeros.
type input struct {
	rest    []byte
	bad     bool
	numbers []uint32 // what list returned last
}

func (in *input) take(n int) []byte {
	if n < 0 || n > len(in.rest) {
		in.bad = true
		return nil
	}
	taken := in.rest[:n]
	in.rest = in.rest[n:]
	return taken
}

func (in *input) byte() byte { return byte(in.value(u8)) }

func (in *input) value(dtype int) float64 {
	var field [8]byte
	copy(field[:], in.take(sizeOf(dtype)))
	switch word := binary.LittleEndian.Uint64(field[:]); dtype {
	case i8:
		return float64(int8(word))
	case i16:
		return float64(int16(word))
	case i32:
		return float64(int32(word))
	case f32:
		return float64(math.Float32frombits(uint32(word)))
	case f64:
		return math.Float64frombits(word)
	default:
		return float64(word)
	}
}

// list reads count packed numbers, which may be indexes into a table. They last until the next call.
func (in *input) list(count int) []uint32 {
	const hasTable = 32
	head := in.byte()
	width := int(head & 31)
	if int(in.value([4]int{u32, u16, u8, u8}[head>>6])) != count {
		in.bad = true
		return nil
	}
	in.numbers = slices.Grow(in.numbers[:0], count)[:count]
	if head&hasTable == 0 {
		in.unpack(in.numbers, width)
		return in.numbers
	}
	var table [256]uint32
	entries := max(int(in.byte()), 1)
	in.unpack(table[1:entries], width)
	in.unpack(in.numbers, bits.Len(uint(entries-1)))
	for i, index := range in.numbers {
		in.numbers[i] = table[index]
	}
	return in.numbers
}

// unpack reads numbers that are packed from the lowest bit.
func (in *input) unpack(numbers []uint32, width int) {
	rest := in.rest
	if in.take((len(numbers)*width + 7) / 8); in.bad {
		clear(numbers)
		return
	}
	for i := range numbers {
		var field [8]byte
		if at := i * width >> 3; at+8 <= len(rest) {
			field = [8]byte(rest[at:])
		} else {
			copy(field[:], rest[at:])
		}
		numbers[i] = uint32(binary.LittleEndian.Uint64(field[:]) >> (i * width & 7) & (1<<width - 1))
	}
}

// huffman reads symbols from the top bits of little-endian words.
type huffman struct {
	*input
	bit   int
	codes []code               // the shortest first
	short [1 << shortBits]code // by their bits, and all that may follow them
}

const shortBits = 11

type code struct {
	bits           uint32
	length, symbol uint8
}

// readCode reads a table of Huffman codes, which the rest of the input is in.
func (in *input) readCode() *huffman {
	in.value(i32) // its version
	size, first, end := int(in.value(i32)), int(in.value(i32)), int(in.value(i32))
	h := &huffman{input: in}
	if in.bad = in.bad || size < 1 || size > 256 || first < 0 || end <= first || end-first > size; in.bad {
		return h
	}
	for i, length := range in.list(end - first) {
		if in.bad = in.bad || length > 32; length > 0 && !in.bad {
			h.codes = append(h.codes, code{h.peek() >> (32 - length), uint8(length), uint8((first + i) % size)})
			h.bit += int(length)
		}
	}
	h.bit = (h.bit + 31) &^ 31
	slices.SortFunc(h.codes, func(a, b code) int { return int(a.length) - int(b.length) })
	for _, c := range h.codes {
		for spare, i := shortBits-int(c.length), 0; spare >= 0 && i < 1<<spare; i++ {
			h.short[int(c.bits)<<spare+i] = c
		}
	}
	return h
}

// peek returns the next 32 bits.
func (h *huffman) peek() uint32 {
	at := h.bit >> 5 * 4
	var field [8]byte
	if at+8 <= len(h.rest) {
		field = [8]byte(h.rest[at:])
	} else if h.bad = h.bad || at >= len(h.rest); !h.bad {
		copy(field[:], h.rest[at:])
	}
	return uint32(bits.RotateLeft64(binary.LittleEndian.Uint64(field[:]), 32) << (h.bit & 31) >> 32)
}

func (h *huffman) next() int {
	ahead := h.peek()
	c := h.short[ahead>>(32-shortBits)]
	if c.length == 0 && !h.bad {
		i := slices.IndexFunc(h.codes, func(c code) bool { return ahead>>(32-c.length) == c.bits })
		if h.bad = i < 0; !h.bad {
			c = h.codes[i]
		}
	}
	h.bit += int(c.length)
	return int(c.symbol)
}
