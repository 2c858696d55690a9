package haloview

import (
	"context"
	"fmt"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/internal/render/npy"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/views/tree"
)

// Format is a kind of tile file, named by its extension.
type Format string

// The formats.
const (
	// NPY has the tile's shape, and physical values.
	NPY Format = "npy"
	// NetCDF has the tile's shape, and stored values with their coordinates.
	NetCDF Format = "nc"
	// GeoTIFF has rows along y and columns along x, whichever way these are
	// stored, and neither is flipped. The other dimensions, in C order, are its bands.
	GeoTIFF Format = "tif"
)

// Tiler makes the tile files of one variable, or of several on the first one's
// chunks. It is safe for concurrent use.
type Tiler struct {
	ds         *dataset.Dataset
	reader     *region.Reader
	variables  []*dataset.Variable
	companions []*dataset.Variable
	outlines   *lru.Cache[meshKey, meshOutline]
}

// NewTiler refuses variables that lack the first one's spatial dimensions.
func NewTiler(ds *dataset.Dataset, reader *region.Reader, first *dataset.Variable, others ...*dataset.Variable) (*Tiler, error) {
	t := &Tiler{ds: ds, reader: reader, variables: append([]*dataset.Variable{first}, others...), outlines: newOutlines()}
	for i, v := range t.variables {
		if slices.Contains(t.variables[:i], v) {
			return nil, fmt.Errorf("%s is named twice", v.Name)
		}
		for _, d := range first.Space.Dims {
			if !slices.Contains(v.Dims, first.Dims[d]) {
				return nil, fmt.Errorf("%s cannot share the tiles of %s: it has no dimension %s", v.Name, first.Name, first.Dims[d])
			}
		}
		for _, c := range slices.Concat(ds.Companions(v), slices.DeleteFunc(ds.Terms(v), t.isOnOtherGrid)) {
			if !slices.Contains(t.variables, c) && !slices.Contains(t.companions, c) {
				t.companions = append(t.companions, c)
			}
		}
	}
	return t, nil
}

// isOnOtherGrid is true of a variable, such as a staggered one, that every tile would have to hold whole.
func (t *Tiler) isOnOtherGrid(v *dataset.Variable) bool {
	return slices.ContainsFunc(v.Space.Dims, func(d int) bool { return !slices.Contains(t.variables[0].Dims, v.Dims[d]) })
}

// Check says why a plan of the first variable has no tiles in a format. It reads nothing.
func (t *Tiler) Check(plan *planner.Plan, f Format) error {
	switch first := t.variables[0]; {
	case f == NetCDF:
		return nil
	case f != NPY && f != GeoTIFF:
		return fmt.Errorf("tiles are .npy, .nc or .tif, not .%s", f)
	case len(t.variables) > 1:
		return fmt.Errorf("only .nc tiles hold several variables, not .%s", f)
	case f == GeoTIFF:
		if err := checkGeoTIFF(first, plan.Spec().Tiles.Largest()); err != nil {
			return fmt.Errorf("%s has no .tif tiles: %w", first.Name, err)
		}
	}
	return nil
}

// File returns one tile of a plan of the first variable, with no padding, for a
// caller that writes it out. It decodes no data.
func (t *Tiler) File(ctx context.Context, plan *planner.Plan, chunk *planner.Chunk, f Format) (tree.Content, error) {
	if err := t.Check(plan, f); err != nil {
		return nil, err
	}
	return tile{Tiler: t, plan: plan, Chunk: chunk}.file(ctx, f)
}

// tile is one chunk and its halo, on the way into a file.
type tile struct {
	*Tiler
	*planner.Chunk
	plan *planner.Plan
	// dataOffset is where the data of a .nc file start at the earliest.
	dataOffset int64
	// watch wraps the stored cells of each of the Tiler's variables. It may be nil.
	watch func(tree.Content) tree.Content
}

func (t tile) first() *dataset.Variable { return t.variables[0] }

func (t tile) file(ctx context.Context, f Format) (tree.Content, error) {
	switch f {
	case NPY:
		content, _ := npy.New(t.show(t.first(), t.first().Values(dataset.Physical)), 0)
		return content, nil
	case GeoTIFF:
		return t.geoTIFF()
	}
	return t.netCDF(ctx)
}

// selection picks the tile's cells of any variable.
func (t tile) selection(v *dataset.Variable) nd.Selection { return t.align(t.Cells, v) }

// align carries a selection of the first variable over to v. Dimensions that only v has are taken whole.
func (t tile) align(ofFirst nd.Selection, v *dataset.Variable) nd.Selection {
	if v == t.first() {
		return ofFirst
	}
	picked := nd.Select(nd.Whole(v.Shape()))
	for d, dim := range v.Dims {
		if k := slices.Index(t.first().Dims, dim); k >= 0 {
			picked[d] = ofFirst[k]
		}
	}
	return picked
}

// show returns the tile's part of a variable.
func (t tile) show(v *dataset.Variable, values dataset.Values) render.Variable {
	picked := t.selection(v)
	return t.showCells(v, values, picked.Shape(), t.reader.Region(v, picked))
}

func (t tile) showCells(v *dataset.Variable, values dataset.Values, shape []int, stored tree.Content) render.Variable {
	if t.watch != nil && slices.Contains(t.variables, v) {
		stored = t.watch(stored)
	}
	shown := render.Variable{Name: v.Name, Dims: v.Dims, Shape: shape, DType: v.DType, Cells: stored}
	return region.Shown(shown, values)
}

// window is the attributes that say where a tile and its own cells lie.
func (t tile) window() array.Attrs {
	starts, stops := ends(t.Owned)
	localStarts, localStops := ends(t.Local)
	return array.Attrs{
		{Name: "halofs_halo", Value: int64(t.plan.Halo())},
		{Name: "halofs_owned_start", Value: starts},
		{Name: "halofs_owned_stop", Value: stops},
		{Name: "halofs_local_start", Value: localStarts},
		{Name: "halofs_local_stop", Value: localStops},
	}
}

func ends(box nd.Box) (starts, stops []int64) {
	starts, stops = make([]int64, len(box)), make([]int64, len(box))
	for d, r := range box {
		starts[d], stops[d] = int64(r.Start), int64(r.Stop)
	}
	return starts, stops
}
