package focal

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/planner/healpix"
	"github.com/halofs/halofs/planner/raster"
)

// Which cells take a shortcut depends on the chunks, so each must give the bits of the plain kernel.
func TestShortcutsGiveThePlainKernelsBits(t *testing.T) {
	defer func(was bool) { hasVectors = was }(hasVectors)
	vectors := hasVectors
	flat, _ := raster.New(raster.Axis{Len: 9}, raster.Axis{Len: 75, Period: 75})
	sphere, _ := healpix.New(healpix.Options{Level: 4})
	patterned, _ := healpix.New(healpix.Options{Level: 7})
	odd := []float32{float32(math.NaN()), float32(math.Inf(1)), float32(math.Inf(-1)), math.MaxFloat32, 1e-44}
	r := rand.New(rand.NewPCG(1, 1))
	for round := range 126 {
		grid, length := []planner.Grid{flat, planner.WholeAxis(sphere)}[round%2], 1000
		stencil, connectivity := planner.Disc(r.IntN(3)), planner.Connectivity(r.IntN(2))
		if round >= 96 {
			grid, length, stencil, connectivity = planner.WholeAxis(patterned), 20000, planner.Disc(1), planner.Vertex
		}
		plan, _ := planner.Uniform(grid, length, 2, connectivity)
		chunk, _ := plan.Chunk(round % plan.Len())
		tile := make([]float32, nd.Cells(chunk.Shape()))
		for i := range tile {
			if tile[i] = float32(r.NormFloat64()); round%3 == 0 {
				tile[i] *= 0 // zeros of both signs
			}
			if r.IntN(100) == 0 {
				tile[i] = odd[r.IntN(len(odd))]
			}
		}
		frame, _ := NewFrame(plan, chunk, stencil)
		kernel, dtype := []func(bool) Kernel{Sum, Mean}[r.IntN(2)](r.IntN(2) == 0), []array.DType{array.Float32, array.Float64}[r.IntN(2)]
		apply := func(k Kernel, withVectors bool) []byte {
			hasVectors = withVectors
			planes, out := make([]float64, frame.Len()), make([]byte, chunk.Owned.Cells()*dtype.Size)
			frame.Load(planes, array.BytesOf(tile), array.Float32, plan.Spec().Space)
			if err := frame.Apply(t.Context(), k, planes, out, dtype); err != nil {
				t.Fatal(err)
			}
			return out
		}
		want := apply(Kernel{Cell: kernel.Cell}, false)
		if !bytes.Equal(apply(kernel, false), want) || !bytes.Equal(apply(kernel, vectors), want) {
			t.Fatalf("round %d on %s: a shortcut gives other bits", round, grid.Name())
		}
	}
}
