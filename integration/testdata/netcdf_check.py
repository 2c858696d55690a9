"""Checks a mount against NetCDF files.

netcdf_check.py series MOUNT FILE...   time/ equals the files, decoded by xarray and joined
netcdf_check.py tiles FOLDER FILE VAR  the owned parts of the .nc tiles in FOLDER make up VAR
netcdf_check.py grow MOUNT FILE        UWND reads as at first while netCDF-C appends to FILE
"""

import sys
from pathlib import Path

import netCDF4
import numpy as np
import xarray as xr


def series(mount, *files):
    parts = [xr.load_dataset(file) for file in files]
    want = xr.concat(parts, "TIME", data_vars="minimal", coords="minimal", compat="equals", join="exact").sortby("TIME")
    got = xr.load_dataset(f"{mount}/time/series.nc")
    xr.testing.assert_equal(got, want)
    for name in want.data_vars:
        np.testing.assert_array_equal(np.load(f"{mount}/time/{name}.npy"), want[name].values)


def tiles(folder, file, name):
    want = netCDF4.Dataset(file)[name][:]
    covered = 0
    for path in Path(folder).glob("*.nc"):
        with netCDF4.Dataset(path) as tile:
            owned = tuple(map(slice, tile.halofs_owned_start, tile.halofs_owned_stop))
            local = tuple(map(slice, tile.halofs_local_start, tile.halofs_local_stop))
            np.testing.assert_array_equal(tile[name][local], want[owned])
            covered += want[owned].size
    assert covered == want.size, covered


def grow(mount, file):
    with netCDF4.Dataset(file, "a") as writer:
        want = writer["UWND"][:].filled(np.nan)
        for level in range(len(want)):
            end = len(writer["TIME"])
            writer["TIME"][end] = writer["TIME"][end - 1] + 1
            writer["UWND"][end] = level
            if level % 3 == 0:
                writer.sync()
            with xr.open_dataset(f"{mount}/time/levels/{level:06}.nc", engine="h5netcdf") as got:
                np.testing.assert_array_equal(got["UWND"].values[0], want[level])


{"series": series, "tiles": tiles, "grow": grow}[sys.argv[1]](*sys.argv[2:])
