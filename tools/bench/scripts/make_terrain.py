"""Writes a square terrain, `elevation`: hills of several sizes, plus noise."""

import argparse

import numpy as np
import xarray as xr
from stores import layout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("codec", choices=["blosc", "zstd"])
    parser.add_argument("--side", type=int, default=8192)
    args = parser.parse_args()
    metres = 30.0 * np.arange(args.side)
    elevation = np.random.default_rng(1).standard_normal((args.side, args.side), dtype=np.float32)
    for height, length in [(900, 41000), (250, 7300), (40, 1100)]:
        elevation += np.outer((height * np.sin(metres / length)).astype("f4"), np.cos(metres / length).astype("f4"))
    xr.Dataset(
        {"elevation": (("y", "x"), elevation, {"units": "m"})},
        coords={"y": ("y", metres, {"units": "m", "axis": "Y"}), "x": ("x", metres, {"units": "m", "axis": "X"})},
    ).to_zarr(args.path, **layout(args.codec, ["elevation"], (1024, 1024)))


if __name__ == "__main__":
    main()
