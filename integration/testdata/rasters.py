"""rasters.py write FOLDER          rasters that say in many ways where they lie; prints where each has a 7
rasters.py compare STORE FILE... each FILE holds all that xarray finds in its STORE
"""

import json
import sys
import warnings

import numpy as np
import xarray as xr
from rasterio.crs import CRS
from rasterio.warp import transform

ROW, COLUMN = 3, 25
UTM, MERCATOR = CRS.from_epsg(32631), CRS.from_epsg(3857)
X, Y = 500_050 + 100.0 * np.arange(30), 5_000_050 - 100.0 * np.arange(20)


def write(folder):
    marks = []
    cells = np.zeros((20, 30), "f4")
    cells[ROW, COLUMN] = 7

    def save(name, rasters, coords=None, mapping=None, dims=("y", "x")):
        """Each raster has its attributes, its CRS and the place of its mark in that."""
        dataset = xr.Dataset(coords=coords)
        for variable, (attrs, crs, x, y) in rasters.items():
            dataset[variable] = dims, np.broadcast_to(cells, (2,) * (len(dims) - 2) + cells.shape), attrs
            (lon,), (lat,) = transform(crs, "EPSG:4326", [x], [y])
            marks.append({"Store": name, "Variable": variable, "Lon": lon, "Lat": lat})
        if mapping:
            dataset["crs"] = (), 0, mapping
        chunks = (1,) * (len(dims) - 2) + (8, 8)
        dataset.to_zarr(f"{folder}/{name}", encoding={variable: {"chunks": chunks} for variable in rasters})

    x, y, plain = X[COLUMN], Y[ROW], {"x": X, "y": Y}
    gdal, mapped = ({"_CRS": {"wkt": UTM.to_wkt()}}, UTM, x, y), ({"grid_mapping": "crs"}, UTM, x, y)
    save("two systems", {"a": gdal, "b": ({"_CRS": {"wkt": MERCATOR.to_wkt()}}, MERCATOR, x, y), "c": gdal}, plain)
    save("south up", {"v": (*gdal[:3], Y[-1 - ROW])}, {"x": X, "y": Y[::-1]})
    save("a code", {"v": ({"proj:code": "EPSG:32631"}, UTM, x, y)}, plain)
    save("a mapped code", {"v": mapped}, plain, {"epsg_code": "EPSG:32631"})
    save("stale", {"v": mapped}, plain, {"crs_wkt": UTM.to_wkt(), "GeoTransform": "0 100 0 0 0 -100"})
    upright = {"crs_wkt": UTM.to_wkt(), "GeoTransform": "500000 100 0 5000100 0 -100"}
    save("no coordinates", {"v": mapped}, None, upright)
    rotated = {"crs_wkt": UTM.to_wkt(), "GeoTransform": "500000 100 20 5000100 20 -100"}
    save("rotated", {"v": (*mapped[:2], x + 20 * (ROW + 0.5), y + 20 * (COLUMN + 0.5))}, None, rotated)
    near = {"x": np.arange(200.0, 230), "y": np.arange(40.0, 20, -1)}
    save("near the origin", {"v": ({"proj:code": "EPSG:3857"}, MERCATOR, 200 + COLUMN, 40 - ROW)}, near)
    affine = {"proj:code": "EPSG:32631", "spatial:transform": [100, 0, 500_000, 0, -100, 5_000_100]}
    save("the spatial convention", {"v": (affine, UTM, x, y)})
    kilometres = {"x": ("x", X / 1000, {"units": "km"}), "y": ("y", Y / 1000, {"units": "km"})}
    save("kilometres", {"v": mapped}, kilometres, {"crs_wkt": UTM.to_wkt()})
    parameters = {"grid_mapping_name": "transverse_mercator", "longitude_of_central_meridian": 3.0}
    parameters |= {
        "scale_factor_at_central_meridian": 0.9996,
        "false_easting": 500.0,
        "latitude_of_projection_origin": 0.0,
    }
    save("CF in kilometres", {"v": mapped}, kilometres, parameters)
    time = {"time": np.array(["2021-03-01", "2021-03-02"], "M8[ns]")}
    save("along time", {"v": gdal}, plain | time, dims=("time", "y", "x"))
    latitudes = "lat", 10.0 + np.arange(20), {"units": "degree_N"}
    for name, first in ("degrees", 10), ("over the date line", 160):
        longitudes = (first + np.arange(30.0) + 180) % 360 - 180
        degrees = {"lon": ("lon", longitudes, {"units": "degree_E"}), "lat": latitudes}
        save(name, {"v": ({}, "EPSG:4326", longitudes[COLUMN], 10 + ROW)}, degrees, dims=("lat", "lon"))
    print(json.dumps(marks))


def compare(*paths):
    for store, path in zip(paths[::2], paths[1::2], strict=True):
        want = xr.load_dataset(store, engine="zarr")
        for engine in "netcdf4", "h5netcdf":
            got = xr.load_dataset(path, engine=engine)
            xr.testing.assert_equal(got.drop_vars(set(got.variables) - set(want.variables)), want)


warnings.simplefilter("ignore")
{"write": write, "compare": compare}[sys.argv[1]](*sys.argv[2:])
