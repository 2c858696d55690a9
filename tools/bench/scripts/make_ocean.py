"""Writes hourly currents U and V: smooth eddies that move, plus noise."""

import argparse
from pathlib import Path

import dask.array
import numpy as np
import xarray as xr
import zarr
from numpy.typing import NDArray
from stores import layout

ROWS, COLUMNS = 1200, 1500
CHUNKS = (1, 400, 500)
VARIABLES = ["U", "V"]


def current(variable: str, level: int) -> NDArray[np.float32]:
    component = VARIABLES.index(variable)
    phase = component * np.pi / 2
    across = np.sin(np.linspace(0, 8 * np.pi, COLUMNS) + 0.05 * level + phase).astype("f4")
    along = np.cos(np.linspace(0, 6 * np.pi, ROWS) - 0.03 * level + phase).astype("f4")
    noise = np.random.default_rng([component, level]).standard_normal((ROWS, COLUMNS), dtype=np.float32)
    return np.asarray(np.outer(along, across) + 0.01 * noise, dtype=np.float32)


def write_metadata(path: Path, codec: str, levels: int) -> None:
    empty = dask.array.empty((levels, ROWS, COLUMNS), dtype="f4", chunks=(levels, ROWS, COLUMNS))
    xr.Dataset(
        {name: (("time", "lat", "lon"), empty, {"units": "m s-1"}) for name in VARIABLES},
        coords={
            "time": np.datetime64("2021-03-01", "ns") + np.arange(levels) * np.timedelta64(1, "h"),
            "lat": ("lat", 20 + np.arange(ROWS) / 40, {"units": "degrees_north"}),
            "lon": ("lon", -60 + np.arange(COLUMNS) / 40, {"units": "degrees_east"}),
        },
    ).to_zarr(path, compute=False, **layout(codec, VARIABLES, CHUNKS))


def link_chunks(array: Path, original: Path, levels: int) -> None:
    """Repeats the levels of a format 2 array."""
    period = zarr.open_array(original, mode="r").shape[0]
    for chunk in original.glob("[0-9]*"):
        first, place = chunk.name.split(".", 1)
        for level in range(int(first), levels, period):
            (array / f"{level}.{place}").hardlink_to(chunk)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("codec", choices=["blosc", "zstd"])
    parser.add_argument("levels", type=int)
    parser.add_argument("--repeat", type=Path, help="link to the chunks of this shorter store")
    args = parser.parse_args()
    write_metadata(args.path, args.codec, args.levels)
    for name in VARIABLES:
        if args.repeat:
            link_chunks(args.path / name, args.repeat / name, args.levels)
            continue
        array = zarr.open_array(args.path / name, mode="r+")
        for level in range(args.levels):
            array[level] = current(name, level)


if __name__ == "__main__":
    main()
