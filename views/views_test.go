package views

import (
	"testing"
	"time"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

// noPages stands for a kernel that has forgotten the file.
type noPages struct{}

func (noPages) Drop(int64, int64)   {}
func (noPages) Store(int64, []byte) {}

type liveProcess struct{}

func (liveProcess) Alive() bool { return true }

func (liveProcess) CPUTime() time.Duration { return 0 }

// newSeries has a plain variable U and a packed one V, with levels large enough to be pushed.
func newSeries(t *testing.T) *Tree {
	dims, shape := []string{"time", "y", "x"}, []int{4, 600, 900}
	chunks, cells := nd.RegularGrid(shape, []int{1, 200, 250}), nd.Cells(shape)
	source := array.OneGroup(nil,
		array.FromCells("time", dims[:1], array.Float64, nd.Grid{nd.Regular(4, 4)},
			array.Attrs{{Name: "units", Value: "days since 2021-03-01"}}, array.BytesOf([]float64{0, 1, 2, 3})),
		array.FromCells("U", dims, array.Float32, chunks, nil, make([]byte, 4*cells)),
		array.FromCells("V", dims, array.Int16, chunks, array.Attrs{{Name: "scale_factor", Value: 0.5}}, make([]byte, 2*cells)),
	)
	ds := testenv.Must(dataset.New(t.Context(), "test", source, dataset.Options{}))
	views := testenv.Must(New(t.Context(), ds, Options{Memory: 1 << 30, Prefetch: 1}))
	t.Cleanup(views.Close)
	return views
}

func TestAReadOfResidentDataAllocatesNothing(t *testing.T) {
	if testenv.Race() {
		t.Skip("the race detector empties pools at random")
	}
	opener := tree.Opener{Pages: noPages{}, Process: func() tree.Process { return liveProcess{} }}
	open := func(t *testing.T, views *Tree, path string) tree.Handle {
		file := testenv.Must(testenv.Must(tree.Walk(t.Context(), views.Root(), path)).(tree.File).Open(t.Context(), opener))
		t.Cleanup(func() { file.Close() })
		return file
	}
	// Where in each file to read, as a share of its size: within levels 0 and 1, and within one chunk of a chunked file.
	for path, place := range map[string]float64{
		"time/U.npy": 0.35, "time/V.npy": 0.1, "time/series.nc": 0.356, "time/levels/000001.nc": 0.565,
		"time/series.zarr/U/1.0.0": 0.5, "time/at/2021-03-01T06:00/interpolated.nc": 0.39,
		"halo/1/U/1.1.1.npy": 0.5, "halo/1/V/1.1.1.npy": 0.5, "halo/1/U,V/1.1.1.nc": 0.99, "halo/1/V/1.1.1.tif": 0.5,
	} {
		t.Run(path, func(t *testing.T) {
			views, ctx := newSeries(t), t.Context()
			// A clock that has moved has levels ahead of it to think of.
			testenv.Must(tree.ReadAll(ctx, open(t, views, "time/levels/000000.nc")))
			testenv.Must(tree.ReadAll(ctx, open(t, views, "time/levels/000001.nc")))
			file := open(t, views, path)
			offset := int64(place*float64(file.Size())) &^ 4095
			for _, length := range []int64{4096, 128 << 10, 10_001} { // The last ends within a cell.
				dst := make([]byte, min(length, file.Size()-offset))
				read := func() { testenv.Check(t, file.ReadAt(ctx, dst, offset)) }
				read()
				views.cache.Settle()
				hits := views.cache.Stats().Hits
				if n := testing.AllocsPerRun(100, read); n > 0 {
					t.Errorf("%v allocations to read %d bytes", n, len(dst))
				}
				if views.cache.Stats().Hits == hits {
					t.Errorf("the %d bytes at %d hold no cells", len(dst), offset)
				}
			}
		})
	}
}
