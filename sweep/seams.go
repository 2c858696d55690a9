package sweep

import (
	"fmt"
	"slices"
	"sync"

	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

// visibleSeam is the share of the values' range by which two tiles may differ unnoticed.
const visibleSeam = 1e-4

// seams holds a reach that was found on a sample to all the data. Two tiles that meet both compute the
// cells on either side of their border, and agree on them unless the job reaches further there.
type seams struct {
	name string
	dims []int
	grid nd.Grid

	mu      sync.Mutex
	waiting map[string][]float64 // from the first of two tiles, by the cells' box
	room    int64                // A border that finds none is not checked.
}

func newSeams(j *job, l layout, budget int64) *seams {
	_, cellDim := j.plan.CellAxis()
	dims := slices.DeleteFunc(slices.Clone(l.Found), func(d int) bool { return d == cellDim })
	return &seams{name: j.name, dims: dims, grid: l.grid, waiting: map[string][]float64{}, room: budget / 10}
}

func (s *seams) check(chunk *planner.Chunk, results []Result) error {
	if slices.ContainsFunc(results, func(r Result) bool { return slices.Equal(r.box, chunk.Owned) }) {
		return nil
	}
	for _, d := range s.dims {
		for _, at := range []int{chunk.Owned[d].Start, chunk.Owned[d].Stop} {
			if at == 0 || at == s.grid[d].Len() {
				continue
			}
			border := slices.Clone(chunk.Owned)
			border[d] = nd.Range{Start: at - 1, Stop: at + 1}
			values := floatsIn(results, border)
			if place := firstSeam(results, values, s.exchange(fmt.Sprint(border), values)); place >= 0 {
				cell := nd.Unravel(place, border.Shape())
				for k, start := range border.Start() {
					cell[k] += start
				}
				return option.Errorf("two tiles give different values at index %v, so %s reaches further there than it did on a sample: "+
					"give a --halo or --halo-along that covers its reach, and --overwrite", cell, s.name)
			}
		}
	}
	return nil
}

// exchange returns the other tile's values, or keeps these for it.
func (s *seams) exchange(key string, values []float64) []float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	other, size := s.waiting[key], int64(8*cap(values))
	if other != nil {
		delete(s.waiting, key)
		s.room += int64(8 * cap(other))
	} else if size <= s.room {
		s.waiting[key] = values
		s.room -= size
	}
	return other
}

// firstSeam returns the place in a border of a cell on which two tiles disagree, or -1.
func firstSeam(results []Result, values, others []float64) int {
	cells := len(others) / len(results)
	for i, result := range results {
		own := values[i*cells : (i+1)*cells]
		tolerance := rounding(result.DType, own)
		if least, most := span(own); tolerance > 0 {
			tolerance += visibleSeam * (most - least)
		}
		for place, value := range own {
			if differ(value, others[i*cells+place], tolerance) {
				return place
			}
		}
	}
	return -1
}
