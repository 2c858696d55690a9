package planner

import (
	"iter"

	"github.com/halofs/halofs/nd"
)

// batchEntries is the size of the tables that tilings are asked to fill: small enough for the processor's cache.
const batchEntries = 2048

// newTable returns room for a batch of rows of neighbours.
func newTable(degree int) []int { return make([]int, max(batchEntries/degree, 1)*degree) }

// exits yields each step from one of some cells to one that is not owned.
func exits(t Tiling, cells, owned nd.Runs, c Connectivity) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		degree := t.Degree(c)
		batch := min(max(batchEntries/degree, 1), cells.Len())
		table := make([]int, batch*degree)
		for _, run := range cells {
			home := nearestRun(owned, run.Start)
			for first := run.Start; first < run.Stop; first += batch {
				found := table[:min(batch, run.Stop-first)*degree]
				t.Neighbors(found, first, c)
				for i := skipInside(found, 0, home); i < len(found); i = skipInside(found, i+1, home) {
					if to := found[i]; to != None && !nearestRun(owned, to).Contains(to) && !yield(first+i/degree, to) {
						return
					}
				}
			}
		}
	}
}

// skipInside returns the first position from i on whose cell is not in run.
func skipInside(cells []int, i int, run nd.Range) int {
	for i < len(cells) && uint(cells[i]-run.Start) < uint(run.Len()) {
		i++
	}
	return i
}

// nearRim returns some of the owned cells, among them all that have a neighbour
// which is not owned. Both owned and the result are merged runs.
func nearRim(t Tiling, owned nd.Runs) nd.Runs {
	var near nd.Runs
	switch t := t.(type) {
	case Hierarchy:
		if t.Coarser() == nil {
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
	if len(whole) == 0 {
		return owned
	}
	candidates := nearRim(coarser, whole)
	rim := make(nd.Runs, 0, candidates.Len()/2+len(near))
	for parent := range exits(coarser, candidates, whole, Vertex) {
		rim = extend(rim, nd.Range{Start: parent, Stop: parent + 1})
	}
	for i, parents := range rim {
		rim[i] = children(parents)
	}
	if len(near) == 0 {
		return rim
	}
	return merged(append(rim, near...))
}
