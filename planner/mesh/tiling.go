package mesh

import (
	"math"
	"slices"
	"sync"

	"github.com/halofs/halofs/planner"
)

// tiling is a mesh's cells or its nodes.
type tiling struct {
	count    int
	lon, lat []float64
	// around puts the neighbours into found, which is empty, in ascending order.
	around  func(found []int32, cell int, c planner.Connectivity) []int32
	degrees [2]func() int // by connectivity
}

func newTiling(table Table, count int, around func([]int32, int, planner.Connectivity) []int32) *tiling {
	t := &tiling{count: count, lon: table.Lon, lat: table.Lat, around: around}
	for _, c := range []planner.Connectivity{planner.Vertex, planner.Edge} {
		t.degrees[c] = sync.OnceValue(func() int { return t.measureDegree(c) })
	}
	return t
}

func (t *tiling) Name() string { return "mesh" }

func (t *tiling) Len() int { return t.count }

func (t *tiling) Degree(c planner.Connectivity) int { return t.degrees[c]() }

func (t *tiling) measureDegree(c planner.Connectivity) int {
	degree := 1
	var found []int32
	for cell := range t.Len() {
		found = t.around(found[:0], cell, c)
		degree = max(degree, len(found))
	}
	return degree
}

func (t *tiling) Neighbors(table []int, first int, c planner.Connectivity) {
	found := make([]int32, 0, 64)
	for row := range slices.Chunk(table, t.Degree(c)) {
		found = t.around(found[:0], first, c)
		first++
		for i := range row {
			row[i] = planner.None
		}
		for i, other := range found {
			row[i] = int(other)
		}
	}
}

func (t *tiling) Centroid(cell int) (lon, lat float64) {
	if t.lon == nil {
		return math.NaN(), math.NaN()
	}
	return t.lon[cell], t.lat[cell]
}
