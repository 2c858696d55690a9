package readback

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/source/netcdf"
	"github.com/halofs/halofs/nd"
)

// NetCDF reads one variable, which must hold the given number of cells: the
// first of names that the file has, or else its only one of that size that is
// not among ignored.
func NetCDF(ctx context.Context, path string, cells int, names, ignored []string) (*Array, error) {
	source, err := netcdf.Open(ctx, path, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = source.Close() }()
	root, err := source.Group(ctx, "")
	if err != nil {
		return nil, err
	}
	group := cf.NewGroup(root)
	v, err := choose(group, cells, names, ignored)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(types, v.DType) {
		return nil, fmt.Errorf("%s holds %s, not numbers", v.Name, v.DType)
	}
	a, err := readAll(ctx, v, cells)
	if err != nil {
		return nil, err
	}
	a.Dims = v.Dims
	for d, dim := range v.Dims {
		c := group.Array(dim)
		if c == nil || !slices.Equal(c.Dims, []string{dim}) || !c.DType.IsNumber() || a.Shape[d] < 2 {
			continue
		}
		pair, err := c.Read(ctx, nd.Box{{Stop: 2}})
		if err != nil {
			return nil, err
		}
		values := packing.Encoding{DType: c.DType, Attrs: c.Attrs}.Coordinates(pair)
		a.Steps[d] = values[1] - values[0]
	}
	return a, nil
}

func choose(group *cf.Group, cells int, names, ignored []string) (*array.Array, error) {
	for _, name := range names {
		if v := group.Array(name); v != nil {
			return v, nil
		}
		if err := group.Refusal(name); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	var candidates []*array.Array
	var all []string
	for _, a := range group.Arrays {
		isCoordinate := slices.Equal(a.Dims, []string{a.Name})
		if nd.Cells(a.Shape()) == cells && a.DType.IsNumber() && !isCoordinate && !slices.Contains(ignored, a.Name) {
			candidates = append(candidates, a)
		}
		all = append(all, fmt.Sprintf("%s %v", a.Name, a.Shape()))
	}
	if len(candidates) != 1 {
		return nil, option.Errorf("%d of its variables have the tile's %d cells (%s): name the result with --name",
			len(candidates), cells, strings.Join(all, ", "))
	}
	return candidates[0], nil
}
