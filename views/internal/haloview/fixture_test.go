package haloview

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/internal/testing/arraytest"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/internal/tile"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/space"
	"github.com/halofs/halofs/views/tree"
)

// numbered is an int32 array whose cells hold their own positions.
func numbered(name, dims string, chunks nd.Grid, pairs ...any) *array.Array {
	shape := chunks.Shape()
	return &array.Array{
		Name: name, Dims: strings.Fields(dims), DType: array.Int32, Chunks: chunks, Attrs: arraytest.Attrs(pairs...),
		ReadChunk: func(_ context.Context, index []int, dst []byte) error {
			out := array.As[int32](dst)[:0]
			for cell := range chunks.Chunk(index).Indices() {
				out = append(out, int32(nd.Ravel(cell, shape)))
			}
			return nil
		},
	}
}

// even is a coordinate with even steps.
func even(name string, length int, first, step float64, pairs ...any) *array.Array {
	values := make([]float64, length)
	for i := range values {
		values[i] = first + float64(i)*step
	}
	return listed(name, name, []int{length}, array.Float64, values, pairs...)
}

func listed[T array.Number](name, dims string, shape []int, dtype array.DType, values []T, pairs ...any) *array.Array {
	return array.FromCells(name, strings.Fields(dims), dtype, nd.RegularGrid(shape, shape), arraytest.Attrs(pairs...), array.BytesOf(values))
}

// grid takes each dimension's length and chunk length in turn.
func grid(lengths ...int) nd.Grid {
	var g nd.Grid
	for i := 0; i < len(lengths); i += 2 {
		g = append(g, nd.Regular(lengths[i], lengths[i+1]))
	}
	return g
}

type settings struct {
	budget  int64
	dataset dataset.Options
	space   space.Options
	view    Options
}

// folder is halo/ of one dataset.
type folder struct {
	t     testing.TB
	root  tree.Dir
	cache *cache.Cache
}

func show(t testing.TB, s settings, arrays ...*array.Array) folder {
	t.Helper()
	return showDataset(t, s, testenv.Must(dataset.New(context.Background(), "test", array.OneGroup(nil, arrays...), s.dataset)))
}

func showDataset(t testing.TB, s settings, ds *dataset.Dataset) folder {
	if s.budget == 0 {
		s.budget = 1 << 30
	}
	reader := testenv.Must(region.New(ds, s.budget))
	c := reader.Cache()
	t.Cleanup(func() {
		c.Close()
		ds.Close()
	})
	return folder{t, testenv.Must(New(ds, reader, testenv.Must(space.New(ds, s.space)), s.view)), c}
}

func (f folder) lookup(path string) (tree.Node, error) {
	if path == "" {
		return f.root, nil
	}
	return tree.Walk(context.Background(), f.root, path)
}

func (f folder) list(path string) []string {
	listing := testenv.Must(f.lookup(path)).(tree.Dir).List()
	names := make([]string, listing.Len)
	for i := range names {
		names[i], _ = listing.At(i)
	}
	return names
}

// tiles lists the paths of a folder's tiles in one format, in plan order.
func (f folder) tiles(path string, format tile.Format) (paths []string) {
	for _, name := range f.list(path) {
		if strings.HasSuffix(name, "."+string(format)) {
			paths = append(paths, path+"/"+name)
		}
	}
	return paths
}

func (f folder) open(path string) tree.Handle {
	file := testenv.Must(f.lookup(path)).(tree.File)
	handle := testenv.Must(file.Open(context.Background(), tree.Opener{}))
	if handle.Size() != file.Size() {
		f.t.Errorf("%s has size %d, but %d once open", path, file.Size(), handle.Size())
	}
	return handle
}

func (f folder) read(path string) []byte {
	handle := f.open(path)
	defer handle.Close()
	return testenv.Must(tree.ReadAll(context.Background(), handle))
}

// save writes a file to the same path below another folder.
func (f folder) save(to, path string) string {
	target := filepath.Join(to, path)
	err := os.MkdirAll(filepath.Dir(target), 0o700)
	if err == nil {
		err = os.WriteFile(target, f.read(path), 0o600)
	}
	if err != nil {
		f.t.Fatal(err)
	}
	return target
}

func (f folder) stats() cache.Stats {
	f.cache.Settle()
	return f.cache.Stats()
}
