package subset

import (
	"context"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/dataset/internal/names"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/nd"
)

// AddDims gives data variables the axes of --add-dim, each after time, and returns their names.
func AddDims(g *cf.Group, times []cf.TimeDim, lists []string) ([]string, error) {
	dims, lengths := g.Dimensions()
	added := names.Split(lists, dims)
	for i, name := range slices.Backward(added) {
		name = strings.TrimSpace(name)
		added[i] = name
		own := g.Array(name)
		switch length, exists := lengths[name]; {
		case strings.ContainsAny(name, "/\x00"):
			return nil, option.Errorf("--add-dim: %q cannot name a dimension", name)
		case exists && length != 1:
			return nil, option.Errorf("--add-dim: there is a dimension %s already, of length %d", name, length)
		case own == nil:
			g.Put(zeroCoordinate(name))
		case len(own.Dims) == 0: // A scalar coordinate becomes the axis's own.
			g.Put(insertDim(own, 0, name))
		case g.Coordinate(name) == nil:
			return nil, option.Errorf("--add-dim: there is a variable %s already", name)
		}
		for _, v := range g.Arrays {
			if !g.IsData(v) || len(v.Dims) == 0 || slices.Contains(v.Dims, name) || cf.HasDates(v) {
				continue
			}
			if len(v.Dims) == array.MaxRank {
				return nil, option.Errorf("--add-dim: %s would be past the limit of %d dimensions", v.Name, array.MaxRank)
			}
			at := 0
			for _, t := range times {
				if at = slices.Index(v.Dims, t.Name) + 1; at > 0 {
					break
				}
			}
			g.Put(insertDim(v, at, name))
		}
	}
	return added, nil
}

func zeroCoordinate(name string) *array.Array {
	var attrs array.Attrs
	if strings.EqualFold(name, "depth") {
		attrs = attrs.With("standard_name", "depth").With("units", "m").With("positive", "down").With("axis", "Z")
	}
	return array.FromCells(name, []string{name}, array.Float32, nd.Grid{nd.Regular(1, 1)}, attrs, make([]byte, 4))
}

func insertDim(a *array.Array, at int, name string) *array.Array {
	taller := *a
	taller.Dims, taller.Chunks = slices.Insert(slices.Clone(a.Dims), at, name), slices.Insert(slices.Clone(a.Chunks), at, nd.Regular(1, 1))
	taller.ReadChunk = func(ctx context.Context, index []int, dst []byte) error {
		return a.ReadChunk(ctx, slices.Delete(slices.Clone(index), at, at+1), dst)
	}
	return &taller
}
