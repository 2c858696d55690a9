"""NumPy's indexing, in a form that can be passed through views and cell-wise operations.

An index has one entry for each dimension of an array, and says where along it each cell of the result lies:

- an int is the same place for every cell;
- an `Along` depends on one axis of the result, which no other entry depends on;
- an array has the result's number of axes, and broadcasts to its shape. It alone may be negative or out of bounds.
"""

import itertools
import math
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, ...]
Ints = NDArray[np.intp]


class Along(NamedTuple):
    axis: int
    at: range | Ints


Entry = int | Along | Ints
Index = tuple[Entry, ...]


def whole(shape: Shape) -> Index:
    return tuple(Along(axis, range(length)) for axis, length in enumerate(shape))


def has_points(index: Index) -> bool:
    return np.ndarray in map(type, index)


def parse(key: Any, shape: Shape) -> tuple[Index, Shape]:
    """Return the index that a NumPy key stands for, and the shape of the result."""
    items = [_item(item) for item in (key if isinstance(key, tuple) else (key,))]
    spare, arrays, ellipses = len(shape), False, 0
    for item in items:
        if isinstance(item, np.ndarray):
            arrays = True
            spare -= item.ndim if item.dtype.kind == "b" else 1
        elif item is ...:
            ellipses += 1
        elif item is not None:
            spare -= 1
    if spare < 0:
        raise IndexError(
            f"too many indices: the array has {len(shape)} dimensions, and {len(shape) - spare} are indexed"
        )
    if ellipses > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    if not ellipses:
        items.append(...)

    index: list[Any] = []
    lengths: list[int] = []
    advanced: list[int] = []  # the items that broadcast together
    shapes: list[Shape] = []
    first = 0  # the axis at which their shape goes into the result
    for position, item in enumerate(items):
        d = len(index)
        if item is None:
            lengths.append(1)
        elif item is ... or isinstance(item, slice):
            for at in map(range, shape[d : d + spare]) if item is ... else [range(shape[d])[item]]:
                index.append(Along(len(lengths), at))
                lengths.append(len(at))
        else:
            if isinstance(item, int):
                if not -shape[d] <= item < shape[d]:
                    raise IndexError(f"index {item} is out of bounds for axis {d} with size {shape[d]}")
                index.append(item % shape[d])
            elif item.dtype.kind != "b":
                index.append(item)
                shapes.append(item.shape)
            elif item.shape == shape[d : d + item.ndim]:
                index.extend(item.nonzero() if item.ndim else ())
                shapes.append((int(np.count_nonzero(item)),))
            else:
                raise IndexError(f"a boolean index of shape {item.shape} does not match {shape[d : d + item.ndim]}")
            first = first if advanced else len(lengths)
            advanced.append(position)
    if not arrays:
        return tuple(index), tuple(lengths)

    try:
        points = shapes[0] if shapes.count(shapes[0]) == len(shapes) else np.broadcast_shapes(*shapes)
    except ValueError:
        raise IndexError(f"indexing arrays could not be broadcast together with shapes {shapes}") from None
    if advanced[-1] - advanced[0] >= len(advanced):
        first = 0
    for d, entry in enumerate(index):
        if isinstance(entry, np.ndarray):
            before = first + len(points) - entry.ndim
            index[d] = entry.reshape((1,) * before + entry.shape + (1,) * (len(lengths) - first))
        elif isinstance(entry, Along) and entry.axis >= first:
            index[d] = Along(entry.axis + len(points), entry.at)
    return tuple(index), (*lengths[:first], *points, *lengths[first:])


def _item(item: Any) -> Any:
    if item is None or item is ... or type(item) in (int, slice):
        return item
    if not isinstance(item, np.ndarray | bool | np.bool_):
        try:
            return operator.index(item)
        except TypeError:
            pass
    array = np.asarray(item)
    if array.dtype.kind == "b":
        return array
    if array.dtype.kind in "iu" or array.size == 0 and not isinstance(item, np.ndarray):
        return array.astype(np.intp, copy=False) if array.ndim else int(array)
    raise IndexError("only integers, slices, ellipsis, None and integer or boolean arrays are valid indices")


def checked(at: Ints, length: int) -> Ints:
    """Return a copy of some indices that counts from the start."""
    least, most = (at.min(), at.max()) if at.size else (0, -1)
    if least < -length or most >= length:
        raise IndexError(f"index {most if most >= length else least} is out of bounds for an axis with size {length}")
    return at % length if least < 0 else at.copy()


def separate(index: Index, shape: Shape) -> Index:
    """Turn arrays that each vary along an axis of their own, as those of `np.ix_` do, into `Along`."""
    entries = list(index)
    taken: set[int] = set()
    for entry in index:
        if isinstance(entry, np.ndarray):
            axes = [axis for axis, length in enumerate(entry.shape) if length != 1]
            if len(axes) > 1 or taken.intersection(axes):
                return index
            taken.update(axes)
    for d, entry in enumerate(index):
        if isinstance(entry, np.ndarray):
            at = checked(entry.reshape(-1), shape[d])
            entries[d] = int(at[0]) if at.size == 1 else Along(entry.shape.index(at.size), at)
    return tuple(entries)


def compose(inner: Index, inner_shape: Shape, outer: Index, shape: Shape) -> Index:
    """Return the index of an array that `outer` stands for, where that indexes the array's view `inner`."""
    unchecked = {axis for axis, entry in enumerate(outer) if isinstance(entry, np.ndarray)}
    composed: list[Entry] = []
    for entry, length in zip(inner, inner_shape):
        if isinstance(entry, Along):
            at, picked = entry.at, outer[entry.axis]
            unchecked.discard(entry.axis)
            if isinstance(at, range) and at == range(length):
                entry = picked
            elif isinstance(picked, Along):
                entry = Along(picked.axis, _pick(at, picked.at))
            elif isinstance(picked, int):
                entry = int(at[picked])
            else:
                entry = _pick(at, checked(picked, len(at)))
        composed.append(entry)
    for axis in unchecked:
        checked(np.asarray(outer[axis]), shape[axis])
    return tuple(composed)


def _pick(at: range | Ints, picked: range | Ints) -> Any:
    if isinstance(picked, range):
        return at[as_slice(picked)]
    return at.start + at.step * picked if isinstance(at, range) else at[picked]


def as_slice(at: range) -> slice:
    return slice(at.start, at.stop if at.stop >= 0 else None, at.step) if at else slice(0, 0)


def as_points(entry: Entry, ndim: int) -> Any:
    """Return an entry as an int or an array."""
    if not isinstance(entry, Along):
        return entry
    axis, at = entry
    values = np.arange(at.start, at.stop, at.step) if isinstance(at, range) else at
    return values.reshape((1,) * axis + (-1,) + (1,) * (ndim - axis - 1))


def arrange(box: NDArray[Any], index: Index, ndim: int) -> NDArray[Any]:
    """Turn an array with one axis for each `Along` of an index into one with the result's axes."""
    axes = [entry.axis for entry in index if isinstance(entry, Along)]
    if axes != sorted(axes):
        box = box.transpose(sorted(range(len(axes)), key=axes.__getitem__))
    return box if len(axes) == ndim else box[tuple(slice(None) if axis in axes else None for axis in range(ndim))]


def take(cells: NDArray[Any], index: Index, ndim: int) -> NDArray[Any]:
    """Index an array in memory. The result is a view wherever NumPy's would be."""
    if all(isinstance(entry, int) or isinstance(entry, Along) and isinstance(entry.at, range) for entry in index):
        key: list[Any] = [as_slice(entry.at) if isinstance(entry, Along) else entry for entry in index]  # type: ignore[arg-type]
        return arrange(cells[(*key, ...)], index, ndim)
    return np.asarray(cells[tuple(as_points(entry, ndim) for entry in index)])


def blocks(index: Index, shape: Shape, most: int) -> Iterator[tuple[tuple[slice, ...], Index]]:
    """Cut a result into consecutive blocks of at most so many cells. Yield each one's place, and its index."""
    cut = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= most)
    steps = [1] * cut + [most // math.prod(shape[cut + 1 :])]
    for starts in itertools.product(*(range(0, length, step) for length, step in zip(shape, steps))):
        place = tuple(slice(start, start + step) for start, step in zip(starts, steps))
        yield place, tuple(_within(entry, place) for entry in index)


def _within(entry: Entry, place: tuple[slice, ...]) -> Entry:
    if isinstance(entry, np.ndarray):
        return entry[tuple(side if length > 1 else slice(None) for side, length in zip(place, entry.shape))]
    if isinstance(entry, Along) and entry.axis < len(place):
        return Along(entry.axis, entry.at[place[entry.axis]])
    return entry
