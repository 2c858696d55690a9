"""What a lazy array is made of: a variable on a server, views, and cell-wise functions. A node never changes."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halofs import _index
from halofs._index import Along, Index, Shape
from halofs._server import Server

_BLOCK_CELLS = 2 << 20  # that are computed at once, which bounds the intermediate results
_POINTS_BYTES = 24 << 20  # of indices and cells in one request
_MOST_RUNS = 4096  # in one request for a box, multiplied over its dimensions

# What has been read for one result, so that `where(isnan(u), 0, u)` reads u once. An entry keeps its index's id in use.
Seen = dict[tuple[int, int], tuple[Index, NDArray[Any]]]


class Node:
    shape: Shape
    dtype: np.dtype[Any]
    depth = 0  # of functions

    def take(self, index: Index, ndim: int, seen: Seen) -> NDArray[Any]:
        """Return cells that broadcast to the result of an index, which is not empty."""
        raise NotImplementedError

    def view(self, index: Index, shape: Shape) -> "Node":
        """Return the node for an index that has no points."""
        return View(self, index, shape)

    def mapped(self) -> NDArray[Any] | None:
        """Return the cells as a memory map of a mount's file, if there is one."""
        return None

    def read(self, index: Index, shape: Shape) -> NDArray[Any]:
        """Return the result of an index, as an array that is the caller's own."""
        size = math.prod(shape)
        if size == 0:
            return np.empty(shape, self.dtype)
        if self.depth and size > _BLOCK_CELLS:
            result = np.empty(shape, self.dtype)
            for place, part in _index.blocks(index, shape, _BLOCK_CELLS):
                result[place] = self.take(part, len(shape), {})
            return result
        result = self.take(index, len(shape), {})
        return result if result.shape == shape and result.flags.writeable else np.broadcast_to(result, shape).copy()

    def broadcast(self, shape: Shape) -> "Node":
        if shape == self.shape:
            return self
        added = len(shape) - len(self.shape)
        index = (Along(axis, range(n)) if n == shape[axis] else 0 for axis, n in enumerate(self.shape, added))
        return self.view(tuple(index), shape)


class Served(Node):
    """A variable's physical or stored values."""

    def __init__(self, server: Server, name: str, stored: bool, shape: Shape, dtype: np.dtype[Any]) -> None:
        self.server, self.name, self.stored, self.shape, self.dtype = server, name, stored, shape, dtype

    def take(self, index: Index, ndim: int, seen: Seen) -> NDArray[Any]:
        if index and not isinstance(index[-1], np.ndarray):
            index = _index.separate(index, self.shape)
        box = None if _index.has_points(index) else self._box(index)
        if box is not None:
            return _index.arrange(box, index, ndim)
        return self._points(index, ndim)

    def _points(self, index: Index, ndim: int) -> NDArray[Any]:
        lead, lengths = _lead(index)
        points = [_index.as_points(entry, ndim) for entry in index[len(lead) :]]
        lists = [entry for entry in points if type(entry) is not int]
        at = [entry if type(entry) is int else None for entry in points]
        listed = np.broadcast(*lists).shape
        result = np.empty((*lengths, *listed[len(lengths) :]), self.dtype)
        most = max(_POINTS_BYTES // (8 * len(lists) + max(self.dtype.itemsize, 8)), 1)
        if result.size <= most:
            request = {"op": "points", "variable": self.name, "stored": self.stored, "lead": lead, "at": at}
            self.server.link.gather(request, lists, listed, result)
        else:
            for place, part in _index.blocks(index, result.shape, most):
                result[place] = self._points(part, ndim)
        return result

    def _box(self, index: Index) -> NDArray[Any] | None:
        """Read an index with no points as a box, unless it has too many gaps."""
        runs, shape, turns, room = [], [], [], _MOST_RUNS
        for entry in index:
            at: Any = range(entry, entry + 1) if isinstance(entry, int) else entry[1]
            turn = slice(None, None, -1 if at[0] > at[-1] else 1)
            runs.append(_runs(at[turn], room))
            if not runs[-1]:
                return None
            room //= len(runs[-1])
            if not isinstance(entry, int):
                shape.append(len(at))
                turns.append(turn)
        request = {"op": "box", "variable": self.name, "stored": self.stored, "runs": runs}
        key: Any = (*turns, ...)
        return np.asarray(self.server.link.read(request, shape, self.dtype)[key])

    def mapped(self) -> NDArray[Any] | None:
        files = self.server.link.files
        path = f"{files}/time/{self.name}.npy"
        if self.stored or files is None or "%" in self.name or "/" in self.name or not os.path.exists(path):
            return None
        cells = np.asarray(np.load(path, mmap_mode="r"))
        return cells if (cells.shape, cells.dtype) == (self.shape, self.dtype) else None


def _lead(index: Index) -> tuple[list[tuple[int, int]], list[int]]:
    """Return the leading entries that are a box, as in `u[5:7, rows, columns]`, and the result's first lengths.

    The server repeats the points for each cell of that box, so they are sent and sorted only once.
    """
    lead: list[tuple[int, int]] = []
    lengths: list[int] = []
    for entry in index[:-1]:
        if isinstance(entry, int):
            lead.append((entry, entry + 1))
            continue
        axis = len(lengths)
        if not isinstance(entry, Along) or entry.axis != axis or not isinstance(entry.at, range) or entry.at.step != 1:
            break
        if any(isinstance(other, np.ndarray) and other.shape[axis] != 1 for other in index):
            break
        lead.append((entry.at.start, entry.at.stop))
        lengths.append(len(entry.at))
    return lead, lengths


def _runs(at: range | NDArray[np.intp], most: int) -> list[Any]:
    """Return the start and stop of each run of consecutive indices, or nothing if there are too many."""
    if isinstance(at, range):
        if at.step == 1:
            return [(at.start, at.stop)]
        return [(i, i + 1) for i in at] if len(at) <= most else []
    starts = np.flatnonzero(np.diff(at, prepend=-2) != 1)
    return list(zip(at[starts].tolist(), (at[np.roll(starts, -1) - 1] + 1).tolist())) if len(starts) <= most else []


class Constant(Node):
    """An operand as it was when it was used."""

    def __init__(self, cells: NDArray[Any]) -> None:
        self.cells, self.shape, self.dtype = cells, cells.shape, cells.dtype

    @staticmethod
    def of(cells: NDArray[Any]) -> Node:
        distinct = cells[(*(slice(None) if stride else slice(0, 1) for stride in cells.strides), ...)]
        return Constant(distinct.copy()).broadcast(cells.shape)

    def take(self, index: Index, ndim: int, seen: Seen) -> NDArray[Any]:
        cells = self.cells.view()
        cells.flags.writeable = False
        return _index.take(cells, index, ndim)


class View(Node):
    """Slices, picks, transposes or broadcasts another node."""

    def __init__(self, inner: Node, index: Index, shape: Shape) -> None:
        self.inner, self.index, self.shape, self.dtype, self.depth = inner, index, shape, inner.dtype, inner.depth

    def _through(self, index: Index) -> Index:
        return _index.compose(self.index, self.inner.shape, index, self.shape)

    def take(self, index: Index, ndim: int, seen: Seen) -> NDArray[Any]:
        return self.inner.take(self._through(index), ndim, seen)

    def view(self, index: Index, shape: Shape) -> Node:
        return View(self.inner, self._through(index), shape)

    def mapped(self) -> NDArray[Any] | None:
        picks = any(isinstance(entry, Along) and not isinstance(entry.at, range) for entry in self.index)
        cells = None if picks else self.inner.mapped()
        return None if cells is None else np.broadcast_to(_index.take(cells, self.index, len(self.shape)), self.shape)


class Function(Node):
    """A cell-wise function of nodes and scalars."""

    def __init__(self, function: Callable[..., Any], args: Sequence[Any], keywords: Mapping[str, Any]) -> None:
        nodes = [arg for arg in args if isinstance(arg, Node)]
        self.function, self.keywords = function, keywords
        self.shape = np.broadcast_shapes(*(node.shape for node in nodes))
        self.args = [arg.broadcast(self.shape) if isinstance(arg, Node) else arg for arg in args]
        self.dtype = function(*(np.empty(0, a.dtype) if isinstance(a, Node) else a for a in args), **keywords).dtype
        self.depth = 1 + max(node.depth for node in nodes)

    def take(self, index: Index, ndim: int, seen: Seen) -> NDArray[Any]:
        args = list(self.args)
        for k, arg in enumerate(args):
            if isinstance(arg, Node):
                key = id(arg), id(index)
                if key not in seen:
                    seen[key] = index, arg.take(index, ndim, seen)
                args[k] = seen[key][1]
        return np.asarray(self.function(*args, **self.keywords))
