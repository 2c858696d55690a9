"""Write a small ocean, and check mounts of it with source flags against the same operations in xarray.

source_flags.py write FOLDER
source_flags.py check FOLDER CASE=MOUNT...
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import xarray as xr

SEA_LEVEL = "sea level, m"


def write(folder: Path) -> None:
    chance = np.random.default_rng(5)
    lon = np.arange(5.0, 360, 10)
    times = xr.date_range("2021-02-28", periods=8, freq="12h", calendar="360_day", use_cftime=True)
    temperature = chance.normal(15, 5, (8, 3, 9, 36))
    temperature[:, :, 2:5, :3] = np.nan
    ocean = xr.Dataset(
        {
            "température": (("time", "depth", "lat", "lon"), temperature),
            SEA_LEVEL: (("time", "lat", "lon"), np.where(np.isnan(temperature[:, 0]), np.nan, temperature[:, 0] / 7)),
            "basin": (("lat", "lon"), chance.integers(0, 9, (9, 36), dtype="i2")),
        },
        {
            "time": times,
            "depth": ("depth", [0.0, 10, 50], {"positive": "down"}),
            "lat": ("lat", np.arange(80.0, -81, -20), {"units": "degrees_north"}),
            "lon": ("lon", lon, {"units": "degrees_east", "bounds": "lon_bnds"}),
            "lon_bnds": (("lon", "nv"), np.stack([lon - 5, lon + 5], axis=1)),
        },
    )
    packed = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 15.0, "_FillValue": -32768, "chunks": (1, 2, 4, 10)}
    encoding = {"température": packed, SEA_LEVEL: {"_FillValue": -9.0}}
    ocean.to_zarr(folder / "ocean.zarr", zarr_format=2, encoding=encoding)


def across_the_seam(ocean: xr.Dataset) -> xr.Dataset:
    turn = -360.0 * (ocean.lon > 180)
    moved = ocean.assign_coords(lon_bnds=ocean.lon_bnds + turn).assign_coords(lon=ocean.lon + turn)
    return moved.sortby("lon").sel(lon=slice(-25, 15), lat=slice(40, -20))


def filled(ocean: xr.Dataset) -> xr.Dataset:
    return ocean.assign({name: ocean[name].astype("f4").fillna(0) for name in ["température", SEA_LEVEL]})


CASES: dict[str, Callable[[xr.Dataset], xr.Dataset]] = {
    "seam": across_the_seam,
    "times": lambda ocean: ocean.sel(time=slice("2021-02-29", "2021-02-30")).isel(depth=slice(1, None)),
    "filled": filled,
    "added": lambda ocean: ocean[[SEA_LEVEL]].assign_coords(lon_bnds=ocean.lon_bnds).expand_dims(z=[0.0], axis=1),
}


def check(folder: Path, mounts: list[str]) -> None:
    ocean = xr.open_zarr(folder / "ocean.zarr", chunks=None).load()
    for case, _, mount in (item.partition("=") for item in mounts):
        want, served = CASES[case](ocean), Path(mount, "time")
        for got in [xr.open_dataset(served / "series.nc"), xr.open_zarr(served / "series.zarr", chunks=None)]:
            xr.testing.assert_equal(got.reset_coords(), want.reset_coords())
            assert {name: got[name].dtype for name in want} == {name: want[name].dtype for name in want}, case
        np.testing.assert_array_equal(np.load(served / f"{SEA_LEVEL}.npy"), want[SEA_LEVEL].values, strict=True)
        xr.testing.assert_equal(xr.open_dataset(served / "levels/000001.nc")[SEA_LEVEL], want[SEA_LEVEL][1:2])


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(Path(sys.argv[2]))
    else:
        check(Path(sys.argv[2]), sys.argv[3:])
