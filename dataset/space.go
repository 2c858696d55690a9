package dataset

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/halofs/halofs/internal/cf/cellgrid"
	"github.com/halofs/halofs/internal/option"
)

// Space is where a variable's cells lie.
type Space struct {
	// Dims is positions among the variable's dimensions: of y and then x on a
	// raster, in whichever order they are stored; of a cell axis; or none.
	Dims []int
	// Why says why there are no halos wider than 0. It is "" if there are.
	Why string
	// Note is what a user should know about the halos that there are.
	Note string
	// X and Y are a raster's 1-D coordinates, the 2-D longitude and latitude of a
	// curvilinear grid, or those along a cell axis. Either may be nil.
	X, Y *Variable

	Cells *cellgrid.Description // the grid of a cell axis, if it is known

	Wraps [2]Wrap // of a raster's y and x
	CRS   CRS
	// Transform is GDAL's, from the corner of cell (0, 0): x = [0] + [1]·column + [2]·row
	// and y = [3] + [4]·column + [5]·row, with columns along x. It is nil unless the raster is even.
	Transform *[6]float64
	// Unplaced says why a raster has no Transform. It is "" for one that claims no place at all.
	Unplaced string

	parts []string
}

// Wrap says how a dimension meets itself at a seam. The zero Wrap does not.
type Wrap struct {
	// Period is the number of distinct indices. Any from there on repeat the first ones.
	Period int
	// Turn is what going round once adds to the coordinate: 360 for a longitude
	// that ascends, and 0 without a coordinate.
	Turn float64
}

// IsRaster reports whether there are two spatial dimensions.
func (s Space) IsRaster() bool { return len(s.Dims) == 2 }

// HasLongitudes reports whether a raster's x is a longitude in degrees, which may
// jump by a turn from one column to the next: 179, -180.
func (s Space) HasLongitudes() bool {
	if s.X == nil || !s.X.DType.IsNumber() {
		return false
	}
	return strings.HasPrefix(strings.ToLower(unitsOf(s.X)), "deg") || s.CRS.Geographic && !inRadians(s.X)
}

// cellDimNames is what models call a dimension of scattered cells.
var cellDimNames = regexp.MustCompile(`(?i)^(n_?|num_?)?(cells?(_ids)?|stations?|sites?|points?|locations?|faces?|nodes?|edges?|vertex|vertices|elem(ents?)?|nele|nod2|ncol|npix|values|rgrid|gridcell|traj(ectory)?)(_\d+)?$`)

// placer finds the space of each variable. Variables on one raster share the work.
type placer struct {
	d         *Dataset
	cells     map[string]*cellgrid.Axis // by variable
	notSpace  map[string]bool           // time, bounds and added dimensions
	scattered map[string]bool           // named or marked as stations or cells
	roles     map[string]role
	spaceDims []string
	periodic  []string
	// periodicGiven is set by --periodic none too.
	periodicGiven bool
	angles        []*Variable // every longitude and latitude
	rasters       map[rasterKey]Space
}

type rasterKey struct {
	y, x         string
	ys, xs       *Variable
	crs          CRS
	geoTransform string
}

func (d *Dataset) newPlacer(cells map[string]*cellgrid.Axis, clocks []clock) (*placer, error) {
	p := &placer{
		d: d, cells: cells, rasters: map[rasterKey]Space{},
		notSpace: map[string]bool{}, scattered: map[string]bool{}, roles: map[string]role{},
	}
	for _, c := range clocks {
		p.notSpace[c.dim] = true
	}
	dims, _ := d.Dimensions()
	for _, dim := range dims {
		p.roles[dim] = d.roleOf(dim)
		p.scattered[dim] = !p.notSpace[dim] && p.roles[dim] != zRole && cellDimNames.MatchString(dim)
	}
	for _, v := range d.Variables {
		if len(v.Dims) > 0 && strings.HasSuffix(v.Attrs.Text("cf_role"), "_id") {
			p.scattered[v.Dims[0]] = true
		}
		if bounds := d.boundsOf(v); bounds != nil && len(bounds.Dims) > len(v.Dims) {
			p.notSpace[bounds.Dims[len(bounds.Dims)-1]] = true
		}
	}
	p.angles = d.inOrder(func(v *Variable) bool { return isLongitude(v) || isLatitude(v) })
	return p, p.readFlags()
}

func (p *placer) readFlags() (err error) {
	d := p.d
	if p.spaceDims, err = d.resolveDims(option.Text("--space-dims"), d.options.SpaceDims); err != nil {
		return err
	}
	if len(p.spaceDims) > 2 {
		return option.Errorf("--space-dims takes y and x, or one cell axis, not %s", listNames(p.spaceDims))
	}
	if len(p.spaceDims) > 0 && !slices.ContainsFunc(d.Variables, p.hasSpaceDims) {
		return option.Errorf("--space-dims: no variable has both of %s", listNames(p.spaceDims))
	}
	if p.periodicGiven = len(d.options.Periodic) > 0; slices.Equal(d.options.Periodic, []string{"none"}) {
		return nil
	}
	if p.periodic, err = d.resolveDims(option.Text("--periodic"), d.options.Periodic); err != nil {
		return err
	}
	for _, dim := range p.periodic {
		if !slices.ContainsFunc(d.Variables, func(v *Variable) bool {
			s := p.layout(v)
			return s.IsRaster() && slices.Contains(s.Dims, slices.Index(v.Dims, dim))
		}) {
			return option.Errorf("--periodic: %s is not a horizontal dimension of a raster; --space-dims names those", dim)
		}
	}
	return nil
}

func (p *placer) hasSpaceDims(v *Variable) bool {
	return len(p.spaceDims) > 0 && !slices.ContainsFunc(p.spaceDims, func(dim string) bool { return !slices.Contains(v.Dims, dim) })
}

// place finds v's space, reading only the coordinates of a raster.
func (p *placer) place(ctx context.Context, v *Variable) Space {
	s := p.layout(v)
	if !s.IsRaster() {
		return s
	}
	key := rasterKey{y: v.Dims[s.Dims[0]], x: v.Dims[s.Dims[1]], ys: s.Y, xs: s.X, crs: p.d.crsOf(v, s)}
	if mapping := p.d.gridMapping(v); mapping != nil {
		key.geoTransform = geoTransformText(mapping.Attrs)
	}
	measured, ok := p.rasters[key]
	if !ok {
		measured = p.measure(ctx, v, s, key)
		p.rasters[key] = measured
	}
	measured.Dims = s.Dims
	return measured
}

// layout finds v's spatial dimensions and their coordinates from metadata alone.
func (p *placer) layout(v *Variable) Space {
	lon, lat := p.lonLat(v)
	axis := p.cells[v.Name]
	if p.hasSpaceDims(v) && len(p.spaceDims) == 2 {
		return p.raster(v, p.spaceDims[0], p.spaceDims[1], lon, lat)
	}
	if axis != nil && (!p.hasSpaceDims(v) || axis.Dim == p.spaceDims[0]) {
		s := cellAxis(v, axis.Dim, lon, lat)
		s.Cells, s.parts, s.Why = axis.Grid, axis.Parts, ""
		if axis.Err != nil {
			s.Why = axis.Err.Error()
		}
		return s
	}
	if p.hasSpaceDims(v) {
		return cellAxis(v, p.spaceDims[0], lon, lat)
	}

	var candidates []string
	marked := map[role]string{}
	for _, dim := range v.Dims {
		if c := p.d.coordinate(dim); !p.notSpace[dim] && p.roles[dim] != zRole && (c == nil || c.DType.IsNumber()) {
			candidates, marked[p.roles[dim]] = append(candidates, dim), dim
		}
	}
	placedOn := p.placedOn(lon, lat)
	scattered := slices.IndexFunc(v.Dims, func(dim string) bool { return p.scattered[dim] })
	switch {
	case marked[yRole] != "" && marked[xRole] != "":
		return p.raster(v, marked[yRole], marked[xRole], lon, lat)
	case len(placedOn) == 1:
		return cellAxis(v, placedOn[0], lon, lat)
	case scattered >= 0:
		return cellAxis(v, v.Dims[scattered], lon, lat)
	case len(placedOn) == 2:
		return p.raster(v, placedOn[0], placedOn[1], lon, lat)
	case len(candidates) > 0 && (v.Attrs.Has("mesh") || v.Attrs.Text("CDI_grid_type") == "unstructured"):
		return cellAxis(v, candidates[len(candidates)-1], lon, lat)
	case len(candidates) < 2 || p.isSection(marked):
		return Space{Why: option.Text("there are no two horizontal dimensions and no cell axis; --space-dims names them")}
	}
	return p.raster(v, candidates[len(candidates)-2], candidates[len(candidates)-1], lon, lat)
}

// isSection reports whether a variable has only one of the dataset's two marked horizontal dimensions, as a zonal mean does.
func (p *placer) isSection(marked map[role]string) bool {
	for _, r := range p.roles {
		if r == xRole && marked[yRole] != "" || r == yRole && marked[xRole] != "" {
			return true
		}
	}
	return false
}

// placedOn lists the dimensions that a longitude and a latitude vary along together, other than time.
func (p *placer) placedOn(lon, lat *Variable) []string {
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
func (p *placer) lonLat(v *Variable) (lon, lat *Variable) {
	for _, c := range slices.Concat(p.d.coordinatesOf(v), p.angles) {
		switch {
		case len(c.Dims) == 0 || !v.spans(c):
		case lon == nil && isLongitude(c):
			lon = c
		case lat == nil && isLatitude(c):
			lat = c
		}
	}
	return lon, lat
}

func cellAxis(v *Variable, dim string, lon, lat *Variable) Space {
	s := Space{
		Dims: []int{slices.Index(v.Dims, dim)},
		Why:  option.Sprintf("%s is a cell axis of no known grid, so its cells have no known neighbours; if the mesh is in another file, give it with --grid", dim),
	}
	if lon != nil && lat != nil && slices.Equal(lon.Dims, []string{dim}) && slices.Equal(lat.Dims, lon.Dims) {
		s.X, s.Y = lon, lat
	}
	return s
}

func (p *placer) raster(v *Variable, y, x string, lon, lat *Variable) Space {
	if p.roles[y] == xRole || p.roles[x] == yRole {
		y, x = x, y
	}
	s := Space{Dims: []int{slices.Index(v.Dims, y), slices.Index(v.Dims, x)}}
	if y == x {
		return Space{Why: fmt.Sprintf("%s has dimension %s twice", v.Name, x)}
	}
	s.Y, s.X = p.d.coordinate(y), p.d.coordinate(x)
	if lon == nil || lat == nil || s.X != nil && s.Y != nil && p.positions(v, s.X) {
		return s
	}
	along := func(c *Variable, dims ...string) bool {
		return !slices.ContainsFunc(dims, func(dim string) bool { return !slices.Contains(c.Dims, dim) })
	}
	if along(lon, y, x) && along(lat, y, x) || slices.Equal(lon.Dims, []string{x}) && slices.Equal(lat.Dims, []string{y}) {
		s.X, s.Y = lon, lat
	}
	return s
}

// positions reports whether a 1-D coordinate says where cells are in a CRS.
// Otherwise, beside a longitude, it is only an index or a nominal value.
func (p *placer) positions(v, x *Variable) bool {
	_, isLength := metresPer(x)
	inCRS := isLength || slices.Contains(xStandardNames[1:], x.Attrs.Text("standard_name"))
	return inCRS && (p.d.gridMapping(v) != nil || v.Attrs.Has("_CRS"))
}
