package views

import (
	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/crs"
	"github.com/halofs/halofs/internal/cf/place"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/internal/render/netcdf4"
	"github.com/halofs/halofs/views/internal/chunked"
)

const datasetName = "dataset.nc"

// wgs84 is what longitudes and latitudes with no CRS are taken for, as in a .tif tile.
const wgs84 = `GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],PRIMEM["Greenwich",0],` +
	`UNIT["degree",0.0174532925199433],AUTHORITY["EPSG","4326"]]`

// datasetFile is the whole source, with whatever GDAL needs besides in order to place its rasters.
func datasetFile(ds *dataset.Dataset, reader *region.Reader) (chunked.File, error) {
	locations, adapted := make([]place.Location, len(ds.Variables)), map[*dataset.Variable]dataset.Values{}
	for i, v := range ds.Variables {
		locations[i] = v.Space.Location
		if system := &locations[i].CRS; system.Geographic && system.WKT == "" && system.EPSG == 0 {
			system.WKT = wgs84
		}
		if v.Space.Transform != nil {
			adaptCompanions(ds, v, adapted)
		}
	}
	variables := make([]render.Variable, len(ds.Variables))
	for i, v := range ds.Variables {
		values, ok := adapted[v]
		if !ok {
			values = v.Values(dataset.Stored)
		}
		variables[i] = chunked.Whole(reader, v, values)
	}
	return chunked.NetCDF(ds, reader, netcdf4.Place(variables, locations))
}

// adaptCompanions notes how to show those of an even raster's coordinates and grid mapping that would mislead GDAL as they are.
func adaptCompanions(ds *dataset.Dataset, v *dataset.Variable, adapted map[*dataset.Variable]dataset.Values) {
	raster, onlyParameters := v.Space, false
	for _, name := range cf.GridMappingNames(v.Attrs) {
		mapping, err := ds.Variable(name)
		if err != nil {
			continue
		}
		onlyParameters = cf.HasParameters(mapping.Attrs) && !cf.HasWKT(mapping.Attrs)
		// Some releases of GDAL 3.12 and 3.13 turn a raster over that has both coordinates and a GeoTransform.
		if t := raster.Transform; t[2] == 0 && t[4] == 0 && min(v.Chunks[raster.Dims[0]].Len(), v.Chunks[raster.Dims[1]].Len()) > 1 {
			values := mapping.Values(dataset.Stored)
			values.Attrs = values.Attrs.Without("GeoTransform")
			adapted[mapping] = values
		}
	}
	// From CF's parameters alone, GDAL builds a CRS in the coordinates' own units.
	for _, c := range []*dataset.Variable{raster.X, raster.Y} {
		if c != nil && !onlyParameters && cf.Metres(c.Attrs) > 0 && crs.Scale(raster.CRS, c.Array) != 1 {
			adapted[c] = inUnitsOf(raster.CRS, c)
		}
	}
}

// inUnitsOf shows a coordinate in the unit of a CRS, since GDAL takes it for that whatever it says.
func inUnitsOf(system crs.CRS, c *dataset.Variable) dataset.Values {
	values, scale := c.Positions(), crs.Scale(system, c.Array)
	positions := values.Convert
	values.Convert = func(dst, src []byte) {
		positions(dst, src)
		for i := range array.As[float64](dst) {
			array.As[float64](dst)[i] *= scale
		}
	}
	if system.Metres() == 1 {
		values.Attrs = values.Attrs.With("units", "m")
	}
	return values
}
