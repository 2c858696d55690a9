"""Writes a corner of make_ocean.py's currents at 50 depths: make_deep.py PATH LEVELS ROWS COLUMNS

Each depth is chunks of its own, which are links to those of the surface.
"""

import sys
from pathlib import Path

import dask.array
import numpy as np
import xarray as xr
import zarr
from make_ocean import CHUNKS, VARIABLES, current
from stores import layout

DEPTHS = 50


def main() -> None:
    path, (levels, rows, columns) = Path(sys.argv[1]), map(int, sys.argv[2:])
    empty = dask.array.empty((levels, DEPTHS, rows, columns), dtype="f4", chunks=-1)
    times = np.datetime64("2021-03-01", "ns") + np.arange(levels) * np.timedelta64(1, "h")
    xr.Dataset(
        {name: (("time", "depth", "lat", "lon"), empty, {"units": "m s-1"}) for name in VARIABLES},
        coords={
            "time": ("time", times, {"axis": "T"}),
            "depth": ("depth", np.arange(DEPTHS) * 10.0, {"axis": "Z", "units": "m", "positive": "down"}),
            "lat": ("lat", 20 + np.arange(rows) / 40, {"axis": "Y", "units": "degrees_north"}),
            "lon": ("lon", -60 + np.arange(columns) / 40, {"axis": "X", "units": "degrees_east"}),
        },
    ).to_zarr(path, compute=False, **layout("blosc", VARIABLES, (1, *CHUNKS)))
    for name in VARIABLES:
        array = zarr.open_array(path / name, mode="r+")
        for level in range(levels):
            array[level, 0] = current(name, level)[:rows, :columns]
        for chunk in list((path / name).glob("[0-9]*")):
            time, _, place = chunk.name.split(".", 2)
            for depth in range(1, DEPTHS):
                chunk.with_name(f"{time}.{depth}.{place}").hardlink_to(chunk)


if __name__ == "__main__":
    main()
