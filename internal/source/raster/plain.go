package raster

import (
	"context"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/nd"
)

// physicalType is the type that rioxarray unpacks to, and computes in.
func (r *Raster) physicalType() array.DType {
	if r.DType.Size <= 2 || r.DType == array.Float32 {
		return array.Float32
	}
	return array.Float64
}

// Attrs is a band's encoding as CF's attributes, with the scale and offset in the given type.
func (b Band) Attrs(cells, scale array.DType) array.Attrs {
	var attrs array.Attrs
	if b.Scale != 1 || b.Offset != 0 {
		attrs = b.scaling(scale)
	}
	if b.NoData != nil {
		attrs = attrs.With("_FillValue", packing.AttrOf(cells, b.NoData))
	}
	return attrs
}

// scaling has both attributes, since the pair decides the type that xarray unpacks to.
func (b Band) scaling(dtype array.DType) array.Attrs {
	typed := func(number float64) any { return packing.AttrOf(dtype, packing.Marker(dtype, number)) }
	return array.Attrs{{Name: "scale_factor", Value: typed(b.Scale)}, {Name: "add_offset", Value: typed(b.Offset)}}
}

// bandsDiffer reports whether no one set of attributes explains all the bands.
func (r *Raster) bandsDiffer() bool {
	return slices.ContainsFunc(r.Bands, func(b Band) bool { return !b.SameEncoding(r.Bands[0]) })
}

// alpha is the band that masks the others, or -1. GDAL asks it last, and only of grey or RGB.
func (r *Raster) alpha() int {
	last := len(r.Bands) - 1
	if r.Mask == nil && r.Bands[0].NoData == nil && (last == 1 || last == 3) && r.Bands[last].Alpha && (r.DType == array.Uint8 || r.DType == array.Uint16) {
		return last
	}
	return -1
}

// readMask writes a byte for each pixel of a box, which is 0 where the mask or the alpha band is.
func (r *Raster) readMask(ctx context.Context, box nd.Box, dst []byte) error {
	if r.Mask != nil {
		return r.Mask.Read(ctx, nd.Box{{Stop: 1}, box[1], box[2]}, dst)
	}
	alpha := buffers.Get(len(dst) * r.DType.Size)
	defer buffers.Put(alpha)
	err := r.Read(ctx, nd.Box{{Start: r.alpha(), Stop: r.alpha() + 1}, box[1], box[2]}, alpha)
	alphaToMask(dst, alpha)
	return err
}

func alphaToMask(mask, alpha []byte) {
	if len(alpha) == len(mask) {
		copy(mask, alpha)
		return
	}
	for i, level := range array.As[uint16](alpha) {
		mask[i] = byte(max(level/257, min(level, 1)))
	}
}

// IsMasked reports whether a mask or an alpha band says which pixels are missing.
func (r *Raster) IsMasked() bool { return r.Mask != nil || r.alpha() >= 0 }

// Plain returns a raster whose cells are explained in full by its first band's scale, offset and exact nodata, which
// is all that CF's attributes can say. With a mask, or bands that differ, that takes physical values.
func (r *Raster) Plain() *Raster {
	plain := *r
	plain.Read = r.readExact()
	if !r.IsMasked() && !r.bandsDiffer() {
		return &plain
	}
	readStored, to, alpha := plain.Read, r.physicalType(), r.alpha()
	nan := packing.Marker(to, math.Float64frombits(0x7ff8<<48))
	plain.DType, plain.Mask, plain.Bands = to, nil, slices.Clone(r.Bands)
	unpack := make([]func(dst, src []byte), len(r.Bands))
	for i, b := range r.Bands {
		unpack[i] = packing.Encoding{DType: r.DType, Attrs: append(b.scaling(to), Band{Scale: 1, NoData: b.NoData}.Attrs(r.DType, to)...)}.Physical().Convert
		plain.Bands[i] = Band{NoData: nan, Scale: 1, Units: b.Units, Name: b.Name}
	}
	plain.Read = func(ctx context.Context, box nd.Box, dst []byte) error {
		pixels := box[1:].Cells()
		stored, mask := buffers.Get(box.Cells()*r.DType.Size), buffers.Get(pixels)
		defer buffers.Put(stored)
		defer buffers.Put(mask)
		plane := func(cells []byte, band, size int) []byte {
			return cells[(band-box[0].Start)*pixels*size:][:pixels*size]
		}
		err := readStored(ctx, box, stored)
		switch {
		case err != nil:
		case box[0].Contains(alpha):
			alphaToMask(mask, plane(stored, alpha, r.DType.Size))
		case r.IsMasked():
			err = r.readMask(ctx, box, mask)
		}
		for band := box[0].Start; band < box[0].Stop && err == nil; band++ {
			unpack[band](plane(dst, band, to.Size), plane(stored, band, r.DType.Size))
			if r.IsMasked() && band != alpha {
				blank(plane(dst, band, to.Size), mask, nan)
			}
		}
		return err
	}
	return &plain
}

func blank(cells, mask, nan []byte) {
	if len(nan) == 4 {
		blankAs[uint32](cells, mask, nan)
	} else {
		blankAs[uint64](cells, mask, nan)
	}
}

func blankAs[T uint32 | uint64](cells, mask, nan []byte) {
	to, value := array.As[T](cells)[:len(mask)], array.As[T](nan)[0]
	for i, valid := range mask {
		if valid == 0 {
			to[i] = value
		}
	}
}

// readExact is Read with nodata itself for each float that GDAL takes for it.
func (r *Raster) readExact() func(context.Context, nd.Box, []byte) error {
	if r.DType.Kind != array.Float {
		return r.Read
	}
	inexact := map[int]Missing{}
	for i, b := range r.Bands {
		if b.NoData != nil && !math.IsNaN(packing.Floats(r.DType, b.NoData)[0]) {
			if m := MissingOf(r.DType, b.NoData); m.span > 0 {
				inexact[i] = m
			}
		}
	}
	return func(ctx context.Context, box nd.Box, dst []byte) error {
		err := r.Read(ctx, box, dst)
		plane := len(dst) / box[0].Len()
		for i := range box[0].Len() {
			if m, ok := inexact[box[0].Start+i]; ok {
				m.Set(dst[i*plane:][:plane], r.Bands[box[0].Start+i].NoData)
			}
		}
		return err
	}
}
