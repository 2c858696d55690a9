package noisyzstd

import (
	"encoding/binary"
	"math/bits"
)

// backward reads a bit stream from its end. Past its start it gives zeros, and left is negative.
type backward struct {
	src  []byte
	left int // bits
}

// openBackward skips the padding, which ends at the last bit that is set.
func openBackward(src []byte) (backward, bool) {
	if len(src) == 0 || src[len(src)-1] == 0 {
		return backward{}, false
	}
	return backward{src, 8*(len(src)-1) + bits.Len8(src[len(src)-1]) - 1}, true
}

// peek returns the next n bits, at most 32.
func (b *backward) peek(n int) int {
	switch from := b.left - n; {
	case from < 0:
		return little(b.src, 0, 4) << -from & (1<<n - 1)
	case from/8+8 <= len(b.src):
		return int(binary.LittleEndian.Uint64(b.src[from/8:])>>(from%8)) & (1<<n - 1)
	default:
		return little(b.src, from/8, 5) >> (from % 8) & (1<<n - 1)
	}
}

func (b *backward) take(n int) int {
	value := b.peek(n)
	b.left -= n
	return value
}

const (
	maxAccuracy   = 9
	maxFSESymbols = 53
)

// fseTable decodes finite state entropy.
type fseTable struct {
	accuracy int // the bits of a state
	valid    bool
	states   [1 << maxAccuracy]fseState
}

type fseState struct {
	symbol, bits uint8
	base         uint16
}

func (t *fseTable) start(in *backward) fseState { return t.states[in.take(t.accuracy)] }

func (t *fseTable) next(s fseState, in *backward) fseState {
	return t.states[int(s.base)+in.take(int(s.bits))]
}

// read builds the table from its description, and returns what follows that.
func (t *fseTable) read(src []byte, symbols, mostAccuracy int) []byte {
	t.valid = false
	at := 0
	peek := func(n int) int { return little(src, at/8, 3) >> (at % 8) & (1<<n - 1) }
	accuracy := 5 + peek(4)
	if at = 4; accuracy > mostAccuracy {
		return nil
	}
	var counts [maxFSESymbols]int16
	symbol := 0
	for left := 1 << accuracy; left > 0; symbol++ {
		if symbol >= symbols {
			return nil
		}
		// The values that cannot occur make room for the smallest to be a bit shorter.
		width := bits.Len(uint(left + 1))
		spare := 1<<width - 2 - left
		value := peek(width - 1)
		if value < spare {
			width--
		} else if value = peek(width); value >= 1<<(width-1) {
			value -= spare
		}
		at += width
		counts[symbol] = int16(value - 1)
		left -= max(value-1, 1-value)
		for more := value == 1; more; at += 2 {
			symbol += peek(2)
			more = peek(2) == 3
		}
	}
	if (at+7)/8 > len(src) {
		return nil
	}
	t.build(counts[:symbol], accuracy)
	return src[(at+7)/8:]
}

// build takes counts that fill the table, where -1 stands for less than one.
func (t *fseTable) build(counts []int16, accuracy int) {
	size := 1 << accuracy
	var next [maxFSESymbols]int
	rare := size
	for symbol, count := range counts {
		if next[symbol] = int(count); count < 0 {
			rare--
			t.states[rare].symbol, next[symbol] = uint8(symbol), 1
		}
	}
	at, step := 0, size>>1+size>>3+3
	for symbol, count := range counts {
		for range count {
			t.states[at].symbol = uint8(symbol)
			for at = (at + step) & (size - 1); at >= rare; {
				at = (at + step) & (size - 1)
			}
		}
	}
	for i := range size {
		s := &t.states[i]
		s.bits = uint8(accuracy + 1 - bits.Len(uint(next[s.symbol])))
		s.base = uint16(next[s.symbol]<<s.bits - size)
		next[s.symbol]++
	}
	t.accuracy, t.valid = accuracy, true
}
