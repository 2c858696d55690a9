// Package demo is a small ocean that needs no download: two days of hourly
// currents and temperature over a seabed, computed as each chunk is read.
package demo

import (
	"context"
	"math"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
)

// Name is what the dataset is called in messages.
const Name = "demo ocean"

// The ocean's shape: a global grid of half a degree.
const (
	Levels  = 49
	Rows    = 360
	Columns = 720

	chunkRows, chunkColumns = 120, 240
	cellDegrees             = 360.0 / Columns
)

// Source returns the ocean.
func Source() array.Source {
	return array.OneGroup(attrs("title", "halofs demo: a made-up ocean", "Conventions", "CF-1.8"),
		coordinate("time", Levels, func(i int) float64 { return float64(i) },
			attrs("standard_name", "time", "units", "hours since 2021-03-01 00:00:00", "calendar", "standard", "axis", "T")),
		coordinate("lat", Rows, latitude, attrs("standard_name", "latitude", "units", "degrees_north", "axis", "Y")),
		coordinate("lon", Columns, longitude, attrs("standard_name", "longitude", "units", "degrees_east", "axis", "X")),
		field("U", eastward, attrs("standard_name", "eastward_sea_water_velocity", "units", "m s-1")),
		field("V", northward, attrs("standard_name", "northward_sea_water_velocity", "units", "m s-1")),
		field("temperature", temperature, attrs("standard_name", "sea_surface_temperature", "units", "degree_Celsius").With("_FillValue", missing)),
		seabed(),
		array.FromCells("crs", nil, array.Int32, nil, attrs("grid_mapping_name", "latitude_longitude", "epsg_code", "EPSG:4326"), make([]byte, 4)),
	)
}

func attrs(pairs ...string) array.Attrs {
	var list array.Attrs
	for i := 0; i < len(pairs); i += 2 {
		list = list.With(pairs[i], pairs[i+1])
	}
	return list
}

func latitude(row int) float64 { return (float64(row)+0.5)*cellDegrees - 90 }

func longitude(column int) float64 { return (float64(column)+0.5)*cellDegrees - 180 }

func coordinate(name string, length int, value func(int) float64, attrs array.Attrs) *array.Array {
	values := make([]float64, length)
	for i := range values {
		values[i] = value(i)
	}
	return array.FromCells(name, []string{name}, array.Float64, nd.Grid{nd.Regular(length, length)}, attrs, array.BytesOf(values))
}

// fill computes the cells of some rows and columns, from positions in radians.
func fill(dst []byte, rows, columns nd.Range, value func(lon, lat float64) float32) {
	cells := array.As[float32](dst)
	for row := rows.Start; row < rows.Stop; row++ {
		for column := columns.Start; column < columns.Stop; column++ {
			cells[0], cells = value(longitude(column)*math.Pi/180, latitude(row)*math.Pi/180), cells[1:]
		}
	}
}

func field(name string, value func(hour, lon, lat float64) float32, attrs array.Attrs) *array.Array {
	chunks := nd.RegularGrid([]int{Levels, Rows, Columns}, []int{1, chunkRows, chunkColumns})
	return &array.Array{
		Name: name, Dims: []string{"time", "lat", "lon"}, DType: array.Float32, Chunks: chunks, Attrs: attrs.With("grid_mapping", "crs"),
		ReadChunk: func(_ context.Context, index []int, dst []byte) error {
			box := chunks.Chunk(index)
			fill(dst, box[1], box[2], func(lon, lat float64) float32 { return value(float64(index[0]), lon, lat) })
			return nil
		},
	}
}

func seabed() *array.Array {
	chunks := nd.RegularGrid([]int{Rows, Columns}, []int{chunkRows, chunkColumns})
	return &array.Array{
		Name: "elevation", Dims: []string{"lat", "lon"}, DType: array.Float32, Chunks: chunks,
		Attrs: attrs("standard_name", "height_above_mean_sea_level", "units", "m", "grid_mapping", "crs"),
		ReadChunk: func(_ context.Context, index []int, dst []byte) error {
			box := chunks.Chunk(index)
			fill(dst, box[0], box[1], elevation)
			return nil
		},
	}
}
