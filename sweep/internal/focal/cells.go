package focal

import (
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

// A table is the cells of a patch on a cell axis, and their neighbours. It serves all of a tile's levels, so neighbours
// are found once. In a patch each cell's levels lie side by side, so that a neighbour is a vector.
type table struct {
	// The patch's cells are a run of the tile's, which starts with the owned ones, and then the rest of their neighbours.
	near nd.Range
	far  []int32
	// The i-th cell's neighbours have their first levels at the positions entries[ends[i]:ends[i+1]].
	ends, entries []int32
	isSquare      bool // as in planner.Batch
}

func (t *table) len() int   { return t.near.Len() + len(t.far) }
func (t *table) owned() int { return len(t.ends) - 1 }

func (t *table) of(i int) []int32 { return t.entries[t.ends[i]:t.ends[i+1]] }

// local is the i-th cell's index in the tile.
func (t *table) local(i int) int {
	if i < t.near.Len() {
		return t.near.Start + i
	}
	return int(t.far[i-t.near.Len()])
}

// degrees returns the fewest and the most neighbours that a cell has.
func (t *table) degrees() (fewest, most int) {
	fewest = len(t.of(0))
	most = fewest
	for i := 1; i < t.owned() && !t.isSquare; i++ {
		fewest, most = min(fewest, len(t.of(i))), max(most, len(t.of(i)))
	}
	return fewest, most
}

// mostEntries ends a table early where windows are large.
const mostEntries = 1 << 17

// cellsInTable is a power of 4, which on most grids makes a run of cells compact.
func cellsInTable(levels int) int {
	cells := 1 << 12
	for cells > 16 && cells*levels > 4*patchCells {
		cells /= 4
	}
	return cells
}

// A tabler turns batches of neighbourhoods into tables.
type tabler struct {
	table
	levels int
	places []int32 // for each of the tile's cells, its index in far if it is there, and anything otherwise

	// All square batches have one table, but for which cells are far. firstUses has an entry of the batch for each.
	square    table
	firstUses []int
}

func (t *tabler) start(near nd.Range) {
	t.table = table{near: near, far: t.far[:0], ends: append(t.ends[:0], 0), entries: t.entries[:0]}
}

// add appends the neighbours of the next cell.
func (t *tabler) add(neighbors []int32, base int) {
	count := len(t.entries)
	t.entries = append(t.entries, neighbors...)
	added, shift, near, levels := t.entries[count:], int32(base-t.near.Start), int32(t.near.Len()), int32(t.levels)
	for j, entry := range added {
		if entry += shift; uint32(entry) >= uint32(near) {
			entry = near + t.placeInFar(entry+int32(t.near.Start))
		}
		added[j] = entry * levels
	}
	t.ends = append(t.ends, int32(len(t.entries)))
}

func (t *tabler) placeInFar(local int32) int32 {
	if place := t.places[local]; uint(place) >= uint(len(t.far)) || t.far[place] != local {
		t.places[local] = int32(len(t.far))
		t.far = append(t.far, local)
	}
	return t.places[local]
}

func (t *tabler) squareOf(batch *planner.Batch) *table {
	near := nd.Range{Start: batch.First, Stop: batch.First + batch.Len()}
	if !t.square.isSquare {
		t.start(near)
		for i := range batch.Len() {
			t.add(batch.Of(i), batch.Base)
		}
		t.square, t.table = t.table, table{}
		for j, entry := range t.square.entries {
			if int(entry) == (near.Len()+len(t.firstUses))*t.levels {
				t.firstUses = append(t.firstUses, j)
			}
		}
	}
	t.square.near, t.square.isSquare = near, true
	for i, j := range t.firstUses {
		t.square.far[i] = int32(batch.Base) + batch.Cells[j]
	}
	return &t.square
}

// eachOnCells lays out one patch after another, until visit returns false.
func (p *Patch) eachOnCells(onlyAdds bool, visit func() bool) error {
	tile := p.chunk.CellTile()
	batches, err := tile.Neighborhoods(p.window.stencil)
	if err != nil {
		return err
	}
	places := buffers.Get(4 * tile.Len())
	defer buffers.Put(places)
	t := &tabler{levels: p.window.levelsAround(p.chunk.Local.Shape()), places: array.As[int32](places)}
	most, all := cellsInTable(t.levels), nd.RegularGrid(p.chunk.Local.Shape(), p.chunk.Local.Shape())
	use := func(cells *table, parts nd.Grid) bool {
		p.table = cells
		defer func() { t.ends = t.ends[:0] }()
		return p.eachIn(parts, visit)
	}
	// A square's totals are quickest one level at a time.
	squares, squareParts := t, all
	if onlyAdds && p.window.hasCentre && p.window.levels() == 1 && tile.Degree() == 8 {
		single := slices.Repeat([]int{1}, len(all))
		single[tile.Dim] = tile.Local.Len()
		squares, squareParts = &tabler{levels: 1, places: t.places}, nd.RegularGrid(all.Shape(), single)
	}
	for batch := range batches {
		if batch.Square && batch.Len() <= cellsInTable(squares.levels) {
			if t.owned() > 0 && !use(&t.table, all) || !use(squares.squareOf(batch), squareParts) {
				return nil
			}
			continue
		}
		for i := range batch.Len() {
			if t.owned() <= 0 {
				t.start(nd.Range{Start: batch.First + i, Stop: min(batch.First+i+most, tile.Local.Stop)})
			}
			t.add(batch.Of(i), batch.Base)
			if (t.owned() == t.near.Len() || len(t.entries) > mostEntries) && !use(&t.table, all) {
				return nil
			}
		}
	}
	return nil
}

// levelsAround is the number of levels in the windows of an owned shape.
func (w *Window) levelsAround(owned []int) int {
	levels := 1
	for _, d := range w.others {
		levels *= owned[d] + w.reach[d].Len() - 1
	}
	return levels
}

// levelSpan is the positions from a cell's first owned level to its last.
func (p *Patch) levelSpan() int { return p.span - (p.table.owned()-1)*p.strides[p.order[0]] }

// neighborsOfCell returns, perhaps in room, the offsets from a level of the table's first cell to the i-th cell's neighbours.
func (p *Patch) neighborsOfCell(room *[]int32, i int) []int32 {
	if p.offsets == nil {
		p.offsets = p.levelOffsets()
	}
	if len(p.offsets) == 1 {
		return p.table.of(i)
	}
	neighbors := (*room)[:0]
	for _, level := range p.offsets {
		if level != 0 && p.window.hasCentre {
			neighbors = append(neighbors, level+int32(i*p.strides[p.order[0]]))
		}
		for _, entry := range p.table.of(i) {
			neighbors = append(neighbors, level+entry)
		}
	}
	*room = neighbors
	return neighbors
}

func (p *Patch) hoodsOnCells(yield func(*Hood) bool) {
	var levels []int
	for _, at := range p.lines(p.order[0]) {
		levels = append(levels, at)
	}
	var room []int32
	h := &Hood{}
	for i := range p.table.owned() {
		h.Neighbors = p.neighborsOfCell(&room, i)
		for _, level := range levels {
			if h.At, h.Base = level+i*p.strides[p.order[0]], level; !yield(h) {
				return
			}
		}
	}
}

// reduceOnCells is reduceInSpace by a table.
func (p *Patch) reduceOnCells(op operation, src field) field {
	t, dst, levels, span := p.table, p.newField(op), p.strides[p.order[0]], p.levelSpan()
	if op == add && levels == 1 && p.window.hasCentre {
		tableTotals(dst.cells[:t.owned()], src.cells, t)
		return dst
	}
	if op != spread && p.window.hasCentre && vectorPart(span) == span {
		for i := range t.owned() { // as below, less the cost of a call that is as long as its work
			foldVectors(op, &dst.cells[i*levels], span, &src.cells[i*levels], &src.cells[0], t.of(i))
		}
		return dst
	}
	for i := range t.owned() {
		switch neighbors := t.of(i); {
		case p.window.hasCentre:
			op.fold(dst.from(i*levels), span, src.from(i*levels), src, neighbors)
		case len(neighbors) > 0:
			op.fold(dst.from(i*levels), span, src.from(int(neighbors[0])), src, neighbors[1:])
		default:
			op.clear(dst.from(i*levels), span)
		}
	}
	return dst
}
