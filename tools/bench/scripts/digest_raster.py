"""Prints the digest of a result's cells, whether it is Zarr, NetCDF or a GeoTIFF: digest_raster.py PATH"""

import sys
from typing import Any

from stopwatch import digest


def cells(path: str) -> Any:
    if path.endswith(".tif"):
        import rasterio

        with rasterio.open(path) as raster:
            return raster.read()
    if path.endswith(".nc"):
        import netCDF4

        with netCDF4.Dataset(path) as dataset:
            dataset.set_auto_maskandscale(False)
            return dataset["z"][:]
    import zarr

    return zarr.open_array(path, path="z", mode="r")[:]


if __name__ == "__main__":
    print(digest(cells(sys.argv[1])))
