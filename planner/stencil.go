package planner

import (
	"cmp"
	"fmt"
	"iter"
)

// Stencil is the cells from Inner to Outer steps away from a centre. It never holds the centre.
type Stencil struct{ Inner, Outer int }

// Disc is the cells at 1 to k steps.
func Disc(k int) Stencil { return Stencil{1, k} }

// Ring is the cells at exactly k steps.
func Ring(k int) Stencil { return Stencil{k, k} }

// Batch is the neighbourhoods of consecutive owned cells. The next batch may be
// derived from it, so it must not be changed, nor kept past its turn of the loop.
type Batch struct {
	// First is the first cell's local index.
	First int
	// The i-th cell's neighbours are Cells[Offsets[i]:Offsets[i+1]], as local indices less Base.
	Offsets, Cells []int32
	// Base lets batches that are alike share one table.
	Base int
	// Square means that the batch is one block of a Patterned tiling, and lacks no neighbour.
	Square bool
}

// Len is the number of neighbourhoods.
func (b *Batch) Len() int { return len(b.Offsets) - 1 }

// Of returns the neighbours of the cell with the local index First+i, each less Base.
func (b *Batch) Of(i int) []int32 { return b.Cells[b.Offsets[i]:b.Offsets[i+1]] }

// Neighborhoods yields the stencil around each owned cell, in order and in
// batches that it reuses. Steps are counted on the complete grid, and cells that
// the axis lacks are left out. The order of a cell's neighbours, nearest ring
// first, depends on the grid alone, so sums over them do not depend on chunking.
func (t *CellTile) Neighborhoods(s Stencil) (iter.Seq[*Batch], error) {
	switch {
	case s.Inner < 0 || s.Outer < 0:
		return nil, fmt.Errorf("a stencil's radius cannot be negative: %d", min(s.Inner, s.Outer))
	case s.Outer > t.halo:
		return nil, fmt.Errorf("the stencil reaches %d rings, but the plan's halo has width %d", s.Outer, t.halo)
	case s.Outer == 1 && s.Inner <= 1:
		return t.firstRings, nil
	}
	return func(yield func(*Batch) bool) { t.discs(s, yield) }, nil
}

// ringRoom is what firstRings works in. The tiles of an axis hand it on, with the pattern that it has learnt.
type ringRoom struct {
	blocks              *pattern
	scratch             []int
	table, closed, even []int32
}

func (t *CellTile) takeRingRoom() *ringRoom {
	if room, ok := t.axis.ringRooms[t.connectivity].Get().(*ringRoom); ok {
		room.blocks.tile = t
		return room
	}
	degree := t.Degree()
	room := &ringRoom{blocks: newPattern(t), scratch: newTable(degree)}
	rows := max(len(room.scratch)/degree, room.blocks.length)
	room.table, room.closed, room.even = make([]int32, rows*degree), make([]int32, rows+1), make([]int32, rows+1)
	for i := range room.even {
		room.even[i] = int32(i * degree)
	}
	return room
}

// firstRings is the table of neighbours with its gaps closed.
func (t *CellTile) firstRings(yield func(*Batch) bool) {
	room, degree := t.takeRingRoom(), t.Degree()
	defer t.axis.ringRooms[t.connectivity].Put(room)
	blocks, scratch, table, closed, even := room.blocks, room.scratch, room.table, room.closed, room.even
	most := len(scratch) / degree
	var batch Batch
	for first := t.Local.Start; first < t.Local.Stop; first += batch.Len() {
		count := blocks.before(first, min(most, t.Local.Stop-first))
		if count == 0 && blocks.moveTo(first, scratch) {
			batch = Batch{First: first, Base: first, Offsets: even[:blocks.length+1], Cells: blocks.table, Square: true}
			if !yield(&batch) {
				return
			}
			continue
		}
		count = cmp.Or(count, blocks.length)
		batch = Batch{First: first, Offsets: even[:count+1], Cells: table[:count*degree]}
		if t.neighbors(batch.Cells, first, scratch) {
			kept := 0
			for i := range batch.Len() {
				for _, local := range batch.Of(i) {
					if local != None {
						table[kept] = local
						kept++
					}
				}
				closed[i+1] = int32(kept)
			}
			batch.Offsets, batch.Cells = closed[:len(batch.Offsets)], table[:kept]
		}
		if !yield(&batch) {
			return
		}
	}
}

// discs searches around each owned cell.
func (t *CellTile) discs(s Stencil, yield func(*Batch) bool) {
	search, inner := newDiscSearch(t), newInnerDiscs(t, s.Outer)
	batch := Batch{First: t.Local.Start, Offsets: []int32{0}}
	for _, cells := range t.axis.cells.at(t.owned) {
		for centre := cells.Start; centre < cells.Stop; centre++ {
			local := batch.First + batch.Len()
			switch known := inner.of(centre, cells); {
			case known == nil:
				batch.Cells = search.appendAround(batch.Cells, centre, s)
			case *known == nil:
				*known = search.appendAround(nil, centre, s)
				shift(*known, -local)
				fallthrough
			default:
				batch.Cells = append(batch.Cells, *known...)
				shift(batch.Cells[len(batch.Cells)-len(*known):], local)
			}
			batch.Offsets = append(batch.Offsets, int32(len(batch.Cells)))
			if local+1 < t.Local.Stop && len(batch.Cells)+batch.Len() < batchEntries {
				continue
			}
			if !yield(&batch) {
				return
			}
			batch = Batch{First: local + 1, Offsets: batch.Offsets[:1], Cells: batch.Cells[:0]}
		}
	}
}

func shift(locals []int32, by int) {
	for i := range locals {
		locals[i] += int32(by)
	}
}
