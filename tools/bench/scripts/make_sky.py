"""Writes 48 levels of HEALPix level 8, `z`, as waves with noise: make_sky.py PATH 128|256|rows DTYPE

A chunk is a square of that side in one level, or the whole level, which has fewer cells than 1024².
"""

import sys

import numpy as np
import xarray as xr
from stores import layout

LEVELS, CELLS = 48, 12 * 4**8


def main() -> None:
    path, chunking, dtype = sys.argv[1:]
    cells = np.random.default_rng(1).standard_normal((LEVELS, CELLS), dtype=np.float32)
    cells += 900 * np.sin(np.arange(CELLS, dtype="f4") / 50000)
    grid = {"grid_name": "healpix", "level": 8, "indexing_scheme": "nested"}
    sky = xr.Dataset({"z": (("level", "cells"), cells.astype(dtype))}, {"cell_ids": ("cells", np.arange(CELLS), grid)})
    sky.to_zarr(path, **layout("blosc", ["z"], (1, CELLS if chunking == "rows" else int(chunking) ** 2)))


if __name__ == "__main__":
    main()
