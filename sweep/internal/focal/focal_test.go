package focal

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/planner/healpix"
	"github.com/halofs/halofs/planner/raster"
)

var statistics = map[string]func(*Window) Kernel{
	"sum": Sum, "count": Count, "mean": Mean, "min": Min, "max": Max, "maxdiff": MaxDiff, "std": Std, "tri": Ruggedness, "median": Median,
}

// plainly computes a statistic cell by cell.
func plainly(name string, w *Window) Kernel {
	return PerCell(false, 0, func(p *Patch) func(*Hood) float64 {
		var values []float64
		return func(h *Hood) float64 {
			centre := p.Values[h.At]
			if values = values[:0]; w.hasCentre {
				values = append(values, centre)
			}
			for _, offset := range h.Neighbors {
				values = append(values, p.Values[h.Base+int(offset)])
			}
			values = slices.DeleteFunc(values, math.IsNaN)
			var sum, shifts, squares, largest float64
			n := float64(len(values))
			for _, value := range values {
				sum, shifts, squares = sum+value, shifts+(value-values[0]), squares+(value-centre)*(value-centre)
				if value != centre {
					largest = max(largest, math.Abs(value-centre))
				}
			}
			switch {
			case name == "sum":
				return sum
			case name == "count":
				return n
			case name == "maxdiff":
				return largest
			case name == "tri" && n > 0 && math.IsInf(squares, 0):
				return nan
			case name == "tri":
				return math.Sqrt(squares)
			case n == 0:
				return nan
			case name == "min":
				return slices.Min(values)
			case name == "max":
				return slices.Max(values)
			case name == "mean":
				return sum / n
			case name == "median":
				slices.Sort(values)
				return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
			}
			squares = 0
			for _, value := range values {
				squares += (value - values[0] - shifts/n) * (value - values[0] - shifts/n)
			}
			return math.Sqrt(squares / n)
		}
	})
}

// randomCells has missing cells, infinities, outliers and zeros of both signs, or a large offset, or none of them.
func randomCells(r *rand.Rand, shape []int) Input {
	values, odd := make([]float64, nd.Cells(shape)), []float64{math.Inf(1), math.Inf(-1), 1e30, 0, math.Copysign(0, -1)}
	offset, missing, oddShare := []float64{0, 0, 1e9}[r.IntN(3)], []float64{0, 0.001, 0.4}[r.IntN(3)], []float64{0, 0.001}[r.IntN(2)]
	for i := range values {
		if values[i] = offset + 20*r.NormFloat64(); r.Float64() < missing {
			values[i] = nan
		} else if r.Float64() < oddShare {
			values[i] = odd[r.IntN(len(odd))]
		}
	}
	in := Input{Cells: array.BytesOf(values), DType: array.Float64, Dims: nd.Runs{{Stop: len(shape)}}.Indices(), Missing: nan}
	singles, shorts := make([]float32, len(values)), make([]int16, len(values))
	for i, value := range values {
		if singles[i], shorts[i] = float32(value), -999; !math.IsNaN(value) {
			shorts[i] = int16(r.IntN(50) - 10)
		}
	}
	switch r.IntN(3) {
	case 0:
		in.Cells, in.DType = array.BytesOf(singles), array.Float32
	case 1:
		in.Cells, in.DType, in.Missing = array.BytesOf(shorts), array.Int16, -999
	}
	return in
}

// sweep computes a whole array in tiles of some shape.
func sweep(t *testing.T, spec planner.Spec, tile []int, w *Window, k func() Kernel, in Input) []float64 {
	t.Helper()
	whole := nd.Whole(spec.Stored.Shape())
	spec.Tiles = nd.RegularGrid(whole.Shape(), tile)
	plan, err := planner.New(spec)
	if err != nil {
		t.Fatal(err)
	}
	all := make([]float64, whole.Cells())
	for i := range plan.Len() {
		chunk, _ := plan.Chunk(i)
		part, out := in, make([]byte, 8*chunk.Owned.Cells())
		part.Cells = make([]byte, nd.Cells(chunk.Shape())*in.DType.Size)
		nd.Pick(part.Cells, chunk.Cells, in.Cells, whole, in.DType.Size)
		if err := k().Apply(t.Context(), w, chunk, part, out, array.Float64); err != nil {
			t.Fatal(err)
		}
		nd.Copy(array.BytesOf(all), whole, out, chunk.Owned, 8)
	}
	return all
}

// sameBits returns a kernel's result, if other tiles and plain loops give the same.
func sameBits(t *testing.T, r *rand.Rand, about string, spec planner.Spec, w *Window, k func() Kernel, in Input) []float64 {
	t.Helper()
	defer func(narrow, wide bool) { hasVectors, hasWideVectors = narrow, wide }(hasVectors, hasWideVectors)
	got := sweep(t, spec, spec.Stored.Shape(), w, k, in)
	hasWideVectors = false
	for _, hasVectors = range []bool{hasVectors, false} {
		tile := spec.Stored.Shape()
		for d, length := range tile {
			tile[d] = 1 + length/4 + r.IntN(length)
		}
		if !bytes.Equal(array.BytesOf(sweep(t, spec, tile, w, k, in)), array.BytesOf(got)) {
			t.Fatalf("%s: tiles of %v give other bits, with vectors %t", about, tile, hasVectors)
		}
	}
	return got
}

func TestFloat32IsTheRoundedFloat64(t *testing.T) {
	defer func(was bool) { hasVectors = was }(hasVectors)
	for round, canUseVectors := 0, hasVectors; round < 40; round++ {
		r := rand.New(rand.NewPCG(5, uint64(round)))
		spec := []func(*testing.T, *rand.Rand) planner.Spec{randomRaster, randomRaster, randomCellAxis}[round%3](t, r)
		w, _ := NewWindow(spec, planner.Disc(spec.Halo), true)
		k, in := []Kernel{Mean(w), Max(w)}[round%2], randomCells(r, spec.Stored.Shape())
		want := sweep(t, spec, spec.Stored.Shape(), w, func() Kernel { return k }, in)
		plan, _ := planner.New(spec)
		chunk, _ := plan.Chunk(0)
		part, got := in, make([]float32, len(want))
		part.Cells, hasVectors = make([]byte, nd.Cells(chunk.Shape())*in.DType.Size), canUseVectors && round%4 < 2
		nd.Pick(part.Cells, chunk.Cells, in.Cells, nd.Whole(spec.Stored.Shape()), in.DType.Size)
		if err := k.Apply(t.Context(), w, chunk, part, array.BytesOf(got), array.Float32); err != nil {
			t.Fatal(err)
		}
		for i := range want {
			if math.Float32bits(got[i]) != math.Float32bits(float32(want[i])) {
				t.Fatalf("round %d: cell %d is %v, want %v", round, i, got[i], want[i])
			}
		}
	}
}

func wantNear(t *testing.T, about string, got, want []float64, slack float64) {
	t.Helper()
	for i := range got {
		if got[i] != want[i] && !(math.Abs(got[i]-want[i]) <= 1e-12*math.Abs(want[i])+slack) && !(math.IsNaN(got[i]) && math.IsNaN(want[i])) {
			t.Fatalf("%s: cell %d is %v, want %v", about, i, got[i], want[i])
		}
	}
}

func specOf(t *testing.T, grid planner.Grid, space, shape []int, halo int) planner.Spec {
	plan, err := planner.New(planner.Spec{Grid: grid, Space: space, Stored: nd.RegularGrid(shape, shape), Halo: halo})
	if err != nil {
		t.Fatal(err)
	}
	return plan.Spec()
}

// randomRaster is wide enough for several patches, or has levels, in any order of dimensions.
func randomRaster(t *testing.T, r *rand.Rand) planner.Spec {
	shape, space, halo := []int{1 + r.IntN(40), 1 + r.IntN(50)}, []int{0, 1}, r.IntN(12)
	var along []int
	switch r.IntN(8) {
	case 0:
		shape, halo = []int{60, 800}, r.IntN(3)
	case 1:
		shape, halo = []int{6, 150}, 60
	case 2, 3:
		shape, space, halo, along = []int{14, 9, 11, 12}, r.Perm(4)[:2], r.IntN(3), make([]int, 4)
		for d := range along {
			if !slices.Contains(space, d) {
				shape[d], along[d] = 1+r.IntN(shape[d]), []int{0, 1, 5 - 2*halo}[r.IntN(3)]
			}
		}
	}
	columns := shape[space[1]]
	grid, _ := raster.New(raster.Axis{Len: shape[space[0]]}, raster.Axis{Len: columns, Period: columns * r.IntN(2)})
	spec := specOf(t, grid, space, shape, halo)
	spec.Along, spec.Pad, spec.Connectivity = along, []planner.Pad{planner.Clip, planner.PadReflect}[r.IntN(2)], planner.Connectivity(r.IntN(2))
	if halo > 20 {
		spec.Pad = planner.Clip
	}
	return spec
}

func randomCellAxis(t *testing.T, r *rand.Rand) planner.Spec {
	level, levels, halo := 2, 1+r.IntN(19), r.IntN(4)
	if r.IntN(10) == 0 {
		level, levels, halo = 7, 1+r.IntN(2), 1 // large enough for square tables
	}
	sphere, _ := healpix.New(healpix.Options{Level: level})
	axis := planner.WholeAxis(sphere)
	shape, space, along := []int{levels, axis.Len()}, []int{1}, []int{[]int{0, 0, 1, 4}[r.IntN(4)], 0}
	if r.IntN(4) == 0 {
		shape, space, along = []int{shape[1], shape[0]}, []int{0}, []int{0, along[0]}
	}
	spec := specOf(t, axis, space, shape, halo)
	spec.Along, spec.Connectivity = along, planner.Connectivity(r.IntN(4)/3)
	return spec
}

func TestStatisticsAreThePlainOnesHoweverTheyAreCut(t *testing.T) {
	for name, statistic := range statistics {
		for round := range 32 {
			r := rand.New(rand.NewPCG(uint64(round), uint64(name[1])<<8|uint64(len(name))))
			spec := []func(*testing.T, *rand.Rand) planner.Spec{randomRaster, randomRaster, randomRaster, randomCellAxis}[round%4](t, r)
			stencil, isDisc := planner.Disc(spec.Halo), spec.Halo == 0 || r.IntN(3) > 0
			if !isDisc {
				stencil = planner.Ring(spec.Halo)
			}
			w, err := NewWindow(spec, stencil, isDisc)
			if err != nil {
				t.Fatal(err)
			}
			in, shape := randomCells(r, spec.Stored.Shape()), spec.Stored.Shape()
			about := fmt.Sprintf("%s, round %d: %v of %s %v, along %v", name, round, stencil, in.DType, shape, spec.Along)
			got := sameBits(t, r, about, spec, w, func() Kernel { return statistic(w) }, in)
			wantNear(t, about, got, sweep(t, spec, shape, w, func() Kernel { return plainly(name, w) }, in), 1e-10)
		}
	}
}

// The values of these are held to SciPy and GDAL in integration/sweeps.
func TestWeightsAndTerrainsGiveTheSameBitsHoweverTheyAreCut(t *testing.T) {
	for round := range 80 {
		r := rand.New(rand.NewPCG(2, uint64(round)))
		spec := randomRaster(t, r)
		if round%5 > 1 {
			spec.Halo, spec.Along = min(spec.Halo, 2), nil
		}
		spec.Halo = min(spec.Halo, 35)
		reach := make(nd.Box, len(spec.Stored))
		for d := range reach {
			reach[d] = nd.Range{Start: -spec.Width(d), Stop: spec.Width(d) + 1}
		}
		box, weights := NewBox(spec, reach), make([]float64, reach.Cells())
		for i := range weights {
			weights[i] = float64(1 + i%reach[len(reach)-1].Len() + round%2*r.IntN(3))
		}
		disc, _ := NewWindow(spec, planner.Disc(spec.Halo), true)
		surface := Surface{Sphere: round%2 == 0, Transform: &[6]float64{0, 0.01, 0, 50, 0, -0.02}, Rise: 1}
		kernel := func() Kernel {
			return []Kernel{Gaussian(box, 2.5), Weighted(box, weights), Slope(surface), Aspect(surface), Hillshade(surface, 10, 30)}[round%5]
		}
		sameBits(t, r, fmt.Sprint("round ", round), spec, []*Window{box, box, disc, disc, disc}[round%5], kernel, randomCells(r, spec.Stored.Shape()))
	}
}

// Sums of squares would leave no digit of some of these windows, and enough of others.
func TestStdKeepsTheDigitsOfFloat32(t *testing.T) {
	grid, _ := raster.New(raster.Axis{Len: 40}, raster.Axis{Len: 400})
	spec, r := specOf(t, grid, nil, grid.Shape(), 9), rand.New(rand.NewPCG(4, 4))
	w, _ := NewWindow(spec, planner.Disc(9), true)
	cells := make([]float32, 40*400)
	for i := range cells {
		cells[i] = float32(1e6 + math.Pow(1.03, float64(i%400-100))*r.NormFloat64())
	}
	plan, _ := planner.New(spec)
	chunk, _ := plan.Chunk(0)
	in, got := Input{array.BytesOf(cells), array.Float32, []int{0, 1}, nan}, make([]float32, len(cells))
	if err := Std(w).Apply(t.Context(), w, chunk, in, array.BytesOf(got), array.Float32); err != nil {
		t.Fatal(err)
	}
	for i, want := range sweep(t, spec, grid.Shape(), w, func() Kernel { return plainly("std", w) }, in) {
		if !(math.Abs(float64(got[i])-want) <= want/(1<<23)) {
			t.Fatalf("cell %d is %v, want %v", i, got[i], want)
		}
	}
}

func TestAnglesAreThoseOfAtan2(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	y, x := []float64{0, 0, 1, -1, 1, math.Inf(1), nan, 1}, []float64{1, -1, 0, 0, 1, 1, 1, nan}
	for range 9999 {
		y, x = append(y, r.NormFloat64()), append(x, r.NormFloat64()*math.Exp(r.NormFloat64()))
	}
	got, want := make([]float64, len(y)), make([]float64, len(y))
	for i := range want {
		if want[i] = math.Atan2(y[i], x[i]) / radians; want[i] < 0 {
			want[i] += 360
		}
	}
	angles(got, y, x)
	wantNear(t, "angles", got, want, 0)
}

func TestWindowsAreFewBlocks(t *testing.T) {
	grid, _ := raster.New(raster.Axis{Len: 999}, raster.Axis{Len: 999})
	spec := specOf(t, grid, nil, grid.Shape(), MaxRadius)
	for spec.Connectivity = range planner.Connectivity(2) {
		for _, stencil := range []planner.Stencil{planner.Disc(MaxRadius), planner.Ring(MaxRadius)} {
			if w, _ := NewWindow(spec, stencil, stencil.Inner == 1); len(w.blocks) > 4 {
				t.Errorf("%v by %s takes %d blocks", stencil, spec.Connectivity, len(w.blocks))
			}
		}
	}
}
