"""Write every way to pack and mask values, as NetCDF and Zarr, with xarray's reading of each.

FOLDER/<source>.json maps a variable to the type and the bytes (in base64) that xarray gives.
"""

import base64
import itertools
import json
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr
import zarr

PACKINGS: list[dict[str, Any]] = [
    {},
    {"scale_factor": np.float32(0.0137), "add_offset": np.float32(271.13)},
    {"scale_factor": np.float64(-0.0137), "add_offset": np.float64(271.13)},
    {"scale_factor": np.float32(0.0137), "add_offset": np.float64(271.13)},
    {"scale_factor": np.float32(0.0137)},
    {"scale_factor": np.float64(0.0137)},
    {"add_offset": np.float32(271.13)},
    {"scale_factor": np.int32(3), "add_offset": np.int32(-7)},
]


def cases(dtypes: list[str]) -> Iterator[tuple[str, np.ndarray[Any, Any], dict[str, Any]]]:
    chance = np.random.default_rng(1)
    for dtype in map(np.dtype, dtypes):
        cells = np.frombuffer(chance.bytes(200 * dtype.itemsize), dtype).copy()
        masks: list[dict[str, Any]] = [
            {},
            {"_FillValue": dtype.type(99)},
            {"_FillValue": dtype.type(99), "missing_value": np.array([7, 8], dtype)},
            {"missing_value": np.float64(7)},
        ]
        if dtype.kind == "f":
            cells = (chance.normal(size=200) * 1000).astype(dtype)
            cells[5:9] = [np.nan, -0.0, np.inf, -99.9]
            masks += [{"missing_value": np.float64(-99.9)}, {"_FillValue": dtype.type("nan")}]
        if dtype.kind == "i":
            cells[5] = -1
            masks += [{"_Unsigned": "true"}, {"_Unsigned": "true", "_FillValue": dtype.type(-1)}]
        if dtype.kind == "u":
            masks += [{"_Unsigned": "false"}]
        cells[:5] = [99, 7, 8, 0, 99]
        for (m, mask), (p, packing) in itertools.product(enumerate(masks), enumerate(PACKINGS)):
            # halofs unpacks these in float32, where xarray would round each step to float16.
            if not (dtype == "f2" and packing and m == len(masks) - 1):
                yield f"{dtype.name}_mask{m}_packing{p}", cells, mask | packing
    yield "integer_scale", np.arange(200, dtype="i2"), {"scale_factor": np.int32(1000)}
    yield "flags", np.arange(200, dtype="i1") % 2, {"dtype": "bool"}


def record(path: Path, dataset: xr.Dataset) -> None:
    expected = {
        name: {"DType": variable.values.dtype.str, "Cells": base64.b64encode(variable.values.tobytes()).decode()}
        for name, variable in dataset.data_vars.items()
    }
    path.with_suffix(path.suffix + ".json").write_text(json.dumps(expected))


def main(folder: Path) -> None:
    warnings.simplefilter("ignore")
    with netCDF4.Dataset(folder / "values.nc", "w") as file:
        file.createDimension("n", 200)
        for name, cells, attrs in cases(["i1", "u1", "i2", "u2", "i4", "u4", "i8", "f4", "f8"]):
            variable = file.createVariable(name, cells.dtype, "n", fill_value=attrs.pop("_FillValue", False))
            variable.set_auto_maskandscale(False)
            variable[:] = cells
            for attr, value in attrs.items():
                variable.setncattr(attr, value)
    record(folder / "values.nc", xr.open_dataset(folder / "values.nc"))

    group = zarr.create_group(folder / "values.zarr", zarr_format=2)
    for name, cells, attrs in cases(["i2", "f2", "f4"]):
        fill = attrs.pop("_FillValue", None)
        plain = {attr: np.asarray(value).tolist() for attr, value in attrs.items()}
        group.create_array(name, data=cells, fill_value=fill, attributes=plain | {"_ARRAY_DIMENSIONS": ["n"]})
    record(folder / "values.zarr", xr.open_zarr(folder / "values.zarr", chunks=None, consolidated=False))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
