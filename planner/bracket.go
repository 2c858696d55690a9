package planner

import (
	"errors"
	"fmt"
	"math"
	"sort"
)

// ErrOutside means that a time lies before the first level or after the last.
var ErrOutside = errors.New("the time is outside the series")

// Levels are the two levels around a time. Before is the earlier in time, which
// on a descending axis has the higher index. On an exact hit they are the same.
type Levels struct {
	Before int `json:"before"`
	After  int `json:"after"`
	// Weight is After's share in a linear interpolation: 0 on an exact hit.
	Weight float64 `json:"weight"`
}

// Bracket finds the levels around t. It refuses times that do not strictly ascend or descend.
func Bracket(times []float64, t float64) (Levels, error) {
	for i := 1; i < len(times); i++ {
		if step := times[i] - times[i-1]; math.IsNaN(step) || step == 0 || (step > 0) != (times[1] > times[0]) {
			return Levels{}, fmt.Errorf("the times are out of order at level %d: %v follows %v", i, times[i], times[i-1])
		}
	}
	descending := len(times) > 1 && times[1] < times[0]
	return BracketFunc(len(times), descending, func(level int) float64 { return t - times[level] })
}

// BracketFunc is Bracket for count levels that are known to be in order, and
// looks at few of them. since gives how long after a level the time is, in any
// one unit; only its sign must be exact.
func BracketFunc(count int, descending bool, since func(level int) float64) (Levels, error) {
	level := func(nth int) int {
		if descending {
			return count - 1 - nth
		}
		return nth
	}
	nth := sort.Search(count, func(nth int) bool { return since(level(nth)) <= 0 })
	if nth == count {
		return Levels{}, ErrOutside
	}
	after := level(nth)
	switch {
	case since(after) == 0:
		return Levels{Before: after, After: after}, nil
	case nth == 0:
		return Levels{}, ErrOutside
	}
	before := level(nth - 1)
	return Levels{before, after, since(before) / (since(before) - since(after))}, nil
}
