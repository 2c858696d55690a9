package cellgrid

import (
	"context"
	"sync"

	"github.com/golang/geo/r3"
	"github.com/golang/geo/s2"
)

// once keeps the first result that is no error, so that a failed read can be tried again.
func once[T any](read func(context.Context) (*T, error)) func(context.Context) (*T, error) {
	var mutex sync.Mutex
	var kept *T
	return func(ctx context.Context) (*T, error) {
		mutex.Lock()
		defer mutex.Unlock()
		var err error
		if kept == nil {
			kept, err = read(ctx)
		}
		return kept, err
	}
}

// meanCorners gives each cell of a mesh the mean of its corners as its centre.
func (d *Description) meanCorners(ctx context.Context) (*Points, error) {
	corners, err := d.ReadCorners(ctx)
	if err != nil {
		return nil, err
	}
	nodes, err := d.readNodes(ctx)
	if err != nil {
		return nil, err
	}
	centres := &Points{make([]float64, d.Len), make([]float64, d.Len)}
	for cell := range d.Len {
		var sum r3.Vector
		for _, node := range corners.row(cell) {
			switch {
			case node < 0:
			case d.planar:
				sum = sum.Add(r3.Vector{X: nodes.Lon[node], Y: nodes.Lat[node], Z: 1})
			default:
				sum = sum.Add(s2.PointFromLatLng(s2.LatLngFromDegrees(nodes.Lat[node], nodes.Lon[node])).Vector)
			}
		}
		if d.planar {
			centres.Lon[cell], centres.Lat[cell] = sum.X/sum.Z, sum.Y/sum.Z
		} else {
			mean := s2.LatLngFromPoint(s2.Point{Vector: sum})
			centres.Lon[cell], centres.Lat[cell] = mean.Lng.Degrees(), mean.Lat.Degrees()
		}
	}
	return centres, nil
}

func (c *Corners) row(cell int) []int32 { return c.Table[cell*c.Width:][:c.Width] }
