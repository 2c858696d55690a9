"""Writes smooth fields with noise, as a format's own library does: make_cliff.py PATH FORMAT SHAPE CHUNKS VARIABLES"""

import sys
from typing import Any

import numpy as np
import xarray as xr
from stores import layout


def field(shape: tuple[int, ...], seed: int) -> Any:
    t, y, x = np.ogrid[: shape[0], : shape[1], : shape[2]]
    noise = np.random.default_rng(seed).normal(scale=0.01, size=shape)
    return (np.sin(y / 70 + t / 9) * np.cos(x / 50 + seed) + noise).astype("f4")


def write_geotiff(path: str, cells: Any, chunks: tuple[int, ...]) -> None:
    import rasterio

    count, height, width = cells.shape
    tiles = {"tiled": True, "blockysize": -(-chunks[1] // 16) * 16, "blockxsize": -(-chunks[2] // 16) * 16}
    blocks = {"blockysize": chunks[1]} if chunks[2] == width else tiles
    place = {"crs": "EPSG:32632", "transform": rasterio.Affine(30, 0, 500_000, 0, -30, 5_000_000)}
    options = {"compress": "deflate", "interleave": "band" if chunks[0] == 1 else "pixel", **blocks, **place}
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype="float32", **options) as file:
        file.write(cells)


def main() -> None:
    path, kind, *sizes, count = sys.argv[1:]
    shape, chunks = (tuple(map(int, size.split("x"))) for size in sizes)
    if kind == "geotiff":
        write_geotiff(path, field(shape, 0), chunks)
        return
    names = [f"v{i}" for i in range(int(count))]
    coords = {
        "time": xr.date_range("2021-01-01", periods=shape[0], freq="h"),
        "lat": ("lat", np.arange(shape[1]) / 20, {"units": "degrees_north"}),
        "lon": ("lon", np.arange(shape[2]) / 20, {"units": "degrees_east"}),
    }
    dataset = xr.Dataset({name: (tuple(coords), field(shape, i)) for i, name in enumerate(names)}, coords)
    if kind == "netcdf":
        dataset.to_netcdf(path, encoding={name: {"chunksizes": chunks, "zlib": True, "complevel": 1} for name in names})
        return
    options = layout("blosc" if kind in ("zarr2", "remote") else "zstd", names, chunks)
    if kind == "shards":
        shards = tuple(min(8, -(-size // chunk)) * chunk for size, chunk in zip(shape, chunks, strict=True))
        for encoding in options["encoding"].values():
            encoding["shards"] = shards
    dataset.to_zarr(path, **options)


if __name__ == "__main__":
    main()
