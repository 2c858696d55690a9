package codec

import (
	"math/bits"
	"slices"
)

// A code is a Huffman code for writing deflate, made from how often each symbol comes.
type code struct {
	counts  [literalSymbols]uint32
	lengths [literalSymbols]uint8
	bits    [literalSymbols]uint64 // the first lowest
}

func (c *code) countBytes(src []byte) {
	for ; len(src) >= 4; src = src[4:] {
		c.counts[src[0]]++
		c.counts[src[1]]++
		c.counts[src[2]]++
		c.counts[src[3]]++
	}
	for _, literal := range src {
		c.counts[literal]++
	}
}

// build gives the first n symbols codes of at most some length, and returns the bits that they take in all.
func (c *code) build(n, longest int) (size int) {
	// A leaf is a count above a symbol. Two symbols always have codes, since some readers refuse a code with fewer.
	const symbolBits = 9
	leaves := make([]uint32, 0, literalSymbols)
	for symbol, count := range c.counts[:n] {
		if count > 0 || symbol < 2 {
			leaves = append(leaves, count<<symbolBits|uint32(symbol))
		}
	}
	slices.Sort(leaves)
	var room [literalSymbols]uint32
	weights := room[:len(leaves)]
	// Rare symbols count as more and more common, until the tree is shallow enough.
	for least := uint32(1); least == 1 || int(weights[0]) > longest; least *= 2 {
		for i, leaf := range leaves {
			weights[i] = max(leaf>>symbolBits, least)
		}
		toDepths(weights)
	}
	var next [longestCode + 1]uint16 // the next code of each length, with its first bit highest
	for i, leaf := range leaves {
		c.lengths[leaf%(1<<symbolBits)] = uint8(weights[i])
		size += int(leaf >> symbolBits * weights[i])
		next[weights[i]] += 1 << (16 - weights[i])
	}
	var first uint16
	for length, span := range next {
		next[length], first = first, first+span
	}
	for symbol, length := range c.lengths[:n] {
		if length > 0 {
			c.bits[symbol] = uint64(bits.Reverse16(next[length]))
			next[length] += 1 << (16 - length)
		}
	}
	return size
}

// toDepths replaces ascending weights with their depths in Huffman's tree.
func toDepths(weights []uint32) {
	// Leaves come first, and then the joined nodes, which ascend too. So the lightest is the next of either kind.
	var nodes, parents [2 * literalSymbols]uint32
	n := copy(nodes[:], weights)
	leaf, joined, root := 0, n, 2*n-2
	for node := n; node <= root; node++ {
		for range 2 {
			child := &joined
			if leaf < n && (joined == node || nodes[leaf] <= nodes[joined]) {
				child = &leaf
			}
			nodes[node] += nodes[*child]
			parents[*child] = uint32(node)
			*child++
		}
	}
	nodes[root] = 0
	for node := root - 1; node >= 0; node-- {
		nodes[node] = nodes[parents[node]] + 1
	}
	copy(weights, nodes[:])
}
