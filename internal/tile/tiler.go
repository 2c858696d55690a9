// Package tile makes the files of a chunk and its halo (.npy, .nc and .tif), and
// decides what the cache holds while a plan's tiles are read. Mounts and sweeps share both.
package tile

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

// Formats lists them all.
var Formats = []Format{NPY, NetCDF, GeoTIFF}

// Files makes the tile files of one dataset. It is safe for concurrent use, as are its Tilers.
type Files struct {
	ds       *dataset.Dataset
	outlines *lru.Cache[meshKey, meshOutline]
}

// NewFiles reads nothing.
func NewFiles(ds *dataset.Dataset) *Files {
	outlines, _ := lru.New[meshKey, meshOutline](keptOutlines) // Fails only for a size below 1.
	return &Files{ds, outlines}
}

// Tiler makes the tile files of one variable, or of several on the first one's chunks.
type Tiler struct {
	*Files
	Variables  []*dataset.Variable
	companions []*dataset.Variable // the coordinates and their like that a .nc tile holds too
}

// Of returns the Tiler of some variables. It refuses those that lack the first one's spatial dimensions.
func (f *Files) Of(variables ...*dataset.Variable) (*Tiler, error) {
	t, first := &Tiler{Files: f, Variables: variables}, variables[0]
	for i, v := range t.Variables {
		if slices.Contains(t.Variables[:i], v) {
			return nil, fmt.Errorf("%s is named twice", v.Name)
		}
		for _, d := range first.Space.Dims {
			if !slices.Contains(v.Dims, first.Dims[d]) {
				return nil, fmt.Errorf("%s cannot share the tiles of %s: it has no dimension %s", v.Name, first.Name, first.Dims[d])
			}
		}
		for _, c := range slices.Concat(f.ds.Companions(v), slices.DeleteFunc(f.ds.Terms(v), t.isOnOtherGrid)) {
			if !slices.Contains(t.Variables, c) && !slices.Contains(t.companions, c) {
				t.companions = append(t.companions, c)
			}
		}
	}
	return t, nil
}

// isOnOtherGrid is true of a variable, such as a staggered one, that every tile would have to hold whole.
func (t *Tiler) isOnOtherGrid(v *dataset.Variable) bool {
	return slices.ContainsFunc(v.Space.Dims, func(d int) bool { return !slices.Contains(t.Variables[0].Dims, v.Dims[d]) })
}

// Check says why a plan of the first variable has no tiles in a format. It reads nothing.
func (t *Tiler) Check(plan *planner.Plan, f Format) error {
	switch first := t.Variables[0]; {
	case f == NetCDF:
		return nil
	case len(t.Variables) > 1:
		return fmt.Errorf("only .nc tiles hold several variables, not .%s", f)
	case f == GeoTIFF:
		if err := CheckGeoTIFF(first, plan.Spec().Tiles.Largest()); err != nil {
			return fmt.Errorf("%s has no .tif tiles: %w", first.Name, err)
		}
	}
	return nil
}

// Spec says which file to make.
type Spec struct {
	Reader         *region.Reader
	Plan           *planner.Plan // of the Tiler's first variable
	*planner.Chunk               // one of Plan's
	Format         Format        // one that Check accepts
	// Visit, if set, is begun and finished by the reads of the file's data.
	Visit *Visit
}

// tile is one chunk and its halo, on the way into a file.
type tile struct {
	*Tiler
	Spec
}

func (t tile) first() *dataset.Variable { return t.Variables[0] }

// File returns one tile. It decodes no data.
func (t *Tiler) File(ctx context.Context, spec Spec) (tree.Content, error) {
	switch spec.Format {
	case NetCDF:
		return tile{t, spec}.netCDF(ctx)
	case GeoTIFF:
		return tile{t, spec}.geoTIFF()
	}
	content, _ := npy.New(tile{t, spec}.show(t.Variables[0], t.Variables[0].Values(dataset.Physical)), 0)
	return content, nil
}

// selection picks the tile's cells of any variable.
func (t tile) selection(v *dataset.Variable) nd.Selection { return Align(t.Cells, t.first(), v) }

// Align carries a selection of one variable over to another, by the names of
// their dimensions. Dimensions that only the other has are taken whole.
func Align(cells nd.Selection, from, to *dataset.Variable) nd.Selection {
	return align(nd.Select(nd.Whole(to.Shape())), to, cells, from)
}

// align copies from src, which has an item for each dimension of from, into dst, which has one for each of to.
func align[S ~[]E, E any](dst S, to *dataset.Variable, src S, from *dataset.Variable) S {
	if from == to {
		return src // Even if one name stands for two dimensions.
	}
	for d, dim := range to.Dims {
		if k := slices.Index(from.Dims, dim); k >= 0 {
			dst[d] = src[k]
		}
	}
	return dst
}

// show returns the tile's part of a variable.
func (t tile) show(v *dataset.Variable, values dataset.Values) render.Variable {
	picked := t.selection(v)
	return t.showCells(v, values, picked.Shape(), Inside(t.Chunk, t.first(), v), t.Reader.Region(v, picked))
}

func (t tile) showCells(v *dataset.Variable, values dataset.Values, shape []int, inside nd.Box, stored tree.Content) render.Variable {
	if t.Visit != nil && slices.Contains(t.Variables, v) {
		stored = t.Visit.watch(stored)
	}
	shown := render.Variable{Name: v.Name, Dims: v.Dims, Shape: shape, DType: v.DType, Cells: stored}
	var blank []byte
	if v.IsData || slices.Contains(t.Variables, v) {
		values, blank = Blankable(t.ds, t.Plan, v, values)
	}
	return blanked(region.Shown(shown, values), inside, blank)
}

// ownedAttrs say where the tile's own cells lie, in the source and in the tile.
func (t tile) ownedAttrs() array.Attrs {
	attrs := slices.Concat(array.Attrs{{Name: "halofs_halo", Value: int64(t.Plan.Halo())}},
		boxAttrs("halofs_owned", t.Owned), boxAttrs("halofs_local", t.Local))
	if t.Plan.Spec().Pad != planner.Clip {
		attrs = append(attrs, boxAttrs("halofs_inside", t.Inside)...)
	}
	return attrs
}

func boxAttrs(name string, box nd.Box) array.Attrs {
	starts, stops := make([]int64, len(box)), make([]int64, len(box))
	for d, r := range box {
		starts[d], stops[d] = int64(r.Start), int64(r.Stop)
	}
	return array.Attrs{{Name: name + "_start", Value: starts}, {Name: name + "_stop", Value: stops}}
}
