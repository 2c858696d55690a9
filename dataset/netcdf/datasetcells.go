package netcdf

import (
	"context"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/dataset/netcdf/hdf5"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/nd"
)

// datasetCells reads the cells of a NetCDF-4 variable.
type datasetCells struct {
	file   *hdf5.File
	stored *hdf5.Dataset
	// unwritten is a cell of the dataset that was never written, and beyond
	// one past its end, along an unlimited dimension. Both are little-endian.
	unwritten, beyond []byte
}

func newDatasetCells(file *hdf5.File, stored *hdf5.Dataset) *datasetCells {
	c := &datasetCells{file: file, stored: stored, unwritten: slices.Clone(stored.Fill)}
	toLittleEndian(c.unwritten, stored.Type.DType, stored.Type.BigEndian)
	if c.beyond = c.unwritten; len(c.beyond) == 0 {
		c.beyond = numberTypes[stored.Type.DType].defaultFill
	}
	return c
}

func (c *datasetCells) read(box nd.Box, dst []byte) error {
	cellSize := c.stored.Type.StoredSize
	held := box.Intersect(nd.Whole(c.stored.Shape))
	if held.Cells() < box.Cells() {
		nd.Fill(dst, c.beyond)
	}
	if held.Cells() == 0 {
		return nil
	}
	// block is what decodes at once: a stored chunk is whole even where the array ends.
	block := slices.Clone(held)
	for d, n := range c.stored.ChunkShape {
		block[d].Stop = block[d].Start + n
	}
	if slices.Equal(block, box) && slices.Equal(held, box) {
		return c.readBlock(block, dst)
	}
	cells := buffers.Get(block.Cells() * cellSize)
	defer buffers.Put(cells)
	if err := c.readBlock(block, cells); err != nil {
		return err
	}
	if slices.Equal(held, box) {
		nd.Copy(dst, box, cells, block, cellSize)
		return nil
	}
	trimmed := buffers.Get(held.Cells() * cellSize)
	defer buffers.Put(trimmed)
	nd.Copy(trimmed, held, cells, block, cellSize)
	nd.Copy(dst, box, trimmed, held, cellSize)
	return nil
}

func (c *datasetCells) readBlock(block nd.Box, dst []byte) (err error) {
	stored := c.stored
	written := stored.Cells != nil
	if written {
		err = newSlab(stored.Cells, 0, stored.Shape, stored.Type.StoredSize).read(block, dst)
	} else if stored.ChunkShape != nil {
		index := block.Start()
		for d := range index {
			index[d] /= stored.ChunkShape[d]
		}
		written, err = stored.ReadChunk(index, dst)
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

// readText reads the cells, which point into the global heap, and then their strings.
func (c *datasetCells) readText(ctx context.Context, grid nd.Grid) ([]string, error) {
	pointers := array.Array{
		Name: "strings", DType: array.DType{Kind: array.Bytes, Size: c.stored.Type.StoredSize}, Chunks: grid,
		ReadChunk: func(_ context.Context, index []int, dst []byte) error { return c.read(grid.Chunk(index), dst) },
	}
	cells, err := pointers.ReadAll(ctx)
	if err != nil {
		return nil, err
	}
	texts, err := c.file.TextParser().Strings(cells)
	for i, text := range texts {
		texts[i] = validText(text)
	}
	return texts, err
}
