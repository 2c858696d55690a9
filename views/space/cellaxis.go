package space

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/internal/cf/cellgrid"
	"github.com/halofs/halofs/internal/contain"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/planner/h3"
	"github.com/halofs/halofs/planner/healpix"
	"github.com/halofs/halofs/planner/igeo7"
	"github.com/halofs/halofs/planner/mesh"
	"github.com/halofs/halofs/planner/s2"
)

// idBatch is about how many ids are decoded at once.
const idBatch = 1 << 19

func refuse(grid *cellgrid.Description, err error) error {
	if err == nil {
		return nil
	}
	return refusal{fmt.Errorf("cell axis %s (%s): %w", grid.Dim, grid, err)}
}

// lazyAxis builds a cell axis when it is first wanted. A failed read is tried again.
type lazyAxis struct {
	grid    *cellgrid.Description
	turn    chan struct{} // a lock on the rest that a caller can stop waiting for
	axis    *planner.CellAxis
	refused error
}

func (l *lazyAxis) get(ctx context.Context) (*planner.CellAxis, error) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if l.axis != nil || l.refused != nil {
		return l.axis, l.refused
	}
	axis, err := buildAxis(ctx, l.grid)
	if IsRefusal(err) {
		l.refused = err
	}
	l.axis = axis
	return axis, err
}

func buildAxis(ctx context.Context, grid *cellgrid.Description) (*planner.CellAxis, error) {
	if grid.Name == cellgrid.Mesh {
		return buildMesh(ctx, grid)
	}
	tiling, err := tilingOf(grid)
	if err != nil {
		return nil, refuse(grid, err)
	}
	builder := planner.NewAxisBuilder(tiling)
	for _, cells := range grid.Ranks {
		if err := builder.AddCells(cells); err != nil {
			return nil, refuse(grid, err)
		}
	}
	if grid.Ranks == nil {
		if err := addIDs(ctx, builder, grid); err != nil {
			return nil, err
		}
	}
	axis, err := builder.Axis()
	return axis, refuse(grid, err)
}

func tilingOf(grid *cellgrid.Description) (planner.Labelled, error) {
	switch grid.Name {
	case cellgrid.HEALPix:
		return healpix.New(healpix.Options{Level: grid.Level, Ring: grid.Scheme == cellgrid.Ring, Flattening: grid.Flattening})
	case cellgrid.H3:
		return h3.New(grid.Level)
	case cellgrid.S2:
		return s2.New(grid.Level)
	case cellgrid.IGEO7:
		return igeo7.New(grid.Level, igeo7.Placement{Lon: grid.VertexLon, Lat: grid.VertexLat, Flattening: grid.Flattening})
	}
	return nil, fmt.Errorf("the neighbours of a %s grid are not known", grid.Name)
}

// addIDs checks every stored id, since any one of them may belong in any halo.
// It reads one batch ahead, and the builder keeps only their runs.
func addIDs(ctx context.Context, builder *planner.AxisBuilder, grid *cellgrid.Description) error {
	batches := make(chan []uint64)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(contain.Panics(func() error {
		defer close(batches)
		for start := 0; start < grid.Len; {
			stop := grid.IDChunks.Chunk(grid.IDChunks.Find(min(start+idBatch, grid.Len) - 1)).Stop
			ids, err := grid.ReadIDs(ctx, nd.Range{Start: start, Stop: stop})
			if err != nil {
				return err
			}
			select {
			case batches <- ids:
				start = stop
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	}))
	group.Go(contain.Panics(func() error {
		for ids := range batches {
			if err := builder.AddIDs(ids); err != nil {
				return refuse(grid, err)
			}
		}
		return nil
	}))
	return group.Wait()
}

func buildMesh(ctx context.Context, grid *cellgrid.Description) (*planner.CellAxis, error) {
	corners, err := grid.ReadCorners(ctx)
	if err != nil {
		return nil, err
	}
	table := mesh.Table{Corners: corners.Table, Width: corners.Width, Nodes: corners.Nodes}
	if grid.ReadCentres != nil {
		centres, err := grid.ReadCentres(ctx)
		if err != nil {
			return nil, err
		}
		table.Lon, table.Lat = centres.Lon, centres.Lat
	}
	newTiling := mesh.New
	if grid.OnNodes {
		newTiling = mesh.NewNodes
	}
	tiling, err := newTiling(table)
	if err != nil {
		return nil, refuse(grid, err)
	}
	return planner.WholeAxis(tiling), nil
}
