package planner

import (
	"cmp"
	"iter"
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

// runTable lays runs of consecutive numbers end to end, and gives each number its position from 0.
type runTable struct {
	firsts []int // each run's first number
	starts []int // each run's first position, and then the table's length
}

func (t *runTable) len() int { return t.starts[len(t.firsts)] }

// numbers returns the numbers of one run.
func (t *runTable) numbers(run int) nd.Range {
	return nd.Range{Start: t.firsts[run], Stop: t.firsts[run] + t.starts[run+1] - t.starts[run]}
}

// find returns the run that holds a position, and the number there.
func (t *runTable) find(position int) (run, number int) {
	run = lastAtMost(t.starts, position)
	return run, t.firsts[run] + position - t.starts[run]
}

// position returns where a run has a number, or None if it lacks it. A negative run has none.
func (t *runTable) position(run, number int) int {
	if run < 0 || !t.numbers(run).Contains(number) {
		return None
	}
	return t.starts[run] + number - t.firsts[run]
}

// at yields the numbers at some positions as runs, each with its first position.
func (t *runTable) at(positions nd.Range) iter.Seq2[int, nd.Range] {
	return func(yield func(int, nd.Range) bool) {
		position := positions.Start
		for run := lastAtMost(t.starts, position); position < positions.Stop; run++ {
			stop := min(t.starts[run+1], positions.Stop)
			first := t.firsts[run] + position - t.starts[run]
			if !yield(position, nd.Range{Start: first, Stop: first + stop - position}) {
				return
			}
			position = stop
		}
	}
}
