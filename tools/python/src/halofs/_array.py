"""Lazy arrays, on NumPy's protocols. What is cell-wise, or only rearranges axes, waits. Everything else reads."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from halofs import _index
from halofs._index import Along, Shape
from halofs._nodes import Constant, Function, Node, View

# More bytes than this are mapped rather than read, where a mount has a file for them.
_LARGE = 256 << 20
# A loop such as `total += u` would nest functions without end. Past this depth, a result that is not large is computed.
_DEEPEST = 64

_CELLWISE = {np.where, np.clip, np.round, np.around, np.nan_to_num, np.isclose, np.isposinf, np.isneginf}
_REARRANGING = {np.transpose, np.moveaxis, np.swapaxes, np.rollaxis, np.expand_dims}
_OF_SHAPE_AND_TYPE = {np.shape, np.ndim, np.size, np.result_type, np.can_cast, np.iscomplexobj, np.isrealobj}
_FILLED = {np.full_like, np.zeros_like, np.ones_like}


class Array(np.lib.mixins.NDArrayOperatorsMixin):
    """Cells that are read when they are indexed. `array[key]` gives what NumPy would."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._cells: NDArray[Any] | None = None  # All of them, once one has been assigned to. They replace the node.

    def _like(self, node: Node) -> "Array":
        return Array(node)

    @property
    def shape(self) -> Shape:
        return self._node.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._node.dtype

    @property
    def ndim(self) -> int:
        return len(self._node.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def flags(self) -> Any:
        """Those of an array that is neither contiguous nor writeable, which keeps SciPy from taking its buffer."""
        return self._hollow().flags

    def __len__(self) -> int:
        return len(self._hollow())

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        return f"<halofs.Array {self.shape} {self.dtype}>" if self._cells is None else repr(self._cells)

    def _hollow(self) -> NDArray[Any]:
        """Return an array of this shape and type that takes no memory."""
        return np.broadcast_to(np.empty((), self.dtype), self.shape)

    # Reading

    def __getitem__(self, key: Any) -> Any:
        if self._cells is not None:
            return self._cells[key]
        index, shape = _index.parse(key, self.shape)
        items = key if isinstance(key, tuple) else (key,)
        if len(shape) > len(index) and all(item is None or item is ... or _is_all(item) for item in items):
            return self._like(self._node.view(index, shape))
        cells = self._node.read(index, shape)
        return cells if shape or any(item is ... for item in items) else cells[()]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._keep()[key] = value

    def _read(self) -> NDArray[Any]:
        return self._node.read(_index.whole(self.shape), self.shape)

    def _keep(self) -> NDArray[Any]:
        if self._cells is None:
            self._cells = self._read()
        return self._cells

    def _all(self, *, for_user: bool = False) -> NDArray[Any]:
        """Return all cells. Unless they are kept or for the user, they are read-only, since a change would be lost."""
        if self._cells is not None:
            return self._cells
        cells = self._node.mapped() if self.nbytes > _LARGE else None
        if cells is None:
            cells = self._read()
            cells.flags.writeable = for_user
        return cells

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        cells = self._all(for_user=True)
        is_shared = cells is self._cells or not cells.flags.writeable
        return cells.astype(cells.dtype if dtype is None else dtype, copy=bool(copy) and is_shared)

    def __contains__(self, value: Any) -> bool:
        return value in self._all()

    @property
    def flat(self) -> Any:
        return self._all().flat

    def __bool__(self) -> bool:
        return bool(self._all() if self.size == 1 else self._hollow())

    def __float__(self) -> float:
        return float(self._all() if self.size == 1 else self._hollow())

    def __int__(self) -> int:
        return int(self._all() if self.size == 1 else self._hollow())

    def __getattr__(self, name: str) -> Any:
        """Give the other methods of NumPy's arrays, such as `mean` and `reshape`. They read every cell."""
        if name.startswith("_") or not callable(getattr(np.ndarray, name, None)):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return lambda *args, **keywords: getattr(self._all(), name)(*args, **keywords)

    # Waiting

    def copy(self, order: str = "C") -> Any:
        return self._like(self._node) if self._cells is None else self._cells.copy()

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> Any:
        return self.copy()

    def astype(self, dtype: DTypeLike, order: str = "K", casting: Any = "unsafe", **keywords: Any) -> Any:
        if np.dtype(dtype) == self.dtype:
            return self.copy() if keywords.get("copy", True) else self
        cast = operator.methodcaller("astype", dtype, casting=casting)
        return cast(self._all()) if np.dtype(dtype).kind not in "biufc" else self._cellwise(cast, [self], {})

    def fillna(self, value: Any) -> Any:
        """Put a value in place of NaN."""
        return np.where(np.isnan(self), value, self)

    def where(self, condition: Any, other: Any = math.nan) -> Any:
        """Put another value wherever a condition is false."""
        return np.where(condition, self, other)

    def clip(self, min: Any = None, max: Any = None) -> Any:
        return np.clip(self, min, max)

    def round(self, decimals: int = 0) -> Any:
        return np.round(self, decimals)

    def transpose(self, *axes: Any) -> Any:
        return self._rearranged(lambda array: array.transpose(*axes))

    def swapaxes(self, first: int, second: int) -> Any:
        return np.swapaxes(self, first, second)

    def squeeze(self, axis: int | tuple[int, ...] | None = None) -> Any:
        if self._cells is not None:
            return self._cells.squeeze(axis)
        shape = self._hollow().squeeze(axis).shape
        axes = iter(k for k, length in enumerate(shape) if length != 1)
        return self._like(
            self._node.view(tuple(0 if n == 1 else Along(next(axes), range(n)) for n in self.shape), shape)
        )

    @property
    def T(self) -> Any:
        return self.transpose()

    @property
    def real(self) -> Any:
        return self._cellwise(np.real, [self], {}) if self.dtype.kind == "c" else self

    @property
    def imag(self) -> Any:
        return self._cellwise(np.imag, [self], {})

    def _rearranged(self, function: Callable[[NDArray[Any]], NDArray[Any]]) -> Any:
        """Apply a function that moves or adds axes. On a stand-in, the length of each axis tells which it is."""
        if self._cells is not None:
            return function(self._cells)
        lengths = function(np.broadcast_to(False, tuple(range(2, 2 + self.ndim)))).shape
        index = tuple(Along(lengths.index(2 + d), range(n)) for d, n in enumerate(self.shape))
        return self._like(self._node.view(index, tuple(1 if n == 1 else self.shape[n - 2] for n in lengths)))

    def _cellwise(self, function: Callable[..., Any], args: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        waits = any(isinstance(arg, Array) and arg._cells is None for arg in args)
        waits &= not any(isinstance(arg, np.ma.MaskedArray) for arg in args)
        waits &= all(isinstance(value, _SCALARS) for value in keywords.values()) and keywords.get("copy", True)
        if not waits:
            return function(*_in_memory(args), **_in_memory(keywords))
        node: Node = Function(function, [_operand(arg) for arg in args], keywords)
        if node.depth > _DEEPEST and self._like(node).nbytes <= _LARGE:
            node = Constant(node.read(_index.whole(node.shape), node.shape))
        return self._like(node)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **keywords: Any) -> Any:
        out = keywords.get("out", ())
        if any(_is_foreign(type(arg), "__array_ufunc__") for arg in (*args, *out)):
            return NotImplemented
        if method == "__call__" and ufunc.nout == 1 and ufunc.signature is None and "where" not in keywords:
            if not out:
                return self._cellwise(ufunc, args, keywords)
            if isinstance(out[0], Array) and out[0]._cells is None:
                del keywords["out"]
                return out[0]._become(self._cellwise(ufunc, args, keywords), keywords.get("casting", "same_kind"))
        if out:
            keywords["out"] = tuple(item._keep() if isinstance(item, Array) else item for item in out)
        result = getattr(ufunc, method)(*_in_memory(args), **_in_memory(keywords))
        return out[0] if len(out) == 1 else result

    def _become(self, result: Any, casting: Any) -> "Array":
        """End an operation in place, such as `*=`."""
        if np.broadcast_shapes(result.shape, self.shape) != self.shape:
            raise ValueError(f"a result of shape {result.shape} does not fit an output of shape {self.shape}")
        result = result.astype(self.dtype, casting=casting, copy=False)
        self._node = (result._node if isinstance(result, Array) else Constant.of(result)).broadcast(self.shape)
        return self

    def __array_function__(self, function: Any, types: Any, args: Any, keywords: dict[str, Any]) -> Any:
        if any(_is_foreign(kind, "__array_function__") for kind in types):
            return NotImplemented
        if function in _OF_SHAPE_AND_TYPE:
            return function(*(arg._hollow() if isinstance(arg, Array) else arg for arg in args), **keywords)
        if function in _CELLWISE and not (function is np.where and len(args) == 1):
            return self._cellwise(function, args, keywords)
        if args and args[0] is self and self._cells is None:
            if function in _REARRANGING:
                return self._rearranged(lambda array: function(array, *args[1:], **keywords))
            if function is np.squeeze:
                return self.squeeze(*args[1:], **keywords)
            if function is np.copy:
                return self.copy()
            if function is np.broadcast_to:
                return self._like(self._node.broadcast(function(self._hollow(), *args[1:], **keywords).shape))
            if function in _FILLED and all(isinstance(arg, _SCALARS) for arg in (*args[1:], *keywords.values())):
                cell = function(np.empty((), self.dtype), *args[1:], **keywords)
                return self._like(View(Constant(cell), (), self.shape)) if keywords.get("shape") is None else cell
        return function(*_in_memory(args), **_in_memory(keywords))


_SCALARS = (int, float, complex, str, bytes, type, type(None), np.generic, np.dtype)


def _is_all(item: Any) -> bool:
    return isinstance(item, slice) and item == slice(None)


def _is_foreign(kind: type, protocol: str) -> bool:
    """Say whether a type, such as xarray's or dask's, should have the first go at an operation."""
    return hasattr(kind, protocol) and not issubclass(kind, Array | np.ndarray)


def _operand(arg: Any) -> Any:
    if isinstance(arg, Array) and arg._cells is None:
        return arg._node
    return arg if isinstance(arg, _SCALARS) else Constant.of(np.asarray(arg))


def _in_memory(value: Any) -> Any:
    if isinstance(value, Array):
        return value._all()
    if isinstance(value, dict):
        return {name: _in_memory(item) for name, item in value.items()}
    return type(value)(map(_in_memory, value)) if type(value) in (list, tuple) else value
