"""Checks a mount against NetCDF files.

netcdf_check.py series MOUNT FILE...   time/ equals the files, decoded by xarray and joined
netcdf_check.py tiles FOLDER FILE VAR  the owned parts of the .nc tiles in FOLDER make up VAR
netcdf_check.py grow MOUNT FILE        UWND reads as at first while netCDF-C appends to FILE
netcdf_check.py write FOLDER           writes the files that the next two read
netcdf_check.py flags MOUNT FOLDER     interpolated.nc takes the nearer level of integers, and blends the rest
netcdf_check.py packed STORED PHYSICAL FILE   series.zarr, mounted with either kind of values, holds those of FILE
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


def write(folder):
    for level, (fill, cells) in enumerate([(-1, [0, 7, -1, 100]), (-9, [8, -9, 3, 1])]):
        with netCDF4.Dataset(f"{folder}/{level}.nc", "w") as file:
            file.createDimension("time", 1)
            file.createDimension("x", len(cells))
            file.createVariable("time", "f8", ["time"]).units = "hours since 2021-03-01"
            file["time"][:] = 4 * level
            values = np.ma.masked_equal([cells], fill)
            for name, dtype in {"flag": "i1", "count": "i4", "packed": "i2", "real": "f4"}.items():
                file.createVariable(name, dtype, ["time", "x"], fill_value=fill)[:] = values
            file["packed"].setncatts({"scale_factor": np.float32(0.01), "add_offset": np.float32(273.15)})
            file.createVariable("retyped", ["u1", "i2"][level], ["time", "x"])[:] = np.abs(cells)
            file.createVariable("static", "i2", ["x"], fill_value=fill)[:] = values[0]


def flags(mount, folder):
    before, after = (xr.load_dataset(f"{folder}/{level}.nc").isel(time=0, drop=True) for level in range(2))
    for hour, nearer in [(1, before), (2, after), (3, after)]:
        got = xr.load_dataset(f"{mount}/time/at/2021-03-01T0{hour}/interpolated.nc").isel(time=0)
        blend = before.astype("f8") * (1 - hour / 4) + after.astype("f8") * (hour / 4)
        for name in ["flag", "count", "retyped", "static"]:
            np.testing.assert_array_equal(got[name], nearer[name].where(blend[name].notnull()), name)
        for name in ["packed", "real"]:
            np.testing.assert_array_equal(got[name], blend[name].astype("f4"), name)


def packed(stored, physical, file):
    want, got = (xr.open_dataset(path, decode_cf=False).packed for path in [file, f"{stored}/time/series.zarr"])
    np.testing.assert_array_equal(got.values, want.values, strict=True)
    assert got.attrs == {name: value.item() for name, value in want.attrs.items()}, got.attrs
    want, got = (xr.open_dataset(path).packed for path in [file, f"{physical}/time/series.zarr"])
    assert got.values.tobytes() == want.values.tobytes()


COMMANDS = {"series": series, "tiles": tiles, "grow": grow, "write": write, "flags": flags, "packed": packed}
COMMANDS[sys.argv[1]](*sys.argv[2:])
