"""Runs the functions named case_* of a module for cases_test.go, each in its own folder, and holds what they share."""

import gc
import importlib
import itertools
import json
import os
import subprocess
import sys
import traceback
import warnings
from pathlib import Path

import netCDF4
import numpy as np
import rasterio
import xarray as xr

HALOFS, SHARED = sys.argv[2], Path(sys.argv[3])
NUMBERS = itertools.count()


class Refused(Exception):
    pass


def ask(request):
    print(json.dumps(request), flush=True)
    return json.loads(sys.stdin.readline())


def shared(case):
    return next((SHARED / case).glob("in.*"), SHARED / case)


def mount(source, *flags):
    point, error = ask({"Mount": [os.path.abspath(source), *flags]})
    if error:
        raise Refused(error)
    return Path(point)


def run(*args):
    done = subprocess.run([str(arg) for arg in args], capture_output=True, text=True, timeout=120)
    if done.returncode:
        raise Refused(done.stderr)
    return done.stdout


def info(source, *flags):
    return " ".join(run(HALOFS, "info", source, *flags).split())


def sweep(source, name, *flags):
    out = f"out{next(NUMBERS)}.zarr"
    run(HALOFS, "sweep", source, out, "--var", name, *flags)
    return xr.open_zarr(out, chunks=None, decode_times=False)[name].values


def refuses(words, function, *args):
    try:
        function(*args)
    except Refused as refusal:
        assert all(word in str(refusal) for word in words), refusal
    else:
        raise AssertionError(f"{args} is not refused")


def same(got, want):
    np.testing.assert_array_equal(got, want)


def close(got, want, tolerance=1e-5):
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)


def write(path, variables, attrs=None, unlimited=("time",)):
    """variables maps names to (dimensions, stored cells, attributes). It adds no attribute, as xarray would."""
    with netCDF4.Dataset(path, "w") as file:
        file.setncatts(attrs or {})
        for name, (dims, cells, *more) in variables.items():
            cells, own = np.asarray(cells), dict(*more)
            for dim, length in zip(dims.split(), cells.shape):
                if dim not in file.dimensions:
                    file.createDimension(dim, None if dim in unlimited else length)
            dtype = str if cells.dtype.kind == "U" else cells.dtype
            v = file.createVariable(name, dtype, dims.split(), fill_value=own.pop("_FillValue", None))
            v.set_auto_maskandscale(False)
            v[...] = cells
            v.setncatts(own)
    return path


def read(path, name):
    """A variable as netCDF4-python reads it, with NaN where that masks it."""
    with netCDF4.Dataset(path) as file:
        return np.ma.filled(file[name][...].astype("f8"), np.nan)


def load(path, **options):
    return xr.load_dataset(path, **options)


def read_tif(path):
    with rasterio.open(path) as file:
        return file.read(masked=True).astype("f8").filled(np.nan), file.transform, file.nodata


def tile(point, name, suffix, halo=0, number=0):
    return sorted((point / "halo" / str(halo) / name).glob("*." + suffix))[number]


def series(point, **options):
    return xr.open_zarr(point / "time" / "series.zarr", chunks=None, **options).load()


def main():
    warnings.simplefilter("ignore")
    cases = {name[5:]: case for name, case in vars(importlib.import_module(sys.argv[1])).items() if name[:5] == "case_"}
    order = ask(list(cases))
    while order:
        os.chdir(order[1])
        failure = ""
        try:
            cases[order[0]]()
        except Exception:
            failure = traceback.format_exc()
        gc.collect()
        order = ask({"Failure": failure})


if __name__ == "__main__":
    main()
