package planner

import (
	"fmt"
	"sort"

	"github.com/halofs/halofs/nd"
)

// Reorder returns a plan whose i-th chunk is p's order[i]-th.
func (p *Plan) Reorder(order []int) (*Plan, error) {
	if len(order) != p.Len() {
		return nil, fmt.Errorf("the order has %d entries for %d chunks", len(order), p.Len())
	}
	numbers, seen := make([]int, len(order)), make([]bool, len(order))
	for i, from := range order {
		if from < 0 || from >= len(order) || seen[from] {
			return nil, fmt.Errorf("the order is not a permutation: entry %d is %d", i, from)
		}
		numbers[i], seen[from] = p.Number(from), true
	}
	return p.listing(numbers), nil
}

// Slice returns the plan of p's chunks from start up to stop.
func (p *Plan) Slice(start, stop int) *Plan {
	if start < 0 || stop < start || stop > p.Len() {
		panic(fmt.Sprintf("planner: no chunks %d to %d in a plan of %d", start, stop, p.Len()))
	}
	if p.list != nil {
		return p.listing(p.list.numbers[start:stop])
	}
	return &Plan{layout: p.layout, span: nd.Range{Start: p.span.Start + start, Stop: p.span.Start + stop}}
}

// Split cuts p into n contiguous pieces that own similar numbers of cells, or
// into single chunks if it has fewer than n. No piece is empty, and an n below
// 1 counts as 1. It plans no halo.
func (p *Plan) Split(n int) []*Plan {
	pieces := make([]*Plan, min(max(n, 1), p.Len()))
	before := p.cellsBefore()
	start := 0
	for k := range pieces {
		left := len(pieces) - k
		// Each piece takes an even share of what is left, so one large chunk skews no other piece.
		target := before(start) + (before(p.Len())-before(start))/left
		stop := sort.Search(p.Len(), func(i int) bool { return before(i) >= target })
		if stop > 0 && target-before(stop-1) < before(stop)-target {
			stop--
		}
		stop = min(max(stop, start+1), p.Len()-left+1)
		pieces[k], start = p.Slice(start, stop), stop
	}
	return pieces
}

// cellsBefore returns a function of i, from 0 to Len, that grows by the cells that each chunk owns.
func (p *Plan) cellsBefore() func(i int) int {
	if p.list != nil {
		sums := make([]int, p.Len()+1)
		for i := range p.Len() {
			sums[i+1] = sums[i] + p.Owned(i).Cells()
		}
		return func(i int) int { return sums[i] }
	}
	shape := p.spec.Tiles.Shape()
	strides := nd.Strides(shape)
	return func(i int) int {
		number := p.span.Start + i
		if number == nd.Cells(p.counts) {
			return nd.Cells(shape)
		}
		cells, across := 0, 1 // across is the cells that the chunk owns along the dimensions so far
		for d, owned := range p.spec.Tiles.Chunk(nd.Unravel(number, p.counts)) {
			cells += across * owned.Start * strides[d]
			across *= owned.Len()
		}
		return cells
	}
}
