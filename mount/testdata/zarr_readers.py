"""Reads U of a mount's series.zarr with each of the libraries named in the arguments, as gone_test.go says.

`open PATH` opens the store and reads no chunk. `read LEVEL` answers with what each library makes of a level:
its cells' value, or "error". `fork` leaves the open stores to an orphan, as a daemon does.
"""

import os
import sys
import warnings

warnings.simplefilter("ignore")


def zarr(path):
    import zarr

    return zarr.open_group(path, mode="r")["U"].__getitem__


def tensorstore(path):
    import tensorstore

    array = tensorstore.open({"driver": "zarr", "kvstore": f"file://{path}/U"}).result()
    return lambda level: array[level].read().result()


def netcdf(path):
    import netCDF4

    dataset = netCDF4.Dataset(f"file://{path}#mode=zarr,file")
    dataset.set_auto_mask(False)
    return lambda level: dataset["U"][level]


def gdal(path):
    import rasterio

    raster = rasterio.open(f'ZARR:"{path}":/U')
    return lambda level: raster.read(level + 1)


def outcome(read, level):
    try:
        cells = read(level)
    except (OSError, ValueError, RuntimeError):
        return "error"
    return str(cells.min()) if cells.min() == cells.max() else "mixed"


for line in sys.stdin:
    command, _, argument = line.rstrip("\n").partition(" ")
    answer = "done"
    if command == "open":
        readers = {name: globals()[name](argument) for name in sys.argv[1:]}
    elif command == "read":
        answer = " ".join(f"{name}:{outcome(read, int(argument))}" for name, read in readers.items())
    elif command == "fork" and (os.fork() or os.setsid() or os.fork()):
        os._exit(0)
    print(answer, flush=True)
