package region

import (
	"context"
	"slices"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

// Region is a selection of a variable's stored cells, in C order. It holds no
// data, and is safe for concurrent use.
type Region struct {
	tree.Content
	cache     *cache.Cache
	chunked   *chunked
	selection nd.Selection
	shape     []int
	strides   []int
	runStops  [][]int // for each dimension, where each run ends in the region
}

// Show is the region as a file format takes it, with the kind of values that the format prefers.
func (r *Region) Show(preferred dataset.Kind) render.Variable {
	v := r.chunked.variable
	stored := render.Variable{Name: v.Name, Dims: v.Dims, Shape: r.shape, DType: v.DType, Cells: r, Costly: v.IsData}
	return Shown(stored, v.Values(preferred))
}

// Shown converts a variable's cells to values.
func Shown(v render.Variable, values dataset.Values) render.Variable {
	v.Attrs = values.Attrs
	return v.Converted(values.DType, values.Convert)
}

func (r *Region) cellSize() int { return r.chunked.variable.DType.Size }

// Read fills dst with the cells from first on. Their chunks decode in parallel.
func (r *Region) Read(ctx context.Context, dst []byte, first int) (err error) {
	follower, _ := ctx.Value(followerKey{}).(*Follower)
	r.gather(first, len(dst)/r.cellSize(), func(g *gather) bool {
		if follower != nil {
			follower.reads(r.chunked, g.keys, g.cells)
		}
		for i, expected := 0, 0; i < len(g.keys) && err == nil; i++ {
			if i == expected && i+1 < len(g.keys) {
				expected += r.cache.Expect(g.keys[i:])
			}
			err = r.cache.Use(ctx, g.keys[i], func(chunk cache.Chunk) { g.copyOut(dst, g.keys[i], chunk) })
		}
		return err == nil
	})
	return err
}

// Peek is Read without decoding. It reports whether every chunk was there.
func (r *Region) Peek(dst []byte, first int) bool {
	return r.gather(first, len(dst)/r.cellSize(), func(g *gather) bool {
		return !slices.ContainsFunc(g.keys, func(key cache.Key) bool {
			return !r.cache.Peek(key, func(chunk cache.Chunk) { g.copyOut(dst, key, chunk) })
		})
	})
}

// Chunks calls use with the chunks under count cells from first, by ascending slab and
// column. Where they are very many they come in several batches. use must not keep the slice.
func (r *Region) Chunks(first, count int, use func(keys []cache.Key)) {
	r.gather(first, count, func(g *gather) bool {
		use(g.keys)
		return true
	})
}

// Prefetch decodes the region's chunks in the background, as far as they fit without evicting any.
func (r *Region) Prefetch() {
	r.Chunks(0, nd.Cells(r.shape), func(keys []cache.Key) { r.cache.Prefetch(keys...) })
}

// Expect is Prefetch for a region that is sure to be read now. It makes room for its chunks, in up to a quarter of the budget.
func (r *Region) Expect() {
	r.gather(0, nd.Cells(r.shape), func(g *gather) bool {
		r.cache.Expect(g.keys)
		return false
	})
}

// Release evicts every chunk that the region touches.
func (r *Region) Release() {
	r.Chunks(0, nd.Cells(r.shape), func(keys []cache.Key) { r.cache.Evict(keys...) })
}

// Spare lets every chunk that the region touches stay until anything else wants its room.
func (r *Region) Spare() {
	r.Chunks(0, nd.Cells(r.shape), func(keys []cache.Key) { r.cache.Spare(keys...) })
}
