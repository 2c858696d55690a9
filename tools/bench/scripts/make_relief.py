"""Writes hills with noise, `z`: make_relief.py FOLDER terrain|hill|levels|days 128|256|1024|rows|levels DTYPE

A terrain, or a smaller hill, is z.zarr with Blosc-LZ4 and an uncompressed z.tif, in the same chunks.
Levels and days are an uncompressed z.nc.
"""

import sys
from pathlib import Path

import numpy as np
import rioxarray  # noqa: F401
import xarray as xr
from numpy.typing import NDArray
from stores import layout

SHAPES = {"terrain": (8192, 8192), "hill": (4096, 4096), "levels": (16, 2048, 2048), "days": (1000, 180, 360)}


def hills(shape: tuple[int, ...]) -> NDArray[np.float32]:
    cells = np.random.default_rng(1).standard_normal(shape, dtype=np.float32)
    rows, columns = (30.0 * np.arange(length) for length in shape[-2:])
    for height, length in [(900, 41000), (250, 7300), (40, 1100)]:
        cells += np.outer((height * np.sin(rows / length)).astype("f4"), np.cos(columns / length).astype("f4"))
    return cells


def main() -> None:
    folder, kind, chunking, dtype = Path(sys.argv[1]), *sys.argv[2:]
    cells = hills(SHAPES[kind]).astype(dtype)
    rows, columns = cells.shape[-2:]
    chunks = {"rows": (1, columns), "levels": (rows, columns)}.get(chunking) or (int(chunking), int(chunking))
    folder.mkdir()
    if cells.ndim == 2:
        place = {"y": 5e6 - 30.0 * np.arange(rows), "x": 4e5 + 30.0 * np.arange(columns)}
        terrain = xr.Dataset({"z": (("y", "x"), cells)}, place).rio.write_crs(32633).rio.write_coordinate_system()
        terrain.z.rio.to_raster(folder / "z.tif", tiled=chunks[0] > 1, blockysize=chunks[0], blockxsize=chunks[1])
        terrain.z.attrs["grid_mapping"] = terrain.z.encoding.pop("grid_mapping")
        terrain.to_zarr(folder / "z.zarr", **layout("blosc", ["z"], chunks))
        return
    step = 1 if kind == "days" else 1 / 64
    coords = {
        "time": ("time", np.arange(len(cells), dtype="f8"), {"units": "days since 2021-03-01"}),
        "lat": ("lat", step * (np.arange(rows) + 0.5 - rows / 2), {"units": "degrees_north"}),
        "lon": ("lon", step * np.arange(columns, dtype="f8"), {"units": "degrees_east"}),
    }
    encoding = {"z": {"chunksizes": (1, *chunks), "_FillValue": -32767}}
    levels = xr.Dataset({"z": (("time", "lat", "lon"), cells)}, coords)
    levels.to_netcdf(folder / "z.nc", unlimited_dims=["time"], encoding=encoding)


if __name__ == "__main__":
    main()
