package raster

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/quote"
	"github.com/halofs/halofs/nd"
)

// Variable is the name of the image's array, as in rioxarray.
const Variable = "band_data"

const (
	gridMapping     = "spatial_ref"
	coordinateChunk = 1 << 17
)

// Image is a raster that a source shows as a group below its root.
type Image struct {
	Name string
	Open func() (*Raster, error)
}

// Source shows a raster as its root, and its overviews and further images as groups.
type Source struct {
	Root   *Raster
	Others []Image
	// Stored asks for the file's own cells even where attributes cannot explain them. The mask is then a variable.
	Stored bool
}

// Group implements array.Source.
func (s *Source) Group(_ context.Context, path string) (*array.Group, error) {
	var names []string
	for _, image := range s.Others {
		if names = append(names, image.Name); image.Name == path {
			r, err := image.Open()
			if err != nil {
				return nil, err
			}
			return &array.Group{Arrays: r.arrays(s.Stored)}, nil
		}
	}
	if path != "" {
		return nil, fmt.Errorf("there is no group %q, only %s", path, quote.List(append([]string{"/"}, names...)))
	}
	return &array.Group{Arrays: s.Root.arrays(s.Stored), Groups: names}, nil
}

// Close implements array.Source. The files belong to their store.
func (*Source) Close() error { return nil }

// Array is the cells, with no coordinates, and no attributes but the given ones.
func (r *Raster) Array(attrs array.Attrs) *array.Array {
	return &array.Array{
		Name: Variable, Dims: []string{"band", "y", "x"}, DType: r.DType, Chunks: r.Chunks, Attrs: attrs, Measure: r.Measure,
		ReadChunk: func(ctx context.Context, index []int, dst []byte) error {
			return r.Read(ctx, r.Chunks.Chunk(index), dst)
		},
	}
}

func (r *Raster) arrays(stored bool) []*array.Array {
	if !stored {
		r = r.Plain()
	}
	data := r.Array(r.attrs())
	bands := make([]int64, len(r.Bands))
	for i := range bands {
		bands[i] = int64(i + 1)
	}
	arrays := []*array.Array{data, array.FromCells("band", []string{"band"}, array.Int64, nd.Grid{nd.Regular(len(bands), len(bands))}, nil, array.BytesOf(bands))}
	if r.IsMasked() {
		data.Attrs = data.Attrs.With("coordinates", "mask")
		arrays = append(arrays, r.maskArray())
	}
	if r.ControlPoints {
		return arrays
	}
	t := [6]float64{0, 1, 0, 0, 0, 1}
	if r.Transform != nil {
		t = *r.Transform
	}
	if t[2] == 0 && t[4] == 0 {
		x, y := r.CRS.axisAttrs()
		arrays = append(arrays, coordinate("y", r.Chunks[1].Len(), t[3], t[5], y), coordinate("x", r.Chunks[2].Len(), t[0], t[1], x))
	}
	data.Attrs = data.Attrs.With("grid_mapping", gridMapping)
	mapping := r.CRS.mappingAttrs().With("GeoTransform", strings.Trim(fmt.Sprintf("%g", t), "[]"))
	return append(arrays, array.FromCells(gridMapping, nil, array.Int32, nil, mapping, make([]byte, 4)))
}

func (r *Raster) maskArray() *array.Array {
	return &array.Array{
		Name: "mask", Dims: []string{"y", "x"}, DType: array.Uint8, Chunks: r.Chunks[1:],
		Attrs: array.Attrs{{Name: "long_name", Value: "0 where a pixel is missing"}},
		ReadChunk: func(ctx context.Context, index []int, dst []byte) error {
			err := r.readMask(ctx, r.Chunks.Chunk([]int{0, index[0], index[1]}), dst)
			for i := 0; r.Mask != nil && i < len(dst); i++ {
				dst[i] = 255 * min(dst[i], 1)
			}
			return err
		},
	}
}

// coordinate is the centres of the cells along one axis, rounded as rioxarray rounds them.
func coordinate(name string, length int, corner, step float64, attrs array.Attrs) *array.Array {
	axis, first := nd.Regular(length, coordinateChunk), step/2+corner
	return &array.Array{
		Name: name, Dims: []string{name}, DType: array.Float64, Chunks: nd.Grid{axis}, Attrs: attrs,
		ReadChunk: func(_ context.Context, index []int, dst []byte) error {
			start, centres := axis.Chunk(index[0]).Start, array.As[float64](dst)
			for i := range centres {
				centres[i] = float64(float64(start+i)*step) + first
			}
			return nil
		},
	}
}

// leftovers matches metadata that a conversion from NetCDF leaves behind, and that would be obeyed a second time
// or name what is not there. Statistics are untrue of any part of the image.
var leftovers = regexp.MustCompile(`^(STATISTICS_.*|NETCDF_.*|_.*|.*#.*|coordinates|grid_mapping|bounds|cell_measures|ancillary_variables|mesh|location|dtype|crs)$`)

func (r *Raster) attrs() array.Attrs {
	attrs := slices.DeleteFunc(r.Metadata.Without(slices.Concat(packing.EncodingAttrs, packing.RangeAttrs)...),
		func(attr array.Attr) bool { return leftovers.MatchString(attr.Name) })
	var names, units []string
	var scales, offsets, noData []float64
	for _, b := range r.Bands {
		names, units, scales, offsets = append(names, b.Name), append(units, b.Units), append(scales, b.Scale), append(offsets, b.Offset)
		if b.NoData != nil {
			noData = append(noData, packing.Floats(r.DType, b.NoData)...)
		}
	}
	attrs = withTexts(withTexts(attrs, "long_name", "band_names", names), "units", "band_units", units)
	if !r.bandsDiffer() {
		return append(attrs, r.Bands[0].Attrs(r.DType, r.physicalType())...)
	}
	if len(noData) == len(r.Bands) {
		attrs = attrs.With("nodatavals", noData)
	}
	return attrs.With("scales", scales).With("offsets", offsets)
}

// withTexts adds one attribute if all the bands say the same, and else the other.
func withTexts(attrs array.Attrs, common, each string, texts []string) array.Attrs {
	switch {
	case slices.Min(texts) != slices.Max(texts):
		return attrs.Without(common).With(each, texts)
	case texts[0] != "":
		return attrs.With(common, texts[0])
	}
	return attrs
}
