// Package cellgrid recognises the grid behind a cell axis: HEALPix, H3, IGEO7,
// S2, or the cells or nodes of a mesh. It says which cells the axis holds and
// knows nothing of their neighbours. Recognition reads no large array.
package cellgrid

import (
	"context"
	"fmt"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
)

// The grids that halofs knows.
const (
	HEALPix = "healpix"
	H3      = "h3"
	IGEO7   = "igeo7"
	S2      = "s2"
	Mesh    = "mesh"
)

// The orders of HEALPix ids.
const (
	Nested = "nested"
	Ring   = "ring"
)

// Description is the grid of one cell axis. Variables on one axis share one
// *Description. Its functions are safe for concurrent use.
type Description struct {
	Name       string // HEALPix, H3, IGEO7, S2 or Mesh
	Convention string // what it was recognised from, for messages
	Dim        string
	Len        int // cells on the axis

	Level  int    // unused for a mesh
	Scheme string // Nested or Ring for HEALPix, else ""
	// Flattening is that of the declared ellipsoid, or 0 on the sphere. With one, the
	// grid's own latitudes are authalic and centres are given as geodetic.
	Flattening float64
	// VertexLon and VertexLat place IGEO7's vertex 0, in degrees. The defaults are filled in.
	VertexLon, VertexLat float64

	// Ranks is set where the source lists no id per cell: on a whole level, or with
	// ranges or compacted ids. It gives the cells along the axis as positions in the
	// complete level sorted by id. The runs need not ascend and never overlap.
	Ranks nd.Runs
	// ReadIDs gives the ids at a range of axis indices, on every grid but a mesh.
	// Stored ids come unchecked: they may be unsorted, repeated or invalid.
	ReadIDs func(ctx context.Context, cells nd.Range) ([]uint64, error)
	// IDChunks is the pieces in which ReadIDs reads. It caches none.
	IDChunks nd.Axis

	// OnNodes says that the axis runs along a mesh's nodes, which are then its cells and their own centres.
	OnNodes bool
	// ReadCorners reads a mesh's corner table, once. Callers share it and must not change it.
	ReadCorners func(ctx context.Context) (*Corners, error)
	// ReadCentres reads the centre of each of a mesh's cells. Where the source has none
	// they are the means of the corners, and with no corner positions either it is nil.
	ReadCentres func(ctx context.Context) (*Points, error)

	readNodes       func(ctx context.Context) (*Points, error)      // nil without corner positions
	readCellsByNode func(ctx context.Context) (*cellsByNode, error) // set with OnNodes
	planar          bool
	options         array.Attrs // what moves centres, as xdggs spells it
}

// Corners lists the corners of each cell of a mesh, in order round the cell.
type Corners struct {
	Width int     // entries in a row
	Table []int32 // one row per cell: nodes counted from 0, then -1 for each unused entry
	Nodes int     // every entry is below it
}

// Points is positions in degrees, or in the mesh's own units if it is planar.
type Points struct{ Lon, Lat []float64 }

// Planar reports whether a mesh's positions are x and y on a plane.
func (d *Description) Planar() bool { return d.planar }

// String names the grid: "HEALPix level 4, nested".
func (d *Description) String() string {
	switch d.Name {
	case Mesh:
		return d.Convention + " mesh"
	case HEALPix:
		return fmt.Sprintf("HEALPix level %d, %s", d.Level, d.Scheme)
	}
	return fmt.Sprintf("%s level %d", map[string]string{H3: "H3", IGEO7: "IGEO7", S2: "S2"}[d.Name], d.Level)
}

// IDAttrs is the attributes that make an array of ids describe its grid, as xdggs reads them.
func (d *Description) IDAttrs() array.Attrs {
	attrs := array.Attrs{{Name: "grid_name", Value: d.Name}, {Name: "level", Value: int64(d.Level)}}
	if d.Name == HEALPix {
		attrs = attrs.With("indexing_scheme", d.Scheme)
	}
	return append(attrs, d.options...)
}
