package mosaic

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/ranged"
	"github.com/halofs/halofs/internal/source/raster"
	"github.com/halofs/halofs/internal/source/tiff"
	"github.com/halofs/halofs/nd"
)

// This file reads the part of GDAL's virtual format that gdalbuildvrt and gdal_translate write for plain copies.
// https://gdal.org/en/stable/drivers/raster/vrt.html

// IsVRT reports whether a file that starts with these bytes is a VRT.
func IsVRT(head []byte) bool { return bytes.Contains(head, []byte("<VRTDataset")) }

var errTooManyPieces = fmt.Errorf("the mosaic is past the limit of %d sources", maxPieces)

var gdalTypes = map[string]array.DType{
	"byte": array.Uint8, "uint8": array.Uint8, "int8": array.Int8, "uint16": array.Uint16, "int16": array.Int16, "uint32": array.Uint32, "int32": array.Int32,
	"uint64": array.Uint64, "int64": array.Int64, "float16": array.Float16, "float32": array.Float32, "float64": array.Float64,
}

// vrt is a document as it was parsed.
type vrt struct {
	raster  *raster.Raster
	shape   []int
	hidden  []bool // by band: nodata fills the gaps, but marks nothing
	sources []source
}

// source is one file's part in some bands.
type source struct {
	name     string
	relative bool // to the VRT's folder, and not to the working one
	band     int  // the first that it is drawn in
	order    int  // within those bands
	from     int  // the file's first band
	rects    *[2]rect
	clear    [][]byte // as in piece
	stated   nd.Grid  // the file's chunks along y and x, if the VRT says what they are
}

// rect is rows and columns, which may lie outside a raster.
type rect [2]nd.Range

func parseVRT(document *raster.Element) (*vrt, error) {
	bands := document.All("VRTRasterBand")
	v := &vrt{shape: []int{len(bands), whole(document.Attr("rasterYSize")), whole(document.Attr("rasterXSize"))}, hidden: make([]bool, len(bands))}
	if err := checkPlain(document); err != nil {
		return nil, err
	}
	switch {
	case slices.Min(v.shape) < 1:
		return nil, errors.New("the VRT lacks rasterXSize, rasterYSize or bands")
	case slices.Max(v.shape) > maxSide || len(bands) > raster.MaxBands:
		return nil, fmt.Errorf("%w, or of %d bands", errTooLarge, raster.MaxBands)
	}
	v.raster = &raster.Raster{DType: typeOf(bands[0]), Bands: raster.NewBands(len(bands))}
	var previous []int // the sources of the band before
	for i, band := range bands {
		switch {
		case v.raster.DType.Size == 0:
			return nil, raster.Unsupported("the dataType %.20q", band.Attr("dataType"))
		case typeOf(band) != v.raster.DType:
			return nil, errors.New("bands of different types are not supported: convert them with `gdal_translate -ot Float32 IN OUT.tif`")
		}
		if err := cmp.Or(checkPlain(band), v.raster.DescribeBand(i, band)); err != nil {
			return nil, err
		}
		v.hidden[i] = isTrue(band.ChildText("HideNoDataValue"))
		var own []int
		for _, child := range band.Children {
			if !strings.HasSuffix(strings.ToLower(child.XMLName.Local), "source") {
				continue
			}
			s, err := parseSource(child, v.raster.DType)
			if err != nil {
				return nil, err
			}
			s.band, s.order = i, len(own)
			// Bands that come from one file are read together, since it may interleave them.
			if s.order < len(previous) && v.sources[previous[s.order]].absorb(s) {
				own = append(own, previous[s.order])
			} else {
				own, v.sources = append(own, len(v.sources)), append(v.sources, s)
			}
		}
		previous = own
	}
	return v, cmp.Or(v.raster.Describe(document), array.CheckSize(v.shape, nil, v.raster.DType.Size))
}

func typeOf(band *raster.Element) array.DType {
	dtype := gdalTypes[strings.ToLower(cmp.Or(band.Attr("dataType"), "byte"))]
	for _, metadata := range band.All("Metadata") {
		if dtype == array.Uint8 && slices.ContainsFunc(metadata.Children, func(item *raster.Element) bool { return item.Content == "SIGNEDBYTE" }) {
			return array.Int8 // as before GDAL 3.7
		}
	}
	return dtype
}

func isTrue(text string) bool {
	return !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(text))
}

// whole is a number that is not negative, or else 0.
func whole(text string) int {
	number, _ := strconv.ParseUint(text, 10, 31) // Too many digits give the largest.
	return int(number)
}

// checkPlain refuses a dataset or a band that computes its cells.
func checkPlain(e *raster.Element) error {
	switch class := e.Attr("subClass"); {
	case class != "" && !strings.EqualFold(class, "VRTSourcedRasterBand"):
		return raster.Unsupported("the subClass %.40s", class)
	case e.Child("MaskBand") != nil:
		return errMasked
	}
	return nil
}

var errMasked = fmt.Errorf("%w, or give the tiles' folder or a glob", raster.Unsupported("a VRT with masks (MaskBand, UseMaskBand)"))

func parseSource(e *raster.Element, dtype array.DType) (s source, err error) {
	if !e.Is("SimpleSource") && !e.Is("ComplexSource") {
		return s, raster.Unsupported("%.40s", e.XMLName.Local)
	}
	for _, child := range e.Children {
		number, err := raster.ParseNumber(child.Content)
		switch {
		case slices.ContainsFunc([]string{"SourceFilename", "SourceBand", "SourceProperties", "SrcRect", "DstRect", "NODATA"}, child.Is):
		case err == nil && (child.Is("ScaleOffset") && number == 0 || child.Is("ScaleRatio") && number == 1):
		case child.Is("UseMaskBand") && isTrue(strings.TrimSpace(child.Content)):
			return s, errMasked
		case !child.Is("UseMaskBand"):
			return s, raster.Unsupported("%.40s in a VRT's source", child.XMLName.Local)
		}
	}
	s.name, s.relative = e.ChildText("SourceFilename"), isTrue(e.Child("SourceFilename").Attr("relativeToVRT"))
	s.from, s.clear = whole(cmp.Or(e.ChildText("SourceBand"), "1"))-1, [][]byte{nil}
	if s.name == "" {
		return s, errors.New("a source has no SourceFilename")
	} else if s.from < 0 {
		return s, raster.Unsupported("the SourceBand %.20q", e.ChildText("SourceBand"))
	}
	if e.Is("ComplexSource") {
		s.clear[0], err = raster.ParseNoData(e.ChildText("NODATA"), dtype)
	}
	if from, to := e.Child("SrcRect"), e.Child("DstRect"); err == nil && (from != nil || to != nil) {
		s.rects, err = parseRects(from, to)
	}
	if err != nil {
		return s, fmt.Errorf("the source %s: %w", shown(s.name), err)
	}
	stated := e.Child("SourceProperties")
	size := []int{1, whole(stated.Attr("RasterYSize")), whole(stated.Attr("RasterXSize"))}
	block := []int{1, whole(stated.Attr("BlockYSize")), whole(stated.Attr("BlockXSize"))}
	if min(slices.Min(size), slices.Min(block)) > 0 && slices.Max(size) <= maxSide && gdalTypes[strings.ToLower(stated.Attr("DataType"))] == dtype {
		s.stated = tiff.ChunksFor(size, block, dtype.Size)[1:]
	}
	return s, nil
}

// parseRects reads where cells come from and where they go. GDAL writes these as floats, with some noise.
func parseRects(from, to *raster.Element) (*[2]rect, error) {
	var rects [2]rect
	for d, axis := range []string{"y", "x"} {
		var edges [2][2]float64
		for i, e := range []*raster.Element{from, to} {
			start, badStart := raster.ParseNumber(e.Attr(axis + "Off"))
			length, badLength := raster.ParseNumber(e.Attr(axis + "Size"))
			if cmp.Or(badStart, badLength) != nil || !(math.Abs(start) < 1<<40 && 0 < length && length < 1<<40) {
				return nil, errors.New("its SrcRect or DstRect is missing or invalid")
			}
			edges[i] = [2]float64{start, start + length}
			rects[i][d] = nd.Range{Start: int(math.Round(start)), Stop: int(math.Round(start + length))}
		}
		inexact := func(edge float64) bool { return math.Abs(edge-math.Round(edge)) > tolerance }
		if rects[0][d].Len() != rects[1][d].Len() || slices.ContainsFunc(append(edges[0][:], edges[1][:]...), inexact) {
			return nil, fmt.Errorf("it puts %s %.8g to %.8g at %.8g to %.8g, and so %s", axis, edges[0][0], edges[0][1], edges[1][0], edges[1][1], needsResampling)
		}
	}
	return &rects, nil
}

// absorb takes in a source that puts the same file's next band into the next band.
func (s *source) absorb(next source) bool {
	if next.name != s.name || next.relative != s.relative || next.from != s.from+len(s.clear) ||
		(next.rects == nil) != (s.rects == nil) || s.rects != nil && *next.rects != *s.rects {
		return false
	}
	s.clear = append(s.clear, next.clear...)
	return true
}

// piece places the source, whose file has the given chunks. It may be empty.
func (s *source) piece(shape []int, chunks nd.Grid) piece {
	p := piece{box: nd.Whole(shape), order: s.order, clear: s.clear, chunks: chunks}
	p.box[0], p.shift[0] = nd.Range{Start: s.band, Stop: s.band + len(s.clear)}, s.from-s.band
	for d := 1; d < len(shape); d++ {
		if s.rects != nil {
			p.box[d], p.shift[d] = p.box[d].Intersect(s.rects[1][d-1]), s.rects[0][d-1].Start-s.rects[1][d-1].Start
		}
		p.box[d] = p.box[d].Intersect(nd.Range{Start: -p.shift[d], Stop: chunks[d].Len() - p.shift[d]})
	}
	return p
}

// check says why a file is not what the source needs.
func (s *source) check(file *raster.Raster, dtype array.DType) error {
	switch shape := file.Shape(); {
	case file.DType != dtype:
		return fmt.Errorf("its cells are %s where the VRT's are %s, and halofs converts none: make one file with `gdal_translate -of COG IN.vrt OUT.tif`", file.DType, dtype)
	case s.from+len(s.clear) > shape[0]:
		return fmt.Errorf("it has no band %d", s.from+len(s.clear))
	case s.stated != nil && !slices.Equal(s.stated.Shape(), shape[1:]):
		return fmt.Errorf("it has %d rows and %d columns where the VRT states %d and %d: run gdalbuildvrt again", shape[1], shape[2], s.stated[0].Len(), s.stated[1].Len())
	}
	return nil
}

func (o *opener) openVRT(ctx context.Context, location string, file ranged.File, parents []string) (*image, error) {
	self := canonical(location)
	if slices.Contains(parents, self) {
		return nil, errors.New("the VRT names itself")
	} else if len(parents) == maxDepth {
		return nil, fmt.Errorf("VRTs are nested past the limit of %d", maxDepth)
	}
	document, err := readXML(ctx, file, "VRTDataset")
	if err != nil {
		return nil, err
	}
	v, err := parseVRT(document)
	if err != nil {
		return nil, err
	}
	if o.pieces += len(v.sources) + 1; o.pieces > maxPieces {
		return nil, errTooManyPieces
	}
	pieces, weight, err := o.openSources(ctx, v, append(slices.Clip(parents), self))
	if err != nil {
		return nil, err
	}
	paint(v.raster, v.shape, pieces)
	for i, hidden := range v.hidden {
		if hidden {
			v.raster.Bands[i].NoData = nil
		}
	}
	return &image{Raster: v.raster, pieces: weight}, nil
}
