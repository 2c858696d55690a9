"""Writes the terrain as one GeoTIFF: make_geotiff.py OUT TERRAIN.zarr DRIVER OPTION=VALUE..."""

import sys

import numpy as np
import rasterio
import zarr
from rasterio.transform import Affine


def main() -> None:
    path, terrain, driver, *options = sys.argv[1:]
    elevation = np.asarray(zarr.open_array(f"{terrain}/elevation", mode="r")[...])
    place = {"crs": "EPSG:32633", "transform": Affine(30, 0, 400_000, 0, -30, 5_000_000)}
    creation = dict(option.split("=") for option in options)
    with rasterio.open(path, "w", driver, *elevation.shape[::-1], 1, dtype=elevation.dtype, **place, **creation) as out:
        out.write(elevation, 1)


if __name__ == "__main__":
    main()
