"""Checks the tiles that readers_test.go saves, with xarray, netCDF4 and GDAL."""

import os
import sys

import netCDF4
import numpy as np
import rasterio
import xarray as xr
from numpy.testing import assert_array_equal

os.chdir(sys.argv[1])
FIELD = np.arange(24).reshape(4, 6)
U = np.arange(48).reshape(2, 4, 6)
BED = np.arange(24).reshape(6, 4)
WEST = [5, 0, 1, 2, 3]


def window(attrs):
    return [
        np.ravel(attrs[f"halofs_{name}"]).tolist()
        for name in ("owned_start", "owned_stop", "local_start", "local_stop")
    ]


with xr.open_dataset("global/1/U,bed/0.0.0.nc") as tile:
    assert_array_equal(tile.U, U[:, :3, WEST])
    assert_array_equal(tile.bed, BED[WEST, :3])
    assert_array_equal(tile.lon, [-60, 0, 60, 120, 180])
    assert_array_equal(tile.lon_bounds, tile.lon.values[:, None] + [-30, 30])
    assert_array_equal(tile.lat, [-30, -10, 10])
    assert_array_equal(tile.time, np.array(["2021-03-01T00", "2021-03-01T06"], "M8[h]"))
    assert tile.attrs["halofs_halo"] == 1
    assert window(tile.attrs) == [[0, 0, 0], [2, 2, 3], [0, 0, 1], [2, 2, 4]]
with netCDF4.Dataset("global/1/U/0.1.1.nc") as file:
    assert file["lon"][:].tolist() == [120, 180, 240, 300, 360]
    assert file.dimensions["time"].isunlimited()
with rasterio.open("global/1/U/0.0.0.tif") as tif:
    assert_array_equal(tif.read(), U[:, :3, WEST])
    assert (tif.crs.to_epsg(), tif.transform.to_gdal()) == (4326, (-90, 60, 0, -40, 0, 20))
    assert tif.descriptions == ("U time=2021-03-01T00:00:00", "U time=2021-03-01T06:00:00")
    assert (tif.tags()["halofs_halo"], tif.tags()["halofs_local_stop"]) == ("1", "2 2 4")
with rasterio.open("global/1/bed/0.0.tif") as tif:
    assert_array_equal(tif.read(1), BED[[5, 0, 1, 2, 3, 4]].T)

with xr.open_dataset("jump/2/v/0.0.nc") as tile:
    assert_array_equal(tile.v, FIELD[:, [4, 5, 0, 1, 2, 3, 4]])
    assert_array_equal(tile.lon.values, np.arange(0, 361, 60, dtype="f4"), strict=True)
for name, stored in [
    ("greenwich", [0, 60, 120, -180, -120, -60]),
    ("westward", [-60, -120, -180, 120, 60, 0]),
    ("pacific", [177, 178, 179, -180, -179, -178]),
]:
    for chunk in (0, 1):
        with xr.open_dataset(f"{name}/1/v/0.{chunk}.nc") as tile, rasterio.open(f"{name}/1/v/0.{chunk}.tif") as tif:
            owned = range(tile.halofs_local_start[1], tile.halofs_local_stop[1])
            assert_array_equal(tile.lon[owned], stored[3 * chunk : 3 * chunk + 3])
            assert_array_equal([tif.xy(0, column)[0] for column in owned], tile.lon[owned])
            assert tuple(map(float, tile.crs.GeoTransform.split())) == tif.transform.to_gdal()
with xr.open_dataset("zero/1/v/0.0.nc") as tile:
    assert_array_equal(tile.lon, [-60, 0, 60, 120, 180])
with xr.open_dataset("descending/1/v/0.1.nc") as tile, rasterio.open("descending/1/v/0.1.tif") as tif:
    assert_array_equal(tile.lon, [180, 120, 60, 0, -60])
    assert tif.xy(0, 4) == (-60, -30)

PHYSICAL = np.where(FIELD == 9, np.nan, FIELD / 2).astype("f4")[1:, 2:]
assert_array_equal(np.load("projected/1/v/1.1.npy"), PHYSICAL, strict=True)
with xr.open_dataset("projected/1/v/1.1.nc") as tile:
    assert_array_equal(tile.v.values, PHYSICAL, strict=True)
    assert tile.v.encoding["dtype"] == "i2"
    assert tile.crs.GeoTransform == "500060 30 0 4199970 0 -30"
with rasterio.open("projected/1/v/1.1.tif") as tif:
    assert_array_equal(tif.read(1), PHYSICAL, strict=True)
    assert (tif.crs.to_epsg(), tif.transform.to_gdal()) == (32633, (500060, 30, 0, 4199970, 0, -30))
    assert (np.isnan(tif.nodata), tif.scales, tif.units) == (True, (1,), ("m",))
with rasterio.open("projected/1/flags/1.1.tif") as tif:
    assert_array_equal(tif.read(1, masked=True).mask, np.isin(FIELD, [9, 10])[1:, 2:])
with rasterio.open("projected/1/marked/1.1.tif") as tif:
    assert tif.nodata == float(np.float32(1e20))
with rasterio.open("stored/1/v/1.1.tif") as tif:
    assert_array_equal(tif.read(1), FIELD[1:, 2:])
    assert (tif.nodata, tif.scales) == (9, (0.5,))

with xr.open_dataset("curvilinear/1/v/1.1.nc") as tile:
    for values in (tile.v, tile.coords["glon"], tile.coords["glat"]):
        assert_array_equal(values, FIELD[1:, 2:])
    assert "GeoTransform" not in tile.v.attrs
with rasterio.open("bare/1/v/1.1.tif") as tif:
    assert (tif.crs, tif.transform.to_gdal()) == (None, (2, 1, 0, 1, 0, 1))
