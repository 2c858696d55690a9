"""Appends to stores under their mounts, which must go on showing the earlier state: append.py HALOFS FOLDER"""

import errno
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import xarray as xr


def levels(start: int, stop: int) -> xr.Dataset:
    values = np.arange(start * 32768, stop * 32768, dtype="f4").reshape(-1, 128, 256)
    times = np.datetime64("2021-03-01", "ns") + np.arange(start, stop) * np.timedelta64(1, "h")
    ends = np.stack([times, times + np.timedelta64(1, "h")], axis=1)
    return xr.Dataset(
        {"v": (("time", "y", "x"), values), "depth": (("y", "x"), np.ones((128, 256)))},
        coords={"time": ("time", times, {"bounds": "ends"}), "ends": (("time", "two"), ends), "y": np.arange(128.0)},
    )


def check(halofs: str, folder: Path, zarr_format: int) -> None:
    store, point, earlier = folder / f"{zarr_format}.zarr", folder / f"{zarr_format}", levels(0, 5)
    # The append rewrites the last chunk of v, which holds level 4, and the only chunks of time and its bounds.
    encoding = {"v": {"chunks": (2, 128, 256)}, "ends": {"chunks": (100, 2)}}
    encoding["time"] = {"chunks": (100,), "units": "hours since 2021-03-01"}
    earlier.to_zarr(store, zarr_format=zarr_format, encoding=encoding)
    subprocess.run([halofs, "mount", "--daemon", "--log", folder / "log", store, point], check=True, timeout=60)
    try:
        levels(5, 8).to_zarr(store, zarr_format=zarr_format, append_dim="time")
        assert len(list((point / "time/levels").iterdir())) == 5
        for path, engine in ("time/series.nc", "netcdf4"), ("time/series.zarr", "zarr"):
            with xr.open_dataset(point / path, engine=engine, decode_coords="all") as shown:
                xr.testing.assert_equal(shown.time, earlier.time)
                xr.testing.assert_equal(shown.isel(time=slice(3)), earlier.isel(time=slice(3)))
        with xr.open_dataset(point / "time/levels/000003.nc", decode_coords="all") as shown:
            xr.testing.assert_equal(shown, earlier.isel(time=[3]))
        try:
            last = (point / "time/series.zarr/v/2.0.0").read_bytes()
        except OSError as error:
            assert error.errno == errno.ESTALE, error
        else:
            assert last.startswith(earlier.v[4].values.tobytes())
    finally:
        print((folder / "log").read_text())
        subprocess.run([halofs, "unmount", "--lazy", point], check=True, timeout=60)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for number in 2, 3:
        check(sys.argv[1], Path(sys.argv[2]), number)
