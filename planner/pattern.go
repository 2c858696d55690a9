package planner

import (
	"math/bits"
	"slices"

	"github.com/halofs/halofs/nd"
)

// Patterned is a tiling whose cells come in aligned square blocks, each in Z order.
// A cell's eight neighbours run clockwise from the one at x-1, with y upwards.
// All blocks thus have the same table, but for the cells just outside them.
type Patterned interface {
	Tiling
	// BlockLen is the number of cells in a block, or 0 if the tiling has none.
	BlockLen() int
}

// pattern is the first rings of one block of a tile after another.
type pattern struct {
	tile   *CellTile
	length int     // of a block; 0 if there are none
	table  []int32 // of the latest block, counted from its first cell
	// The rows of the probes hold every cell outside the block. Other rows repeat them.
	probes  []int
	repeats []repeat
}

// repeat is two entries of a table that hold the same cell.
type repeat struct{ to, from int }

func newPattern(t *CellTile) *pattern {
	p := &pattern{tile: t}
	if patterned, ok := t.axis.tiling.(Patterned); ok {
		p.length = patterned.BlockLen()
	}
	return p
}

// before counts the cells from a local index up to the next block that is owned whole, or gives limit if that is less.
func (p *pattern) before(first, limit int) int {
	if p.length == 0 {
		return limit
	}
	home := p.tile.stretchAt(first)
	ahead := (p.length - (home.firstCell+first-home.firstLocal)%p.length) % p.length
	if first+ahead+p.length > min(home.firstLocal+home.length, p.tile.Local.Stop) {
		return limit
	}
	return min(ahead, limit)
}

// moveTo makes table that of the block at a local index. It fails if a cell there lacks a neighbour.
func (p *pattern) moveTo(first int, scratch []int) bool {
	t, degree := p.tile, p.tile.Degree()
	if p.table == nil {
		return p.learn(first, scratch)
	}
	home, cells := t.stretchAt(first), scratch[:degree]
	for _, i := range p.probes {
		t.axis.tiling.Neighbors(cells, home.firstCell+first-home.firstLocal+i, t.connectivity)
		row := p.table[i*degree : (i+1)*degree]
		if t.localize(row, cells, home) {
			return false
		}
		for j := range row {
			row[j] -= int32(first)
		}
	}
	for _, r := range p.repeats {
		p.table[r.to] = p.table[r.from]
	}
	return true
}

// learn is moveTo for the first block.
func (p *pattern) learn(first int, scratch []int) bool {
	degree := p.tile.Degree()
	table := make([]int32, p.length*degree)
	if p.tile.neighbors(table, first, scratch) {
		return false
	}
	var rim [][]int // for each row that has any, the entries that lie outside
	for entry := range table {
		if table[entry] -= int32(first); uint(table[entry]) < uint(p.length) {
			continue
		}
		if len(rim) == 0 || rim[len(rim)-1][0]/degree != entry/degree {
			rim = append(rim, nil)
		}
		rim[len(rim)-1] = append(rim[len(rim)-1], entry)
	}
	p.table = table
	p.chooseProbes(rim)
	return true
}

// chooseProbes first takes rows that overlap no probe, which is every third along a side, and then fills the gaps.
func (p *pattern) chooseProbes(rim [][]int) {
	probed := make(map[int32]int, len(rim)) // the entry that holds each cell
	known := func(entry int) bool { _, ok := probed[p.table[entry]]; return ok }
	unknown := func(entry int) bool { return !known(entry) }
	probe := func(entries []int) {
		p.probes = append(p.probes, entries[0]/p.tile.Degree())
		for _, entry := range entries {
			probed[p.table[entry]] = entry
		}
	}
	var rest [][]int
	for _, entries := range rim {
		if slices.ContainsFunc(entries, known) {
			rest = append(rest, entries)
		} else {
			probe(entries)
		}
	}
	for _, entries := range rest {
		if slices.ContainsFunc(entries, unknown) {
			probe(entries)
			continue
		}
		for _, entry := range entries {
			p.repeats = append(p.repeats, repeat{entry, probed[p.table[entry]]})
		}
	}
}

// innerDiscs keeps the neighbourhoods that lie within one block of a Patterned tiling, as they are the same in every block.
type innerDiscs struct {
	isInner []bool    // for each cell of a block
	offsets [][]int32 // from each of those to its neighbours, once they are found
}

func newInnerDiscs(t *CellTile, rings int) innerDiscs {
	const mostRings = 8 // Wider discs take too much memory, and fewer of them fit in a block.
	length := newPattern(t).length
	if rings > mostRings || t.Local.Len() < 2*length {
		return innerDiscs{}
	}
	d, side := innerDiscs{make([]bool, length), make([][]int32, length)}, 1<<(bits.Len(uint(length))/2)
	for i := range length {
		var x, y int
		for bit := 0; 1<<bit < side; bit++ {
			x, y = x|i>>(2*bit)&1<<bit, y|i>>(2*bit+1)&1<<bit
		}
		d.isInner[i] = min(x, y) >= rings && max(x, y) < side-rings
	}
	return d
}

// of returns where a cell's offsets are kept, or nil unless they lie within a block that a run of cells holds whole.
func (d innerDiscs) of(cell int, run nd.Range) *[]int32 {
	if len(d.isInner) == 0 {
		return nil
	}
	i := cell % len(d.isInner)
	if !d.isInner[i] || cell-i < run.Start || cell-i+len(d.isInner) > run.Stop {
		return nil
	}
	return &d.offsets[i]
}
