package tile

import (
	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/render"
)

// Values is what the tile's .npy file holds, for any of the Tiler's variables. It needs no Format, and decodes no data.
func (t *Tiler) Values(spec Spec, v *dataset.Variable) render.Variable {
	return tile{t, spec}.show(v, v.Values(dataset.Physical))
}

// Tables is those of axis_index, cell_ids, lon, lat and neighbors that a tile on a cell axis has, and nothing on a raster.
func (t *Tiler) Tables(spec Spec) []render.Variable {
	space := t.Variables[0].Space
	if space.Cells == nil {
		return nil
	}
	dim := space.Dims[0]
	axis := cellTables{dim: t.Variables[0].Dims[dim], runs: spec.Cells[dim], grid: space.Cells, CellTile: spec.CellTile()}
	tables := []render.Variable{axis.indices()}
	if axis.CellTile == nil {
		return tables
	}
	if ids := axis.ids(nil); ids != nil {
		tables = append(tables, ids[0])
	}
	return append(append(tables, axis.centroids()...), axis.neighbors())
}
