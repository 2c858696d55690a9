package array

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/stall"
	"github.com/halofs/halofs/nd"
)

// Read works on up to readParallel chunks at once, if they fit in readScratch bytes.
const (
	readParallel = 16
	readScratch  = 16 << 20
)

// Read decodes the cells of box without a cache. It suits coordinates and
// other arrays that are read once.
func (a *Array) Read(ctx context.Context, box nd.Box) ([]byte, error) {
	if box.Cells() > MaxWholeBytes/max(a.DType.Size, 1) {
		return nil, fmt.Errorf("%s: %d cells of %s are past the limit of %d MiB for an array that is read whole",
			a.Name, box.Cells(), a.DType, MaxWholeBytes>>20)
	}
	cells := make([]byte, box.Cells()*a.DType.Size)
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(min(readParallel, 1+readScratch/(1+a.ChunkBytes())))
	for index := range a.Chunks.Cover(box).Indices() {
		if groupCtx.Err() != nil {
			break
		}
		index := slices.Clone(index)
		group.Go(func() error {
			chunk, err := a.awaitChunk(groupCtx, index)
			if err == nil {
				nd.Copy(cells, box, chunk, a.Chunks.Chunk(index), a.DType.Size)
				buffers.Put(chunk)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return cells, ctx.Err()
}

func (a *Array) awaitChunk(ctx context.Context, index []int) ([]byte, error) {
	chunk, limit := buffers.Get(a.Chunks.Chunk(index).Cells()*a.DType.Size), time.Duration(math.MaxInt64)
	if a.Patience > 0 {
		limit = stall.Limit(a.Patience, int64(len(chunk)))
	}
	err := stall.Run(limit, func() error { return a.ReadChunk(ctx, index, chunk) })
	if errors.Is(err, stall.Err) {
		err = fmt.Errorf("%s: %w", a.Name, stall.Err)
	}
	return chunk, err
}

// ReadAll decodes the whole array.
func (a *Array) ReadAll(ctx context.Context) ([]byte, error) {
	return a.Read(ctx, nd.Whole(a.Shape()))
}

// FromCells makes an array of cells that are already in memory.
func FromCells(name string, dims []string, dtype DType, chunks nd.Grid, attrs Attrs, cells []byte) *Array {
	whole := nd.Whole(chunks.Shape())
	return &Array{
		Name: name, Dims: dims, DType: dtype, Chunks: chunks, Attrs: attrs,
		ReadChunk: func(_ context.Context, index []int, dst []byte) error {
			nd.Copy(dst, chunks.Chunk(index), cells, whole, dtype.Size)
			return nil
		},
	}
}

// ReadInto is Read into a buffer. It copies nothing if the box is one chunk.
func (a *Array) ReadInto(ctx context.Context, box nd.Box, dst []byte) error {
	if index := a.Chunks.Cover(box).Start(); slices.Equal(a.Chunks.Chunk(index), box) {
		return a.ReadChunk(ctx, index, dst)
	}
	cells, err := a.Read(ctx, box)
	copy(dst, cells)
	return err
}

// ReadPicked is ReadChunk for some of the chunk's cells, in the order picked.
func (a *Array) ReadPicked(ctx context.Context, index []int, picked nd.Selection, dst []byte) error {
	box := a.Chunks.Chunk(index)
	if slices.EqualFunc(picked, box, func(runs nd.Runs, side nd.Range) bool { return len(runs) == 1 && runs[0] == side }) {
		return a.ReadChunk(ctx, index, dst)
	}
	chunk := buffers.Get(box.Cells() * a.DType.Size)
	defer buffers.Put(chunk)
	if err := a.ReadChunk(ctx, index, chunk); err != nil {
		return err
	}
	nd.Pick(dst, picked, chunk, box, a.DType.Size)
	return nil
}
