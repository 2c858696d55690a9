package program

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/tile"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/sweep/internal/readback"
)

// fileLayout is how a result is expected to hold a tile. Programs keep the layout of the file that they were given.
type fileLayout struct {
	dims  []string
	order []int // the variable's dimension for each of the file's
	// banded allows all but the last two dimensions to be merged into one, as a TIFF's bands are.
	banded  bool
	courses []course // for each of the variable's dimensions
}

// course is which way a tile's coordinate runs along one dimension. A result whose coordinate
// runs the other way has been flipped, as GDAL does to south-up rasters.
type course struct {
	direction   float64 // has the sign of its steps, and is 0 where a result's cannot be compared
	isLongitude bool
	// GDAL replaces an uneven coordinate by indices. neverByOne says that the
	// true one has no step of 1, so that such a step in a result means nothing.
	neverByOne bool
	// mustShow refuses a result that does not say how it runs.
	mustShow bool
}

// isTurned judges by the first step of a result's coordinate, which is 0 if it has none.
func (c course) isTurned(step float64) (bool, error) {
	switch {
	case step == 0 && c.mustShow:
		return false, errUnsureRows
	case math.Abs(step) == 1 && c.neverByOne:
		return false, nil
	case c.isLongitude:
		step = math.Remainder(step, 360)
	}
	return step*c.direction < 0, nil
}

// GDAL turns over the rows of a NetCDF file that it cannot place, and leaves no sign of that in a TIFF.
var errUnsureRows = errors.New("GDAL may turn over the rows of an {in.nc} that it cannot place, and the TIFF cannot show that: " +
	"give the program {in.tif}, or have it write {out.nc} or {out.npy}")

func layoutFor(ctx context.Context, command *Command, output string, v *dataset.Variable) (l fileLayout, err error) {
	from := map[string]bool{}
	for _, slot := range command.Inputs {
		from[slot.Format] = true
	}
	fromTIFF, fromNetCDF, toTIFF := from["tif"], from["nc"], output == "tif"
	l = fileLayout{dims: v.Dims, banded: fromTIFF || toTIFF, courses: make([]course, len(v.Dims))}
	for d := range v.Dims {
		if !v.Space.IsRaster() || !slices.Contains(v.Space.Dims, d) {
			l.order = append(l.order, d)
		}
	}
	if !v.Space.IsRaster() {
		return l, nil
	}
	l.order = append(l.order, v.Space.Dims...)
	onlyTIFF := fromTIFF && len(from) == 1
	if !slices.IsSorted(l.order) && !onlyTIFF {
		if fromTIFF || fromNetCDF && toTIFF {
			return l, fmt.Errorf("%s is not stored as (..., y, x), so these formats disagree on its rows: give the program {in.tif} alone, or no TIFF", v.Name)
		}
		slices.Sort(l.order)
	}
	if !fromTIFF && !fromNetCDF {
		return l, nil // A program that saw no coordinates has at best made some up.
	}
	y, x := &l.courses[v.Space.Dims[0]], &l.courses[v.Space.Dims[1]]
	if v.Space.Transform != nil || onlyTIFF || fromTIFF && toTIFF {
		m := tile.Transform(v.Space)
		y.direction, x.direction = m[5], m[1]
	} else if *y, err = courseOf(ctx, v.Space.Y); err != nil {
		return l, err
	} else if *x, err = courseOf(ctx, v.Space.X); err != nil {
		return l, err
	}
	x.isLongitude, y.mustShow = v.Space.HasLongitudes(), !fromTIFF && toTIFF
	if y.mustShow && (v.Space.Y == nil || y.direction == 0) {
		return l, errUnsureRows
	}
	return l, nil
}

// courseOf follows a coordinate that no transform describes.
func courseOf(ctx context.Context, coordinate *dataset.Variable) (c course, err error) {
	if coordinate == nil || len(coordinate.Dims) != 1 || !coordinate.DType.IsNumber() {
		return c, nil
	}
	values, err := coordinate.ReadFloats(ctx, nd.Whole(coordinate.Shape()))
	if err != nil {
		return c, err
	}
	c.neverByOne = true
	for i := 1; i < len(values); i++ {
		c.neverByOne = c.neverByOne && math.Abs(values[i]-values[i-1]) != 1
	}
	if slices.IsSorted(values) {
		c.direction = 1
	} else if slices.Reverse(values); slices.IsSorted(values) {
		c.direction = -1
	}
	return c, nil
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
		if turned, err := l.courses[d].isTurned(a.Steps[i]); err != nil {
			return err
		} else if turned {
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
