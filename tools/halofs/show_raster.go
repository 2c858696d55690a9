package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/tools/halofs/internal/picture"
)

// noCell is the cell of a pixel that none covers.
const noCell = -1

// layout says which cell of a plane each pixel shows.
type layout struct {
	size
	dims  []string // of the plane
	cells []int    // for each pixel, in rows from the top
	x, y  picture.Axis
}

// lay draws by position wherever the source gives one, and else by index.
func (d *drawing) lay(ctx context.Context) (*layout, error) {
	v, s := d.v, d.v.Space
	var dims []string
	for _, dim := range s.Dims {
		dims = append(dims, v.Dims[dim])
	}
	switch section := d.section(); {
	case section != nil:
		return d.layAxes(ctx, section, d.coordinateOf(section[0]), d.coordinateOf(section[1]))
	case s.IsRaster() && isAlong(s.Y, dims[0]) && isAlong(s.X, dims[1]):
		return d.layAxes(ctx, dims, s.Y, s.X)
	case s.IsRaster() && s.Transform != nil:
		return d.layAffine(dims), nil
	case len(dims) > 0:
		if l, err := d.layScattered(ctx, dims); l != nil || err != nil {
			return l, err
		}
	}
	if !s.IsRaster() {
		if len(v.Dims) < 2 || v.Dims[len(v.Dims)-1] == v.Dims[len(v.Dims)-2] {
			return nil, fmt.Errorf("%s %s has no plane to draw: that takes two dimensions, or cells with positions (--grid names a mesh)", v.Name, describeDims(v))
		}
		dims = v.Dims[len(v.Dims)-2:]
	}
	return d.layAxes(ctx, dims, d.coordinateOf(dims[0]), d.coordinateOf(dims[1]))
}

// section is what to draw of a raster that is cut down to one row or column: that line against its last other dimension that is left.
func (d *drawing) section() (dims []string) {
	s, shape := d.v.Space, d.v.Shape()
	if !s.IsRaster() || (shape[s.Dims[0]] == 1) == (shape[s.Dims[1]] == 1) {
		return nil
	}
	line := s.Dims[slices.IndexFunc(s.Dims, func(dim int) bool { return shape[dim] > 1 })]
	for other, length := range slices.Backward(shape) {
		if length > 1 && other != line {
			return []string{d.v.Dims[other], d.v.Dims[line]}
		}
	}
	return nil
}

func isAlong(c *dataset.Variable, dim string) bool {
	return c != nil && slices.Equal(c.Dims, []string{dim})
}

// side is one dimension of a raster, laid along one side of the picture.
type side struct {
	picture.Axis
	length  int
	isIndex bool
	indexAt func(position float64) int
}

// layAxes has coordinates rise to the right and upwards. y and x may be nil.
func (d *drawing) layAxes(ctx context.Context, dims []string, y, x *dataset.Variable) (*layout, error) {
	s := d.v.Space
	isMap := s.IsRaster() && dims[0] == d.v.Dims[s.Dims[0]]
	onSphere := isMap && s.OnSphere()
	rows, err := d.sideOf(ctx, dims[0], y, false)
	if err != nil {
		return nil, err
	}
	columns, err := d.sideOf(ctx, dims[1], x, s.IsRaster() && x == s.X && s.HasLongitudes())
	if err != nil {
		return nil, err
	}
	if d.runsDown(y) {
		rows.From, rows.To = rows.To, rows.From
	}
	aspect := math.Abs((columns.To - columns.From) / (rows.To - rows.From))
	switch {
	case !isMap:
		aspect = 1.5
	case rows.isIndex || columns.isIndex:
		aspect = float64(columns.length) / float64(rows.length)
	case onSphere && !cf.InRadians(x.Attrs):
		rows.Degrees, columns.Degrees = true, true
		aspect *= max(math.Cos((rows.From+rows.To)/2/cf.DegreesPerRadian), 0.2)
	case cf.Units(x.Attrs) != cf.Units(y.Attrs) && !onSphere:
		aspect = 1.5
	}
	l := &layout{size: d.room.fitting(aspect), dims: dims, x: columns.Axis, y: rows.Axis}
	l.fill(func(x, y float64) int { return rows.indexAt(y)*columns.length + columns.indexAt(x) })
	return l, nil
}

// runsDown is true of a depth, and of the rows of an image that claims no place.
func (d *drawing) runsDown(y *dataset.Variable) bool {
	s := d.v.Space
	isUnplaced := y == nil || y == s.Y && s.Transform != nil && *s.Transform == [6]float64{0, 1, 0, 0, 0, 1}
	return isUnplaced && slices.Contains(d.v.Dims, "band") || y != nil && cf.PointsDown(y.Attrs)
}

// fill asks for the cell at the middle of each pixel.
func (l *layout) fill(cellAt func(x, y float64) int) {
	l.cells = make([]int, l.width*l.height)
	for pixel := range l.cells {
		across, down := (float64(pixel%l.width)+0.5)/float64(l.width), (float64(pixel/l.width)+0.5)/float64(l.height)
		l.cells[pixel] = cellAt(l.x.From+across*(l.x.To-l.x.From), l.y.To-down*(l.y.To-l.y.From))
	}
}

// sideOf goes by index unless the coordinate rises or falls all the way.
func (d *drawing) sideOf(ctx context.Context, dim string, c *dataset.Variable, isLongitude bool) (side, error) {
	length := d.v.Chunks[slices.Index(d.v.Dims, dim)].Len()
	s := side{Axis: picture.Axis{Label: shortened(dim) + " (index)", From: -0.5, To: float64(length) - 0.5}, length: length, isIndex: true}
	s.indexAt = func(position float64) int { return min(max(int(position+0.5), 0), length-1) }
	if c == nil || !c.DType.IsNumber() || length < 2 {
		return s, nil
	}
	centreOf, err := centresOf(ctx, c, isLongitude)
	if centreOf == nil {
		return s, err
	}
	s.isIndex, s.Label = false, labelOf(c)
	first, last := 1.5*centreOf(0)-centreOf(1)/2, 1.5*centreOf(length-1)-centreOf(length-2)/2
	s.From, s.To = min(first, last), max(first, last)
	s.indexAt = func(position float64) int {
		return sort.Search(length-1, func(i int) bool { return (position < (centreOf(i)+centreOf(i+1))/2) == (first < last) })
	}
	return s, nil
}

// centresOf gives nil for a coordinate that is not monotonic. It takes one of millions of values to be even.
func centresOf(ctx context.Context, c *dataset.Variable, isLongitude bool) (func(i int) float64, error) {
	length := c.Shape()[0]
	read := length
	if length > mostAxisCells {
		read = 2
	}
	centres, err := c.ReadFloats(ctx, nd.Box{{Stop: read}})
	if err != nil {
		return nil, err
	}
	for i := 1; i < read; i++ {
		if isLongitude && math.Abs(centres[i]-centres[i-1]) > 180 { // 179 may be followed by -180.
			centres[i] -= 360 * math.Round((centres[i]-centres[i-1])/360)
		}
		if step := centres[i] - centres[i-1]; isNotFinite(step) || step == 0 || (step > 0) != (centres[1] > centres[0]) {
			return nil, nil
		}
	}
	if read < length {
		return func(i int) float64 { return centres[0] + float64(i)*(centres[1]-centres[0]) }, nil
	}
	return func(i int) float64 { return centres[i] }, nil
}

func labelOf(c *dataset.Variable) string {
	if cf.HasUnits(c.Attrs) {
		return fmt.Sprintf("%s [%s]", shortened(c.Name), shortened(cf.Units(c.Attrs)))
	}
	return shortened(c.Name)
}

// layAffine draws a raster that only its transform places, which may turn it.
func (d *drawing) layAffine(dims []string) *layout {
	s, shape := d.v.Space, d.v.Shape()
	t, rows, columns := s.Transform, float64(shape[s.Dims[0]]), float64(shape[s.Dims[1]])
	span := func(label string, origin, perColumn, perRow float64) picture.Axis {
		a, b := perColumn*columns, perRow*rows
		return picture.Axis{Label: label, From: origin + min(a, 0) + min(b, 0), To: origin + max(a, 0) + max(b, 0), Degrees: s.CRS.Geographic}
	}
	l := &layout{dims: dims, x: span("x", t[0], t[1], t[2]), y: span("y", t[3], t[4], t[5])}
	l.size = d.room.fitting((l.x.To - l.x.From) / (l.y.To - l.y.From))
	determinant := t[1]*t[5] - t[2]*t[4]
	l.fill(func(x, y float64) int {
		column, row := ((x-t[0])*t[5]-(y-t[3])*t[2])/determinant, ((y-t[3])*t[1]-(x-t[0])*t[4])/determinant
		if column >= 0 && column < columns && row >= 0 && row < rows {
			return int(row)*int(columns) + int(column)
		}
		return noCell
	})
	return l
}
