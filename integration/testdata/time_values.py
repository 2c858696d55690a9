"""Checks the files under time/ against other readers of the same data."""

import json
import sys
import warnings
from datetime import timedelta
from pathlib import Path

import h5netcdf.legacyapi
import netCDF4
import numpy as np
import xarray as xr

warnings.simplefilter("ignore")


def pairs(arguments):
    return zip(arguments[::2], map(Path, arguments[1::2]))


def open_only(time):
    time = Path(time)
    for file in ["series.nc", "levels/000003.nc", "at/2021-03-01T05:20/interpolated.nc"]:
        for engine in ["netcdf4", "h5netcdf"]:
            assert "U" in xr.open_dataset(time / file, engine=engine)
    assert "U" in xr.open_zarr(time / "series.zarr")
    assert np.load(time / "U.npy", mmap_mode="r").ndim == 3


def convert(original, folder):
    for zarr_format in (2, 3):
        winds = xr.open_dataset(original, decode_times=False).chunk(TIME=1, FNOCY=40, FNOCX=50)
        winds.to_zarr(f"{folder}/{zarr_format}.zarr", zarr_format=zarr_format)


def winds(original, time):
    with netCDF4.Dataset(original) as want:
        for reader in (netCDF4.Dataset, h5netcdf.legacyapi.Dataset):
            with reader(f"{time}/series.nc", "r") as got:
                for name, variable in want.variables.items():
                    assert got[name].dimensions == variable.dimensions
                    assert np.asarray(got[name][:]).tobytes() == np.asarray(variable[:]).tobytes(), name
        for name in ("UWND", "VWND"):
            np.testing.assert_array_equal(np.load(f"{time}/{name}.npy", mmap_mode="r"), want[name][:].filled(np.nan))


def assert_same(got, want):
    xr.testing.assert_equal(got, want)
    for name, variable in want.data_vars.items():
        assert variable.dtype.kind in "OSTU" or got[name].dtype == variable.dtype, name


def compare(*arguments):
    for store, time in pairs(arguments):
        print(store, file=sys.stderr)
        want = xr.open_zarr(store, consolidated=False).load()
        assert_same(xr.open_zarr(time / "series.zarr").load(), want)
        for engine in ("netcdf4", "h5netcdf"):
            assert_same(xr.open_dataset(time / "series.nc", engine=engine).load(), want)
        levels = sorted((time / "levels").iterdir())
        assert len(levels) == want.sizes["time"]
        for level, file in enumerate(levels):
            assert_same(xr.open_dataset(file).load(), want.isel(time=[level]))
        for name, variable in want.data_vars.items():
            if variable.dtype.kind in "fiub":
                got = np.load(time / f"{name}.npy")
                assert got.dtype == variable.dtype, name
                np.testing.assert_array_equal(got, variable.values)


def calendars(folder):
    random = np.random.default_rng(1)
    for calendar in ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"]:
        units = "days since 1582-09-20" if calendar == "standard" else "days since 1900-02-20"
        days = np.cumsum(random.integers(1, 9, 8)).astype("f8")
        values = random.normal(size=(8, 3, 4)).astype("f4")
        values[::3, 0, 0] = np.nan
        time = xr.Variable("Zeit", days, {"units": units, "calendar": calendar})
        xr.Dataset({"T": (("Zeit", "y", "x"), values)}, {"Zeit": time}).to_zarr(f"{folder}/{calendar}.zarr")
        print(f"{calendar}.zarr")


def brackets(*arguments):
    dates = xr.coders.CFDatetimeCoder(use_cftime=True)
    for store, time in pairs(arguments):
        source = xr.open_zarr(store, decode_times=dates).load()
        times = list(source["Zeit"].values)
        for before, (early, late) in enumerate(zip(times, times[1:])):
            at = early + (late - early) * 2 / 3 + timedelta(minutes=20)
            folder = time / "at" / at.isoformat()
            weight = (at - early) / (late - early)
            bracket = json.loads((folder / "bracket.json").read_text())
            assert bracket == {"before": before, "after": before + 1, "weight": weight}, (store, at, bracket)
            assert xr.open_dataset(folder / "before.nc", decode_times=dates)["Zeit"].item() == early
            assert xr.open_dataset(folder / "after.nc", decode_times=dates)["Zeit"].item() == late
            got = xr.open_dataset(folder / "interpolated.nc", decode_times=dates)
            assert got["Zeit"].item() == at
            values = source["T"].values.astype("f8")
            want = values[before] * (1 - weight) + values[before + 1] * weight
            np.testing.assert_array_equal(got["T"].values[0], want.astype("f4"))
        exact = xr.open_dataset(time / "at" / times[1].isoformat() / "interpolated.nc", decode_times=dates)
        xr.testing.assert_equal(exact, source.isel(Zeit=[1]))
        for outside in (times[0] - timedelta(seconds=1), times[-1] + timedelta(seconds=1)):
            assert not (time / "at" / outside.isoformat()).exists()


COMMANDS = {
    "open": open_only,
    "convert": convert,
    "winds": winds,
    "compare": compare,
    "calendars": calendars,
    "brackets": brackets,
}

if __name__ == "__main__":
    COMMANDS[sys.argv[1]](*sys.argv[2:])
