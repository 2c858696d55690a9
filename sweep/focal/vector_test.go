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
	axis := planner.WholeAxis(sphere)
	odd := []float32{float32(math.NaN()), float32(math.Inf(1)), float32(math.Inf(-1)), math.MaxFloat32, 1e-44}
	r := rand.New(rand.NewPCG(1, 1))
	for round := range 96 {
		grid := []planner.Grid{flat, axis}[round%2]
		plan, _ := planner.Uniform(grid, 1000, 2, planner.Connectivity(r.IntN(2)))
		chunk, _ := plan.Chunk(0)
		tile := make([]float32, nd.Cells(chunk.Shape()))
		for i := range tile {
			if tile[i] = float32(r.NormFloat64()); round%3 == 0 {
				tile[i] *= 0 // zeros of both signs
			}
			if r.IntN(100) == 0 {
				tile[i] = odd[r.IntN(len(odd))]
			}
		}
		frame, _ := NewFrame(plan, chunk, planner.Disc(r.IntN(3)))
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
