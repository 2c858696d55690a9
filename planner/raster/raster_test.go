package raster

import (
	"slices"
	"testing"

	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

func TestSeam(t *testing.T) {
	for _, c := range []struct {
		name           string
		axis           Axis
		chunk, width   int
		indices, turns []int
	}{
		{"clipped", Axis{Len: 6}, 0, 2, []int{0, 1, 2, 3, 4}, nil},
		{"west", Axis{6, 6}, 0, 1, []int{5, 0, 1, 2, 3}, []int{-1, 0, 0, 0, 0}},
		{"west, with a repeated column", Axis{6, 5}, 0, 1, []int{4, 0, 1, 2, 3}, []int{-1, 0, 0, 0, 0}},
		{"east, with two repeated columns", Axis{6, 4}, 1, 1, []int{2, 3, 4, 5, 2}, []int{0, 0, 0, 0, 1}},
		{"wider than the circle", Axis{2, 2}, 0, 3, []int{1, 0, 1, 0, 1, 0, 1, 0}, []int{-2, -1, -1, 0, 0, 1, 1, 2}},
	} {
		grid, _ := New(c.axis)
		plan, _ := planner.Uniform(grid, 3, c.width, planner.Vertex)
		chunk, _ := plan.Chunk(c.chunk)
		if !slices.Equal(chunk.Indices(0), c.indices) || !slices.Equal(chunk.Turns(0), c.turns) {
			t.Errorf("%s: got indices %v and turns %v, want %v and %v", c.name, chunk.Indices(0), chunk.Turns(0), c.indices, c.turns)
		}
		if local := chunk.Local[0]; !slices.Equal(c.indices[local.Start:local.Stop], nd.Runs(chunk.Owned).Indices()) {
			t.Errorf("%s: local %v is not owned %v", c.name, local, chunk.Owned)
		}
	}
	if _, err := New(Axis{Len: 4, Period: 5}); err == nil {
		t.Error("a period longer than its axis was accepted")
	}
}
