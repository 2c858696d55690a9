package mosaic

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/halofs/halofs/internal/source/raster"
	"github.com/halofs/halofs/internal/store/remote"
	"github.com/halofs/halofs/nd"
)

// tolerance is how far a cell may be from its place on the grid, in cells.
const tolerance = 0.01

const needsResampling = "needs resampling, which halofs does not do: make one file with `gdalwarp -of COG IN... OUT.tif`"

// join lays tiles out by their transforms, as gdalbuildvrt does. Later ones win, except where they are missing.
func join(locations []string, images []*image) (*raster.Raster, error) {
	tiles, weight := make([]*raster.Raster, len(images)), 0
	for i, opened := range images {
		if tiles[i] = opened.Raster; opened.IsMasked() {
			tiles[i] = opened.Plain()
		}
		if err := fits(tiles[i], tiles[0]); err != nil && i == 0 {
			return nil, fmt.Errorf("%s cannot be a tile of a mosaic: %w", remote.Redact(locations[i]), err)
		} else if err != nil {
			return nil, fmt.Errorf("%s does not fit the mosaic of %s: %w", remote.Redact(locations[i]), remote.Redact(locations[0]), err)
		}
		if weight += opened.pieces; weight > maxPieces {
			return nil, fmt.Errorf("%s: %w", remote.Redact(locations[i]), errTooManyPieces)
		}
	}
	first, t := tiles[0], *tiles[0].Transform
	for _, tile := range tiles {
		for _, axis := range axes {
			if (tile.Transform[axis.origin]-t[axis.origin])/t[axis.step] < -0.5 {
				t[axis.origin] = tile.Transform[axis.origin]
			}
		}
	}
	shape, pieces, places := []int{len(first.Bands), 0, 0}, make([]piece, len(tiles)), map[[2]nd.Range]int{}
	for i, tile := range tiles {
		p := piece{box: nd.Whole(tile.Shape()), order: i, chunks: tile.Chunks, read: tile.Read, measure: tile.Measure}
		for _, axis := range axes {
			start := math.Round((tile.Transform[axis.origin] - t[axis.origin]) / t[axis.step])
			if !(start+float64(p.box[axis.dim].Stop) <= maxSide) {
				return nil, fmt.Errorf("with %s, %w", remote.Redact(locations[i]), errTooLarge)
			}
			p.shift[axis.dim], p.box[axis.dim] = -int(start), nd.Range{Start: int(start), Stop: int(start) + p.box[axis.dim].Stop}
			shape[axis.dim] = max(shape[axis.dim], p.box[axis.dim].Stop)
		}
		if other, taken := places[[2]nd.Range(p.box[1:])]; taken {
			return nil, fmt.Errorf("%s and %s cover the same cells, so they are no tiles of one mosaic: narrow the glob, or make each a band with `gdalbuildvrt -separate OUT.vrt IN...`",
				remote.Redact(locations[other]), remote.Redact(locations[i]))
		}
		for _, band := range tile.Bands {
			p.clear = append(p.clear, band.NoData)
		}
		pieces[i], places[[2]nd.Range(p.box[1:])] = p, i
	}
	joined := &raster.Raster{DType: first.DType, Bands: slices.Clone(first.Bands), Transform: &t, CRS: first.CRS}
	for i := range joined.Bands {
		if slices.ContainsFunc(tiles, func(tile *raster.Raster) bool { return tile.Bands[i].Name != first.Bands[i].Name }) {
			joined.Bands[i].Name = ""
		}
	}
	paint(joined, shape, pieces)
	return joined, nil
}

// axes gives, for rows and for columns, the places of their numbers in a transform.
var axes = []struct{ dim, origin, step int }{{1, 3, 5}, {2, 0, 1}}

// fits says why a tile's cells cannot be copied into the first one's grid.
func fits(tile, first *raster.Raster) error {
	switch t := tile.Transform; {
	case t == nil:
		return errors.New("it has no geotransform")
	case t[2] != 0 || t[4] != 0 || t[1] == 0 || t[5] == 0:
		return errors.New("it is rotated, and so " + needsResampling)
	case !tile.CRS.Same(first.CRS):
		return errors.New("it has another CRS, and so " + needsResampling)
	case len(tile.Bands) != len(first.Bands):
		return fmt.Errorf("it has %d bands, not %d", len(tile.Bands), len(first.Bands))
	case tile.DType != first.DType:
		return fmt.Errorf("its cells are %s, not %s", tile.DType, first.DType)
	case !slices.EqualFunc(tile.Bands, first.Bands, raster.Band.SameEncoding):
		return errors.New("it has another nodata value, scale or offset, or only one of them has a mask; `gdalbuildvrt -vrtnodata N OUT.vrt IN...` joins tiles of different nodata")
	case !slices.EqualFunc(tile.Bands, first.Bands, func(a, b raster.Band) bool { return a.Units == b.Units || a.Units == "" || b.Units == "" }):
		return errors.New("it has other units")
	}
	for _, axis := range axes {
		step, own := first.Transform[axis.step], tile.Transform[axis.step]
		offset := (tile.Transform[axis.origin] - first.Transform[axis.origin]) / step
		if math.Abs(own/step-1)*float64(tile.Shape()[axis.dim]) > tolerance {
			return fmt.Errorf("its cells measure %.10g, not %.10g, so it %s", own, step, needsResampling)
		} else if math.Abs(offset-math.Round(offset)) > tolerance {
			return fmt.Errorf("it lies %.2g of a cell off the grid, so it %s", math.Abs(offset-math.Round(offset)), needsResampling)
		}
	}
	return nil
}
