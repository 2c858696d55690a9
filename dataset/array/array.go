// Package array is what every source format is read into: groups of chunked
// arrays with attributes, before any convention gives them a meaning.
package array

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/halofs/halofs/nd"
)

// Source is an open Zarr store, NetCDF file or series of files.
type Source interface {
	// Group reads the metadata of the group at path: "" is the root, "a/b" a group below it.
	Group(ctx context.Context, path string) (*Group, error)
	Close() error
}

// Group is the arrays of one group.
type Group struct {
	Attrs   Attrs
	Arrays  []*Array
	Refused []Refusal // arrays that cannot be read; the others still can
	Groups  []string  // names of the groups directly below
	Records []string  // the dimensions along which the source grows: NetCDF's unlimited ones
	Notes   []string  // what a user should know about how it was read
}

// Refusal says why one array is left out.
type Refusal struct {
	Name string
	Err  error
}

// Array is one chunked array.
type Array struct {
	Name  string
	Dims  []string // one per dimension; "" where the source gives no name
	DType DType
	// WasInteger says that the source holds unscaled integers, which a join has given another type.
	WasInteger bool
	// Chunks is the units that decode on their own: a shard's inner chunks, not the shard.
	Chunks nd.Grid
	// Attrs is what xarray would see before decoding, without the format's own
	// bookkeeping. However the format spells it, the marker of missing cells is
	// the attribute _FillValue, a single value of the array's type (a float32 for float16).
	Attrs Attrs
	// NoData is a cell that the format takes for missing though no attribute names it, so
	// that xarray does not: NetCDF's default fill, or GDAL's nodata in Zarr 3. It may be nil.
	NoData []byte
	// AttrsFromJSON says that the numbers in Attrs have no type of their own, which changes how NumPy unpacks.
	AttrsFromJSON bool
	// Patience is how long Read waits for a chunk, besides a second for each MiB. 0 is for ever.
	Patience time.Duration
	// Measure says how the source stores the array: all of it, even after a subset. It is nil for one that is computed.
	Measure Measure

	// ReadChunk decodes one chunk into dst, which has room for exactly the cells
	// of Chunks.Chunk(index), and writes every byte: little-endian, in C order.
	// An absent chunk gives the fill value. An error names the array and the
	// chunk's key. It is safe for concurrent use, and nil for Text.
	ReadChunk func(ctx context.Context, index []int, dst []byte) error
	// ReadText reads the whole of a Text array in C order. It is nil for other kinds.
	ReadText func(ctx context.Context) ([]string, error)
	// WriteVersions writes the versions of the array's objects, as a bucket's listing gives them,
	// which differs once one of them does. It may be nil, or write nothing.
	WriteVersions func(ctx context.Context, out io.Writer) error
}

// Shape is the array's length along each dimension.
func (a *Array) Shape() []int { return a.Chunks.Shape() }

// HasDims reports whether the array has all of some dimensions.
func (a *Array) HasDims(dims ...string) bool {
	return !slices.ContainsFunc(dims, func(dim string) bool { return !slices.Contains(a.Dims, dim) })
}

// WithAttrs returns a copy of the array with other attributes.
func (a *Array) WithAttrs(attrs Attrs) *Array {
	changed := *a
	changed.Attrs = attrs
	return &changed
}

// ChunkBytes is the decoded size of the largest chunk.
func (a *Array) ChunkBytes() int { return nd.Cells(a.Chunks.Largest()) * a.DType.Size }
