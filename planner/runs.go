package planner

import (
	"cmp"
	"slices"

	"github.com/halofs/halofs/nd"
)

// extend adds r to runs whose last starts no later, joining the two if they touch.
func extend(runs nd.Runs, r nd.Range) nd.Runs {
	last := len(runs) - 1
	switch {
	case r.Len() <= 0:
	case last >= 0 && r.Start <= runs[last].Stop:
		runs[last].Stop = max(runs[last].Stop, r.Stop)
	default:
		runs = append(runs, r)
	}
	return runs
}

// merged sorts runs in place and joins those that touch.
func merged(runs nd.Runs) nd.Runs {
	slices.SortFunc(runs, func(a, b nd.Range) int { return cmp.Compare(a.Start, b.Start) })
	joined := runs[:0]
	for _, r := range runs {
		joined = extend(joined, r)
	}
	return joined
}

// extendBy is extend for ascending indices.
func extendBy(runs nd.Runs, indices []int) nd.Runs {
	for _, i := range indices {
		runs = extend(runs, nd.Range{Start: i, Stop: i + 1})
	}
	return runs
}

// countRuns counts the runs of consecutive indices, so that room for them is made once.
func countRuns(indices []int) (count int) {
	for k, i := range indices {
		if k == 0 || i != indices[k-1]+1 {
			count++
		}
	}
	return count
}

// nearestRun returns the one of some merged runs that holds i, if any does.
func nearestRun(runs nd.Runs, i int) nd.Range {
	for len(runs) > 1 {
		if middle := len(runs) / 2; i < runs[middle].Start {
			runs = runs[:middle]
		} else {
			runs = runs[middle:]
		}
	}
	return runs[0]
}

// lastAtMost returns the last position in an ascending slice whose value is at most x, or -1.
func lastAtMost(ascending []int, x int) int {
	i, _ := slices.BinarySearch(ascending, x+1)
	return i - 1
}
