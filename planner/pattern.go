package planner

import "slices"

// Patterned is a tiling whose cells come in aligned blocks that are alike: the
// same rows of neighbours stay within every block, at the same offsets. Only
// the other rows, a block's rim, need working out anew.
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
	rim    []int
}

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
		p.table = make([]int32, p.length*degree)
		t.neighbors(p.table, first, scratch)
		for i := range p.table {
			p.table[i] -= int32(first)
		}
		outside := func(offset int32) bool { return offset < 0 || int(offset) >= p.length }
		for i := range p.length {
			if slices.ContainsFunc(p.table[i*degree:(i+1)*degree], outside) {
				p.rim = append(p.rim, i)
			}
		}
	}
	home, cells := t.stretchAt(first), scratch[:degree]
	for _, i := range p.rim {
		t.axis.tiling.Neighbors(cells, home.firstCell+first-home.firstLocal+i, t.connectivity)
		row := p.table[i*degree : (i+1)*degree]
		if t.localize(row, cells, home) {
			return false
		}
		for j := range row {
			row[j] -= int32(first)
		}
	}
	return true
}
