"""Writes NetCDF files, Kerchunk's references to them, and the values that netCDF4 reads: make_references.py FOLDER

Each NAME.json comes with NAME.expected/, which holds every variable's stored cells as little-endian bytes.
"""

import json
import sys
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
from kerchunk.combine import MultiZarrToZarr
from kerchunk.hdf import SingleHdf5ToZarr
from kerchunk.netCDF3 import NetCDF3ToZarr
from kerchunk.utils import templateize

LEVELS, ROWS, COLUMNS = 4, 30, 50


def write_netcdf(path: Path, day: int, file_format: Any) -> Path:
    random = np.random.default_rng(day)
    chunked: dict[str, Any] = {"chunksizes": (1, 16, 32)} if file_format == "NETCDF4" else {}
    with netCDF4.Dataset(path, "w", format=file_format) as file:
        for name, length, units in [
            ("time", LEVELS, "hours since 2021-03-01"),
            ("lat", ROWS, "degrees_north"),
            ("lon", COLUMNS, "degrees_east"),
        ]:
            file.createDimension(name, None if name == "time" else length)
            file.createVariable(name, "f8", (name,)).units = units
            file[name][:] = np.arange(length) + (day * LEVELS if name == "time" else 0)
        dims, shape = ("time", "lat", "lon"), (LEVELS, ROWS, COLUMNS)
        file.createVariable("U", "f4", dims, zlib=True, shuffle=True, **chunked)[:] = random.normal(size=shape)
        file.createVariable("flags", "i2", dims, **chunked)[:] = random.integers(-999, 999, shape)
    return path


def save(path: Path, references: dict[str, Any], originals: list[Path]) -> None:
    path.write_text(json.dumps(references))
    expected = path.with_suffix(".expected")
    expected.mkdir()
    files = [netCDF4.Dataset(original) for original in originals]
    for file in files:
        file.set_auto_maskandscale(False)
    for name, variable in files[0].variables.items():
        cells = np.concatenate([file[name][:] for file in files]) if "time" in variable.dimensions else variable[:]
        cells.astype(cells.dtype.newbyteorder("<")).tofile(expected / name)


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    days = [write_netcdf(folder / f"day {day}.nc", day, "NETCDF4") for day in range(3)]
    classic = write_netcdf(folder / "classic.nc", 0, "NETCDF3_64BIT_OFFSET")
    singles = [SingleHdf5ToZarr(str(day), error="raise").translate() for day in days]
    save(folder / "single.json", singles[0], days[:1])
    save(folder / "version0.json", singles[0]["refs"], days[:1])
    save(folder / "classic.json", NetCDF3ToZarr(str(classic)).translate(), [classic])
    combined = MultiZarrToZarr(singles, concat_dims=["time"], identical_dims=["lat", "lon"]).translate()
    save(folder / "combined.json", combined, days)

    pointers = [value for value in combined["refs"].values() if isinstance(value, list)]
    templates, urls = templateize([pointer[0] for pointer in pointers])
    for pointer, url in zip(pointers, urls, strict=True):
        pointer[0] = url.replace("{u}", "{{u}}")
    save(folder / "templated.json", combined | {"templates": templates}, days)


if __name__ == "__main__":
    main()
