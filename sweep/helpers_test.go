package sweep_test

import (
	"context"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/sweep"
)

func floats(name, dims string, chunks nd.Grid, values []float64, attrs ...array.Attr) *array.Array {
	return array.FromCells(name, strings.Fields(dims), array.Float64, chunks, attrs, array.BytesOf(values))
}

func coordinate(name, units string, n int, first, step float64) *array.Array {
	values := make([]float64, n)
	for i := range values {
		values[i] = first + float64(i)*step
	}
	return floats(name, name, nd.RegularGrid([]int{n}, []int{n}), values, array.Attr{Name: "units", Value: units})
}

func open(options dataset.Options, arrays ...*array.Array) *dataset.Dataset {
	return testenv.Must(dataset.New(context.Background(), "test", array.OneGroup(nil, arrays...), options))
}

func counting(n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = float64(i)
	}
	return values
}

// noise has a share of missing cells.
func noise(r *rand.Rand, n int, missing float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		if values[i] = 100 * r.NormFloat64(); r.Float64() < missing {
			values[i] = math.NaN()
		}
	}
	return values
}

func randomGrid(r *rand.Rand, shape []int) nd.Grid {
	grid := make(nd.Grid, len(shape))
	for d, length := range shape {
		var lengths []int
		for left := length; left > 0; left -= lengths[len(lengths)-1] {
			lengths = append(lengths, min(left, 1+r.IntN(1+length/2)))
		}
		if grid[d] = nd.Irregular(lengths); r.IntN(2) == 0 {
			grid[d] = nd.Regular(length, 1+length/8+r.IntN(length))
		}
	}
	return grid
}

func readResult(t *testing.T, path, name string) (*dataset.Variable, sweep.Block) {
	t.Helper()
	ds, err := dataset.Open(t.Context(), path, dataset.Options{})
	testenv.Check(t, err)
	t.Cleanup(func() { ds.Close() })
	v := testenv.Must(ds.Variable(name))
	return v, sweep.Block{Dims: v.Dims, Shape: v.Shape(), DType: v.DType, Cells: testenv.Must(v.ReadAll(t.Context()))}
}

func near(got, want, tolerance float64) bool {
	return math.IsNaN(got) && math.IsNaN(want) || math.Abs(got-want) <= tolerance*(1+math.Abs(want))
}
