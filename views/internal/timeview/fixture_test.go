package timeview

import (
	"testing"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/internal/pagecache"
	"github.com/halofs/halofs/views/tree"
)

// fixture is the view of a variable U whose cells hold their own positions.
type fixture struct {
	*testing.T
	*View
	cache *cache.Cache
}

func numbered(name string, dims []string, shape, chunk []int) *array.Array {
	values := make([]int32, nd.Cells(shape))
	for i := range values {
		values[i] = int32(i)
	}
	return array.FromCells(name, dims, array.Int32, nd.RegularGrid(shape, chunk), nil, array.BytesOf(values))
}

func timeCoordinate(name, units string, offsets ...float64) *array.Array {
	chunks := nd.RegularGrid([]int{len(offsets)}, []int{len(offsets)})
	return array.FromCells(name, []string{name}, array.Float64, chunks, array.Attrs{{Name: "units", Value: units}}, array.BytesOf(offsets))
}

func newFixture(t *testing.T, arrays ...*array.Array) *fixture {
	t.Helper()
	ds, err := dataset.New(t.Context(), "test", array.OneGroup(nil, arrays...), dataset.Options{})
	if err != nil {
		t.Fatal(err)
	}
	reader, err := region.New(ds, 1<<30)
	if err != nil {
		t.Fatal(err)
	}
	reader.Prefetch = 1
	f := &fixture{T: t, cache: reader.Cache()}
	t.Cleanup(f.cache.Close)
	if f.View, err = New(ds, reader, pagecache.NewBudget(1<<30, func(int) {})); err != nil {
		t.Fatal(err)
	}
	return f
}

func (f *fixture) openPath(path string, by tree.Opener) tree.Handle {
	f.Helper()
	node, err := tree.Walk(f.Context(), f.View, path)
	if err != nil {
		f.Fatal(err)
	}
	if tree.KindOf(node) != tree.KindFile {
		f.Fatalf("%s is no file", path)
	}
	handle, err := node.(tree.File).Open(f.Context(), by)
	if err != nil {
		f.Fatal(err)
	}
	if handle.Size() != node.(tree.File).Size() {
		f.Errorf("%s has %d bytes once it is open, and %d before", path, handle.Size(), node.(tree.File).Size())
	}
	return handle
}

func (f *fixture) readFile(path string) []byte {
	f.Helper()
	handle := f.openPath(path, tree.Opener{})
	defer func() { _ = handle.Close() }()
	data, err := tree.ReadAll(f.Context(), handle)
	if err != nil {
		f.Fatal(err)
	}
	return data
}

// settle waits for the work in the background.
func (f *fixture) settle() {
	f.cache.Settle()
}

func (f *fixture) decoded() int {
	f.settle()
	return int(f.cache.Stats().Decoded)
}
