package main

import (
	"context"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/tools/halofs/internal/picture"
	"github.com/halofs/halofs/views/space"
)

// layScattered gives each pixel the nearest cell of a global grid, a mesh, a curvilinear grid or some stations. It gives nil if they have no positions.
func (d *drawing) layScattered(ctx context.Context, dims []string) (*layout, error) {
	most := min(max(2*d.room.width*d.room.height, mapSamples), 5*mapSamples)
	sites, on, err := d.sitesOfGrid(ctx, most)
	if err == nil && len(sites) == 0 {
		sites, on, err = d.sitesOfCoordinates(ctx, dims, most)
	}
	if err != nil || len(sites) == 0 {
		return nil, err
	}
	view := frame(sites, site{})
	if view.west < -math.Pi { // Across the date line, longitudes read better as 170 to 190.
		view.west, view.east = view.west+2*math.Pi, view.east+2*math.Pi
	}
	l := &layout{size: d.room.fitting((view.east - view.west) * view.squeeze / (view.north - view.south)), dims: dims}
	l.x = picture.Axis{Label: "longitude", From: on.originX + view.west/on.scale, To: on.originX + view.east/on.scale, Degrees: !on.planar}
	l.y = picture.Axis{Label: "latitude", From: on.originY + view.south/on.scale, To: on.originY + view.north/on.scale, Degrees: !on.planar}
	if on.planar {
		l.x.Label, l.y.Label = "x", "y"
	}
	l.cells = slices.Repeat([]int{noCell}, l.width*l.height)
	view.paint(l.size, sites, func(pixel int, s site) {
		if l.cells[pixel] = s.index; s.index == planner.None {
			l.cells[pixel] = noCell
		}
	})
	return l, nil
}

// sitesOfGrid gives none if the grid is unknown or refused.
func (d *drawing) sitesOfGrid(ctx context.Context, most int) ([]site, patch, error) {
	if d.v.Space.Cells == nil {
		return nil, patch{}, nil
	}
	spaces, err := space.New(d.ds, space.Options{})
	if err != nil {
		return nil, patch{}, err
	}
	plan, err := spaces.Plan(ctx, d.v, 0)
	if err != nil {
		return nil, patch{}, err
	}
	axis, _ := plan.CellAxis()
	if axis == nil {
		return nil, patch{}, nil
	}
	survey := newSurvey(axis, d.v.Space.Cells.Planar(), most)
	return survey.sample(), survey.patch, nil
}

// sitesOfCoordinates reads the positions of up to about so many cells, evenly spread.
func (d *drawing) sitesOfCoordinates(ctx context.Context, dims []string, most int) ([]site, patch, error) {
	s := d.v.Space
	for _, c := range []*dataset.Variable{s.X, s.Y} {
		if c == nil || !c.DType.IsNumber() || !c.HasDims(dims...) {
			return nil, patch{}, nil
		}
	}
	rows, columns := 1, d.v.Chunks[s.Dims[len(dims)-1]].Len()
	stride := 1 + columns/most
	if s.IsRaster() {
		rows = d.v.Chunks[s.Dims[0]].Len()
		stride = 1 + int(math.Sqrt(float64(rows)*float64(columns)/float64(most)))
	}
	var cells []int
	for row := 0; row < rows; row += stride {
		for column := 0; column < columns; column += stride {
			cells = append(cells, row*columns+column)
		}
	}
	var positions [2][]float64
	for i, c := range []*dataset.Variable{s.X, s.Y} {
		var err error
		if positions[i], err = d.read(ctx, newPlane(c, dims), cells, c.Positions()); err != nil {
			return nil, patch{}, err
		}
		cf.ToDegrees(c.Array, positions[i])
	}
	on := newPatch(!s.OnSphere(), len(cells), func(i int) (x, y float64) { return positions[0][i], positions[1][i] })
	sites := make([]site, len(cells))
	for i, cell := range cells {
		sites[i] = on.site(positions[0][i], positions[1][i], cell)
	}
	if s.IsRaster() {
		reachNeighbours(sites, (columns+stride-1)/stride)
		// Models give all the cells of a block of land that they leave out one false position.
		return slices.DeleteFunc(sites, func(s site) bool { return !s.isPlaced() || s.reach == 0 }), on, nil
	}
	sites = slices.DeleteFunc(sites, func(s site) bool { return !s.isPlaced() })
	reachEvenly(sites)
	return sites, on, nil
}

// reachNeighbours has each site of a raster reach a little past its cell's corners. Of two opposite neighbours the nearer counts, as the other may lie across a fold.
func reachNeighbours(sites []site, columns int) {
	for i, s := range sites {
		nearer := func(step int, hasBefore, hasAfter bool) float64 {
			angle := math.Inf(1)
			if hasBefore && sites[i-step].isPlaced() {
				angle = s.angleTo(sites[i-step])
			}
			if hasAfter && sites[i+step].isPlaced() {
				angle = min(angle, s.angleTo(sites[i+step]))
			}
			if isNotFinite(angle) {
				return 0
			}
			return angle
		}
		sites[i].reach = 0.6 * math.Hypot(nearer(1, i%columns > 0, i%columns < columns-1), nearer(columns, i >= columns, i+columns < len(sites)))
	}
}

// reachEvenly makes dots of a few sites, and lets many close up.
func reachEvenly(sites []site) {
	if len(sites) == 0 {
		return
	}
	view := frame(sites, site{})
	width, height := (view.east-view.west)*view.squeeze, view.north-view.south
	dot := max(width, height) / 80
	reach := min(math.Sqrt(max(width, dot)*max(height, dot)/float64(len(sites))), dot)
	for i := range sites {
		sites[i].reach = reach
	}
}
