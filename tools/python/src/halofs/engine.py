"""The xarray engine "halofs": a mount's time series as a Dataset backed by memory maps.

Names, coordinates and attributes come from time/series.zarr through xarray's own decoding, so they are what
`open_zarr` gives. Each variable's cells then come from time/NAME.npy wherever that file holds the same values.
"""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendEntrypoint, ZarrBackendEntrypoint


class HalofsBackend(BackendEntrypoint):
    """Opens a halofs mountpoint."""

    description = "Open a halofs mount as memory maps, with no dask"

    def open_dataset(
        self,
        filename_or_obj: Any,
        *,
        drop_variables: str | Iterable[str] | None = None,
        mask_and_scale: Any = True,
        decode_times: Any = True,
        decode_timedelta: Any = None,
        decode_coords: Any = True,
        concat_characters: Any = True,
        use_cftime: Any = None,
    ) -> xr.Dataset:
        mountpoint = Path(os.path.expanduser(filename_or_obj))
        npy_is_physical = _stats(mountpoint)["npy_values"] == "physical"
        time = mountpoint / "time"
        if not time.is_dir():
            raise ValueError(f"the dataset at {mountpoint} has no time axis: read its tiles under halo/")
        dataset = ZarrBackendEntrypoint().open_dataset(
            time / "series.zarr",
            drop_variables=drop_variables,
            mask_and_scale=mask_and_scale,
            decode_times=decode_times,
            decode_timedelta=decode_timedelta,
            decode_coords=decode_coords,
            concat_characters=concat_characters,
            use_cftime=use_cftime,
        )
        files = set(os.listdir(time))
        for name, variable in dataset.variables.items():
            if f"{name}.npy" not in files or isinstance(variable, xr.IndexVariable):
                continue
            wants_physical = mask_and_scale.get(name, True) if isinstance(mask_and_scale, Mapping) else mask_and_scale
            if bool(wants_physical) != npy_is_physical and _is_coded(variable):
                continue
            cells = np.load(time / f"{name}.npy", mmap_mode="r")
            # Dates differ in type. Floats may too, since Zarr's JSON widens a NetCDF source's float32 scale.
            same_type = cells.dtype == variable.dtype or cells.dtype.kind == variable.dtype.kind == "f"
            if same_type and cells.shape == variable.shape:
                variable.data = cells
        return dataset


def _stats(mountpoint: Path) -> Any:
    try:
        return json.loads((mountpoint / "stats.json").read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        raise ValueError(f"{mountpoint} is not a halofs mountpoint: mount the dataset with halofs.mount") from None


def _is_coded(variable: xr.Variable) -> bool:
    """Say whether the variable's stored values differ from its physical ones."""
    coding = {**variable.encoding, **variable.attrs}
    markers = [coding[key] for key in ("_FillValue", "missing_value") if coding.get(key) is not None]
    return any(key in coding for key in ("scale_factor", "add_offset", "_Unsigned")) or any(
        np.any(marker == marker)
        for marker in markers  # NaN marks itself.
    )
