"""Writes compressed NetCDF-4: make_netcdf.py PATH ocean|archive|hourly"""

import sys
from datetime import datetime, timedelta
from pathlib import Path

import netCDF4
import numpy as np
from make_ocean import CHUNKS, COLUMNS, ROWS, VARIABLES, current

START = datetime(2021, 3, 1)


def create(path: Path, origin: datetime, rows: int, columns: int, chunks: tuple[int, ...] = CHUNKS) -> netCDF4.Dataset:
    file = netCDF4.Dataset(path, "w")
    file.createDimension("time", None)
    file.createVariable("time", "f8", ("time",)).units = f"hours since {origin}"
    for name, length, first, units in [("lat", rows, 20, "degrees_north"), ("lon", columns, -60, "degrees_east")]:
        file.createDimension(name, length)
        axis = file.createVariable(name, "f8", (name,))
        axis.units = units
        axis[:] = first + np.arange(length) / 40
    sizes = np.minimum(chunks, (1, rows, columns)).tolist()
    for name in VARIABLES:
        file.createVariable(name, "f4", ("time", "lat", "lon"), compression="zlib", chunksizes=sizes).units = "m s-1"
    return file


def write_ocean(path: Path) -> None:
    with create(path, START, ROWS, COLUMNS) as file:
        for level in range(49):
            file["time"][level] = level
            for name in VARIABLES:
                file[name][level] = current(name, level)


def write_archive(folder: Path) -> None:
    folder.mkdir()
    rng = np.random.default_rng(0)
    for hour in range(2000):
        with create(folder / f"{hour:04}.nc", START + timedelta(hours=hour), 40, 50) as file:
            file["time"][0] = 0
            for name in VARIABLES:
                file[name][0] = rng.random((40, 50), dtype=np.float32)


def write_hourly(folder: Path) -> None:
    folder.mkdir()
    for hour in range(200):
        with create(folder / f"{hour:03}.nc", START + timedelta(hours=hour), 600, 750, (1, 300, 375)) as file:
            file["time"][0] = 0
            for name in VARIABLES:
                file[name][0] = current(name, hour)[::2, ::2]


if __name__ == "__main__":
    {"ocean": write_ocean, "archive": write_archive, "hourly": write_hourly}[sys.argv[2]](Path(sys.argv[1]))
