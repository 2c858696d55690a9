package place

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/cellgrid"
	"github.com/halofs/halofs/internal/cf/crs"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/quote"
)

// Options is what the user says of the dimensions.
type Options struct {
	SpaceDims []string // y and x, or one cell axis
	Periodic  []string // the dimensions that wrap
	// PeriodicGiven says that no other dimension wraps.
	PeriodicGiven bool
	// Flat names the longitudes and latitudes that are known to be no degrees, which a subset of them may not show.
	Flat map[string]bool
}

// Finder locates the arrays of a group. Arrays on one raster share the work.
type Finder struct {
	Options
	// Notes is what a user should know about the rasters that were located.
	Notes []string

	group      *cf.Group
	cells      map[string]*cellgrid.Axis // by array
	notSpace   map[string]bool
	scattered  map[string]bool // named or marked as stations or cells
	features   bool            // the group holds stations or trajectories, as CF marks them
	lengths    map[string]int
	directions map[string]cf.Direction
	angles     []*array.Array // every longitude and latitude
	rasters    map[rasterKey]Location
}

type rasterKey struct {
	y, x         string
	ys, xs, lon  *array.Array
	crs          crs.CRS
	geoTransform string
}

// NewFinder takes the cell axes that were recognised in the group, and the dimensions that are not space, such as time.
func NewFinder(g *cf.Group, cells map[string]*cellgrid.Axis, notSpace []string, options Options) (*Finder, error) {
	p := &Finder{
		Options: options, group: g, cells: cells, rasters: map[rasterKey]Location{},
		notSpace: map[string]bool{}, scattered: map[string]bool{}, directions: map[string]cf.Direction{},
	}
	if p.Flat == nil {
		p.Flat = map[string]bool{}
	}
	for _, dim := range notSpace {
		p.notSpace[dim] = true
	}
	var dims []string
	dims, p.lengths = g.Dimensions()
	for _, dim := range dims {
		p.directions[dim] = g.Direction(dim)
		p.scattered[dim] = !p.notSpace[dim] && p.directions[dim] != cf.Z && cf.IsCellDimName(dim)
	}
	for _, v := range g.Arrays {
		if len(v.Dims) > 0 && strings.HasSuffix(v.Attrs.Text("cf_role"), "_id") {
			p.scattered[v.Dims[0]], p.features = true, true
		}
		if bounds := g.BoundsOf(v); bounds != nil && len(bounds.Dims) > len(v.Dims) {
			p.notSpace[bounds.Dims[len(bounds.Dims)-1]] = true
		}
		if cf.IsLongitude(v) || cf.IsLatitude(v) {
			p.angles = append(p.angles, v)
		}
	}
	return p, p.checkOptions()
}

func (p *Finder) checkOptions() error {
	if len(p.SpaceDims) > 2 {
		return option.Errorf("--space-dims takes y and x, or one cell axis, not %s", quote.List(p.SpaceDims))
	}
	if len(p.SpaceDims) > 0 && !slices.ContainsFunc(p.group.Arrays, p.hasSpaceDims) {
		return option.Errorf("--space-dims: no variable has both of %s", quote.List(p.SpaceDims))
	}
	for _, dim := range p.Periodic {
		if !slices.ContainsFunc(p.group.Arrays, func(v *array.Array) bool {
			s := p.Layout(v)
			return s.IsRaster() && slices.Contains(s.Dims, slices.Index(v.Dims, dim))
		}) {
			return option.Errorf("--periodic: %s is not a horizontal dimension of a raster; --space-dims names those", dim)
		}
	}
	return nil
}

func (p *Finder) hasSpaceDims(v *array.Array) bool {
	return len(p.SpaceDims) > 0 && v.HasDims(p.SpaceDims...)
}

// Locate is Layout with a raster's CRS, seams and transform, for which it reads the coordinates.
func (p *Finder) Locate(ctx context.Context, v *array.Array) Location {
	s := p.Layout(v)
	if !s.IsRaster() {
		return s
	}
	s.CRS = crs.Of(p.group, v, s.X, s.Y)
	var stated *[6]float64
	if mapping := p.group.GridMapping(v); mapping != nil {
		stated = GeoTransform(mapping.Attrs)
	}
	var unusable error
	if stated == nil && (s.X == nil || s.Y == nil) {
		stated, unusable = Affine(p.group, v, s)
	}
	rival, _ := p.rivals(v, s)
	key := rasterKey{v.Dims[s.Dims[0]], v.Dims[s.Dims[1]], s.Y, s.X, rival, s.CRS, fmt.Sprint(stated)}
	measured, ok := p.rasters[key]
	if !ok {
		measured = p.measure(ctx, v, s, stated)
		p.rasters[key] = measured
	}
	if measured.Dims = s.Dims; unusable != nil {
		measured.Unplaced = unusable.Error()
	}
	return measured
}

// FindFlat fills Flat for the rasters along some dimensions, before those are cut.
func (p *Finder) FindFlat(ctx context.Context, dims ...string) {
	for _, v := range p.group.Arrays {
		s := p.Layout(v)
		if !s.IsRaster() || s.X == nil || s.Y == nil {
			continue
		}
		own := [2]string{v.Dims[s.Dims[0]], v.Dims[s.Dims[1]]}
		if _, known := p.Flat[s.X.Name]; !known && (slices.Contains(dims, own[0]) || slices.Contains(dims, own[1])) {
			flat, _ := isFlat(ctx, s, own) // Locate reports what cannot be read.
			p.Flat[s.X.Name], p.Flat[s.Y.Name] = flat, flat
		}
	}
}

// Layout finds v's spatial dimensions and their coordinates from metadata alone.
func (p *Finder) Layout(v *array.Array) Location {
	lon, lat := p.lonLat(v)
	axis := p.cells[v.Name]
	if p.hasSpaceDims(v) && len(p.SpaceDims) == 2 {
		return p.raster(v, p.SpaceDims[0], p.SpaceDims[1], lon, lat)
	}
	if axis != nil && (!p.hasSpaceDims(v) || axis.Dim == p.SpaceDims[0]) {
		s := cellAxis(v, axis.Dim, lon, lat)
		s.Cells, s.Parts, s.Why = axis.Grid, axis.Parts, ""
		if axis.Err != nil {
			s.Why = axis.Err.Error()
		}
		return s
	}
	if p.hasSpaceDims(v) {
		return cellAxis(v, p.SpaceDims[0], lon, lat)
	}

	if dims := statedDims(p.group, v); dims != nil {
		return p.raster(v, dims[0], dims[1], lon, lat)
	}

	var candidates []string
	marked := map[cf.Direction]string{}
	for _, dim := range v.Dims {
		if c := p.group.Coordinate(dim); !p.notSpace[dim] && p.directions[dim] != cf.Z && (c == nil || c.DType.IsNumber()) {
			candidates, marked[p.directions[dim]] = append(candidates, dim), dim
		}
	}
	placedOn := p.placedOn(lon, lat)
	scattered := slices.IndexFunc(v.Dims, func(dim string) bool { return p.scattered[dim] })
	switch {
	case marked[cf.Y] != "" && marked[cf.X] != "":
		return p.raster(v, marked[cf.Y], marked[cf.X], lon, lat)
	case p.isSwath(lon, lat):
		return p.raster(v, lon.Dims[0], lon.Dims[1], lon, lat)
	case len(placedOn) == 1:
		return cellAxis(v, placedOn[0], lon, lat)
	case scattered >= 0:
		return cellAxis(v, v.Dims[scattered], lon, lat)
	case len(placedOn) == 2:
		return p.raster(v, placedOn[0], placedOn[1], lon, lat)
	case len(candidates) > 0 && (v.Attrs.Has("mesh") || v.Attrs.Text("CDI_grid_type") == "unstructured"):
		return cellAxis(v, candidates[len(candidates)-1], lon, lat)
	case len(candidates) < 2 || p.isSection(candidates, marked):
		return Location{Why: option.Text("there are no two horizontal dimensions and no cell axis; --space-dims names them")}
	}
	return p.raster(v, candidates[len(candidates)-2], candidates[len(candidates)-1], lon, lat)
}

// isSwath reports whether a 2-D longitude and latitude outrank their dimensions, which may be named as cells or be time.
func (p *Finder) isSwath(lon, lat *array.Array) bool {
	if lon == nil || lat == nil || len(lon.Dims) != 2 || !slices.Equal(lon.Dims, lat.Dims) || p.features {
		return false
	}
	rows, across := lon.Dims[0], lon.Dims[1]
	return !p.notSpace[across] && p.directions[rows] != cf.Z && p.directions[across] != cf.Z && cf.IsSwath(lon, rows, p.notSpace[rows])
}

// isSection reports whether a variable has only one of the dataset's two marked horizontal dimensions, as a zonal mean does.
// A staggered one, such as MITgcm's Xp1 beside X, counts for the other.
func (p *Finder) isSection(candidates []string, marked map[cf.Direction]string) bool {
	section := false
	for other, r := range p.directions {
		if r == cf.X && marked[cf.Y] != "" || r == cf.Y && marked[cf.X] != "" {
			if slices.ContainsFunc(candidates[len(candidates)-2:], func(dim string) bool { return p.isStaggered(dim, other) }) {
				return false
			}
			section = true
		}
	}
	return section
}

func (p *Finder) isStaggered(dim, beside string) bool {
	difference := p.lengths[dim] - p.lengths[beside]
	return strings.HasPrefix(strings.ToLower(dim), strings.ToLower(beside)) && max(difference, -difference) <= 1
}

// placedOn lists the dimensions that a longitude and a latitude vary along together, other than time.
func (p *Finder) placedOn(lon, lat *array.Array) []string {
	if lon == nil || lat == nil {
		return nil
	}
	dims := slices.Clone(lat.Dims)
	for _, dim := range lon.Dims {
		if !slices.Contains(dims, dim) {
			dims = append(dims, dim)
		}
	}
	return slices.DeleteFunc(dims, func(dim string) bool { return p.notSpace[dim] })
}

// lonLat finds v's longitude and latitude: among its coordinates, else any on its dimensions.
func (p *Finder) lonLat(v *array.Array) (lon, lat *array.Array) {
	return firstLonLat(v, slices.Concat(p.group.CoordinatesOf(v), p.angles))
}

func firstLonLat(v *array.Array, candidates []*array.Array) (lon, lat *array.Array) {
	for _, c := range candidates {
		switch {
		case len(c.Dims) == 0 || !v.HasDims(c.Dims...):
		case lon == nil && cf.IsLongitude(c):
			lon = c
		case lat == nil && cf.IsLatitude(c):
			lat = c
		}
	}
	return lon, lat
}

func cellAxis(v *array.Array, dim string, lon, lat *array.Array) Location {
	s := Location{
		Dims: []int{slices.Index(v.Dims, dim)},
		Why:  option.Sprintf("%s is a cell axis of no known grid, so its cells have no known neighbours; if the mesh is in another file, give it with --grid", dim),
	}
	if lon != nil && lat != nil && slices.Equal(lon.Dims, []string{dim}) && slices.Equal(lat.Dims, lon.Dims) {
		s.X, s.Y = lon, lat
	}
	return s
}

func (p *Finder) raster(v *array.Array, y, x string, lon, lat *array.Array) Location {
	if p.directions[y] == cf.X || p.directions[x] == cf.Y {
		y, x = x, y
	}
	s := Location{Dims: []int{slices.Index(v.Dims, y), slices.Index(v.Dims, x)}}
	if y == x {
		return Location{Why: fmt.Sprintf("%s has dimension %s twice", v.Name, x)}
	}
	s.Y, s.X = p.group.Coordinate(y), p.group.Coordinate(x)
	if lon == nil || lat == nil || s.X != nil && s.Y != nil && crs.Positions(p.group, v, s.X) {
		return s
	}
	if lon.HasDims(y, x) && lat.HasDims(y, x) || slices.Equal(lon.Dims, []string{x}) && slices.Equal(lat.Dims, []string{y}) {
		s.X, s.Y = lon, lat
	}
	return s
}
