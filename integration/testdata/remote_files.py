"""Writes NetCDF files to read from a bucket: remote_files.py large FOLDER | split FOLDER OCEAN | revise FOLDER OCEAN"""

import sys
from pathlib import Path

import numpy as np
import xarray as xr


def large(folder):
    """Writes 100 levels, and prints the stored size of level 70."""
    import h5py

    cells = np.random.default_rng(1).normal(size=(100, 360, 480)).astype("<f4")
    cells[70].tofile(folder / "level.bin")
    time = ("time", np.arange(100), {"units": "hours since 2021-03-01"})
    xr.Dataset({"U": (("time", "y", "x"), cells)}, coords={"time": time}).to_netcdf(
        folder / "large.nc", encoding={"U": {"chunksizes": (1, 120, 120), "zlib": True, "complevel": 1}}
    )
    with h5py.File(folder / "large.nc") as file:
        starts = [(70, y, x) for y in range(0, 360, 120) for x in range(0, 480, 120)]
        print(sum(file["U"].id.get_chunk_info_by_coord(start).size for start in starts))


def split(folder, path):
    ocean = xr.open_dataset(path, decode_times=False)
    for level in range(ocean.sizes["time"]):
        for name, kind in [(f"flat/{level}.nc", "NETCDF4"), (f"day={level}/a b/ocean.nc", "NETCDF3_CLASSIC")]:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            ocean.isel(time=[level]).drop_encoding().to_netcdf(folder / name, format=kind)


def revise(folder, path):
    ocean = xr.load_dataset(path, decode_times=False).drop_encoding()
    ocean.to_netcdf(folder / "old.nc")
    ocean["U"][4] = ocean["U"][5].values
    ocean.to_netcdf(folder / "new.nc")


if __name__ == "__main__":
    {"large": large, "split": split, "revise": revise}[sys.argv[1]](*map(Path, sys.argv[2:]))
