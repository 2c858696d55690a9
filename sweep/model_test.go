package sweep_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep"
	"github.com/halofs/halofs/views/space"
)

// statistic is the slow and obvious form of a kernel.
func statistic(kernel string, centre float64, neighbors []float64, withCentre bool) float64 {
	values := slices.DeleteFunc(slices.Clone(neighbors), math.IsNaN)
	if withCentre {
		values = append(values, centre)
	}
	var sum, squares, largest, rugged float64
	n := float64(len(values))
	for _, value := range values {
		sum, largest, rugged = sum+value, max(largest, math.Abs(value-centre)), math.Hypot(rugged, value-centre)
	}
	for _, value := range values {
		squares += math.Pow(value-sum/n, 2)
	}
	results := map[string]float64{
		"sum": sum, "count": n, "mean": sum / n, "std": math.Sqrt(squares / n), "maxdiff": largest, "min": math.NaN(), "max": math.NaN(),
		"median": math.NaN(), "tri": rugged,
	}
	if n > 0 {
		slices.Sort(values)
		results["min"], results["max"], results["median"] = values[0], values[len(values)-1], (values[(len(values)-1)/2]+values[len(values)/2])/2
	}
	if math.IsNaN(centre) {
		return centre
	}
	return results[kernel]
}

// trial is one kernel on one grid, to be computed in many ways.
type trial struct {
	kernel       string
	radius       int
	isRing       bool
	connectivity planner.Connectivity
}

var withStencils = slices.DeleteFunc(sweep.Builtins(), func(name string) bool { return name == "gaussian" || name == "convolve" })

func randomTrial(r *rand.Rand, round int) trial {
	c := trial{withStencils[round%len(withStencils)], r.IntN(4), r.IntN(3) == 0, planner.Connectivity(r.IntN(2))}
	c.isRing = c.isRing && c.radius > 0
	return c
}

// run cuts the work up at random, and runs the pieces at once.
func (c trial) run(t *testing.T, r *rand.Rand, ds *dataset.Dataset, toZarr bool) sweep.Block {
	stencil := sweep.Disc(c.radius)
	if c.isRing {
		stencil = sweep.Ring(c.radius)
	}
	s := testenv.Must(sweep.New(ds, "z", sweep.Options{Workers: 1 + r.IntN(4), Space: space.Options{Connectivity: c.connectivity}}))
	plan := testenv.Must(s.Plan(t.Context(), stencil.Halo()+r.IntN(2)))
	plan = testenv.Must(plan.Reorder(r.Perm(plan.Len())))
	var memory sweep.Memory
	folder := &sweep.Zarr{Path: filepath.Join(t.TempDir(), "out.zarr"), Format: 2 + r.IntN(2)}
	var dst sweep.Destination = &memory
	if toZarr {
		dst = folder
	}
	var pieces errgroup.Group
	for _, piece := range plan.Split(1 + r.IntN(5)) {
		pieces.Go(func() error { return s.MapBuiltin(t.Context(), dst, c.kernel, stencil, piece) })
	}
	testenv.Check(t, pieces.Wait())
	if toZarr {
		_, memory.Block = readResult(t, folder.Path, "z")
	}
	return memory.Block
}

func TestRastersMatchTheModelHoweverTheyAreCut(t *testing.T) {
	for round := range 160 {
		r := rand.New(rand.NewPCG(1, uint64(round)))
		c := randomTrial(r, round)
		rows, period, repeated, wraps := 2+r.IntN(9), 4+r.IntN(9), r.IntN(3), r.IntN(2) == 0
		dims := [][]string{{"lat", "lon"}, {"band", "lat", "lon"}, {"lon", "band", "lat"}, {"lat", "lon", "band"}}[r.IntN(4)]
		y, x := slices.Index(dims, "lat"), slices.Index(dims, "lon")
		shape := slices.Repeat([]int{3}, len(dims))
		shape[y], shape[x] = rows, period+repeated
		values, step := noise(r, nd.Cells(shape), []float64{0, 0.3}[r.IntN(2)]), 1.0
		if wraps {
			step = 360 / float64(period)
			for index := range nd.Whole(shape).Indices() {
				first := slices.Clone(index)
				first[x] %= period
				values[nd.Ravel(index, shape)] = values[nd.Ravel(first, shape)]
			}
		}
		source := func() *dataset.Dataset {
			return open(dataset.Options{}, array.FromCells("z", dims, array.Float64, randomGrid(r, shape), nil, array.BytesOf(values)),
				coordinate("lat", "degrees_north", rows, -40, 9), coordinate("lon", "degrees_east", shape[x], 0, step))
		}
		name := fmt.Sprintf("round %d: %+v on %v %v, wrapping %t", round, c, dims, shape, wraps)
		got := c.run(t, r, source(), false)
		if again := c.run(t, r, source(), round%3 == 0); !bytes.Equal(again.Cells, got.Cells) {
			t.Fatalf("%s: the bits depend on the chunks", name)
		}
		if slices.Contains([]string{"slope", "aspect", "hillshade"}, c.kernel) {
			continue
		}
		for i, value := range got.Floats() {
			index := nd.Unravel(i, shape)
			var neighbors []float64
			for j, other := range values {
				at := nd.Unravel(j, shape)
				dy, dx := max(at[y]-index[y], index[y]-at[y]), max(at[x]-index[x], index[x]-at[x])
				if wraps {
					dx = min(dx%period, period-dx%period)
				}
				rings := []int{planner.Vertex: max(dx, dy), planner.Edge: dx + dy}[c.connectivity]
				band := slices.Index(dims, "band")
				if (band < 0 || at[band] == index[band]) && (!wraps || at[x] < period) &&
					rings > 0 && (rings == c.radius || rings < c.radius && !c.isRing) {
					neighbors = append(neighbors, other)
				}
			}
			if want := statistic(c.kernel, values[i], neighbors, !c.isRing); !near(value, want, 1e-11) {
				t.Fatalf("%s: cell %v is %v, want %v", name, index, value, want)
			}
		}
	}
}

// The values themselves are held to healpy in integration/sweeps.
func TestCellAxesWithHolesGiveTheSameBitsHoweverTheyAreCut(t *testing.T) {
	for round := range 48 {
		r := rand.New(rand.NewPCG(2, uint64(round)))
		c := randomTrial(r, round)
		ids := r.Perm(12 * 16)[:150]
		if r.IntN(2) == 0 {
			slices.Sort(ids)
		}
		dims, shape := []string{"band", "cells"}, []int{2, len(ids)}
		if r.IntN(2) == 0 {
			slices.Reverse(dims)
			slices.Reverse(shape)
		}
		values := noise(r, nd.Cells(shape), 0.1)
		source := func() *dataset.Dataset {
			return open(dataset.Options{}, array.FromCells("z", dims, array.Float64, randomGrid(r, shape), nil, array.BytesOf(values)), healpixIDs(2, ids))
		}
		if !bytes.Equal(c.run(t, r, source(), false).Cells, c.run(t, r, source(), round%3 == 0).Cells) {
			t.Fatalf("round %d: %+v: the bits depend on the chunks", round, c)
		}
	}
}

func healpixIDs(level int, ids []int) *array.Array {
	cells := make([]int64, len(ids))
	for i, id := range ids {
		cells[i] = int64(id)
	}
	attrs := array.Attrs{{Name: "grid_name", Value: "healpix"}, {Name: "level", Value: int64(level)}, {Name: "indexing_scheme", Value: "nested"}}
	return array.FromCells("cell_ids", []string{"cells"}, array.Int64, nd.RegularGrid([]int{len(ids)}, []int{64}), attrs, array.BytesOf(cells))
}

// From level 6 up, large chunks share tables of neighbours between blocks, and small ones cannot.
func TestLargeHEALPixChunksGiveTheBitsOfSmallOnes(t *testing.T) {
	ids := make([]int, 12<<14)
	for i := range ids {
		ids[i] = i
	}
	values := noise(rand.New(rand.NewPCG(3, 3)), len(ids), 0.001)
	for c, stencil := range []sweep.Stencil{sweep.Disc(1), sweep.Disc(1), sweep.Disc(3), sweep.Ring(2)} {
		c := planner.Connectivity(c % 2)
		var results [2]sweep.Memory
		for i, length := range []int{4000, 50000} {
			ds := open(dataset.Options{}, floats("z", "cells", grid(len(ids), length), values), healpixIDs(7, ids))
			s := testenv.Must(sweep.New(ds, "z", sweep.Options{Space: space.Options{Connectivity: c, Chunks: map[string]int{"cells": length}}}))
			testenv.Check(t, s.MapBuiltin(t.Context(), &results[i], "mean", stencil, nil))
		}
		if !bytes.Equal(results[0].Cells, results[1].Cells) {
			t.Errorf("%s by %s: the bits depend on the chunks", stencil, c)
		}
	}
}
