package planner_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/planner/h3"
	"github.com/halofs/halofs/planner/healpix"
	"github.com/halofs/halofs/planner/igeo7"
	"github.com/halofs/halofs/planner/internal/sphere"
	"github.com/halofs/halofs/planner/s2"
)

var finest = map[string]int{"nested": 29, "ring": 29, "s2": 30, "h3": 15, "igeo7": 20}

func TestTilingsAgreeWithHealpyAndH3(t *testing.T) {
	var levels []struct {
		Grid      string
		Level     int
		IDs       []uint64
		Neighbors [][]int
		Lon, Lat  []float64
	}
	out := testenv.Run(t, testenv.Python(t, "healpy", "h3"), "testdata/oracle.py")
	if err := json.Unmarshal([]byte(out), &levels); err != nil {
		t.Fatal(err)
	}
	for _, want := range levels {
		t.Run(fmt.Sprint(want.Grid, want.Level), func(t *testing.T) {
			tiling := tilingOf(t, want.Grid, want.Level)
			for i, id := range want.IDs {
				cell := testenv.Must(tiling.Cell(id))
				got, neighbors := rowOf(tiling, cell, planner.Vertex), want.Neighbors[i]
				if want.Grid == "h3" {
					got = neighborsOf(tiling, cell, planner.Vertex)
					for k := range got {
						got[k] = int(tiling.ID(got[k]))
					}
					slices.Sort(got)
					slices.Sort(neighbors)
				} else if sides := rowOf(tiling, cell, planner.Edge); !slices.Equal(sides, []int{neighbors[0], neighbors[2], neighbors[4], neighbors[6]}) {
					t.Fatalf("cell %d: got sides %v of %v", id, sides, neighbors)
				}
				if !slices.Equal(got, neighbors) {
					t.Fatalf("cell %d: got neighbours %v, want %v", id, got, neighbors)
				}
				lon, lat := tiling.Centroid(cell)
				if sphere.Point(lon, lat).Distance(sphere.Point(want.Lon[i], want.Lat[i])).Degrees() > 1e-9 || lon < -180 || lon > 180 {
					t.Fatalf("cell %d: got centre %v, %v, want %v, %v", id, lon, lat, want.Lon[i], want.Lat[i])
				}
			}
		})
	}
}

// The planner's short cuts are right only if tilings keep these promises.
func TestTilingsKeepTheirContract(t *testing.T) {
	for _, name := range gridNames {
		for _, level := range []int{0, 1, 2, 3, 5, finest[name] - 1, finest[name]} {
			t.Run(fmt.Sprint(name, level), func(t *testing.T) {
				tiling, r := tilingOf(t, name, level), rand.New(rand.NewPCG(1, 2))
				count := min(tiling.Len(), 600)
				for _, first := range []int{0, r.IntN(tiling.Len() - count + 1), tiling.Len() - count} {
					for _, c := range connectivities {
						table := make([]int, count*tiling.Degree(c))
						tiling.Neighbors(table, first, c)
						cell := first
						for row := range slices.Chunk(table, tiling.Degree(c)) {
							checkCell(t, tiling, cell, row, c)
							cell++
						}
					}
				}
			})
		}
	}
}

func checkCell(t *testing.T, tiling planner.Labelled, cell int, row []int, c planner.Connectivity) {
	t.Helper()
	if back, err := tiling.Cell(tiling.ID(cell)); back != cell || cell > 0 && tiling.ID(cell-1) >= tiling.ID(cell) {
		t.Fatalf("cell %d has id %#x, which is out of order or gives %d, %v", cell, tiling.ID(cell), back, err)
	}
	if alone := rowOf(tiling, cell, c); !slices.Equal(row, alone) {
		t.Fatalf("cell %d has neighbours %v in a batch and %v alone", cell, row, alone)
	}
	for i, other := range row {
		if other == planner.None {
			continue
		}
		if other == cell || slices.Contains(row[:i], other) || !slices.Contains(rowOf(tiling, other, c), cell) {
			t.Fatalf("cell %d: neighbour %d of %v is itself, repeated or not mutual", cell, other, row)
		}
		if h, ok := tiling.(planner.Hierarchy); ok && h.Coarser() != nil {
			parent := h.Parent(cell)
			if first := h.FirstChild(parent); first > cell || h.Parent(first) != parent || first > 0 && h.Parent(first-1) != parent-1 {
				t.Fatalf("cell %d has parent %d, whose first child is %d", cell, parent, first)
			}
			if uncle := h.Parent(other); uncle != parent && !slices.Contains(rowOf(h.Coarser(), parent, planner.Vertex), uncle) {
				t.Fatalf("cells %d and %d touch, but their parents do not", cell, other)
			}
		}
	}
}

func TestRingBatchesMatchSingleCells(t *testing.T) {
	tiling := tilingOf(t, "ring", 5)
	table := make([]int, 8*tiling.Len())
	tiling.Neighbors(table, 0, planner.Vertex)
	for cell := range tiling.Len() {
		checkCell(t, tiling, cell, table[8*cell:8*cell+8], planner.Vertex)
	}
}

func TestBadIDsAreRefused(t *testing.T) {
	for _, c := range []struct {
		grid  string
		level int
		ids   []uint64
		want  string
	}{
		{"nested", 1, []uint64{3, 48}, "index 1: 48 is not a HEALPix cell of level 1"},
		{"ring", 1, []uint64{1<<64 - 1}, "-1 is not a HEALPix cell"},
		{"nested", 1, []uint64{4, 5, 6, 9, 5}, "cell id 5 is repeated, at indices 1 and 4"},
		{"nested", 1, []uint64{7, 7}, "cell id 7 is repeated, at indices 0 and 1"},
		{"nested", 0, []uint64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 0}, "cell id 0 is repeated, at indices 0 and 12"},
		{"s2", 1, []uint64{0}, "not an S2 cell"},
		{"s2", 1, []uint64{0xd400000000000000}, "not an S2 cell"},
		{"s2", 1, []uint64{0x1000000000000000}, "has level 0, not 1: mixed levels"},
		{"h3", 1, []uint64{0}, "not an H3 cell"},
		{"h3", 1, []uint64{0x81087ffffffffff}, "not an H3 cell"}, // the child that a pentagon lacks
		{"h3", 1, []uint64{0x81f43ffffffffff}, "not an H3 cell"}, // base 122
		{"h3", 1, []uint64{0x81003fffffffffe}, "not an H3 cell"},
		{"h3", 1, []uint64{0x8928308280fffff}, "has level 9, not 1: mixed levels"},
		{"igeo7", 1, []uint64{0x05ffffffffffffff}, "not an IGEO7 cell"}, // the child that a pentagon lacks
		{"igeo7", 1, []uint64{0xc1ffffffffffffff}, "not an IGEO7 cell"},
		{"igeo7", 2, []uint64{0x0e3fffffffffffff}, "not an IGEO7 cell"}, // a digit after a 7
		{"igeo7", 1, []uint64{0x7d3fffffffffffff}, "has level 2, not 1: mixed levels"},
	} {
		t.Run(c.grid, func(t *testing.T) {
			_, err := planner.AxisOf(tilingOf(t, c.grid, c.level), c.ids)
			testenv.WantError(t, err, c.want)
		})
	}
}

func TestBadLevelsAreRefused(t *testing.T) {
	for _, level := range []int{-1, 31} {
		_, err := healpix.New(healpix.Options{Level: level})
		testenv.WantError(t, err, "HEALPix has levels 0 to 29")
		_, err = s2.New(level)
		testenv.WantError(t, err, "S2 has levels 0 to 30")
		_, err = igeo7.New(level, igeo7.Placement{})
		testenv.WantError(t, err, "IGEO7 has levels 0 to 20")
		_, err = h3.New(level)
		testenv.WantError(t, err, "H3")
	}
}

func FuzzCellIDs(f *testing.F) {
	f.Add(uint8(3), uint8(9), uint64(0x8928308280fffff))
	f.Add(uint8(4), uint8(2), uint64(0x7d3fffffffffffff))
	f.Add(uint8(2), uint8(0), uint64(0x1000000000000000))
	f.Add(uint8(1), uint8(29), uint64(1<<59))
	f.Fuzz(func(t *testing.T, grid, level uint8, id uint64) {
		name := gridNames[int(grid)%len(gridNames)]
		tiling := tilingOf(t, name, int(level)%(finest[name]+1))
		if cell, err := tiling.Cell(id); err == nil && tiling.ID(cell) != id {
			t.Fatalf("id %#x was taken for %#x", id, tiling.ID(cell))
		}
		cell := int(id % uint64(tiling.Len()))
		checkCell(t, tiling, cell, rowOf(tiling, cell, planner.Vertex), planner.Vertex)
	})
}
