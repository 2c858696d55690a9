package netcdf

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/source/netcdf/hdf5"
	"github.com/halofs/halofs/nd"
)

// datasetCells reads the cells of a NetCDF-4 variable.
type datasetCells struct {
	stored  *hdf5.Dataset
	distant bool
	// unwritten is a cell of the dataset that was never written, and beyond
	// one past its end, along an unlimited dimension. Both are little-endian.
	unwritten, beyond []byte
}

func newDatasetCells(stored *hdf5.Dataset, distant bool) *datasetCells {
	c := &datasetCells{stored: stored, distant: distant, unwritten: slices.Clone(stored.Fill)}
	toLittleEndian(c.unwritten, stored.Type.DType, stored.Type.BigEndian)
	if c.beyond = c.unwritten; len(c.beyond) == 0 {
		c.beyond = packing.DefaultFill(stored.Type.DType)
	}
	return c
}

func (c *datasetCells) read(file io.ReaderAt, box nd.Box, dst []byte) error {
	held := box.Intersect(nd.Whole(c.stored.Shape))
	if slices.Equal(held, box) {
		return c.readHeld(file, box, dst)
	}
	if nd.Fill(dst, c.beyond); held.Cells() == 0 {
		return nil
	}
	cells := buffers.Get(held.Cells() * c.stored.Type.StoredSize)
	defer buffers.Put(cells)
	err := c.readHeld(file, held, cells)
	nd.Copy(dst, box, cells, held, c.stored.Type.StoredSize)
	return err
}

// readHeld reads a box that lies within the dataset's own shape.
func (c *datasetCells) readHeld(file io.ReaderAt, box nd.Box, dst []byte) (err error) {
	stored := c.stored.Through(file)
	cells := stored.Cells()
	written := cells != nil
	if written {
		err = newContiguous(0, stored.Shape, stored.Type.StoredSize, c.distant).read(cells, box, dst)
	} else if stored.ChunkShape != nil {
		written, err = readChunk(stored, box, dst)
	}
	switch {
	case err != nil:
		return err
	case written:
		toLittleEndian(dst, stored.Type.DType, stored.Type.BigEndian)
	default:
		nd.Fill(dst, c.unwritten)
	}
	return nil
}

func readChunk(stored *hdf5.Dataset, box nd.Box, dst []byte) (written bool, err error) {
	// A stored chunk is whole even where the array ends.
	index, whole := box.Start(), slices.Clone(box)
	for d, n := range stored.ChunkShape {
		index[d], whole[d].Stop = index[d]/n, whole[d].Start+n
	}
	chunk, err := stored.Chunk(index)
	switch {
	case chunk == nil:
		return false, err
	case slices.Equal(whole, box):
		return true, chunk.Decode(dst)
	}
	cells := buffers.Get(whole.Cells() * stored.Type.StoredSize)
	defer buffers.Put(cells)
	err = chunk.Decode(cells)
	nd.Copy(dst, box, cells, whole, stored.Type.StoredSize)
	return true, err
}

// readText reads the cells, which point into the global heap, and then their strings.
func (c *datasetCells) readText(ctx context.Context, file io.ReaderAt, grid nd.Grid) ([]string, error) {
	pointers := array.Array{
		Name: "strings", DType: array.DType{Kind: array.Bytes, Size: c.stored.Type.StoredSize}, Chunks: grid,
		ReadChunk: func(_ context.Context, index []int, dst []byte) error { return c.read(file, grid.Chunk(index), dst) },
	}
	cells, err := pointers.ReadAll(ctx)
	if err != nil {
		return nil, err
	}
	texts, err := c.stored.Through(file).TextParser().Strings(cells)
	for i, text := range texts {
		texts[i] = validText(text)
	}
	return texts, err
}

func (c *datasetCells) measure(ctx context.Context, file io.ReaderAt, most int) (storage array.Storage, err error) {
	stored := c.stored.Through(file)
	if stored.ChunkShape == nil {
		if stored.Cells() != nil {
			storage.Bytes = int64(nd.Cells(stored.Shape) * stored.Type.StoredSize)
		}
		return storage, nil
	}
	var turn sync.Mutex // A file's reader is for one goroutine.
	storage, err = array.MeasureChunks(ctx, nd.RegularGrid(stored.Shape, stored.ChunkShape).Counts(), most, func(index []int) (int64, error) {
		turn.Lock()
		defer turn.Unlock()
		chunk, err := stored.Chunk(index)
		if chunk == nil {
			return 0, err
		}
		return chunk.Size(), nil
	})
	storage.Codecs = stored.Filters()
	return storage, err
}
