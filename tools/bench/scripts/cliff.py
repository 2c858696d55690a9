"""Opens a source and reads every variable in one pattern: cliff.py SOURCE WAY ACCESS VARIABLES OUT

WAY is peer, for the format's own library, or an interface of halofs. The access `max` writes a 3 × 3 maximum to OUT.
"""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from stopwatch import Stopwatch, digest

Selection = tuple[slice, slice, slice]


class Raster:
    """A GeoTIFF that indexes as the other libraries' arrays do."""

    def __init__(self, path: str) -> None:
        import rasterio

        self._file = rasterio.open(path, num_threads="all_cpus")
        self.shape, self.ndim, self.dtype = (self._file.count, *self._file.shape), 3, np.dtype("f4")

    def __getitem__(self, key: Selection) -> Any:
        from rasterio.windows import Window

        return self._file.read(self._file.indexes[key[0]], window=Window.from_slices(key[1], key[2], *self._file.shape))


def open_netcdf(path: str) -> Any:
    import netCDF4

    file = netCDF4.Dataset(path)
    file.set_auto_mask(False)
    return file.variables


def library(source: str, way: str) -> str:
    own = {".nc": "netCDF4", ".tif": "rasterio"}.get(Path(source).suffix, "zarr")
    return {"peer": own, "nc": "netCDF4", "zarr": "zarr", "npy": "numpy", "python": "halofs"}[way]


def load(source: str, way: str, access: str) -> None:
    """Imports what the job needs before it is timed."""
    names = [library(source, way)]
    if way == "peer" and "://" in source:
        names += ["aiohttp", "fsspec.implementations.http"]
    if access == "max":
        names += ["dask.array", "scipy.ndimage", "zarr"]
    for name in names:
        importlib.import_module(name)


def open_arrays(source: str, way: str, names: list[str]) -> list[Any]:
    if way == "nc":
        source += "/time/series.nc" if Path(source, "time").exists() else "/dataset.nc"
    elif way == "zarr":
        source += "/time/series.zarr"
    match library(source, way):
        case "numpy":
            return [np.load(f"{source}/time/{name}.npy", mmap_mode="r") for name in names]
        case "rasterio":
            return [Raster(source)]
        case "netCDF4":
            group = open_netcdf(source)
        case "zarr":
            group = sys.modules["zarr"].open_group(source, mode="r")
        case _:
            group = sys.modules["halofs"].open(source)
    return [group[name] for name in (["band_data"] if "band_data" in group else names)]


def selections(access: str, shape: tuple[int, ...]) -> list[Selection]:
    levels, rows, columns = shape
    random, every = np.random.default_rng(0), slice(None)

    def span(size: int, length: int) -> slice:
        start = int(random.integers(size - length + 1))
        return slice(start, start + length)

    patterns: dict[str, Callable[[], list[Selection]]] = {
        "whole": lambda: [(every, every, every)],
        "levels": lambda: [(slice(k, k + 1), every, every) for k in range(levels)],
        "point": lambda: [(every, span(rows, 1), span(columns, 1))],
        "box": lambda: [(every, span(rows, rows // 8), span(columns, columns // 8))],
        "tiles": lambda: [(span(levels, 1), span(rows, rows // 6), span(columns, columns // 6)) for _ in range(40)],
    }
    return patterns[access]()


def write_maximum(array: Any, out: str) -> None:
    """Takes whole levels, as many at a time as a stored chunk has, so that dask reads nothing twice."""
    import dask.array
    import zarr
    from scipy import ndimage

    stored = array.chunking() if hasattr(array, "chunking") else getattr(array, "chunks", array.shape)
    lock = not isinstance(array, zarr.Array)
    cells = dask.array.from_array(array, chunks=(stored[0], -1, -1), lock=lock, meta=np.empty((0, 0, 0), "f4"))
    result = cells.map_blocks(ndimage.maximum_filter, size=(1, 3, 3), mode="nearest", dtype="f4")
    layout: dict[str, Any] = {"shape": result.shape, "chunks": result.chunksize, "dtype": "f4", "zarr_format": 2}
    target: Any = zarr.create_array(out, name="max", **layout)
    dask.array.store(result, target, lock=False)


def digest_maximum(out: str) -> str:
    import zarr

    return digest(zarr.open_array(out, path="max", mode="r")[:])


def main() -> None:
    source, way, access, count, out = sys.argv[1:]
    if way == "digest":
        print(digest_maximum(out))
        return
    load(source, way, access)
    watch = Stopwatch()
    with watch:
        arrays = open_arrays(source, way, [f"v{i}" for i in range(int(count))])
        if access == "max":
            write_maximum(arrays[0], out)
        else:
            # A map of a file is read only when it is copied.
            take = np.array if way == "npy" else np.asarray
            results = [take(array[key]) for key in selections(access, arrays[0].shape) for array in arrays]
    watch.report(digest_maximum(out) if access == "max" else digest(*results))


if __name__ == "__main__":
    main()
