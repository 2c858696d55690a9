package dataset

import (
	"context"
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf/cellgrid"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/nd"
)

// maxCroppedChunks bounds the chunks along one dimension of a subset, which are listed.
const maxCroppedChunks = 1 << 24

// subset cuts the group down to the picks and adopts it again.
func (d *Dataset) subset(ctx context.Context, group *array.Group, whole *placer, picks map[string]*pick) (map[string]*cellgrid.Axis, error) {
	_, lengths := d.Dimensions()
	for _, dim := range whole.periodic {
		if p := picks[dim]; p != nil && !p.circle && p.runs.Len() < lengths[dim] {
			return nil, option.Errorf("--periodic %s: a subset of %s does not meet itself", dim, dim)
		}
	}
	if err := d.restate(ctx, whole, picks); err != nil {
		return nil, err
	}
	for i, v := range d.Variables {
		group.Arrays[i] = v.Array
	}
	listed := map[*cellgrid.Axis]bool{}
	for _, v := range d.Variables {
		if axis := whole.cells[v.Name]; axis != nil && picks[axis.Dim] != nil && !listed[axis] {
			axis.ListIDs(group, whole.cells)
			listed[axis] = true
		}
	}
	scratch := map[string]int{}
	for i, a := range group.Arrays {
		if !slices.ContainsFunc(a.Dims, func(dim string) bool { return picks[dim] != nil }) {
			continue
		}
		var err error
		if group.Arrays[i], err = crop(a, picks); err != nil {
			return nil, err
		}
		scratch[a.Name] = a.ChunkBytes()
	}
	cells := d.adopt(ctx, group)
	for _, v := range d.Variables {
		v.Scratch = scratch[v.Name]
		if before, after := whole.cells[v.Name], cells[v.Name]; before != nil && after != nil {
			d.carryOver(before, after, picks)
		}
	}
	return cells, nil
}

// carryOver gives a cell axis what was known of it before the subset.
func (d *Dataset) carryOver(before, after *cellgrid.Axis, picks map[string]*pick) {
	if before.Err != nil {
		after.Grid, after.Err = nil, before.Err
	}
	for _, name := range after.Parts {
		for _, dim := range d.byName[name].Dims {
			if picks[dim] != nil && dim != after.Dim && name != dim {
				after.Grid, after.Err = nil, fmt.Errorf("the subset of %s cuts into %s, which defines the grid of %s", dim, name, after.Dim)
			}
		}
	}
	if p := picks[after.Dim]; p != nil && after.Grid != nil && after.Grid.Ranks == nil && before.Grid.Ranks != nil {
		after.Grid.KeepRanks(before.Grid, p.runs)
	}
}

// restate changes the coordinates and attributes that the subset would make untrue.
func (d *Dataset) restate(ctx context.Context, whole *placer, picks map[string]*pick) error {
	moved := map[*Variable]bool{}
	for _, v := range d.Variables {
		mapping := d.gridMapping(v)
		if mapping == nil || moved[mapping] || !mapping.Attrs.Has("GeoTransform") {
			continue
		}
		if s := whole.layout(v); s.IsRaster() {
			mapping.setAttrs(moveGeoTransform(mapping.Attrs, picks[v.Dims[s.Dims[0]]], picks[v.Dims[s.Dims[1]]]))
			moved[mapping] = true
		}
	}
	for dim, p := range picks {
		if c := d.coordinate(dim); c != nil {
			c.setAttrs(c.Attrs.Without("actual_range"))
		}
		if !slices.ContainsFunc(p.turns, func(turn float64) bool { return turn != 0 }) {
			continue
		}
		lon := d.byName[p.coordinate]
		for _, v := range []*Variable{lon, d.boundsOf(lon)} {
			if v == nil || len(v.Dims) == 0 || v.Dims[0] != dim {
				continue
			}
			var err error
			if v.Array, err = turn(ctx, v, p.turns); err != nil {
				return err
			}
		}
	}
	d.cutEdges(picks)
	return nil
}

// cutEdges subsets Ferret's edges, which have one more value than their axis, along with it.
func (d *Dataset) cutEdges(picks map[string]*pick) {
	for _, c := range d.Variables {
		p, edges := picks[c.Name], d.coordinate(c.Attrs.Text("edges"))
		switch {
		case p == nil || edges == nil || len(c.Dims) != 1:
		case len(p.runs) == 1 && p.turns == nil && picks[edges.Name] == nil && edges.Chunks[0].Len() == c.Chunks[0].Len()+1:
			picks[edges.Name] = &pick{runs: nd.Runs{{Start: p.runs[0].Start, Stop: p.runs[0].Stop + 1}}}
		default:
			c.setAttrs(c.Attrs.Without("edges"))
		}
	}
}

// moveGeoTransform moves the origin to the subset's first cell, or drops a transform that cannot describe it.
func moveGeoTransform(attrs array.Attrs, rows, columns *pick) array.Attrs {
	t := parseGeoTransform(geoTransformText(attrs))
	if t == nil {
		return attrs
	}
	for i, p := range []*pick{columns, rows} {
		if p == nil {
			continue
		}
		if len(p.runs) > 1 {
			return attrs.Without("GeoTransform")
		}
		start := p.runs[0].Start
		t[0], t[3] = t[0]+float64(start)*t[1+i], t[3]+float64(start)*t[4+i]
		if p.turns != nil {
			t[0] += p.turns[start]
		}
	}
	return attrs.With("GeoTransform", formatNumbers(t[:]))
}

// cut is the part of one stored chunk that a subset keeps along one dimension.
type cut struct {
	chunk int
	runs  nd.Runs // stored indices
}

// cutAxis makes a chunk of each stretch of picked indices that lies in one stored chunk.
func cutAxis(axis nd.Axis, runs nd.Runs) ([]cut, nd.Axis) {
	var cuts []cut
	var lengths []int
	for _, run := range runs {
		cover := axis.Cover(run)
		for chunk := cover.Start; chunk < cover.Stop; chunk++ {
			if len(cuts) == 0 || cuts[len(cuts)-1].chunk != chunk {
				cuts, lengths = append(cuts, cut{chunk: chunk}), append(lengths, 0)
			}
			last, part := len(cuts)-1, run.Intersect(axis.Chunk(chunk))
			cuts[last].runs, lengths[last] = append(cuts[last].runs, part), lengths[last]+part.Len()
		}
	}
	return cuts, nd.Irregular(lengths)
}

// crop shows the picked cells of an array, on its own chunk grid cropped.
func crop(a *array.Array, picks map[string]*pick) (*array.Array, error) {
	cropped, cuts := *a, make([][]cut, len(a.Dims))
	cropped.Chunks = slices.Clone(a.Chunks)
	for i, dim := range a.Dims {
		if p := picks[dim]; p != nil {
			if p.runs.Len()/a.Chunks[i].Longest() > maxCroppedChunks {
				return nil, fmt.Errorf("the subset of %s is past the limit of %d chunks along one dimension", a.Name, maxCroppedChunks)
			}
			cuts[i], cropped.Chunks[i] = cutAxis(a.Chunks[i], p.runs)
		}
	}
	cropped.ReadChunk = func(ctx context.Context, index []int, dst []byte) error {
		stored, kept, whole := slices.Clone(index), make(nd.Selection, len(index)), true
		for i := range index {
			if cuts[i] == nil {
				kept[i] = nd.Runs{a.Chunks[i].Chunk(index[i])}
				continue
			}
			stored[i], kept[i] = cuts[i][index[i]].chunk, cuts[i][index[i]].runs
			whole = whole && kept[i][0] == a.Chunks[i].Chunk(stored[i])
		}
		if whole {
			return a.ReadChunk(ctx, stored, dst)
		}
		box := a.Chunks.Chunk(stored)
		chunk := buffers.Get(box.Cells() * a.DType.Size)
		defer buffers.Put(chunk)
		if err := a.ReadChunk(ctx, stored, chunk); err != nil {
			return err
		}
		nd.Pick(dst, kept, chunk, box, a.DType.Size)
		return nil
	}
	return &cropped, nil
}
