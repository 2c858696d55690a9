// Package subset cuts a group down to what --isel and --sel keep, and adds the dimensions of --add-dim.
package subset

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/cellgrid"
	"github.com/halofs/halofs/internal/cf/place"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/nd"
)

// Group is a group with the cell axes of its arrays, whole or cut.
type Group struct {
	*cf.Group
	Cells   map[string]*cellgrid.Axis // by array
	Scratch map[string]int            // by array that is cropped: the bytes of a stored chunk
}

// NewGroup interprets a group's references and recognises its cell axes.
func NewGroup(ctx context.Context, group *array.Group) Group {
	g := cf.NewGroup(group)
	return Group{Group: g, Cells: cellgrid.Recognise(ctx, g), Scratch: map[string]int{}}
}

// Cut returns what the picks keep. The finder is that of the whole group, which is of no use afterwards.
func Cut(ctx context.Context, whole Group, finder *place.Finder, picks Picks) (Group, error) {
	_, lengths := whole.Dimensions()
	for _, dim := range finder.Periodic {
		if p := picks[dim]; p != nil && !p.circle && p.runs.Len() < lengths[dim] {
			return Group{}, option.Errorf("--periodic %s: a subset of %s does not meet itself", dim, dim)
		}
	}
	finder.FindFlat(ctx, slices.Collect(maps.Keys(picks))...)
	if err := restate(ctx, whole.Group, finder, picks); err != nil {
		return Group{}, err
	}
	group, listed := whole.Group.Group, map[*cellgrid.Axis]bool{}
	for _, a := range group.Arrays {
		if axis := whole.Cells[a.Name]; axis != nil && picks[axis.Dim] != nil && !listed[axis] {
			axis.ListIDs(group, whole.Cells)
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
			return Group{}, err
		}
		scratch[a.Name] = a.ChunkBytes()
	}
	part := NewGroup(ctx, group)
	part.Scratch = scratch
	for _, a := range part.Arrays {
		if before, after := whole.Cells[a.Name], part.Cells[a.Name]; before != nil && after != nil {
			carryOver(part.Group, before, after, picks)
		}
	}
	return part, nil
}

// carryOver gives a cell axis what was known of it before the subset.
func carryOver(g *cf.Group, before, after *cellgrid.Axis, picks Picks) {
	if before.Err != nil {
		after.Grid, after.Err = nil, before.Err
	}
	for _, name := range after.Parts {
		for _, dim := range g.Array(name).Dims {
			if picks[dim] != nil && dim != after.Dim && name != dim {
				after.Grid, after.Err = nil, fmt.Errorf("the subset of %s cuts into %s, which defines the grid of %s", dim, name, after.Dim)
			}
		}
	}
	if p := picks[after.Dim]; p != nil && after.Grid != nil && after.Grid.OnNodes {
		after.Grid.KeepNodes(before.Grid, p.runs)
	} else if p != nil && after.Grid != nil && after.Grid.Ranks == nil && before.Grid.Ranks != nil {
		after.Grid.KeepRanks(before.Grid, p.runs)
	}
}

// restate changes the coordinates and attributes that the subset would make untrue.
func restate(ctx context.Context, g *cf.Group, finder *place.Finder, picks Picks) error {
	moved := map[string]bool{}
	for _, v := range g.Arrays {
		s := finder.Layout(v)
		if !s.IsRaster() {
			continue
		}
		rows, columns := picks[v.Dims[s.Dims[0]]], picks[v.Dims[s.Dims[1]]]
		g.Put(v.WithAttrs(place.CutAffine(g, v, s, rows.kept(), columns.kept())))
		if mapping := g.GridMapping(v); mapping != nil && !moved[mapping.Name] && place.GeoTransform(mapping.Attrs) != nil {
			g.Put(mapping.WithAttrs(moveGeoTransform(mapping.Attrs, rows, columns)))
			moved[mapping.Name] = true
		}
	}
	for dim, p := range picks {
		if c := g.Coordinate(dim); c != nil {
			g.Put(c.WithAttrs(c.Attrs.Without("actual_range")))
		}
		if !slices.ContainsFunc(p.turns, func(turn float64) bool { return turn != 0 }) {
			continue
		}
		lon := g.Array(p.coordinate)
		for _, v := range []*array.Array{lon, g.BoundsOf(lon)} {
			if v == nil || len(v.Dims) == 0 || v.Dims[0] != dim {
				continue
			}
			turned, err := turn(ctx, v, p.turns)
			if err != nil {
				return err
			}
			g.Put(turned)
		}
	}
	cutEdges(g, picks)
	return nil
}

// cutEdges subsets Ferret's edges, which have one more value than their axis, along with it.
func cutEdges(g *cf.Group, picks Picks) {
	for _, c := range g.Arrays {
		p, edges := picks[c.Name], g.EdgesOf(c)
		switch {
		case p == nil || edges == nil || len(c.Dims) != 1:
		case len(p.runs) == 1 && p.turns == nil && picks[edges.Name] == nil && edges.Chunks[0].Len() == c.Chunks[0].Len()+1:
			picks[edges.Name] = &pick{runs: nd.Runs{{Start: p.runs[0].Start, Stop: p.runs[0].Stop + 1}}}
		default:
			g.Put(c.WithAttrs(c.Attrs.Without("edges")))
		}
	}
}

// moveGeoTransform moves the origin to the subset's first cell, or drops a transform that cannot describe it.
func moveGeoTransform(attrs array.Attrs, rows, columns *pick) array.Attrs {
	t := place.GeoTransform(attrs)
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
	return attrs.With("GeoTransform", place.SpellGeoTransform(*t))
}
