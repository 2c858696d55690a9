package tile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/render/geotiff"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

const wgs84 = 4326

// CheckGeoTIFF says why no GeoTIFF can hold a part of a variable, of the given shape.
func CheckGeoTIFF(v *dataset.Variable, shape []int) error {
	switch {
	case !v.Space.IsRaster():
		return errors.New("it is not a raster")
	case v.Space.Unplaced != "":
		return errors.New(v.Space.Unplaced)
	}
	return geotiff.Check(each(shape, append(BandDims(v), v.Space.Dims...)), v.WithNoData().DType, CRS(v.Space))
}

// CRS is a raster's, as a GeoTIFF names it.
func CRS(space dataset.Space) geotiff.CRS {
	crs := geotiff.CRS{EPSG: space.CRS.EPSG, Geographic: space.CRS.Geographic, WKT: space.CRS.WKT}
	switch {
	case space.Transform == nil:
		return geotiff.CRS{}
	case crs.Geographic && crs.EPSG == 0 && crs.WKT == "":
		crs.EPSG = wgs84
	case strings.HasPrefix(strings.TrimSpace(crs.WKT), "COMP"):
		crs.EPSG = 0 // No GeoKey takes the code of a compound CRS.
	}
	return crs
}

// BandDims lists a raster's dimensions other than y and x.
func BandDims(v *dataset.Variable) []int {
	var dims []int
	for d := range v.Dims {
		if !slices.Contains(v.Space.Dims, d) {
			dims = append(dims, d)
		}
	}
	return dims
}

// each picks the items at some positions.
func each[S ~[]E, E any](items S, positions []int) S {
	picked := make(S, len(positions))
	for i, position := range positions {
		picked[i] = items[position]
	}
	return picked
}

func (t tile) geoTIFF() (tree.Content, error) {
	v, values := t.first(), t.first().WithNoData()
	order := append(BandDims(v), v.Space.Dims...)
	var stored tree.Content = t.Reader.Region(v, t.Cells)
	if !slices.IsSorted(order) {
		stored = t.reordered()
	}
	padded, _ := Blankable(t.ds, t.Plan, v, values)
	spec := geotiff.Spec{
		Raster:    t.showCells(v, values, each(t.Shape(), order), each(t.Inside, order), stored),
		Transform: t.shifted(), CRS: CRS(v.Space), Missing: padded.Missing, BandName: t.bandName,
	}
	for _, attr := range t.ownedAttrs() {
		spec.Metadata = append(spec.Metadata, geotiff.Item{Name: attr.Name, Value: words(attr.Value)})
	}
	for _, name := range []string{"long_name", "standard_name"} {
		spec.Metadata = append(spec.Metadata, geotiff.Item{Name: name, Value: v.Attrs.Text(name)})
	}
	file, err := geotiff.New(spec)
	if err != nil {
		return nil, err
	}
	// The exact transform may need longitudes to be decoded, so it waits for the first read. The file's size is the same.
	return tree.Lazy(file.Size(), func(ctx context.Context) (tree.Content, error) {
		transform, err := t.transform(ctx)
		if err != nil || transform == spec.Transform {
			return file, err
		}
		spec.Transform = transform
		return geotiff.New(spec)
	}), nil
}

// words spells an integer, or a list of them with spaces between.
func words(integers any) string { return strings.Trim(fmt.Sprint(integers), "[]") }

// band picks the cells of one band.
func (t tile) band(band int) nd.Selection {
	picked, dims := slices.Clone(t.Cells), BandDims(t.first())
	for k, i := range nd.Unravel(band, each(t.Shape(), dims)) {
		picked[dims[k]] = pick(picked[dims[k]], nd.Range{Start: i, Stop: i + 1})
	}
	return picked
}

func (t tile) bandName(band int) string {
	var index []int
	for _, runs := range t.band(band) {
		index = append(index, runs[0].Start)
	}
	return BandName(t.first().Name, t.first(), index)
}

// BandName describes the band of v that holds a cell, such as "temp time=2021-03-01T05:00:00 depth[3]".
func BandName(name string, v *dataset.Variable, cell []int) string {
	for _, d := range BandDims(v) {
		if index := cell[d]; d == v.TimeDim {
			name += fmt.Sprintf(" %s=%s", v.Dims[d], v.Time.Label(index))
		} else {
			name += fmt.Sprintf(" %s[%d]", v.Dims[d], index)
		}
	}
	return name
}

// reordered returns the stored cells by band, row and column, for a variable that has its dimensions in another order.
func (t tile) reordered() tree.Content {
	v, shape := t.first(), t.Shape()
	y, x := v.Space.Dims[0], v.Space.Dims[1]
	height, rowSize := shape[y], shape[x]*v.DType.Size
	return tree.Cells(nd.Cells(shape)/shape[x], rowSize, func(ctx context.Context, dst []byte, row int) error {
		for len(dst) > 0 {
			count := min(len(dst)/rowSize, height-row%height)
			picked := t.band(row / height)
			picked[y] = pick(picked[y], nd.Range{Start: row % height, Stop: row%height + count})
			block := dst[:count*rowSize]
			if err := t.Reader.Region(v, picked).ReadAt(ctx, block, 0); err != nil {
				return err
			}
			if x < y {
				transpose(block, count, v.DType.Size)
			}
			dst, row = dst[len(block):], row+count
		}
		return nil
	})
}

// transpose turns columns of height cells into rows.
func transpose(block []byte, height, cellSize int) {
	columns := buffers.Get(len(block))
	defer buffers.Put(columns)
	copy(columns, block)
	width := len(block) / cellSize / height
	nd.Gather(block, []int{height, width}, columns, []int{1, height}, cellSize)
}
