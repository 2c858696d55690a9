package mesh

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/halofs/halofs/planner"
)

// patch is two squares and two triangles. One short row ends in fill, and one repeats a corner.
//
//	6---7---8
//	|2 /    3\
//	3---4---5
//	| 0 | 1 |
//	0---1---2
func patch() Table {
	return Table{
		Corners: []int32{0, 1, 4, 3, 1, 2, 5, 4, 3, 4, 6, -1, 5, 8, 7, 7},
		Width:   4, Nodes: 9,
	}
}

func TestNeighbours(t *testing.T) {
	grid, err := New(patch())
	if err != nil {
		t.Fatal(err)
	}
	for c, want := range map[planner.Connectivity][]int{
		planner.Vertex: {1, 2, -1, 0, 2, 3, 0, 1, -1, 1, -1, -1},
		planner.Edge:   {1, 2, 0, -1, 0, -1, -1, -1},
	} {
		got := make([]int, grid.Len()*grid.Degree(c))
		if grid.Neighbors(got, 0, c); !slices.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", c, got, want)
		}
	}
}

func TestUnknownCentresAreNaN(t *testing.T) {
	grid, _ := New(patch())
	if lon, lat := grid.Centroid(1); !math.IsNaN(lon) || !math.IsNaN(lat) {
		t.Errorf("got %v, %v from no coordinates", lon, lat)
	}
}

func TestBadTablesAreRefused(t *testing.T) {
	for want, damage := range map[string]func(*Table){
		"out of range: cell 1 has corner 9":  func(t *Table) { t.Corners[5] = 9 },
		"out of range: cell 0 has corner -2": func(t *Table) { t.Corners[0] = -2 },
		"do not make rows of 3":              func(t *Table) { t.Width = 3 },
		"for 4 cells":                        func(t *Table) { t.Lon, t.Lat = []float64{1}, []float64{1} },
	} {
		table := patch()
		damage(&table)
		if _, err := New(table); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	// A table that was never written reads as zeros: every cell touches every other.
	if _, err := New(Table{Corners: make([]int32, 300_000), Width: 3, Nodes: 10}); !errors.Is(err, planner.ErrLimit) {
		t.Errorf("got %v for a table of zeros", err)
	}
}
