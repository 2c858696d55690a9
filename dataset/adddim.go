package dataset

import (
	"context"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/nd"
)

// addDims gives data variables the axes of --add-dim, and returns their names.
func (d *Dataset) addDims(clocks []clock) ([]string, error) {
	dims, lengths := d.Dimensions()
	names := splitNames(d.options.AddDims, dims)
	for i, name := range slices.Backward(names) {
		name = strings.TrimSpace(name)
		names[i] = name
		own := d.byName[name]
		switch length, exists := lengths[name]; {
		case strings.ContainsAny(name, "/\x00"):
			return nil, option.Errorf("--add-dim: %q cannot name a dimension", name)
		case exists && length != 1:
			return nil, option.Errorf("--add-dim: there is a dimension %s already, of length %d", name, length)
		case own == nil:
			d.setVariables(append(d.Variables, &Variable{Array: zeroCoordinate(name), TimeDim: -1, options: &d.options}))
		case len(own.Dims) == 0: // A scalar coordinate becomes the axis's own.
			own.Array, own.IsData = insertDim(own.Array, 0, name), false
		case d.coordinate(name) == nil:
			return nil, option.Errorf("--add-dim: there is a variable %s already", name)
		}
		for _, v := range d.Variables {
			if !v.IsData || len(v.Dims) == 0 || slices.Contains(v.Dims, name) || hasDates(v) {
				continue
			}
			if len(v.Dims) == array.MaxRank {
				return nil, option.Errorf("--add-dim: %s would be past the limit of %d dimensions", v.Name, array.MaxRank)
			}
			at := 0
			for _, c := range clocks {
				if at = slices.Index(v.Dims, c.dim) + 1; at > 0 {
					break
				}
			}
			v.Array = insertDim(v.Array, at, name)
		}
	}
	return names, nil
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
