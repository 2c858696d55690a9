package readback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/source/netcdf"
	"github.com/halofs/halofs/nd"
)

// Choice says which variables of a NetCDF file are results.
type Choice struct {
	// Names are those that the user gave. If there are several, the file must have each.
	Names []string
	// Inputs are the variables that the program was given, and Ignored the others that came with them.
	Inputs, Ignored []string
}

// NetCDF reads the results in a file, each of which must hold the given number of cells.
func NetCDF(ctx context.Context, path string, cells int, choice Choice) ([]*Array, error) {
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
	names, err := choice.among(group, cells)
	if err != nil {
		return nil, err
	}
	results := make([]*Array, len(names))
	for i, name := range names {
		if results[i], err = readVariable(ctx, group, name, cells); err != nil {
			return nil, err
		}
		// One result of one variable has that variable's name, whatever the program calls it.
		if len(names) > 1 || len(choice.Inputs) > 1 {
			results[i].Name = name
		}
	}
	return results, nil
}

func readVariable(ctx context.Context, group *cf.Group, name string, cells int) (*Array, error) {
	v := group.Array(name)
	if v == nil {
		return nil, fmt.Errorf("%s: %w", name, cmp.Or(group.Refusal(name), errors.New("there is no such variable")))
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

// among prefers the names that were given. For one input it then takes the variable of that name, or else the only
// other one that fits. For several it takes all new variables that fit, or else the inputs that are there.
func (c Choice) among(group *cf.Group, cells int) ([]string, error) {
	isAbsent := func(name string) bool { return group.Array(name) == nil && group.Refusal(name) == nil }
	if len(c.Names) > 1 || len(c.Names) == 1 && !isAbsent(c.Names[0]) {
		return c.Names, nil
	}
	var added, all []string
	for _, a := range group.Arrays {
		isCoordinate := slices.Equal(a.Dims, []string{a.Name})
		if nd.Cells(a.Shape()) == cells && a.DType.IsNumber() && !isCoordinate && !slices.Contains(slices.Concat(c.Inputs, c.Ignored), a.Name) {
			added = append(added, a.Name)
		}
		all = append(all, fmt.Sprintf("%s %v", a.Name, a.Shape()))
	}
	found := slices.DeleteFunc(slices.Clone(c.Inputs), isAbsent)
	if len(found) == 0 || len(c.Inputs) > 1 && len(added) > 0 {
		found = added
	}
	if len(found) == 0 || len(found) > 1 && (len(c.Inputs) == 1 || len(c.Names) == 1) {
		return nil, option.Errorf("%d of its variables have the tile's %d cells (%s): name the result with --name",
			len(found), cells, strings.Join(all, ", "))
	}
	return found, nil
}
