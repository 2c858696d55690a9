"""Holds mounts and sweeps of a mosaic to GDAL. The working folder keeps the files.

geotiff.py write | mounted MOUNTPOINT... | swept OUT.zarr...
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import rasterio
import rioxarray  # noqa: F401
import xarray as xr
from rasterio.transform import Affine

SIDE = 300  # which is no multiple of the blocks' 128


def write():
    rng = np.random.default_rng(1)
    heights = (rng.normal(size=(2 * SIDE, 3 * SIDE)).cumsum(0).cumsum(1) / 9).astype("f4")
    heights[SIDE - 9 : SIDE + 5, SIDE - 3 : SIDE + 40] = -9999
    Path("tiles").mkdir()
    for row, column in [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1)]:
        place = Affine(30, 0, 500_000 + 30 * SIDE * column, 0, -30, 4_000_000 - 30 * SIDE * row)
        options = {"crs": "EPSG:32633", "transform": place, "nodata": -9999, "compress": "deflate", "predictor": "yes"}
        with rasterio.open(
            f"tiles/{row} {column}.tif", "w", "COG", SIDE, SIDE, 1, dtype="float32", blocksize=128, **options
        ) as f:
            f.write(heights[row * SIDE :, column * SIDE :][None, :SIDE, :SIDE])
    subprocess.run(["gdalbuildvrt", "-q", "mosaic.vrt", *sorted(Path("tiles").iterdir())], check=True)
    subprocess.run(["gdaldem", "slope", "-q", "mosaic.vrt", "slope.tif"], check=True)
    subprocess.run(["gdal_translate", "-q", "-of", "COG", "-co", "BLOCKSIZE=128", "mosaic.vrt", "one.tif"], check=True)


def mounted(mountpoint):
    with rasterio.open("mosaic.vrt") as want:
        # This tile, or its halo, has the corner where four files meet.
        tiles = [f"{mountpoint}/halo/1/band_data/0.2.2.{kind}" for kind in ("tif", "nc")]
        for path in [f"{mountpoint}/dataset.nc", *tiles]:
            subprocess.run(["gdal_translate", "-q", path, "copy.tif"], check=True)
            with rasterio.open("copy.tif") as got:
                window = want.window(*got.bounds).round_offsets().round_lengths()
                assert (
                    got.crs == want.crs and got.nodata == want.nodata and got.transform == want.window_transform(window)
                )
                assert got.read().tobytes() == want.read(window=window).tobytes(), path
                assert window.col_off < SIDE < window.col_off + window.width, window


def swept(out):
    with rasterio.open("slope.tif") as want, xr.open_zarr(out, mask_and_scale=False, decode_coords="all") as got:
        assert got.band_data.values.tobytes() == want.read().tobytes()
        assert got.rio.crs == want.crs and got.rio.transform() == want.transform


if sys.argv[1] == "write":
    write()
for path in sys.argv[2:]:
    {"mounted": mounted, "swept": swept}[sys.argv[1]](path)
