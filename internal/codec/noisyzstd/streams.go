package noisyzstd

import "math"

// A round takes as many codes from each stream as one 64-bit load is sure to
// hold, and stores them with one 64-bit store.
const (
	roundSymbols = 5
	roundBytes   = 7
	wordBytes    = 8
)

// stream is the Huffman codes of some literals, which are read backward.
type stream struct {
	out             []byte // what is still to decode
	start, position int    // in bits from the start of the frame
}

// pair is the streams of two blocks. Each code waits for the one before it, so
// the four streams of one block leave much of the processor idle.
type pair struct {
	tables  [2]codeTable
	streams [8]stream
}

// open finds the streams of one block at src[from:].
func (p *pair) open(half int, dst, src []byte, from int, four bool) bool {
	const jumpTable = 6
	count, start := 1, from
	if four {
		count, start = 4, from+jumpTable
	}
	share := (len(dst) + count - 1) / count
	if (count-1)*share > len(dst) {
		return false
	}
	for i := range count {
		end := len(src)
		if i < count-1 {
			end = start + little(src, from+2*i, 2)
		}
		if end > len(src) || start > end {
			return false
		}
		in, ok := openBackward(src[start:end])
		if !ok {
			return false
		}
		p.streams[4*half+i] = stream{dst[i*share : min((i+1)*share, len(dst))], 8 * start, 8*start + in.left}
		start = end
	}
	return true
}

// decode reports whether every stream ended exactly with its output.
func (p *pair) decode(src []byte) bool {
	runRounds(eightStreams, p.streams[:], &p.tables[0], src)
	for half := range p.tables {
		table, streams := &p.tables[half], p.streams[4*half:][:4]
		runRounds(fourStreams, streams, table, src)
		for _, s := range streams {
			in := backward{src[s.start/8:], s.position - s.start}
			for i := range s.out {
				entry := table[in.peek(codeBits)]
				s.out[i], in.left = byte(entry>>8), in.left-int(entry&0xff)
			}
			if in.left != 0 {
				return false
			}
		}
	}
	return true
}

// runRounds goes on while no load can pass the start of the frame, and no store the end of a stream's output.
func runRounds(kernel func(*stream, *codeTable, *byte, int), streams []stream, tables *codeTable, src []byte) {
	for {
		rounds := math.MaxInt
		for _, s := range streams {
			rounds = min(rounds, (len(s.out)-wordBytes)/roundSymbols, (s.position/8-wordBytes)/roundBytes)
		}
		if rounds <= 0 {
			return
		}
		kernel(&streams[0], tables, &src[0], rounds)
		for i := range streams {
			streams[i].out = streams[i].out[rounds*roundSymbols:]
		}
	}
}
