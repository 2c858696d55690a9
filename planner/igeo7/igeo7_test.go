package igeo7

import (
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/planner/internal/sphere"
)

// standard is DGGRID's default placement.
var standard = Placement{Lon: 11.25, Lat: 58.28252559}

// readTable reads one of the tables that DGGRID's output gave.
func readTable(t *testing.T, format string, level int) [][]string {
	file, err := os.Open(testenv.Shared(t, "grids", "public", "igeo7", fmt.Sprintf(format, level)))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

// cellOf finds a cell by its Z7 string: two decimal digits for the base, then one digit a level.
func cellOf(t *testing.T, grid planner.Labelled, text string) int {
	base, _ := strconv.ParseUint(text[:2], 10, 64)
	digits, _ := strconv.ParseUint(text[2:]+strings.Repeat("7", 22-len(text)), 8, 64)
	cell, err := grid.Cell(base<<60 | digits)
	if err != nil {
		t.Fatal(err)
	}
	return cell
}

func TestNeighboursMatchDGGRID(t *testing.T) {
	for level := 1; level <= 3; level++ {
		grid, _ := New(level, standard)
		for _, row := range readTable(t, "neighbours_res%d.csv", level)[1:] {
			want := []int{planner.None}
			for text := range strings.SplitSeq(row[1], ";") {
				want = append(want, cellOf(t, grid, text))
			}
			got := make([]int, 6)
			grid.Neighbors(got, cellOf(t, grid, row[0]), planner.Vertex)
			if slices.Sort(got); !slices.Equal(got, want[len(want)-6:]) {
				t.Fatalf("%s: got %v, want %v", row[0], got, want)
			}
		}
	}
}

func TestCentresMatchDGGRID(t *testing.T) {
	for level := 1; level <= 4; level++ {
		grid, _ := New(level, standard)
		shifted, _ := New(level, Placement{Lon: 11.2, Lat: standard.Lat})
		rows := readTable(t, "dggrid_true_res%d_centers.txt", level)
		if len(rows) != grid.Len() {
			t.Fatalf("level %d has %d cells, want %d", level, grid.Len(), len(rows))
		}
		for _, row := range rows {
			lon, _ := strconv.ParseFloat(row[1], 64)
			lat, _ := strconv.ParseFloat(row[2], 64)
			for tiling, lon := range map[planner.Labelled]float64{grid: lon, shifted: lon - 0.05} {
				off := sphere.Point(tiling.Centroid(cellOf(t, grid, row[0]))).Distance(sphere.Point(lon, lat)).Degrees()
				if math.IsNaN(off) || off > 1e-6 {
					t.Fatalf("%s is %g degrees from %v, %v", row[0], off, lon, lat)
				}
			}
		}
	}
}
