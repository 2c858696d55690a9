"""Holds the tiles of a raster to the whole of it: tiles.py STEP ARGUMENT..."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import netCDF4
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal


def read_relief(original):
    with netCDF4.Dataset(original) as file:
        file.set_auto_mask(False)
        return file["ROSE"][:], file["ETOPO05_Y"][:], file["ETOPO05_X"][:]


def read_plan(folder):
    plan = json.loads(Path(folder, "plan.json").read_text())
    assert len(plan["chunks"]) > 4
    return plan


def global_tiles(folder):
    """Yields each tile's path with its rows, clipped at the poles, and its columns, which pass the seam."""
    plan = read_plan(folder)
    halo = plan["halo"]
    for chunk in plan["chunks"]:
        (top, bottom), (left, right) = chunk["owned"]
        rows = np.arange(max(top - halo, 0), min(bottom + halo, plan["shape"][0]))
        yield f"{folder}/{chunk['key']}", rows, np.arange(left - halo, right + halo)


def convert(original, store):
    import xarray

    with xarray.open_dataset(original) as relief:
        relief.to_zarr(store, encoding={"ROSE": {"chunks": (800, 900)}}, zarr_format=2)


def check_npy(original, folder):
    relief, _, lon = read_relief(original)
    for path, rows, columns in global_tiles(folder):
        assert_array_equal(np.load(path + ".npy"), relief[np.ix_(rows, columns % len(lon))], strict=True)
    assert_array_equal(np.load(path + ".npy", mmap_mode="r")[-1, -1], relief[-1, 0])


def check_nc(original, folder):
    relief, lat, lon = read_relief(original)
    for path, rows, columns in global_tiles(folder):
        turns, stored = np.divmod(columns, len(lon))
        with netCDF4.Dataset(path + ".nc") as tile:
            assert_array_equal(tile["ROSE"][:].filled(), relief[np.ix_(rows, stored)], strict=True)
            assert_array_equal(tile["ETOPO05_Y"][:].filled(), lat[rows])
            assert_array_equal(tile["ETOPO05_X"][:].filled(), lon[stored] + 360 * turns)


def write_wrapped(original, whole):
    """Writes the relief with one more column on either side, so that slopes exist along the seam."""
    import rasterio

    relief, lat, lon = read_relief(original)
    dx, dy = ((axis[-1] - axis[0]) / (len(axis) - 1) for axis in (lon, lat))
    transform = rasterio.Affine(dx, 0, lon[0] - 1.5 * dx, 0, dy, lat[0] - dy / 2)
    cells = np.pad(relief, ((0, 0), (1, 1)), mode="wrap")
    height, width = cells.shape
    with rasterio.open(whole, "w", "GTiff", width, height, 1, "EPSG:4326", transform, cells.dtype) as file:
        file.write(cells, 1)


def slope_of(path, options):
    import rasterio

    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run(["gdaldem", "slope", "-q", *options, path, f"{scratch}/slope.tif"], capture_output=True)
        assert (done.returncode, done.stderr) == (0, b""), done.stderr
        with rasterio.open(f"{scratch}/slope.tif") as file:
            return file.read(1), file.transform, file.crs


def check_slope(whole, folder, *options):
    import rasterio

    want, whole_transform, whole_crs = slope_of(whole, options)
    plan = read_plan(folder)
    margin = (want.shape[1] - plan["shape"][1]) // 2
    for chunk in plan["chunks"]:
        path = f"{folder}/{chunk['key']}.tif"
        with rasterio.open(path) as file:
            tags = file.tags()
        (top, left), (bottom, right), (row, column), stops = (
            [int(number) for number in tags[f"halofs_{name}"].split()]
            for name in ("owned_start", "owned_stop", "local_start", "local_stop")
        )
        got, transform, crs = slope_of(path, options)
        owned = want[top:bottom, margin + left : margin + right]
        assert got[row : stops[0], column : stops[1]].tobytes() == owned.tobytes(), path
        assert crs == whole_crs
        assert_allclose(transform * (column, row), whole_transform * (margin + left, top), rtol=0, atol=1e-9)


STEPS = {
    "convert": convert,
    "npy": check_npy,
    "nc": check_nc,
    "wrapped": write_wrapped,
    "slope": check_slope,
}
STEPS[sys.argv[1]](*sys.argv[2:])
