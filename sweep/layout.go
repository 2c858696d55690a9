package sweep

import (
	"context"
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/sweep/program"
	"github.com/halofs/halofs/sweep/readback"
)

// fileLayout is how a program's result holds a tile: as the file that it was given does.
type fileLayout struct {
	dims  []string
	order []int // the variable's dimension for each of the file's
	// banded allows all but the last two dimensions to be one, as in a TIFF.
	banded bool
	// directions has the sign of each of the variable's coordinates' steps, or 0 where a result's cannot be compared.
	directions []float64
}

func (s *Sweep) layoutFor(ctx context.Context, command *program.Command) (fileLayout, error) {
	v := s.variable
	fromTIFF, fromNetCDF := slices.Contains(command.Inputs, "tif"), slices.Contains(command.Inputs, "nc")
	l := fileLayout{dims: v.Dims, banded: fromTIFF || command.Output == "tif", directions: make([]float64, len(v.Dims))}
	for d := range v.Dims {
		if !v.Space.IsRaster() || !slices.Contains(v.Space.Dims, d) {
			l.order = append(l.order, d)
		}
	}
	if !v.Space.IsRaster() {
		return l, nil
	}
	l.order = append(l.order, v.Space.Dims...)
	onlyTIFF := fromTIFF && len(command.Inputs) == 1
	if !slices.IsSorted(l.order) && !onlyTIFF {
		if fromTIFF || fromNetCDF && command.Output == "tif" {
			return l, fmt.Errorf("%s is not stored as (..., y, x), so these formats disagree on its rows: give the program {in.tif} alone, or no TIFF", v.Name)
		}
		slices.Sort(l.order)
	}
	if !fromTIFF && !fromNetCDF {
		return l, nil // A program that saw no coordinates has at best made some up.
	}
	for k, coordinate := range []*dataset.Variable{v.Space.Y, v.Space.X} {
		d := v.Space.Dims[k]
		if m := v.Space.Transform; m != nil {
			l.directions[d] = m[5-4*k]
		} else if coordinate != nil && len(coordinate.Dims) == 1 {
			values, err := coordinate.ReadFloats(ctx, nd.Whole(coordinate.Shape()))
			if err != nil {
				return l, err
			}
			l.directions[d] = direction(values)
		}
	}
	return l, nil
}

// direction is 1 for values that ascend, -1 for those that descend, and else 0.
func direction(values []float64) float64 {
	if slices.IsSorted(values) {
		return 1
	}
	if slices.Reverse(values); slices.IsSorted(values) {
		return -1
	}
	return 0
}

// restore gives a result the tile's shape, order and directions.
func (l fileLayout) restore(a *readback.Array, tile []int) error {
	wrong := &readback.ShapeError{Shape: a.Shape}
	a.Squeeze()
	var shape, long []int // the file's lengths and the variable's dimensions, less those of length 1
	var named []int       // where the file has each of those
	for _, d := range l.order {
		if tile[d] > 1 {
			shape, long, named = append(shape, tile[d]), append(long, d), append(named, slices.Index(a.Dims, l.dims[d]))
		}
	}
	if len(named) == len(a.Dims) && !slices.Contains(named, -1) && !slices.IsSorted(named) {
		a.Transpose(named)
	}
	if !slices.Equal(a.Shape, shape) {
		if !l.banded || !slices.Equal(a.Shape, l.bandedShape(tile)) {
			return wrong
		}
		// The file's last dimensions stay the last.
		a.Shape, a.Steps = shape, append(make([]float64, len(shape)), a.Steps...)[len(a.Steps):]
	}
	for i, d := range long {
		if a.Steps[i]*l.directions[d] < 0 {
			a.Reverse(i)
		}
	}
	if !slices.IsSorted(long) {
		order := make([]int, len(long))
		for i, d := range slices.Sorted(slices.Values(long)) {
			order[i] = slices.Index(long, d)
		}
		a.Transpose(order)
	}
	a.Shape = tile
	return nil
}

// bandedShape is the tile as bands, rows and columns, less lengths of 1.
func (l fileLayout) bandedShape(tile []int) []int {
	shape := []int{1}
	for i, d := range l.order {
		if i < len(l.order)-2 {
			shape[0] *= tile[d]
		} else {
			shape = append(shape, tile[d])
		}
	}
	return slices.DeleteFunc(shape, func(n int) bool { return n == 1 })
}
