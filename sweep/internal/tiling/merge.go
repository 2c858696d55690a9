package tiling

import (
	"math"
	"slices"

	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

// Cost is what a job spends besides the work on a tile's cells. Work is counted in cells.
type Cost struct {
	// Start is the work for each tile, such as starting a program.
	Start int
	// Place is the work for each place that all levels of a tile share, such as finding its neighbours.
	Place float64
}

// Room is what a process has for the job.
type Room struct {
	Workers     int
	CachedCells int
}

const (
	// smallShare is how much longer than the best a sweep may take, for the sake of smaller tiles.
	smallShare = 1.0 / 8
	// mostCells bounds what an interruption loses, and what a program must hold.
	mostCells = 1 << 25
	// chunkWork is the cost of fetching a stored chunk from the cache.
	chunkWork = 1 << 10
)

// IsConsecutive reports whether a plan's chunks follow each other in C order.
func IsConsecutive(plan *planner.Plan) bool {
	for i := 1; i < plan.Len(); i++ {
		if plan.Number(i) != plan.Number(0)+i {
			return false
		}
	}
	return true
}

// Merge returns tiles that own exactly a plan's chunks. It leaves a plan as it is unless its chunks are consecutive.
func Merge(chunks *planner.Plan, limits Limits, cost Cost, room Room) (*planner.Plan, error) {
	if chunks.Len() < 2 || !IsConsecutive(chunks) {
		return chunks, nil
	}
	m := newMerger(chunks, cost, room)
	// Each step doubles the dimension that saves the most work. Which step is best also depends on keeping all workers busy.
	steps := [][]int{slices.Repeat([]int{1}, len(m.cuts))}
	for next := steps[0]; next != nil; {
		if next = m.grow(next, limits); next != nil {
			steps = append(steps, next)
		}
	}
	best := math.Inf(1)
	for _, factors := range steps {
		best = min(best, m.time(factors))
	}
	chosen := slices.IndexFunc(steps, func(factors []int) bool { return m.time(factors) <= best*(1+smallShare) })
	if chosen == 0 {
		return chunks, nil
	}
	spec := chunks.Spec()
	spec.Tiles = m.grid(steps[chosen])
	tiles, err := planner.New(spec)
	if err != nil {
		return nil, err
	}
	span := m.span(steps[chosen])
	return tiles.Slice(span.Start, span.Stop), nil
}

// A merger merges factors[d] chunks along each dimension d, at most.
type merger struct {
	Cost
	Room
	spec        planner.Spec
	first, last []int   // the indices of the plan's chunks
	cuts        [][]int // along each dimension, the chunks at which a tile must begin, and their count
	longest     []int   // along each dimension, the most of the plan's chunks between two cuts
	cells       float64
}

func newMerger(chunks *planner.Plan, cost Cost, room Room) *merger {
	spec := chunks.Spec()
	counts := spec.Tiles.Counts()
	m := &merger{Cost: cost, Room: room, spec: spec, first: chunks.Index(0), last: chunks.Index(chunks.Len() - 1)}
	m.cells = float64(nd.Cells(spec.Tiles.Shape())) * float64(chunks.Len()) / float64(nd.Cells(counts))
	for d, count := range counts {
		// A row that the plan begins or ends in the middle of is merged with no other.
		cuts := []int{0, m.first[d], m.last[d] + 1, count}
		for inner := d + 1; inner < len(counts); inner++ {
			if m.first[inner] > 0 {
				cuts = append(cuts, m.first[d]+1)
			}
			if m.last[inner] < counts[inner]-1 {
				cuts = append(cuts, m.last[d])
			}
		}
		cuts = slices.Compact(slices.Sorted(slices.Values(cuts)))
		longest := 1
		for i, cut := range cuts[1:] {
			if !slices.Equal(m.first[:d], m.last[:d]) || m.first[d] < cut && cut <= m.last[d]+1 {
				longest = max(longest, cut-cuts[i])
			}
		}
		m.cuts, m.longest = append(m.cuts, cuts), append(m.longest, longest)
	}
	return m
}

// grow returns nil where no dimension can be doubled.
func (m *merger) grow(factors []int, limits Limits) (best []int) {
	for _, d := range limits.Dims {
		grown := slices.Clone(factors)
		grown[d] = min(2*factors[d], m.longest[d], ceilDiv(m.spec.Tiles[d].Count(), fewest(m.spec, d)))
		owned := m.owned(grown)
		if grown[d] == factors[d] || nd.Cells(owned) > mostCells || !limits.fit(owned) {
			continue
		}
		if best == nil || m.workPerCell(owned) <= m.workPerCell(m.owned(best)) {
			best = grown
		}
	}
	return best
}

// owned is the shape of the largest tile.
func (m *merger) owned(factors []int) []int {
	shape := m.spec.Tiles.Largest()
	for d, factor := range factors {
		shape[d] = min(shape[d]*factor, m.spec.Tiles[d].Len())
	}
	return shape
}

// workPerCell is the work for each owned cell of a tile.
func (m *merger) workPerCell(owned []int) float64 {
	cells, levels, touched, decoded := 1.0, 1.0, 1.0, 1.0
	for d, length := range owned {
		own, halo, stored := float64(length), float64(2*m.spec.Width(d)), m.spec.Stored[d].Longest()
		switch {
		case !slices.Contains(m.spec.Space, d):
			levels *= own
		case len(m.spec.Space) == 1: // A run along a cell axis is about a square.
			halo *= 2*math.Sqrt(own) + halo
		}
		cells *= min(own+halo, float64(m.spec.Tiles[d].Len()))
		touched *= float64(ceilDiv(length, stored))
		decoded *= float64(max(length, stored))
	}
	work := cells*(1+m.Place/levels) + float64(m.Start) + touched*chunkWork
	if 2*decoded > float64(m.CachedCells) { // The chunks that it cuts do not stay for the next tile.
		work += decoded - float64(nd.Cells(owned))
	}
	return work / float64(nd.Cells(owned))
}

// time is that of the worker that has the most tiles.
func (m *merger) time(factors []int) float64 {
	count, owned := m.span(factors).Len(), m.owned(factors)
	perCell := m.workPerCell(owned) - float64(m.Start)/float64(nd.Cells(owned))
	average := m.cells/float64(count)*perCell + float64(m.Start)
	return max(float64(ceilDiv(count, m.Workers))*average, min(float64(nd.Cells(owned)), m.cells)*perCell+float64(m.Start))
}

// tilesBefore counts the tiles along a dimension that lie before one of its cuts.
func (m *merger) tilesBefore(dim, cut, factor int) (count int) {
	for i := 1; i < len(m.cuts[dim]) && m.cuts[dim][i] <= cut; i++ {
		count += ceilDiv(m.cuts[dim][i]-m.cuts[dim][i-1], factor)
	}
	return count
}

// span is the numbers of the tiles that hold the plan's chunks.
func (m *merger) span(factors []int) nd.Range {
	var first, last int
	for d, factor := range factors {
		count := m.tilesBefore(d, m.spec.Tiles[d].Count(), factor)
		first = first*count + m.tilesBefore(d, m.first[d], factor)
		last = last*count + m.tilesBefore(d, m.last[d]+1, factor) - 1
	}
	return nd.Range{Start: first, Stop: last + 1}
}

// grid divides the chunks between two cuts evenly.
func (m *merger) grid(factors []int) nd.Grid {
	grid := slices.Clone(m.spec.Tiles)
	for d, axis := range grid {
		if factors[d] == 1 {
			continue
		}
		var lengths []int
		for i, stop := range m.cuts[d][1:] {
			for at, left := m.cuts[d][i], ceilDiv(stop-m.cuts[d][i], factors[d]); left > 0; left-- {
				next := at + ceilDiv(stop-at, left)
				lengths, at = append(lengths, axis.Chunk(next-1).Stop-axis.Chunk(at).Start), next
			}
		}
		grid[d] = nd.Irregular(lengths)
	}
	return grid
}
