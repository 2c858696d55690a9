package sweep_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/sweep"
)

// hill is a raster of 3 × 4 cells in two chunks. dataset.Open gives the same for a path or a URL.
func hill() *sweep.Sweep {
	dims, shape := []string{"y", "x"}, []int{3, 4}
	elevation := array.FromCells("elevation", dims, array.Float32, nd.RegularGrid(shape, []int{3, 2}), nil,
		array.BytesOf([]float32{1, 2, 2, 1, 2, 9, 5, 2, 1, 2, 2, 1}))
	forest := array.FromCells("forest", dims, array.Uint8, nd.RegularGrid(shape, []int{1, 4}), nil,
		[]byte{1, 1, 0, 0, 1, 0, 0, 0, 1, 1, 0, 0})
	ds, err := dataset.New(context.Background(), "hill", array.OneGroup(nil, elevation, forest), dataset.Options{})
	if err != nil {
		log.Fatal(err)
	}
	s, err := sweep.New(ds, "elevation", sweep.Options{})
	if err != nil {
		log.Fatal(err)
	}
	return s
}

func ExampleSweep_ForEachChunk() {
	ctx, s := context.Background(), hill()
	plan, err := s.Plan(ctx, 1)
	if err != nil {
		log.Fatal(err)
	}
	err = s.ForEachChunk(ctx, plan, func(cube *sweep.Cube) error {
		fmt.Println(cube.Key, "owns columns", cube.Owned[1], "with halo", cube.Halo(1), array.As[float32](cube.Values.Cells))
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 0.0 owns columns {0 2} with halo [2] [1 2 2 2 9 5 1 2 2]
	// 0.1 owns columns {2 4} with halo [1] [2 2 1 9 5 2 2 2 1]
}

// This counts the forested neighbours that lie lower than each cell.
func ExampleSweep_MapNeighbors() {
	var out sweep.Memory
	err := hill().MapNeighbors(context.Background(), &out, sweep.Neighbors{
		Stencil: sweep.Disc(1),
		With:    []string{"forest"},
		Kernel: func(cell *sweep.Cell, value float64, neighbors []float64) (count float64) {
			for j, neighbor := range neighbors {
				if neighbor < value {
					count += cell.With(0, j)
				}
			}
			return count
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(out.Shape, out.Floats())
	// Output: [3 4] [0 1 0 0 2 5 2 0 0 1 0 0]
}

// This sums the cells to the east less those to the west.
func ExampleCube_MapNeighbors() {
	tilt := sweep.Neighbors{Stencil: sweep.Disc(1), Kernel: func(cell *sweep.Cell, _ float64, neighbors []float64) (sum float64) {
		for j, neighbor := range neighbors {
			sum += neighbor * float64(cell.Offset(j)[1])
		}
		return sum
	}}
	var out sweep.Memory
	err := hill().ForEachChunk(context.Background(), nil, func(cube *sweep.Cube) error {
		result, err := cube.MapNeighbors(tilt)
		if err != nil {
			return err
		}
		return cube.Write(&out, result)
	})
	fmt.Println(out.Floats(), err)
	// Output: [11 4 -8 -7 13 5 -9 -9 11 4 -8 -7] <nil>
}

// The pieces of a plan run at once, and the last to finish completes the result.
func ExampleSweep_MapBuiltin() {
	ctx, s := context.Background(), hill()
	folder, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	out := &sweep.Zarr{Path: filepath.Join(folder, "highest.zarr"), Name: "highest"}

	plan, err := s.Plan(ctx, 1)
	if err != nil {
		log.Fatal(err)
	}
	var pieces errgroup.Group
	for _, piece := range plan.Split(2) {
		pieces.Go(func() error { return s.MapBuiltin(ctx, out, "max", sweep.Ring(1), piece) })
	}
	if err := pieces.Wait(); err != nil {
		log.Fatal(err)
	}

	result, err := dataset.Open(ctx, out.Path, dataset.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer result.Close()
	cells, err := result.Variables[0].ReadAll(ctx)
	fmt.Println(result.Variables[0].Name, array.As[float32](cells), err)
	// Output: highest [9 9 9 5 9 5 9 5 9 9 9 5] <nil>
}

func ExampleSweep_MapProgram() {
	var out sweep.Memory
	if err := hill().MapProgram(context.Background(), &out, sweep.Program{Args: []string{"cp", "{in.npy}", "{out.npy}"}}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(out.DType, out.Floats())
	// Output: <f4 [1 2 2 1 2 9 5 2 1 2 2 1]
}
