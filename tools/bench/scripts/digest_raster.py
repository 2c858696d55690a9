"""Prints the digest of a result's cells, whether it is Zarr, NetCDF or a GeoTIFF: digest_raster.py PATH"""

import sys

import rasterio
import xarray as xr
from stopwatch import digest


def main() -> None:
    path = sys.argv[1]
    if path.endswith(".tif"):
        with rasterio.open(path) as raster:
            print(digest(raster.read()))
    else:
        engine = "netcdf4" if path.endswith(".nc") else "zarr"
        print(digest(xr.open_dataset(path, engine=engine, decode_cf=False).z.values))


if __name__ == "__main__":
    main()
