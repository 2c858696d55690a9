package readback

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/nd"
)

// TIFF reads the first image of a classic or Big TIFF file, which must hold
// the given number of cells, as (band, row, column).
func TIFF(file *io.SectionReader, cells int) (*Array, error) {
	d, err := firstDirectory(file)
	if err != nil {
		return nil, err
	}
	if err := refuseMasks(d); err != nil {
		return nil, err
	}
	a := &Array{Shape: []int{d.integer(tagSamples, 1), d.integer(tagHeight, 0), d.integer(tagWidth, 0)}}
	a.Steps = []float64{0, cmp.Or(-d.float(tagPixelScale, 1), d.float(tagTransformation, 5)),
		cmp.Or(d.float(tagPixelScale, 0), d.float(tagTransformation, 0))}
	format, bits := d.integer(tagSampleFormat, 1), d.integer(tagBits, 1)
	nodata, metadata := d.text(tagGDALNodata), d.text(tagGDALMetadata)
	if err := cmp.Or(d.err, checkShape(a.Shape, cells)); err != nil {
		return nil, err
	}
	kinds := map[int]array.Kind{1: array.Uint, 2: array.Int, 3: array.Float}
	a.DType = array.DType{Kind: kinds[format], Size: bits / 8}
	if bits%8 != 0 || !slices.Contains(types, a.DType) {
		return nil, fmt.Errorf("TIFF samples of format %d and %d bits are not supported: write whole integers or floats", format, bits)
	}
	if a.Attrs, err = scaleAndOffset(metadata, a.Shape[0]); err != nil {
		return nil, err
	}
	fill, err := parseNodata(nodata, a.DType)
	if err != nil {
		return nil, err
	}
	if fill != nil {
		a.Attrs = a.Attrs.With("_FillValue", fill)
	}
	a.Cells = make([]byte, cells*a.DType.Size)
	nd.Fill(a.Cells, packing.Encoding{DType: a.DType, Attrs: a.Attrs}.Stored().Missing)
	return a, readBlocks(d, a)
}

// refuseMasks fails on a mask image, since ignoring it would pass missing cells for valid ones.
func refuseMasks(d *directory) (err error) {
	const mask = 4
	for range maxDirectories {
		if d.next == 0 {
			return nil
		}
		if d, err = d.following(); err != nil {
			return err
		}
		if d.integer(tagSubfileType, 0)&mask != 0 {
			return errors.New("a TIFF mask band is not supported: mark missing cells with a nodata value")
		}
	}
	return fmt.Errorf("the file is past the limit of %d images", maxDirectories)
}

// scaleAndOffset reads the bands' scale and offset from GDAL's metadata.
func scaleAndOffset(metadata string, bands int) (array.Attrs, error) {
	var document struct {
		Item []struct {
			Role  string `xml:"role,attr"`
			Value string `xml:",chardata"`
		}
	}
	if !strings.Contains(metadata, "role=") {
		return nil, nil
	}
	if err := xml.Unmarshal([]byte(metadata), &document); err != nil {
		return nil, fmt.Errorf("GDAL's metadata: %w", err)
	}
	var attrs array.Attrs
	for _, property := range []struct {
		role, attr string
		neutral    float64
	}{{"scale", "scale_factor", 1}, {"offset", "add_offset", 0}} {
		var values []float64
		for _, item := range document.Item {
			if item.Role != property.role {
				continue
			}
			value, err := strconv.ParseFloat(strings.TrimSpace(item.Value), 64)
			if err != nil {
				return nil, fmt.Errorf("the %s %q is not a number", item.Role, item.Value)
			}
			if value != property.neutral {
				values = append(values, value)
			}
		}
		if len(values) == 0 {
			continue
		}
		if len(values) != bands || slices.Min(values) != slices.Max(values) {
			return nil, fmt.Errorf("bands that differ in their %s are not supported", property.role)
		}
		attrs = attrs.With(property.attr, values[0])
	}
	return attrs, nil
}

// parseNodata returns a single value of the type, or nil if no cell can equal it.
func parseNodata(text string, dtype array.DType) (any, error) {
	if text == "" {
		return nil, nil
	}
	number, err := strconv.ParseFloat(strings.Replace(text, "-nan", "nan", 1), 64)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the nodata value %q is not a number", text)
	case dtype == array.Float64:
		return number, nil
	case dtype.Kind == array.Float:
		return nearestFloat32(number), nil
	case number != math.Trunc(number) || math.IsInf(number, 0):
		return nil, nil
	}
	// 64-bit values do not survive a float64.
	whole, ok := new(big.Int).SetString(text, 10)
	if !ok {
		whole, _ = big.NewFloat(number).Int(nil)
	}
	switch dtype {
	case array.Int8:
		return fitting[int8](whole), nil
	case array.Int16:
		return fitting[int16](whole), nil
	case array.Int32:
		return fitting[int32](whole), nil
	case array.Int64:
		return fitting[int64](whole), nil
	case array.Uint8:
		return fitting[uint8](whole), nil
	case array.Uint16:
		return fitting[uint16](whole), nil
	case array.Uint32:
		return fitting[uint32](whole), nil
	}
	return fitting[uint64](whole), nil
}

// nearestFloat32 follows GDAL, which takes a value printed with too few digits for the largest float32.
func nearestFloat32(number float64) float32 {
	if math.Abs(math.Abs(number)/math.MaxFloat32-1) < 1e-10 {
		number = math.Copysign(math.MaxFloat32, number)
	}
	return float32(number)
}

func fitting[T array.Number](whole *big.Int) any {
	value := T(whole.Int64())
	if fmt.Sprint(value) != whole.String() {
		return nil
	}
	return value
}
