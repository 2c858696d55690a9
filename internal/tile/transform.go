package tile

import (
	"context"
	"math"

	"github.com/halofs/halofs/dataset"
)

// Transform is where a raster's .tif tiles say that its cells lie. One that claims no place lies at its indices.
func Transform(raster dataset.Space) [6]float64 {
	if raster.Transform == nil {
		return [6]float64{0, 1, 0, 0, 0, 1}
	}
	return *raster.Transform
}

// shifted is the raster's transform, moved to the tile's first cell.
func (t tile) shifted() [6]float64 {
	raster := t.first().Space
	m, row, column := Transform(raster), float64(t.Origin(raster.Dims[0])), float64(t.Origin(raster.Dims[1]))
	m[0] += column*m[1] + row*m[2]
	m[3] += column*m[4] + row*m[5]
	return m
}

// transform is shifted, moved by whole turns so that the first owned column has its stored longitude, as in
// a .nc tile. The two differ after a jump such as 179, -180, where the raster's transform goes on to 180.
func (t tile) transform(ctx context.Context) ([6]float64, error) {
	raster, m := t.first().Space, t.shifted()
	if raster.Transform == nil || raster.Y == nil || !raster.HasLongitudes() {
		return m, nil
	}
	lons, err := t.positions(ctx, raster.X)
	if err != nil {
		return m, err
	}
	column := t.Local[raster.Dims[1]].Start
	m[0] += 360 * math.Round((lons[column]-m[0]-(float64(column)+0.5)*m[1])/360)
	return m, nil
}
