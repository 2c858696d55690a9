package sweep

import (
	"context"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

func TestPassHoldsFewRowsOfChunksWhateverTheBudget(t *testing.T) {
	const side, rows, columns = 64, 30, 5
	chunks := nd.RegularGrid([]int{rows * side, columns * side}, []int{side, side})
	z := array.FromCells("z", []string{"y", "x"}, array.Uint8, chunks, nil, make([]byte, rows*columns*side*side))
	ds, _ := dataset.New(t.Context(), "test", array.OneGroup(nil, z), dataset.Options{})
	s, _ := New(ds, "z", Options{Workers: 1, Memory: 1 << 30})
	plan, _ := s.Plan(t.Context(), 1)
	inputs, _ := s.inputs(nil)
	r, err := s.newRun(plan, inputs, workspace{perCell: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer r.reader.Cache().Close()
	err = r.forEach(t.Context(), skipNone, func(ctx context.Context, chunk *planner.Chunk, _ turn) error {
		_, err := r.read(ctx, inputs[0], chunk)
		return err
	})
	if stats := r.reader.Cache().Stats(); err != nil || stats.Resident != 0 || stats.PeakResident > 3*columns*side*side {
		t.Errorf("got %v and %+v, want at most three rows of chunks held, and none at the end", err, stats)
	}
}
