package planner_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

// model is a cell axis as a plain list.
type model struct {
	tiling  planner.Labelled
	cells   []int
	indexOf map[int]int
	c       planner.Connectivity
}

// within lists the axis indices from inner to outer steps away from some cells.
func (m model) within(from []int, inner, outer int) []int {
	var indices []int
	for cell, steps := range distances(m.tiling, from, outer, m.c) {
		if index, ok := m.indexOf[cell]; ok && steps >= inner {
			indices = append(indices, index)
		}
	}
	slices.Sort(indices)
	return indices
}

func TestCellAxesMatchBreadthFirstSearch(t *testing.T) {
	for _, name := range gridNames {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(40) {
				r := rand.New(rand.NewPCG(seed, 7))
				m := model{tiling: tilingOf(t, name, []int{0, 1, 2, 3, 4, 7, finest[name]}[r.IntN(7)]), indexOf: map[int]int{}}
				m.cells, m.c = randomCells(r, m.tiling), connectivities[r.IntN(2)]
				for index, cell := range m.cells {
					m.indexOf[cell] = index
				}
				plan := testenv.Must(planner.New(planner.Spec{
					Grid: axisOfCells(m.tiling, m.cells), Stored: nd.Grid{randomAxis(r, len(m.cells), 6)},
					Halo: r.IntN(5), Connectivity: m.c,
				}))
				for chunk, err := range plan.Chunks() {
					if err == nil {
						err = errors.Join(m.checkHalo(chunk, plan.Halo()), m.checkTables(r, chunk), m.checkStencil(r, chunk, plan.Halo()))
					}
					if err != nil {
						t.Fatalf("seed %d: %v", seed, err)
					}
				}
			}
		})
	}
}

func (m model) checkHalo(chunk *planner.Chunk, width int) error {
	owned, local := chunk.Owned[0], chunk.Local[0]
	from := m.cells[owned.Start:owned.Stop]
	if got, want := chunk.Halo(0), m.within(from, 1, width); !slices.Equal(got, want) {
		return fmt.Errorf("owned %v: got halo %v, want %v", owned, got, want)
	}
	axis := chunk.Indices(0)
	if !slices.IsSorted(axis) || !slices.Equal(axis[local.Start:local.Stop], nd.Runs{owned}.Indices()) {
		return fmt.Errorf("owned %v is not at %v in %v", owned, local, axis)
	}
	return nil
}

// checkTables reads a random part of each of the tile's tables.
func (m model) checkTables(r *rand.Rand, chunk *planner.Chunk) error {
	tile, axis := chunk.CellTile(), chunk.Indices(0)
	first := r.IntN(tile.Len())
	n := r.IntN(tile.Len() - first + 1)
	ids, lon, lat := make([]uint64, n), make([]float64, n), make([]float64, n)
	table := make([]int32, n*tile.Degree())
	tile.IDs(ids, first)
	tile.Centroids(lon, lat, first)
	tile.Neighbors(table, first)
	for i, index := range axis[first : first+n] {
		cell := m.cells[index]
		if x, y := m.tiling.Centroid(cell); ids[i] != m.tiling.ID(cell) || lon[i] != x || lat[i] != y {
			return fmt.Errorf("local %d has index %d, id %d and centre %v, %v", first+i, index, ids[i], lon[i], lat[i])
		}
		for k, other := range rowOf(m.tiling, cell, m.c) {
			want := planner.None
			if index, ok := m.indexOf[other]; ok {
				want = slices.Index(axis, index)
			}
			if got := int(table[i*tile.Degree()+k]); got != want {
				return fmt.Errorf("local %d, neighbour %d: got %d, want %d", first+i, k, got, want)
			}
		}
	}
	return nil
}

func (m model) checkStencil(r *rand.Rand, chunk *planner.Chunk, width int) error {
	stencil := []planner.Stencil{planner.Disc(r.IntN(width + 1)), planner.Ring(r.IntN(width + 1))}[r.IntN(2)]
	found := neighborhoods(chunk, stencil)
	if len(found) != chunk.Owned.Cells() {
		return fmt.Errorf("%d neighbourhoods for %v", len(found), chunk.Owned)
	}
	for i := r.IntN(3); i < len(found); i += 1 + len(found)/30 {
		centre := m.cells[chunk.Owned[0].Start+i]
		if want := m.within([]int{centre}, max(stencil.Inner, 1), stencil.Outer); !slices.Equal(slices.Sorted(slices.Values(found[i])), want) {
			return fmt.Errorf("%+v of cell %d: got %v, want %v", stencil, centre, found[i], want)
		}
	}
	return nil
}

// neighborhoods lists each owned cell's neighbours by axis index.
func neighborhoods(chunk *planner.Chunk, s planner.Stencil) (found [][]int) {
	axis := chunk.Indices(0)
	for batch := range testenv.Must(chunk.CellTile().Neighborhoods(s)) {
		if batch.First != chunk.Local[0].Start+len(found) {
			panic("a batch is out of order")
		}
		for i := range batch.Len() {
			var indices []int
			for _, offset := range batch.Of(i) {
				local := batch.Base + int(offset)
				indices = append(indices, axis[local])
			}
			found = append(found, indices)
		}
	}
	return found
}

func TestNeighbourOrderDoesNotDependOnChunks(t *testing.T) {
	tiling := tilingOf(t, "nested", 4)
	axis := axisOfCells(tiling, randomCells(rand.New(rand.NewPCG(3, 3)), tiling))
	for _, stencil := range []planner.Stencil{planner.Disc(1), planner.Disc(6), planner.Ring(2)} {
		whole := neighborhoods(testenv.Must(testenv.Must(planner.New(planner.Spec{Grid: axis, Halo: 6})).Chunk(0)), stencil)
		var pieces [][]int
		for chunk, err := range testenv.Must(planner.Uniform(axis, 37, stencil.Outer, planner.Vertex)).Chunks() {
			pieces = append(pieces, neighborhoods(testenv.Must(chunk, err), stencil)...)
		}
		if !slices.EqualFunc(whole, pieces, slices.Equal) {
			t.Errorf("%+v differs between chunkings", stencil)
		}
	}
}

func TestStencilWiderThanTheHaloIsRefused(t *testing.T) {
	plan := testenv.Must(planner.Uniform(planner.WholeAxis(tilingOf(t, "nested", 3)), 64, 1, planner.Vertex))
	_, err := testenv.Must(plan.Chunk(0)).CellTile().Neighborhoods(planner.Disc(2))
	testenv.WantError(t, err, "reaches 2 rings, but the plan's halo has width 1")
}

// counted counts the cells whose neighbours are asked for, at every level.
type counted struct {
	planner.Hierarchy
	asked *atomic.Int64
}

func (c counted) Neighbors(table []int, first int, connectivity planner.Connectivity) {
	c.asked.Add(int64(len(table) / c.Degree(connectivity)))
	c.Hierarchy.Neighbors(table, first, connectivity)
}

func (c counted) Coarser() planner.Hierarchy {
	if coarser := c.Hierarchy.Coarser(); coarser != nil {
		return counted{coarser, c.asked}
	}
	return nil
}

func countedAxis(t *testing.T, level int) (*planner.CellAxis, *atomic.Int64) {
	asked := new(atomic.Int64)
	return planner.WholeAxis(counted{tilingOf(t, "nested", level).(planner.Hierarchy), asked}), asked
}

func TestPlanningFollowsTheBoundaryOnceForAllLevels(t *testing.T) {
	axis, asked := countedAxis(t, 12)
	stored := nd.RegularGrid([]int{1_000_000, axis.Len()}, []int{1, 1 << 18})
	plan := testenv.Must(planner.New(planner.Spec{Grid: axis, Stored: stored, Halo: 1}))
	i, _ := plan.Find("999999.100")
	if pieces := plan.Split(1000); plan.Len() != 768_000_000 || len(pieces) != 1000 || asked.Load() != 0 {
		t.Fatalf("a plan of %d chunks asked about %d cells before any was wanted", plan.Len(), asked.Load())
	}
	const side = 512
	if got := testenv.Must(plan.Chunk(i)).HaloCells(); got != 4*side+4 {
		t.Errorf("got %d halo cells round a square of %d", got, side)
	}
	first := asked.Load()
	if first > 16*side {
		t.Errorf("asked about %d cells for a boundary of %d", first, 4*side)
	}
	testenv.Must(plan.Chunk(100))
	if asked.Load() != first {
		t.Error("another time level planned the halo again")
	}
}

func TestWideHalosAreRefusedEarly(t *testing.T) {
	axis, asked := countedAxis(t, 20)
	_, err := planner.Uniform(axis, 1<<18, planner.MaxRings+1, planner.Vertex)
	testenv.WantError(t, err, "over the limit of 512 rings")
	_, err = planner.New(planner.Spec{Grid: axis})
	testenv.WantError(t, err, "over the limit of 134217728 along a cell axis")

	_, err = testenv.Must(planner.Uniform(axis, 1<<24, planner.MaxRings, planner.Vertex)).Chunk(5)
	if testenv.WantError(t, err, "cells around this chunk"); asked.Load() > 200_000 {
		t.Errorf("the refusal came after %d cells", asked.Load())
	}

	// Scattered cells each grow a disc of their own.
	builder := planner.NewAxisBuilder(tilingOf(t, "nested", 20))
	for i := range 2000 {
		_ = builder.AddCells(nd.Range{Start: i << 30, Stop: i<<30 + 1})
	}
	_, err = testenv.Must(planner.Uniform(testenv.Must(builder.Axis()), 1000, planner.MaxRings, planner.Vertex)).Chunk(0)
	if testenv.WantError(t, err, "chunk 0: a halo of width 512 is over the limit"); !errors.Is(err, planner.ErrLimit) {
		t.Errorf("%v is no ErrLimit", err)
	}
}

func TestHaloWiderThanTheGlobe(t *testing.T) {
	axis := planner.WholeAxis(tilingOf(t, "nested", 4))
	chunk := testenv.Must(testenv.Must(planner.Uniform(axis, 100, planner.MaxRings, planner.Edge)).Chunk(3))
	if got := chunk.Shape()[0]; got != axis.Len() {
		t.Errorf("got %d of %d cells", got, axis.Len())
	}
}

func TestBadRangesAreRefused(t *testing.T) {
	builder := planner.NewAxisBuilder(tilingOf(t, "nested", 1))
	testenv.WantError(t, builder.AddCells(nd.Range{Start: 40, Stop: 49}), "not among the grid's 48")
	testenv.WantError(t, builder.AddCells(nd.Range{Start: 9, Stop: 3}), "not among the grid's 48")
	_, _ = builder.AddCells(nd.Range{Stop: 20}), builder.AddCells(nd.Range{Start: 10, Stop: 12})
	testenv.WantError(t, builder.AddCells(nd.Range{Stop: 48}), "the ranges overlap")
	_, err := builder.Axis()
	testenv.WantError(t, err, "cell id 10 is repeated, at indices 10 and 20")
}

func BenchmarkHalo(b *testing.B) {
	for _, name := range gridNames {
		b.Run(name, func(b *testing.B) {
			tiling := tilingOf(b, name, 12)
			for b.Loop() {
				testenv.Must(testenv.Must(planner.Uniform(planner.WholeAxis(tiling), 1<<18, 1, planner.Vertex)).Chunk(100))
			}
		})
	}
}

func BenchmarkNeighborhoods(b *testing.B) {
	for _, name := range gridNames {
		for k := 1; k <= 2; k++ {
			b.Run(fmt.Sprint(name, "/disc", k), func(b *testing.B) {
				const length = 1 << 18
				tile := testenv.Must(testenv.Must(planner.Uniform(planner.WholeAxis(tilingOf(b, name, 10)), length, k, planner.Vertex)).Chunk(10)).CellTile()
				cells := 0
				for b.Loop() {
					for batch := range testenv.Must(tile.Neighborhoods(planner.Disc(k))) {
						cells += batch.Len()
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(cells), "ns/cell")
			})
		}
	}
}
