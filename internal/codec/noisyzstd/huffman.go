package noisyzstd

import "math/bits"

const codeBits = 11 // the longest code

// codeTable maps the next codeBits of a stream to a symbol, in the high byte, and the length of its code.
type codeTable [1 << codeBits]uint16

type huffmanTable struct {
	entries codeTable
	weights fseTable
	valid   bool
}

// read builds the table from its description, and returns the length of that.
func (t *huffmanTable) read(src []byte) int {
	var room [256]uint8
	weights, length := t.readWeights(room[:0], src)
	var total int
	var starts [codeBits + 2]int
	for _, weight := range weights {
		total += 1 << min(weight, codeBits+1) >> 1
	}
	// The last weight is implied: it brings the total to a power of two.
	depth := bits.Len(uint(total))
	rest := 1<<depth - total
	if t.valid = total > 0 && depth <= codeBits && rest&(rest-1) == 0; !t.valid {
		return 0
	}
	weights = append(weights, uint8(bits.Len(uint(rest))))
	span := func(weight uint8) int { return 1 << weight >> 1 << (codeBits - depth) }
	for _, weight := range weights {
		starts[weight+1] += span(weight)
	}
	t.valid = starts[2] > 0 // Some code has the full depth.
	for weight := 1; weight < len(starts); weight++ {
		starts[weight] += starts[weight-1]
	}
	for symbol, weight := range weights {
		entries := t.entries[starts[weight]:][:span(weight)]
		starts[weight] += len(entries)
		for i := range entries {
			entries[i] = uint16(symbol<<8 | (depth + 1 - int(weight)))
		}
	}
	return length
}

// readWeights gives none if the description is damaged.
func (t *huffmanTable) readWeights(weights []uint8, src []byte) (_ []uint8, length int) {
	const mostWeights, mostAccuracy = 255, 6
	header := little(src, 0, 1)
	if header >= 128 {
		count := header - 127
		for i := 0; i < count && 1+(count+1)/2 <= len(src); i++ {
			weights = append(weights, src[1+i/2]>>(4-i%2*4)&15)
		}
		return weights, 1 + (count+1)/2
	}
	if 1+header > len(src) {
		return nil, 0
	}
	in, ok := openBackward(t.weights.read(src[1:1+header], codeBits+1, mostAccuracy))
	if !ok {
		return nil, 0
	}
	// Two states take turns until the stream runs out.
	now, other := t.weights.start(&in), t.weights.start(&in)
	for in.left >= 0 && len(weights) < mostWeights-1 {
		weights = append(weights, now.symbol)
		if now, other = other, t.weights.next(now, &in); in.left < 0 {
			return append(weights, now.symbol), 1 + header
		}
	}
	return nil, 0
}
