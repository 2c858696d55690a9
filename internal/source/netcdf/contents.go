package netcdf

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/source/netcdf/classic"
	"github.com/halofs/halofs/internal/source/netcdf/hdf5"
	"github.com/halofs/halofs/nd"
)

// ErrNotNetCDF means that a file is of neither NetCDF format.
var ErrNotNetCDF = errors.New("not a NetCDF file")

// contents is what one version of a file holds, in either format.
type contents struct {
	groups    map[string]*group // by path
	variables []*variable       // of all groups, by id
	lengths   []int             // of the unlimited dimensions
}

type group struct {
	err       error // why it cannot be read
	attrs     array.Attrs
	variables []*variable
	refused   []array.Refusal
	groups    []string
}

// fixed marks a dimension that is not unlimited.
const fixed = -1

type variable struct {
	id           int
	name         string
	dims         []string
	shape        []int // as stored, which may be short of an unlimited dimension
	unlimited    []int // for each dimension, its index in contents.lengths, or fixed
	chunk        []int
	isContiguous bool // so its chunks are virtual
	dtype        array.DType
	attrs        array.Attrs
	// read decodes a box that starts where a chunk does and lies within it.
	read     func(file io.ReaderAt, box nd.Box, dst []byte) error
	readText func(ctx context.Context, file io.ReaderAt, grid nd.Grid) ([]string, error)
	// measure is nil where the cells are stored as they are.
	measure func(ctx context.Context, file io.ReaderAt, most int) (array.Storage, error)
}

// grid is the variable's shape and chunks when the unlimited dimensions have the given lengths.
func (v *variable) grid(lengths []int) nd.Grid { return nd.RegularGrid(v.shapeAt(lengths), v.chunk) }

func (v *variable) shapeAt(lengths []int) []int {
	shape := slices.Clone(v.shape)
	for d, id := range v.unlimited {
		if id != fixed {
			shape[d] = lengths[id]
		}
	}
	return shape
}

// blockReader makes one system call of many small reads that lie close together, as those of metadata do.
type blockReader struct {
	file        io.ReaderAt
	size, start int64
	block       []byte
}

const blockBytes = 8 << 10

func (b *blockReader) ReadAt(dst []byte, at int64) (int, error) {
	if at < b.start || at+int64(len(dst)) > b.start+int64(len(b.block)) {
		if len(dst) > blockBytes/2 || at+int64(len(dst)) > b.size {
			return b.file.ReadAt(dst, at)
		}
		b.start, b.block = at, b.block[:min(blockBytes, b.size-at)]
		if _, err := b.file.ReadAt(b.block, at); err != nil {
			b.block = b.block[:0]
			return 0, err
		}
	}
	return copy(dst, b.block[at-b.start:]), nil
}

// parse reads the metadata. What it returns reads cells only through the reader that it is then given.
// For a file on a server, expect is told of each offset that is about to be read. It is nil for others.
func parse(file io.ReaderAt, size int64, expect func(offset int64)) (*contents, error) {
	if expect == nil {
		blocks := &blockReader{file: file, size: size, block: buffers.Get(blockBytes)[:0]}
		defer buffers.Put(blocks.block)
		file = blocks
	}
	header, err := classic.Parse(file, size)
	if err == nil {
		return classicContents(header, expect != nil), nil
	}
	if !errors.Is(err, classic.ErrNotClassic) {
		return nil, err
	}
	container, err := hdf5.Open(file, size)
	switch {
	case size == 0:
		return nil, fmt.Errorf("%w: it is empty", ErrNotNetCDF)
	case errors.Is(err, hdf5.ErrNotHDF5):
		return nil, ErrNotNetCDF
	case err != nil:
		return nil, err
	}
	return netcdf4Contents(container, expect)
}

func (c *contents) add(g *group, v *variable) {
	v.id = len(c.variables)
	c.variables, g.variables = append(c.variables, v), append(g.variables, v)
}

func (g *group) refuse(name string, err error) {
	g.refused = append(g.refused, array.Refusal{Name: name, Err: err})
}

func (c *contents) group(path string) (*group, error) {
	g, ok := c.groups[path]
	switch {
	case !ok && len(c.groups) == 1:
		return nil, fmt.Errorf("no group %q: the file has no groups", path)
	case !ok:
		return nil, fmt.Errorf("no group %q: the groups at the top are %s", path, strings.Join(c.groups[""].groups, ", "))
	case g.err != nil:
		return nil, fmt.Errorf("group %q: %w", path, g.err)
	}
	return g, nil
}

var seed = maphash.MakeSeed()

// definition is a hash of what appending records leaves alone. That excludes
// the attributes of groups, since tools add to the history.
func (c *contents) definition() uint64 {
	var hash maphash.Hash
	hash.SetSeed(seed)
	none := make([]int, len(c.lengths))
	for _, v := range c.variables {
		_, _ = fmt.Fprintln(&hash, v.name, v.dims, v.shapeAt(none), v.unlimited, v.chunk, v.dtype, v.attrs) // a hash takes any bytes
	}
	return hash.Sum64()
}
