package sweep_test

import (
	"fmt"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/sweep"
)

func TestCallbacksSeeNoDataAndInvalidCellsAsMissing(t *testing.T) {
	grid, attrs := nd.RegularGrid([]int{1, 4}, []int{1, 4}), array.Attrs{{Name: "valid_max", Value: int16(50)}}
	z := array.FromCells("z", []string{"y", "x"}, array.Int16, grid, attrs, array.BytesOf([]int16{-32767, 2, 3, 99}))
	z.NoData = array.BytesOf([]int16{-32767})
	for ignore, want := range map[bool]string{false: "<i2 [NaN 2 3 NaN] [NaN 1 1 NaN]", true: "<i2 [-32767 2 3 99] [1 2 2 1]"} {
		s := testenv.Must(sweep.New(open(dataset.Options{IgnoreValidRange: ignore}, z), "z", sweep.Options{}))
		var got string
		testenv.Check(t, s.ForEachChunk(t.Context(), testenv.Must(s.Plan(t.Context(), 1)), func(c *sweep.Cube) error {
			got = fmt.Sprint(c.Values.DType, " ", c.Values.Floats())
			return nil
		}))
		var counts sweep.Memory
		count := func(_ *sweep.Cell, _ float64, neighbors []float64) float64 { return float64(len(neighbors)) }
		testenv.Check(t, s.MapNeighbors(t.Context(), &counts, sweep.Neighbors{Kernel: count, Stencil: sweep.Disc(1)}))
		if got += fmt.Sprint(" ", counts.Floats()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
