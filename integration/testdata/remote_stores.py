"""Writes one small ocean in several forms: remote_stores.py FOLDER

expected.bin holds the cells of U, straight from NumPy. Its level 2 is all NaN, so Zarr stores no chunk for it.
"""

import json
import sys
from pathlib import Path

import numpy as np
import xarray as xr
from kerchunk.hdf import SingleHdf5ToZarr

SHAPE = (6, 96, 128)
CHUNKS = (1, 48, 64)


def main() -> None:
    folder = Path(sys.argv[1])
    cells = np.random.default_rng(1).normal(size=SHAPE).astype("<f4")
    cells[2] = np.nan
    cells.tofile(folder / "expected.bin")
    ocean = xr.Dataset(
        {"U": (("time", "lat", "lon"), cells)},
        coords={
            "time": ("time", np.arange(SHAPE[0]), {"units": "hours since 2021-03-01"}),
            "lat": ("lat", np.arange(SHAPE[1]) / 4, {"units": "degrees_north"}),
            "lon": ("lon", np.arange(SHAPE[2]) / 4, {"units": "degrees_east"}),
        },
    )
    chunked = {"U": {"chunks": CHUNKS}}
    ocean.to_zarr(folder / "plain.zarr", zarr_format=2, consolidated=True, encoding=chunked)
    ocean.to_zarr(folder / "bare.zarr", zarr_format=2, consolidated=False, encoding=chunked)
    sharded = {"U": {"chunks": CHUNKS, "shards": (3, *SHAPE[1:])}}
    ocean.to_zarr(folder / "sharded.zarr", zarr_format=3, consolidated=True, encoding=sharded)

    encoding = {name: {"_FillValue": None} for name in ("lat", "lon")}
    ocean.to_netcdf(
        folder / "ocean.nc", encoding=encoding | {"U": {"chunksizes": CHUNKS, "zlib": True, "_FillValue": None}}
    )
    with (folder / "ocean.nc").open("rb") as file:
        references = SingleHdf5ToZarr(file, url="TARGET", error="raise").translate()
    (folder / "ocean.json").write_text(json.dumps(references))


if __name__ == "__main__":
    main()
