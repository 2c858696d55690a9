package planner

import (
	"fmt"
	"slices"

	"github.com/halofs/halofs/internal/bytelru"
	"github.com/halofs/halofs/nd"
)

// Reach implements Grid. Steps are counted on the complete grid, so paths cross
// cells that the axis lacks. Recent blocks are kept, for the next time level.
func (a *CellAxis) Reach(owned nd.Box, width int, c Connectivity) (Block, error) {
	key := haloKey{owned[0], width, c}
	found, _ := a.halos.Load(key, func() (foundHalo, error) {
		block, err := a.planBlock(key)
		return foundHalo{block, err}, nil
	})
	return found.block, found.err
}

// A search wider than narrowHalo may take tens of megabytes, so few run at once, however many are asked for.
const narrowHalo = 16

var wideSearches = make(chan struct{}, 2)

func (a *CellAxis) planBlock(key haloKey) (Block, error) {
	if key.width > narrowHalo {
		wideSearches <- struct{}{}
		defer func() { <-wideSearches }()
	}
	halo, err := a.searchHalo(key.owned, key.width, key.connectivity)
	if err != nil {
		return Block{}, err
	}
	slices.Sort(halo)
	below, _ := slices.BinarySearch(halo, key.owned.Start)
	cells := make(nd.Runs, 0, countRuns(halo)+2)
	cells = extendBy(extend(extendBy(cells, halo[:below]), key.owned), halo[below:])
	return Block{Cells: nd.Selection{cells}, Local: nd.Box{{Start: below, Stop: below + key.owned.Len()}}}, nil
}

// searchHalo goes outward from the rim, ring by ring, and returns the axis indices that it meets.
func (a *CellAxis) searchHalo(indices nd.Range, width int, c Connectivity) ([]int, error) {
	var owned nd.Runs
	for _, cells := range a.cells.at(indices) {
		owned = append(owned, cells)
	}
	owned = merged(owned)

	var halo, inner, ring []int
	frontier, visited := nearRim(a.tiling, owned), 0
	limit := MaxSearch + searchPerRimCell*frontier.Len()
	for left := width; left > 0 && len(frontier) > 0 && len(halo) < a.Len()-indices.Len(); left-- {
		// Being neighbours is mutual, so a step from a ring ends in it or in one beside it.
		next := without(without(stepOut(a.tiling, frontier, owned, c), ring), inner)
		visited += len(next)
		expected := visited
		if len(ring) > 0 && len(next) >= len(ring) { // rings that grow will go on growing
			expected = min(visited+(left-1)*len(next), a.tiling.Len()-indices.Len())
		}
		if expected > limit {
			return nil, overLimit(fmt.Sprintf("a halo of width %d", width), limit, "cells around this chunk")
		}
		halo = slices.Grow(halo, len(next))
		for _, cell := range next {
			if index := a.Index(cell); index != None {
				halo = append(halo, index)
			}
		}
		if left > 1 {
			inner, ring, frontier = ring, next, extendBy(make(nd.Runs, 0, countRuns(next)), next)
		}
	}
	return halo, nil
}

// stepOut returns the neighbours of some cells that are not owned, ascending.
func stepOut(t Tiling, from, owned nd.Runs, c Connectivity) []int {
	reached := make([]int, 0, min(from.Len(), 1<<16))
	// Most cells are reached several times in quick succession. Dropping those repeats shortens the sort.
	var recent [256]int // a cell plus 1
	for _, cell := range exits(t, from, owned, c) {
		if slot := &recent[scatter(cell, 8)]; *slot != cell+1 {
			*slot = cell + 1
			reached = append(reached, cell)
		}
	}
	slices.Sort(reached)
	return slices.Compact(reached)
}

// scatter hashes a cell to the given number of bits.
func scatter(cell int, bits uint) int { return int(uint64(cell) * 0x9e3779b97f4a7c15 >> (64 - bits)) }

// without removes from cells, in place, those in drop. Both ascend.
func without(cells, drop []int) []int {
	return slices.DeleteFunc(cells, func(cell int) bool {
		for len(drop) > 0 && drop[0] < cell {
			drop = drop[1:]
		}
		return len(drop) > 0 && drop[0] == cell
	})
}

type haloKey struct {
	owned        nd.Range
	width        int
	connectivity Connectivity
}

const (
	haloCacheBytes = 8 << 20
	haloEntryBytes = 512 // an entry's overhead
	runBytes       = 16
)

// foundHalo is the outcome of a search. A refusal is kept too, as it may take as long to reach as a block.
type foundHalo struct {
	block Block
	err   error
}

type haloCache = bytelru.Cache[haloKey, foundHalo]

func newHaloCache() *haloCache {
	return bytelru.New[haloKey](haloCacheBytes, func(found foundHalo) int {
		bytes := haloEntryBytes
		for _, runs := range found.block.Cells {
			bytes += runBytes * cap(runs)
		}
		return bytes
	})
}
