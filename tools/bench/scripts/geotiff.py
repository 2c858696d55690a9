"""Reads a GeoTIFF's band whole, into memory: geotiff.py SOURCE rasterio|netcdf|package|npy"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from stopwatch import Stopwatch, digest


def open_reader(source: str, reader: str) -> Callable[[], Any]:
    if reader == "rasterio":
        import rasterio

        return rasterio.open(source, num_threads="all_cpus").read  # type: ignore[no-any-return]
    if reader == "netcdf":
        import netCDF4

        variable = netCDF4.Dataset(f"{source}/dataset.nc")["band_data"]
        variable.set_auto_maskandscale(False)
        return lambda: variable[...]
    if reader == "package":
        import halofs

        band = halofs.open(source)["band_data"]
        return lambda: band[...]
    return lambda: np.load(f"{source}/halo/0/band_data/0.0.0.npy")


def main() -> None:
    read = open_reader(*sys.argv[1:])
    watch = Stopwatch()
    with watch:
        result = read()
    watch.report(digest(result))


if __name__ == "__main__":
    main()
