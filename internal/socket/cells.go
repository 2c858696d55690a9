package socket

import (
	"context"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/nd"
)

// maxBlocks bounds the product of a box's numbers of runs, since each combination of runs takes memory.
const maxBlocks = 1 << 16

// filled is the reply to a request for cells: how many bytes now start the shared memory.
type filled struct {
	Bytes int `json:"bytes"`
}

func (c *connection) variable(r request) (*dataset.Variable, error) {
	v, err := c.server.Dataset.Variable(r.Variable)
	if err != nil {
		return nil, unknown{err}
	}
	return v, nil
}

func (r request) kind() dataset.Kind {
	if r.Stored {
		return dataset.Stored
	}
	return dataset.Physical
}

func (c *connection) box(r request) (any, error) {
	v, err := c.variable(r)
	if err != nil {
		return nil, err
	}
	selection, err := selectionOf(v, r.Runs)
	if err != nil {
		return nil, err
	}
	return c.fill(c.follower.Context(c.ctx), c.server.Reader.Region(v, selection).Show(r.kind()), r.Offset)
}

// selectionOf checks runs against a variable, which a region does not.
func selectionOf(v *dataset.Variable, runs [][][2]int) (nd.Selection, error) {
	if len(runs) != len(v.Dims) {
		return nil, refuse("%s has %d dimensions, not %d", v.Name, len(v.Dims), len(runs))
	}
	selection, blocks, room := make(nd.Selection, len(runs)), 1, array.MaxArrayBytes/max(v.DType.Size, 8)
	for d, along := range runs {
		if blocks *= len(along); blocks == 0 || blocks > maxBlocks {
			return nil, refuse("a box takes from 1 to %d combinations of runs", maxBlocks)
		}
		length, total := v.Chunks[d].Len(), 0
		for _, run := range along {
			switch start, stop := run[0], run[1]; {
			case start >= stop:
				return nil, refuse("the run from %d to %d is empty", start, stop)
			case start < 0:
				return nil, &region.IndexError{Dim: v.Dims[d], Index: start, Length: length}
			case stop > length:
				return nil, &region.IndexError{Dim: v.Dims[d], Index: stop - 1, Length: length}
			}
			if total += run[1] - run[0]; total > room {
				return nil, refuse("the box is too large")
			}
			selection[d] = append(selection[d], nd.Range{Start: run[0], Stop: run[1]})
		}
		room /= total
	}
	return selection, nil
}

// fill puts as many whole cells as fit into the shared memory, from a byte on.
func (c *connection) fill(ctx context.Context, v render.Variable, offset int64) (filled, error) {
	cell, size := int64(max(v.DType.Size, 1)), v.Cells.Size()
	if offset < 0 || offset > size || offset%cell != 0 || cell > memoryBytes {
		return filled{}, refuse("no cell of %d bytes starts at byte %d of %d", cell, offset, size)
	}
	dst := c.memory.Bytes[:min(size-offset, memoryBytes/cell*cell)]
	return c.count(dst, v.Cells.ReadAt(ctx, dst, offset))
}

func (c *connection) count(cells []byte, err error) (filled, error) {
	if err != nil {
		cells = nil
	}
	if err == nil || c.ctx.Err() == nil && describeFailure(err).Kind == "read" {
		c.server.CountRead(len(cells), err)
	}
	return filled{len(cells)}, err
}

// points finds its lists of indices at the end of the shared memory, in the order of their dimensions.
func (c *connection) points(r request) (any, error) {
	v, err := c.variable(r)
	if err != nil {
		return nil, err
	}
	if len(r.At) != len(v.Dims) {
		return nil, refuse("%s has %d dimensions, not %d", v.Name, len(v.Dims), len(r.At))
	}
	values, lists := v.Values(r.kind()), 0
	for _, index := range r.At {
		if index == nil {
			lists++
		}
	}
	if r.Count < 0 || r.Count > memoryBytes/(8*lists+max(values.DType.Size, v.DType.Size, 8)) {
		return nil, refuse("%d points do not fit in the shared memory", r.Count)
	}
	rest, indices := array.As[int64](c.memory.Bytes[memoryBytes-8*lists*r.Count:]), make([][]int64, len(r.At))
	for d, index := range r.At {
		if index == nil {
			indices[d], rest = rest[:r.Count], rest[r.Count:]
		} else {
			indices[d] = []int64{*index}
		}
	}
	dst := c.memory.Bytes[:r.Count*values.DType.Size]
	if values.Convert == nil {
		return c.count(dst, c.follower.Points(c.ctx, v, indices, dst))
	}
	stored := buffers.Get(r.Count * v.DType.Size)
	defer buffers.Put(stored)
	if err = c.follower.Points(c.ctx, v, indices, stored); err == nil {
		values.Convert(dst, stored)
	}
	return c.count(dst, err)
}
