"""Writes a layout of counts_test.go, or does its jobs and checks the values: selections.py write|read LAYOUT PATH"""

import json
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import h5netcdf
import netCDF4
import numpy as np
import xarray as xr
import zarr

DIMS = ["time", "depth", "lat", "lon"]
layout = json.loads(sys.argv[2])
order = layout.get("Order", DIMS)
cells = np.arange(np.prod(layout["Shape"]), dtype="f4").reshape(layout["Shape"])


def stored(items):
    return tuple(items[DIMS.index(dim)] for dim in order)


def write(path):
    times, depths, rows, columns = cells.shape
    coordinates = {
        "time": ("time", np.arange(times, dtype="f8"), {"units": "days since 2021-03-01"}),
        "depth": ("depth", np.arange(depths, dtype="f8"), {"units": "m", "positive": "down", "axis": "Z"}),
        "lat": ("lat", 60 - np.arange(rows) / 16, {"units": "degrees_north"}),
        "lon": ("lon", np.arange(columns) / 16, {"units": "degrees_east"}),
    }
    dataset = xr.Dataset({"v": (DIMS, cells)}, coordinates).transpose(*order)
    if not layout["Files"]:
        dataset.to_zarr(path, encoding={"v": {"chunks": stored(layout["Chunk"]), "shards": layout.get("Shards")}})
        return
    path.mkdir()
    # Each file but the last ends where a chunk does.
    step = -(-times // layout["Files"] // layout["Chunk"][0]) * layout["Chunk"][0]
    for start in range(0, times, step):
        encoding = {"v": {"chunksizes": layout["Chunk"], "fletcher32": True}}
        dataset.isel(time=slice(start, start + step)).to_netcdf(
            path / f"{start:03}.nc", encoding=encoding, unlimited_dims="time"
        )


def run(*command, text=None):
    return subprocess.run(
        list(map(str, command)), input=text, text=True, stdout=subprocess.PIPE, check=True, timeout=60
    ).stdout


def by_index(variable, boxes):
    return [np.transpose(variable[stored(box)], [order.index(dim) for dim in DIMS]) for box in boxes]


def read_netcdf4(path, boxes, _=None):
    with netCDF4.Dataset(path) as file:
        one_level = len(file["time"]) == 1
        return by_index(file["v"], [(slice(None), *box[1:]) if one_level else box for box in boxes])


def read_h5netcdf(path, boxes, _):
    with h5netcdf.File(path, "r") as file:
        return by_index(file["v"], boxes)


def read_zarr(path, boxes, _):
    return by_index(zarr.open_group(path, mode="r")["v"], boxes)


def read_ncks(path, boxes, output):
    limits = [f"--dmn={dim},{side.start},{side.stop - 1}" for dim, side in zip(DIMS, boxes[0], strict=True)]
    run("ncks", *limits, path, output)
    return read_netcdf4(output, [(slice(None),) * 4])


def read_cdo(path, boxes, output):
    times, depths = boxes[0][:2]
    run("cdo", "-s", f"select,levidx={depths.stop},timestep={times.start + 1}/{times.stop}", path, output)
    return read_netcdf4(output, [(slice(None),) * 4])


def read_gdal(path, boxes, output):
    times, depths, rows, columns = boxes[0]
    count = shown.shape[1]
    bands = [word for time in range(times.start, times.stop) for word in ("-b", time * count + depths.stop)]
    if rows.stop - rows.start == 1:
        points = "".join(f"{box[3].start} {box[2].start}\n" for box in boxes)
        return np.float32(run("gdallocationinfo", "-valonly", *bands, path, text=points).split()).reshape(
            len(boxes), -1
        )
    window = columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start
    run("gdal_translate", "-q", "-of", "ENVI", "-srcwin", *window, *bands, path, output)
    return [np.fromfile(output, "f4")]


READERS = {
    "netCDF4": read_netcdf4, "h5netcdf": read_h5netcdf, "zarr": read_zarr,
    "ncks": read_ncks, "cdo": read_cdo, "gdal": read_gdal,
}  # fmt: skip
shown = cells[tuple(slice(start, None) for start in layout.get("Cropped", []))]


def read(jobs):
    for job in json.loads(jobs.read_text()):
        boxes = [tuple(slice(side["Start"], side["Stop"]) for side in box) for box in job["Boxes"]]
        with tempfile.TemporaryDirectory() as folder:
            results = READERS[job["Reader"]](job["Path"], boxes, f"{folder}/out")
        for box, got in zip(boxes, results, strict=True):
            assert np.array_equal(np.ravel(got), shown[box].ravel()), job["About"]


warnings.simplefilter("ignore")
{"write": write, "read": read}[sys.argv[1]](Path(sys.argv[3]))
