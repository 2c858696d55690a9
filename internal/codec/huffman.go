package codec

import "math/bits"

// A table decodes one of deflate's Huffman codes. It is indexed by the next bits of the
// input, and followed by subtables for the codes that are longer than that. An entry holds:
//
//	bits 0-7    how many bits the symbol takes, with its extra bits
//	bits 8-11   how many of them are the code; for a link, the subtable's width
//	bits 12-15  with bit 31, the flags below; none for a length or a distance
//	bits 16-30  the literal, the least length or distance, or the subtable's start
//
// A literal that needs no subtable has the table's width in bits 8-11. Its low
// half is then the operand with which one instruction, BEXTR, finds the next index.
const (
	entryInvalid = 1 << 12
	entryEnd     = 1 << 13
	entryLink    = 1 << 14
	entryLiteral = 1 << 31
)

const (
	longestCode  = 15
	literalBits  = 11
	distanceBits = 8
	preludeBits  = 7

	literalSymbols  = 288
	distanceSymbols = 32
)

// preludeOrder is that in which a block gives the lengths of the code for its codes' lengths.
var preludeOrder = [...]int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}

// What each symbol means: its entry, less the length of its code.
var literalMeanings, distanceMeanings, preludeMeanings = meanings()

func meanings() (literals [literalSymbols]uint32, distances [distanceSymbols]uint32, prelude [19]uint32) {
	for i := range uint32(256) {
		literals[i] = i<<16 | entryLiteral
	}
	for i, length := 0, uint32(3); i < 28; i++ {
		extra := uint32(max(0, i/4-1))
		literals[257+i] = length<<16 | extra
		length += 1 << extra
	}
	literals[256], literals[285], literals[286], literals[287] = entryEnd, 258<<16, entryInvalid, entryInvalid
	for i, distance := 0, uint32(1); i < 30; i++ {
		extra := uint32(max(0, i/2-1))
		distances[i] = distance<<16 | extra
		distance += 1 << extra
	}
	distances[30], distances[31] = entryInvalid, entryInvalid
	for i := range prelude {
		prelude[i] = uint32(i) << 16
	}
	return literals, distances, prelude
}

// buildTable fills a table of the given width from the length of each symbol's code.
// Like zlib, it refuses a code that is not complete, unless that has at most one symbol.
func buildTable(table []uint32, width int, lengths []uint8, meanings []uint32) bool {
	var counts, starts [longestCode + 2]int
	for _, n := range lengths {
		counts[n]++
	}
	unused, longest := 1, 0
	for n := 1; n <= longestCode; n++ {
		if unused = 2*unused - counts[n]; unused < 0 {
			return false
		}
		if starts[n+1] = starts[n] + counts[n]; counts[n] > 0 {
			longest = n
		}
	}
	if unused > 0 && longest > 1 {
		return false
	}
	var sorted [literalSymbols]uint16
	for symbol, n := range lengths {
		if n > 0 {
			sorted[starts[n]] = uint16(symbol)
			starts[n]++
		}
	}

	// The input holds codes with their first bit lowest, so a table doubles by repeating itself.
	table[0] = entryInvalid
	symbols, code := sorted[:], uint16(0)
	for n := 1; n <= width; n++ {
		copy(table[1<<(n-1):1<<n], table)
		for _, symbol := range symbols[:counts[n]] {
			entry := meanings[symbol] + uint32(n<<8|n)
			if entry&entryLiteral != 0 {
				entry += uint32(width-n) << 8
			}
			table[bits.Reverse16(code)] = entry
			code += 1 << (16 - n)
		}
		symbols = symbols[counts[n]:]
	}
	free, subWidth := 1<<width, longest-width
	for n := width + 1; n <= longest; n++ {
		for _, symbol := range symbols[:counts[n]] {
			reversed, rest := int(bits.Reverse16(code)), n-width
			link := &table[reversed&(1<<width-1)]
			if *link&entryLink == 0 {
				*link = uint32(free<<16 | entryLink | subWidth<<8 | width)
				free += 1 << subWidth
			}
			for i := reversed >> width; i < 1<<subWidth; i += 1 << rest {
				table[int(*link>>16)+i] = meanings[symbol] + uint32(n<<8|n)
			}
			code += 1 << (16 - n)
		}
		symbols = symbols[counts[n]:]
	}
	return true
}
