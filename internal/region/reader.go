// Package region reads any selection of a variable's cells out of cached chunks.
// Every view and every sweep gets its data this way.
package region

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

// Reader reads the variables of one dataset through one cache.
type Reader struct {
	// Prefetch is how many levels are decoded ahead of each clock. It is set before any variable is used.
	Prefetch int

	cache     *cache.Cache
	variables sync.Map // *dataset.Variable to *chunked
}

// New returns a reader with a cache of its own, which the caller closes. It refuses a budget below MinBudget.
func New(ds *dataset.Dataset, budget int64) (*Reader, error) {
	if need, largest := MinBudget(ds); need > budget {
		return nil, option.Errorf("--memory is too small to decode one chunk of %s, of shape %v: it needs at least %s",
			largest.Name, largest.Chunks.Largest(), roundUp(need))
	}
	return &Reader{cache: cache.New(cache.Options{Budget: budget, Distant: ds.Remote, Patience: ds.Patience()})}, nil
}

// Shortage explains cache.Stats.Needed.
func Shortage(needed int64) string {
	return option.Sprintf("chunks are decoded more than once, as those in use do not fit; --memory %s would avoid that", roundUp(needed))
}

// MinBudget is the memory that decoding any one chunk of ds takes, and the variable that needs the most.
func MinBudget(ds *dataset.Dataset) (need int64, largest *dataset.Variable) {
	for _, v := range ds.Variables {
		if n := (&cache.Source{Borrows: v.Scratch}).Need(v.ChunkBytes()); n > need {
			largest, need = v, n
		}
	}
	return need, largest
}

// roundUp spells a size for --memory, never below the size itself.
func roundUp(bytes int64) string {
	if bytes > 8<<20 {
		return fmt.Sprintf("%dMiB", (bytes-1)>>20+1)
	}
	return fmt.Sprintf("%dKiB", (bytes-1)>>10+1)
}

// Cache is the cache that r reads through.
func (r *Reader) Cache() *cache.Cache { return r.cache }

// Source is how the cache knows a variable. Its slabs are the chunks along time.
func (r *Reader) Source(v *dataset.Variable) *cache.Source { return &r.chunked(v).Source }

// Window is the window of a data variable along time, and nil for any other variable.
func (r *Reader) Window(v *dataset.Variable) *cache.Window { return r.chunked(v).window }

func (r *Reader) chunked(v *dataset.Variable) *chunked {
	known, ok := r.variables.Load(v)
	if !ok {
		known, _ = r.variables.LoadOrStore(v, r.newChunked(v))
	}
	return known.(*chunked)
}

// chunked translates between a variable's chunk indices and cache keys.
type chunked struct {
	cache.Source
	variable   *dataset.Variable
	counts     []int         // of chunks along each dimension
	columns    []int         // the same, with 1 for time
	window     *cache.Window // nil unless it is a data variable along time
	levelCells int
}

func (r *Reader) newChunked(v *dataset.Variable) *chunked {
	c := &chunked{variable: v, counts: v.Chunks.Counts(), columns: v.Chunks.Counts()}
	if v.Time != nil {
		c.columns[v.TimeDim] = 1
	}
	c.Source = cache.Source{
		Counted: v.IsData,
		Borrows: v.Scratch,
		Size: func(slab, column int) int {
			return v.Chunks.Chunk(c.index(slab, column)).Cells() * v.DType.Size
		},
		Load: func(ctx context.Context, slab, column int, dst []byte) error {
			return v.ReadChunk(ctx, c.index(slab, column), dst)
		},
	}
	if v.Time == nil {
		return c
	}
	c.Time = v.Chunks[v.TimeDim]
	c.Runs = func(column int) int { return v.Chunks.Chunk(c.index(0, column))[:v.TimeDim].Cells() }
	if v.IsData && v.ChunkBytes() > 0 {
		c.levelCells = nd.Cells(v.Shape()) / c.Time.Len()
		c.window = r.cache.NewWindow(&c.Source, cache.WindowOptions{Ahead: (r.Prefetch + c.Time.Longest() - 1) / c.Time.Longest()})
	}
	return c
}

func (c *chunked) index(slab, column int) []int {
	index := nd.Unravel(column, c.columns)
	if c.variable.Time != nil {
		index[c.variable.TimeDim] = slab
	}
	return index
}

func (c *chunked) key(index []int) cache.Key {
	key := cache.Key{Source: &c.Source}
	for d, i := range index {
		if c.variable.Time != nil && d == c.variable.TimeDim {
			key.Slab = i
		} else {
			key.Column = key.Column*c.columns[d] + i
		}
	}
	return key
}

// Whole is the region of all of a variable's cells.
func (r *Reader) Whole(v *dataset.Variable) *Region {
	return r.Region(v, nd.Select(nd.Whole(v.Shape())))
}

// Region returns the selected cells of v. It reads nothing yet.
func (r *Reader) Region(v *dataset.Variable, selection nd.Selection) *Region {
	region := &Region{cache: r.cache, chunked: r.chunked(v), selection: slices.Clone(selection), shape: selection.Shape()}
	region.strides = nd.Strides(region.shape)
	region.runStops = make([][]int, len(selection))
	for d, runs := range selection {
		stop := 0
		for _, run := range runs {
			stop += run.Len()
			region.runStops[d] = append(region.runStops[d], stop)
		}
	}
	region.Content = tree.Cells(nd.Cells(region.shape), v.DType.Size, region.Read)
	return region
}
