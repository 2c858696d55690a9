"""Opens a folder of NetCDF files, or a mount of it, in xarray: open_series.py SOURCE halofs|xarray"""

import sys

import dask.array  # noqa: F401
import netCDF4  # noqa: F401
import xarray as xr
from stopwatch import Stopwatch, digest


def main() -> None:
    source, reader = sys.argv[1:]
    xr.backends.list_engines()  # Like the imports above, this keeps loading off the clock.
    watch = Stopwatch()
    with watch:
        if reader == "halofs":
            dataset = xr.open_dataset(f"{source}/time/series.nc", engine="netcdf4")
        else:
            dataset = xr.open_mfdataset(f"{source}/*.nc", engine="netcdf4")
    times = dataset["time"].values.astype("datetime64[s]").astype("i8")
    watch.report(digest(times, dataset["U"][::250].values))


if __name__ == "__main__":
    main()
