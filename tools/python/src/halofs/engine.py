"""The xarray engine "halofs": any source or mountpoint as a Dataset of lazy arrays.

xarray decodes the stored variables as it does any engine's, so names, coordinates and attributes are its own. The cells
of each data variable are then replaced by an array that the server unpacks, wherever that has the same values.
"""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import AbstractDataStore, BackendEntrypoint, StoreBackendEntrypoint
from xarray.core import indexing

from halofs import _source
from halofs._channel import Unreachable
from halofs._nodes import Node
from halofs._server import mount_stats
from halofs._source import Source, Variable
from halofs._xarray import MappedFile, guard, set_lazy

_DECODING = (
    "drop_variables",
    "mask_and_scale",
    "decode_times",
    "decode_timedelta",
    "decode_coords",
    "concat_characters",
    "use_cftime",
)


class HalofsBackend(BackendEntrypoint):
    """Takes xarray's decoding options, and the flags of `halofs mount` as keywords."""

    description = "Open a chunked source or a halofs mount as lazy arrays, with no dask"
    open_dataset_parameters = ("filename_or_obj", *_DECODING)

    def open_dataset(
        self, filename_or_obj: Any, *, drop_variables: str | Iterable[str] | None = None, **options: Any
    ) -> xr.Dataset:
        decoding = {name: options.pop(name) for name in _DECODING if name in options}
        decoding["drop_variables"] = drop_variables
        path = os.path.expanduser(filename_or_obj)
        try:
            source = _source.join(path, options)
        except Unreachable:
            if os.path.isdir(os.path.join(path, "time")):
                return _from_files(os.path.abspath(path), decoding)
            source = None
        return _from_server(source or _source.open(path, **options), decoding)


class _Store(AbstractDataStore):
    """A source's stored values."""

    def __init__(self, source: Source) -> None:
        self.source = source

    def get_attrs(self) -> dict[str, Any]:
        return self.source.attrs

    def get_variables(self) -> dict[str, xr.Variable]:
        return {described["name"]: self._variable(described) for described in self.source._description["variables"]}

    def _variable(self, described: Mapping[str, Any]) -> xr.Variable:
        cells = Variable(self.source._server, described, stored=True)
        chunks = [lengths[0] if len(lengths) == 1 else tuple(lengths) for lengths in described["chunks"]]
        encoding: dict[str, Any] = {"preferred_chunks": dict(zip(cells.dims, chunks))}
        if all(isinstance(length, int) for length in chunks):
            encoding["chunks"] = tuple(chunks)
        return xr.Variable(cells.dims, indexing.LazilyIndexedArray(cells), cells.attrs, encoding)

    def close(self) -> None:
        self.source.close()


def _from_server(source: Source, decoding: Mapping[str, Any]) -> xr.Dataset:
    dataset = StoreBackendEntrypoint().open_dataset(_Store(source), **decoding)
    for described in source._description["variables"]:
        name = described["name"]
        if described["is_data"] and name in dataset.variables:
            stored = not _holds_wanted(dataset, name, source._description["unpacks"], decoding)
            if not stored or not _wants_physical(name, decoding):
                _replace(dataset.variables[name], Variable(source._server, described, stored)._node)
    return dataset


def _from_files(mountpoint: str, decoding: Mapping[str, Any]) -> xr.Dataset:
    """Open a mount whose socket is out of reach: another user's, or one outside this container."""
    stats, time = mount_stats(mountpoint) or {}, os.path.join(mountpoint, "time")
    dataset = xr.backends.ZarrBackendEntrypoint().open_dataset(os.path.join(time, "series.zarr"), **decoding)
    files = set(os.listdir(time))
    for name, variable in dataset.variables.items():
        if isinstance(variable, xr.IndexVariable):
            continue
        guard(variable, mountpoint, stats)
        if f"{name}.npy" in files and _holds_wanted(dataset, name, stats["npy_values"] == "physical", decoding):
            # Floats may differ in width, since Zarr's JSON widens a NetCDF source's float32 scale.
            _replace(variable, MappedFile(mountpoint, stats, f"time/{name}.npy"), any_float=True)
    return dataset


def _replace(variable: xr.Variable, node: Node, any_float: bool = False) -> None:
    """Give a variable other cells, unless xarray has made dates or text of them."""
    same_type = node.dtype == variable.dtype or any_float and node.dtype.kind == variable.dtype.kind == "f"
    if same_type and node.dtype.kind in "biuf" and node.shape == variable.shape and type(variable) is xr.Variable:
        set_lazy(variable, node)


def _wants_physical(name: object, decoding: Mapping[str, Any]) -> bool:
    wanted = decoding.get("mask_and_scale", True)
    return bool(wanted.get(name, True) if isinstance(wanted, Mapping) else wanted)


def _holds_wanted(dataset: xr.Dataset, name: Any, unpacks: bool, decoding: Mapping[str, Any]) -> bool:
    """Say whether a variable's values, as its .npy file has them, are those that the caller asks for."""
    return _wants_physical(name, decoding) == unpacks or not _is_coded(dataset.variables[name])


def _is_coded(variable: xr.Variable) -> bool:
    """Say whether the variable's stored values differ from its physical ones."""
    coding = {**variable.encoding, **variable.attrs}
    markers = [coding[key] for key in ("_FillValue", "missing_value") if coding.get(key) is not None]
    return any(key in coding for key in ("scale_factor", "add_offset", "_Unsigned")) or any(
        np.any(marker == marker)
        for marker in markers  # NaN marks itself.
    )
