package planner

import (
	"iter"

	"github.com/halofs/halofs/nd"
)

// batchEntries is the size of the tables that tilings are asked to fill: small enough for the processor's cache.
const batchEntries = 2048

// newTable returns room for a batch of rows of neighbours.
func newTable(degree int) []int { return make([]int, max(batchEntries/degree, 1)*degree) }

// rows yields each of the cells with its neighbours, in a slice that it reuses.
func rows(t Tiling, cells nd.Runs, c Connectivity) iter.Seq2[int, []int] {
	return func(yield func(int, []int) bool) {
		degree := t.Degree(c)
		table := make([]int, min(max(batchEntries/degree, 1), cells.Len())*degree)
		batch := len(table) / degree
		for _, run := range cells {
			for first := run.Start; first < run.Stop; first += batch {
				count := min(batch, run.Stop-first)
				t.Neighbors(table[:count*degree], first, c)
				for i := range count {
					if !yield(first+i, table[i*degree:(i+1)*degree]) {
						return
					}
				}
			}
		}
	}
}

// nearRim returns some of the owned cells, among them all that have a neighbour
// which is not owned. Both owned and the result are merged runs.
func nearRim(t Tiling, owned nd.Runs) nd.Runs {
	var near nd.Runs
	switch t := t.(type) {
	case Hierarchy:
		if t.Coarser() == nil || len(owned) == 0 {
			return owned
		}
		return nearRimByParents(t, owned)
	case Banded:
		for _, run := range owned {
			near = appendOutside(near, run, t.Interior(run))
		}
		return near
	}
	return owned
}

// appendOutside appends the cells of run that are not in inner, which lies within it or is empty.
func appendOutside(runs nd.Runs, run, inner nd.Range) nd.Runs {
	if inner.Len() <= 0 {
		return extend(runs, run)
	}
	runs = extend(runs, nd.Range{Start: run.Start, Stop: inner.Start})
	return extend(runs, nd.Range{Start: inner.Stop, Stop: run.Stop})
}

// nearRimByParents leaves out every cell whose parent and all that parent's
// neighbours are wholly owned. Finding those parents is the same problem one level up.
func nearRimByParents(t Hierarchy, owned nd.Runs) nd.Runs {
	coarser := t.Coarser()
	children := func(parents nd.Range) nd.Range {
		if parents.Stop == coarser.Len() {
			return nd.Range{Start: t.FirstChild(parents.Start), Stop: t.Len()}
		}
		return nd.Range{Start: t.FirstChild(parents.Start), Stop: t.FirstChild(parents.Stop)}
	}
	var whole, near nd.Runs
	for _, run := range owned {
		parents := nd.Range{Stop: coarser.Len()}
		if run.Start > 0 {
			parents.Start = t.Parent(run.Start-1) + 1
		}
		if run.Stop < t.Len() {
			parents.Stop = t.Parent(run.Stop)
		}
		var inner nd.Range
		if parents.Len() > 0 {
			whole, inner = append(whole, parents), children(parents)
		}
		near = appendOutside(near, run, inner)
	}
	var rim nd.Runs
	for parent, neighbors := range rows(coarser, nearRim(coarser, whole), Vertex) {
		for _, other := range neighbors {
			if other != None && !holds(whole, other) {
				rim = extend(rim, nd.Range{Start: parent, Stop: parent + 1})
				break
			}
		}
	}
	for _, parents := range rim {
		near = append(near, children(parents))
	}
	return merged(near)
}
