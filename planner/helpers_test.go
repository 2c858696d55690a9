package planner_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/planner/h3"
	"github.com/halofs/halofs/planner/healpix"
	"github.com/halofs/halofs/planner/igeo7"
	"github.com/halofs/halofs/planner/s2"
)

var (
	gridNames      = []string{"nested", "ring", "s2", "h3", "igeo7"}
	connectivities = []planner.Connectivity{planner.Vertex, planner.Edge}
)

func tilingOf(t testing.TB, name string, level int) planner.Labelled {
	switch name {
	case "s2":
		return testenv.Must(s2.New(level))
	case "igeo7":
		return testenv.Must(igeo7.New(level, igeo7.Placement{Lon: 11.25, Lat: 58.28252559}))
	case "h3":
		if _, err := h3.New(0); err != nil {
			t.Skip(err)
		}
		return testenv.Must(h3.New(level))
	}
	return testenv.Must(healpix.New(healpix.Options{Level: level, Ring: name == "ring"}))
}

func rowOf(t planner.Tiling, cell int, c planner.Connectivity) []int {
	row := make([]int, t.Degree(c))
	t.Neighbors(row, cell, c)
	return row
}

func neighborsOf(t planner.Tiling, cell int, c planner.Connectivity) []int {
	return slices.DeleteFunc(rowOf(t, cell, c), func(other int) bool { return other == planner.None })
}

// distances is the plain breadth-first search that the planner is held to.
func distances(t planner.Tiling, from []int, width int, c planner.Connectivity) map[int]int {
	steps := map[int]int{}
	for _, cell := range from {
		steps[cell] = 0
	}
	for queue := slices.Clone(from); len(queue) > 0 && steps[queue[0]] < width; queue = queue[1:] {
		for _, other := range neighborsOf(t, queue[0], c) {
			if _, seen := steps[other]; !seen {
				steps[other] = steps[queue[0]] + 1
				queue = append(queue, other)
			}
		}
	}
	return steps
}

// randomCells picks the whole of a small level, or a region, perhaps with holes and perhaps out of order.
func randomCells(r *rand.Rand, t planner.Tiling) []int {
	var cells []int
	if t.Len() < 4000 && r.IntN(2) == 0 {
		cells = nd.Runs{{Stop: t.Len()}}.Indices()
	} else {
		centre := []int{0, t.Len() - 1, r.IntN(t.Len())}[r.IntN(3)]
		cells = slices.Sorted(maps.Keys(distances(t, []int{centre}, 1+r.IntN(16), planner.Vertex)))
	}
	holes := []float64{0, 0, 0.01, 0.4}[r.IntN(4)]
	cells = append(cells[:1], slices.DeleteFunc(cells[1:], func(int) bool { return r.Float64() < holes })...)
	switch cut := r.IntN(len(cells)); r.IntN(5) {
	case 0:
		r.Shuffle(len(cells), func(i, j int) { cells[i], cells[j] = cells[j], cells[i] })
	case 1:
		cells = slices.Concat(cells[cut:], cells[:cut])
	}
	return cells
}

func axisOfCells(t planner.Labelled, cells []int) *planner.CellAxis {
	ids := make([]uint64, len(cells))
	for i, cell := range cells {
		ids[i] = t.ID(cell)
	}
	return testenv.Must(planner.AxisOf(t, ids))
}

// randomAxis cuts length indices into at most pieces chunks.
func randomAxis(r *rand.Rand, length, pieces int) nd.Axis {
	var lengths []int
	for n := 1 + r.IntN(pieces); length > 0; n-- {
		next := length
		if n > 1 {
			next = 1 + r.IntN(min(length, 1+2*length/n))
		}
		lengths, length = append(lengths, next), length-next
	}
	return nd.Irregular(lengths)
}
