"""The main job, for an installed halofs: read a Zarr store through a mount, and get the values that were written."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import h3
import numpy as np
import xarray as xr

import halofs

COMMAND = os.environ.get("HALOFS_COMMAND") or str(Path(sys.prefix, "bin/halofs"))


def check_series_and_tiles(store: Path) -> None:
    values = np.random.default_rng(0).normal(size=(6, 40, 50)).astype("f4")
    times = xr.date_range("2021-03-01", periods=6, freq="h")
    source = xr.Dataset({"U": (("time", "y", "x"), values)}, coords={"time": times})
    source.to_zarr(store, zarr_format=2, encoding={"U": {"chunks": (1, 20, 25)}})
    with halofs.mount(store) as path:
        np.testing.assert_array_equal(np.load(path / "time/U.npy", mmap_mode="r"), values)
        np.testing.assert_array_equal(np.load(path / "halo/1/U/2.0.1.npy"), values[2:3, :21, 24:])
        with xr.open_dataset(path / "time/series.nc") as series:
            xr.testing.assert_equal(series, source)
        xr.testing.assert_identical(xr.open_dataset(path, engine="halofs"), source)
    command = [COMMAND, "run", str(store), "--", "ncdump", "-h", "{}/time/series.nc"]
    assert "float U(time, y, x)" in subprocess.check_output(command, text=True)


def check_h3(store: Path) -> None:
    """H3 is the part that is written in C."""
    cells = sorted(h3.cell_to_children(h3.latlng_to_cell(45, 5, 2), 4))
    ids = np.array([h3.str_to_int(cell) for cell in cells], "u8")
    coords = {"cell_ids": ("cells", ids, {"grid_name": "h3", "level": 4})}
    source = xr.Dataset({"index": ("cells", np.arange(len(cells), dtype="f4"))}, coords=coords)
    source.to_zarr(store, zarr_format=2, encoding={"index": {"chunks": (7,)}})
    near = {neighbor for cell in cells[:7] for neighbor in h3.grid_disk(cell, 1)}
    with halofs.mount(store) as path:
        assert np.load(path / "halo/1/index/0.npy").tolist() == [i for i, cell in enumerate(cells) if cell in near]


with tempfile.TemporaryDirectory() as folder:
    check_series_and_tiles(Path(folder, "ocean.zarr"))
    check_h3(Path(folder, "cells.zarr"))
