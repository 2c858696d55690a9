"""Writes the monthly winds in other layouts: wind_copies.py CLASSIC.nc FOLDER"""

import sys
from pathlib import Path

import numpy as np
import xarray as xr

CHUNKS = (1, 40, 50)

winds, folder = xr.load_dataset(sys.argv[1], decode_times=False), Path(sys.argv[2])
for axis in winds.coords.values():
    axis.encoding["_FillValue"] = None

(folder / "years").mkdir()
for year in range(winds.sizes["TIME"] // 12):
    winds.isel(TIME=slice(12 * year, 12 * year + 12)).to_netcdf(folder / "years" / f"{year}.nc")
for wind in winds.values():
    wind.encoding["chunks"] = CHUNKS
winds.to_zarr(folder / "winds.zarr", zarr_format=3, consolidated=False)

winds = winds.where(np.hypot(winds.UWND, winds.VWND) > 1)  # The original has no missing cell.
packing = {"dtype": "i2", "scale_factor": 0.002, "add_offset": 1.5, "_FillValue": -32767}
in_netcdf = packing | {"chunksizes": CHUNKS, "zlib": True}
winds.to_netcdf(folder / "packed.nc", encoding=dict.fromkeys(winds, in_netcdf), unlimited_dims=["TIME"])
winds.to_zarr(folder / "packed.zarr", encoding=dict.fromkeys(winds, packing | {"chunks": CHUNKS}), zarr_format=2)
