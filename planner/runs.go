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

// holds reports whether one of the merged runs holds i.
func holds(runs nd.Runs, i int) bool {
	for len(runs) > 1 {
		if middle := len(runs) / 2; i < runs[middle].Start {
			runs = runs[:middle]
		} else {
			runs = runs[middle:]
		}
	}
	return len(runs) == 1 && runs[0].Contains(i)
}

// lastAtMost returns the last position in an ascending slice whose value is at most x, or -1.
func lastAtMost(ascending []int, x int) int {
	i, _ := slices.BinarySearch(ascending, x+1)
	return i - 1
}
