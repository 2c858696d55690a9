"""How a lazy array behaves inside xarray: selections wait, `.data` stays lazy, `.load()` reads."""

import os
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

from halofs import _index
from halofs._array import _LARGE, Array
from halofs._command import HalofsError
from halofs._index import Index
from halofs._nodes import Node, Seen, View
from halofs._server import mount_stats


class VariableData(Array, indexing.ImplicitToExplicitIndexingAdapter):
    """The data of an xarray Variable. Its second base is the one class that `.load()` reads and `.data` does not."""

    caches = True  # open_dataset's `cache`

    def _like(self, node: Node) -> "VariableData":
        like = VariableData(node)
        like.caches = self.caches
        return like

    def __getitem__(self, key: Any) -> Any:
        if self._cells is not None or not isinstance(key, tuple):
            return super().__getitem__(key)
        index, shape = _index.parse(key, self.shape)
        # xarray ends a key of slices with an ellipsis. Others, such as dask, do not, and want the cells.
        if not _index.has_points(index) and not (key and key[-1] is ...):
            return super().__getitem__(key)
        index = _index.separate(index, self.shape)
        if _index.has_points(index) or max(shape, default=1) == 1:
            return self._node.read(index, shape)
        return self._like(self._node.view(index, shape))

    def _all(self, *, for_user: bool = False) -> NDArray[Any]:
        if self._cells is not None:
            return self._cells
        is_whole = for_user and not isinstance(self._node, View)
        cells = self._node.mapped() if is_whole or self.nbytes > _LARGE else None
        if cells is not None:
            return cells
        return self._keep() if self.caches else super()._all(for_user=for_user)

    def get_duck_array(self) -> NDArray[Any]:
        cells = self._node.mapped() if self._cells is None and self.nbytes > _LARGE else None
        if cells is not None:
            return cells
        return self._keep() if self.caches or self._cells is not None else self._read()


class _Opening(xr.Variable):
    """A Variable until open_dataset assigns to its data, in order to wrap it in classes that would hide it."""

    __slots__ = ()

    @xr.Variable.data.setter  # type: ignore[attr-defined, untyped-decorator]
    def data(self, data: Any) -> None:
        self.__class__ = xr.Variable  # type: ignore[assignment]
        if isinstance(data, indexing.MemoryCachedArray | indexing.CopyOnWriteArray):
            cast(VariableData, self._data).caches = isinstance(data, indexing.MemoryCachedArray)
        else:
            self.data = data


def set_lazy(variable: xr.Variable, node: Node) -> None:
    """Give a variable that an engine is about to return the cells of a node."""
    variable._data = VariableData(node)
    variable.__class__ = _Opening


class _Mount:
    """Tells whether a mount whose files are read is still there."""

    def __init__(self, mountpoint: str, stats: Mapping[str, Any]) -> None:
        self.mountpoint, self._identity = mountpoint, (stats["pid"], stats.get("socket"))

    def check(self) -> None:
        stats = mount_stats(self.mountpoint) or {}
        if (stats.get("pid"), stats.get("socket")) != self._identity:
            raise HalofsError(f"the mount on {self.mountpoint} has gone")


class MappedFile(Node):
    """A .npy file of a mount, which is pickled by its path."""

    def __init__(self, mountpoint: str, stats: Mapping[str, Any], name: str) -> None:
        self._mount, self._name = _Mount(mountpoint, stats), name
        self._cells: NDArray[Any] | None = None
        self.shape, self.dtype = self.mapped().shape, self.mapped().dtype

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cells": None}

    def mapped(self) -> NDArray[Any]:
        if self._cells is None:
            self._mount.check()
            self._cells = np.asarray(np.load(os.path.join(self._mount.mountpoint, self._name), mmap_mode="r"))
        return self._cells

    def take(self, index: Index, ndim: int, seen: Seen) -> NDArray[Any]:
        return _index.take(self.mapped(), index, ndim)


class _Guarded(BackendArray):
    def __init__(self, variable: xr.Variable, mount: _Mount) -> None:
        self.variable, self.mount, self.shape, self.dtype = variable, mount, variable.shape, variable.dtype

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self._read)

    def _read(self, key: Any) -> NDArray[Any]:
        cells = np.asarray(self.variable[key].data)
        self.mount.check()
        return cells


def guard(variable: xr.Variable, mountpoint: str, stats: Mapping[str, Any]) -> None:
    """Make a variable of series.zarr fail once its mount has gone. Zarr would fill in its absent chunks."""
    variable.data = indexing.LazilyIndexedArray(_Guarded(variable.copy(deep=False), _Mount(mountpoint, stats)))
