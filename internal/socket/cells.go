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

type valuesKey struct {
	variable *dataset.Variable
	stored   bool
}

// values remembers its result, which takes many attributes to work out.
func (c *connection) values(v *dataset.Variable, stored bool) dataset.Values {
	values, ok := c.shown[valuesKey{v, stored}]
	if !ok {
		kind := dataset.Physical
		if stored {
			kind = dataset.Stored
		}
		values = v.Values(kind)
		c.shown[valuesKey{v, stored}] = values
	}
	return values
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
	stored := render.Variable{Shape: selection.Shape(), DType: v.DType, Cells: c.server.Reader.Region(v, selection)}
	return c.fill(c.follower.Context(c.ctx), region.Shown(stored, c.values(v, r.Stored)), r.Offset)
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
		total := 0
		for _, given := range along {
			run, err := runOf(v, d, given)
			if err != nil {
				return nil, err
			}
			if total += run.Len(); total > room {
				return nil, refuse("the box is too large")
			}
			selection[d] = append(selection[d], run)
		}
		room /= total
	}
	return selection, nil
}

func runOf(v *dataset.Variable, d int, given [2]int) (nd.Range, error) {
	run, length := nd.Range{Start: given[0], Stop: given[1]}, v.Chunks[d].Len()
	switch {
	case run.Start >= run.Stop:
		return run, refuse("the run from %d to %d is empty", run.Start, run.Stop)
	case run.Start < 0:
		return run, &region.IndexError{Dim: v.Dims[d], Index: run.Start, Length: length}
	case run.Stop > length:
		return run, &region.IndexError{Dim: v.Dims[d], Index: run.Stop - 1, Length: length}
	}
	return run, nil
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
	if len(r.Lead)+len(r.At) != len(v.Dims) {
		return nil, refuse("%s has %d dimensions, not %d", v.Name, len(v.Dims), len(r.Lead)+len(r.At))
	}
	values, lists := c.values(v, r.Stored), 0
	for _, index := range r.At {
		if index == nil {
			lists++
		}
	}
	lead, cellBytes := make(nd.Box, len(r.Lead)), max(values.DType.Size, v.DType.Size, 8)
	repeats := 1
	for d, run := range r.Lead {
		if lead[d], err = runOf(v, d, run); err != nil {
			return nil, err
		}
		repeats = min(repeats*min(lead[d].Len(), memoryBytes), memoryBytes)
	}
	if r.Count < 0 || r.Count > memoryBytes/(8*lists+repeats*cellBytes) {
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
	dst := c.memory.Bytes[:repeats*r.Count*values.DType.Size]
	if values.Convert == nil {
		return c.count(dst, c.follower.Points(c.ctx, v, lead, indices, dst))
	}
	stored := buffers.Get(repeats * r.Count * v.DType.Size)
	defer buffers.Put(stored)
	if err = c.follower.Points(c.ctx, v, lead, indices, stored); err == nil {
		values.Convert(dst, stored)
	}
	return c.count(dst, err)
}
