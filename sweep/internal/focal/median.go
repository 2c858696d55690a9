package focal

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/halofs/halofs/dataset/array"
)

// sortedWindow is the most cells of a raster's window that are quicker to sort than to keep in order as it slides.
const sortedWindow = 32

// Median is the middle value, or the mean of the middle two.
func Median(w *Window) Kernel {
	if w.onCells || w.Len() <= sortedWindow {
		return statistic(w, 4, medianBySorting)
	}
	return Kernel{overlap: 1, square: true, copies: 4, compute: medianBySliding}
}

// middle drops the sign of a zero, which depends on how ties were sorted.
func middle(low, high float64) float64 {
	if low == high {
		return low + 0
	}
	return (low+high)/2 + 0
}

// windowOffsets is neighbors with the centre, if the window has it.
func (p *Patch) windowOffsets() []int32 {
	offsets := p.neighbors()
	if p.window.hasCentre {
		at, _ := slices.BinarySearch(offsets, 0)
		offsets = slices.Insert(slices.Clone(offsets), at, 0)
	}
	return offsets
}

// medianBySorting sorts many windows at once, each in a column of a small table. Missing cells sort last.
func medianBySorting(p *Patch, anyMissing bool) []float64 {
	values, results := p.lift(least, anyMissing).cells, p.floats(p.span)
	each, every := p.counts(anyMissing)
	rows, unit, gather := p.columns(values)
	width := unit * max(1, min(256, 3072/max(rows, 1))/unit)
	table := p.floats(rows * width)
	for start := 0; start < p.span && p.ctx.Err() == nil; start += width {
		n := min(width, p.span-start)
		gather(table, width, start, n)
		sortColumns(table, rows, width, n)
		for i := range n {
			count := every
			if each != nil {
				count = int(each[start+i])
			}
			// A position of no meaning may have any count.
			if results[start+i] = nan; count > 0 && count <= rows {
				results[start+i] = middle(table[(count-1)/2*width+i], table[count/2*width+i])
			}
		}
	}
	return results
}

// columns returns the most cells in a window, and a function that copies the windows of n results to the columns of a
// table. Those start at a multiple of unit.
func (p *Patch) columns(values []float64) (rows, unit int, gather func(table []float64, width, start, n int)) {
	if p.table == nil {
		offsets := p.windowOffsets()
		return len(offsets), 1, func(table []float64, width, start, n int) {
			for row, offset := range offsets {
				copy(table[row*width:][:n], values[p.first+start+int(offset):])
			}
		}
	}
	if _, rows = p.table.degrees(); p.window.hasCentre {
		rows++
	}
	rows *= p.window.levels()
	levels, span := p.strides[p.order[0]], p.levelSpan()
	var room []int32
	return rows, levels, func(table []float64, width, start, n int) {
		for column := 0; column < n; column += levels {
			neighbors := p.neighborsOfCell(&room, (start+column)/levels)
			for row := range rows {
				switch dst := table[row*width+column:][:span]; {
				case row < len(neighbors):
					copy(dst, values[p.first+int(neighbors[row]):])
				case row == len(neighbors) && p.window.hasCentre:
					copy(dst, values[p.first+start+column:])
				default:
					fill(dst, least.identity())
				}
			}
		}
	}
}

// sortColumns sorts the first n columns by Batcher's merge exchange, whose comparisons do not depend on the values.
func sortColumns(table []float64, rows, width, n int) {
	if rows < 2 {
		return
	}
	top := 1 << (bits.Len(uint(rows-1)) - 1)
	for bit := top; bit > 0; bit /= 2 {
		for next, wanted, distance := top, 0, bit; distance > 0; next, wanted, distance = next/2, bit, next-bit {
			for row := range rows - distance {
				if row&bit == wanted {
					sortPairs(table[row*width:][:n], table[(row+distance)*width:][:n])
				}
			}
		}
	}
}

// medianBySliding sorts the patch's cells once. A window is then a set of ranks, of which a step changes only the rim.
func medianBySliding(p *Patch) []float64 {
	sorted, ranks := p.rank()
	dim := p.rowDim()
	for d, reach := range p.window.reach {
		if reach.Len() > p.window.reach[dim].Len() {
			dim = d
		}
	}
	offsets, stride := p.windowOffsets(), p.strides[dim]
	entering, leaving := lacking(offsets, stride), lacking(offsets, -stride)
	set, results := rankSet{words: make([]uint64, len(sorted)/64+2), ranks: ranks}, p.floats(p.span)
	for _, start := range p.lines(dim) {
		set.empty()
		set.toggle(start, offsets, 1)
		for i := range p.owned[dim].Len() {
			at := start + i*stride
			if i > 0 {
				set.toggle(at-stride, leaving, -1)
				set.toggle(at, entering, 1)
			}
			switch {
			case set.count == 0:
				results[at-p.first] = nan
			case set.count%2 == 1:
				results[at-p.first] = sorted[set.find(set.count/2)] + 0
			default:
				results[at-p.first] = middle(sorted[set.find(set.count/2-1)], sorted[set.find(set.count/2)])
			}
		}
	}
	return results
}

// lacking returns those of some ascending offsets that have none at a distance from them.
func lacking(offsets []int32, distance int) (rim []int32) {
	next := 0
	for _, offset := range offsets {
		for next < len(offsets) && offsets[next] < offset+int32(distance) {
			next++
		}
		if next == len(offsets) || offsets[next] != offset+int32(distance) {
			rim = append(rim, offset)
		}
	}
	return rim
}

// A rankSet has a bit for each rank. Its last word takes the missing cells, and is never read.
type rankSet struct {
	words []uint64
	ranks []int32 // of each position
	count int
	// The last search ended at this word, before which the set has below ranks.
	word, below int
}

func (s *rankSet) empty() {
	clear(s.words)
	s.count, s.below = 0, 0
}

// toggle adds the cells at some offsets from a position, or with a sign of -1 removes them.
func (s *rankSet) toggle(at int, offsets []int32, sign int) {
	words, ranks, limit, missing := s.words, s.ranks, int32(64*s.word), int32(64*(len(s.words)-1))
	var count, below int32
	for _, offset := range offsets {
		rank := ranks[at+int(offset)]
		words[rank>>6] ^= 1 << (rank & 63)
		count -= (rank - missing) >> 31
		below -= (rank - limit) >> 31
	}
	s.count += sign * int(count)
	s.below += sign * int(below)
}

// find returns the set's k-th lowest rank.
func (s *rankSet) find(k int) int {
	word, below := s.word, s.below
	for below > k {
		word--
		below -= bits.OnesCount64(s.words[word])
	}
	for next := below + bits.OnesCount64(s.words[word]); next <= k; next += bits.OnesCount64(s.words[word]) {
		word, below = word+1, next
	}
	s.word, s.below = word, below
	set := s.words[word]
	for range k - below {
		set &= set - 1
	}
	return 64*word + bits.TrailingZeros64(set)
}

// sortKey ascends as the numbers do, and keeps the zeros at the end of their bits.
func sortKey(value float64) uint64 {
	number := int64(math.Float64bits(value))
	sign := number >> 63
	return uint64((number&math.MaxInt64^sign)-sign) + 1<<63
}

// rank returns the cells that are not missing in ascending order, and each position's place among them as a rankSet wants it.
func (p *Patch) rank() (sorted []float64, ranks []int32) {
	const digitBits, positionBits = 11, 31
	values, n := p.Values, len(p.Values)
	entries, spare := array.As[uint64](array.BytesOf(p.floats(n)))[:0], array.As[uint64](array.BytesOf(p.floats(n)))
	lowest, highest, used := uint64(math.MaxUint64), uint64(0), uint64(0)
	for _, value := range values {
		if key := sortKey(value); !math.IsNaN(value) {
			lowest, highest, used = min(lowest, key), max(highest, key), used|key
		}
	}
	// An entry is a position, under the bits of its key that vary. Those of float64 may be too many, and leave ties.
	varying, unused := bits.Len64(highest-lowest), bits.TrailingZeros64(used)
	dropped := max(unused, varying-(64-positionBits))
	for position, value := range values {
		if !math.IsNaN(value) {
			entries = append(entries, (sortKey(value)-lowest)>>dropped<<positionBits|uint64(position))
		}
	}
	spare = spare[:len(entries)]
	for shift := positionBits; shift < positionBits+varying-dropped; shift += digitBits {
		sortByDigit(spare, entries, shift)
		entries, spare = spare, entries
	}
	positionOf := func(entry uint64) int { return int(entry & (1<<positionBits - 1)) }
	for start, stop := 0, 1; dropped > unused && start < len(entries); start, stop = stop, stop+1 {
		for stop < len(entries) && entries[stop]>>positionBits == entries[start]>>positionBits {
			stop++
		}
		if stop > start+1 {
			slices.SortFunc(entries[start:stop], func(a, b uint64) int { return cmp.Compare(values[positionOf(a)], values[positionOf(b)]) })
		}
	}
	sorted, ranks = array.As[float64](array.BytesOf(spare)), array.As[int32](array.BytesOf(p.floats(n/2+1)))
	for i := 0; len(entries) < n && i < n; i++ {
		ranks[i] = int32(64 * (len(entries)/64 + 1))
	}
	for rank, entry := range entries {
		sorted[rank], ranks[positionOf(entry)] = values[positionOf(entry)], int32(rank)
	}
	return sorted, ranks
}

// sortByDigit is one pass of a radix sort, on 11 bits.
func sortByDigit(dst, src []uint64, shift int) {
	var starts [1 << 11]int32
	digit := func(entry uint64) uint64 { return entry >> (shift & 63) % uint64(len(starts)) }
	for _, entry := range src {
		starts[digit(entry)]++
	}
	var total int32
	for i, count := range &starts {
		starts[i], total = total, total+count
	}
	for _, entry := range src {
		dst[starts[digit(entry)]] = entry
		starts[digit(entry)]++
	}
}
