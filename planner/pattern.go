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
	table  []int32 // of the latest block
	first  int     // that block's first local index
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

// moveTo makes table that of the block at a local index, and reports whether it has any None.
func (p *pattern) moveTo(first int, scratch []int) (gaps bool) {
	t, degree := p.tile, p.tile.Degree()
	shift := int32(first - p.first)
	p.first = first
	if p.table == nil {
		p.table = make([]int32, p.length*degree)
		gaps = t.neighbors(p.table, first, scratch)
		outside := func(local int32) bool { return int(local) < first || int(local) >= first+p.length }
		for i := range p.length {
			if slices.ContainsFunc(p.table[i*degree:(i+1)*degree], outside) {
				p.rim = append(p.rim, i)
			}
		}
		return gaps
	}
	addToAll(p.table, shift)
	home, row := t.stretchAt(first), scratch[:degree]
	for _, i := range p.rim {
		t.axis.tiling.Neighbors(row, home.firstCell+first-home.firstLocal+i, t.connectivity)
		gaps = t.localize(p.table[i*degree:], row, home) || gaps
	}
	return gaps
}

func addToAll(table []int32, n int32) {
	for ; len(table) >= 8; table = table[8:] {
		table[0], table[1], table[2], table[3] = table[0]+n, table[1]+n, table[2]+n, table[3]+n
		table[4], table[5], table[6], table[7] = table[4]+n, table[5]+n, table[6]+n, table[7]+n
	}
	for i := range table {
		table[i] += n
	}
}
