"""A variable's plan, and its tiles. The server does the planning, so both are small and pickle by address."""

import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from halofs._server import Server


class Tile:
    """One chunk of a plan with its halo. Each array is read at its first use, and then stays with the tile."""

    def __init__(self, server: Server, request: dict[str, Any]) -> None:
        reply = server.link.ask(request | {"op": "tile"})
        self._server, self._request = server, request | {"op": "part", "tile": reply["tile"], "key": ""}
        self._describe(reply)

    def _describe(self, reply: dict[str, Any]) -> None:
        self._parts = reply["parts"]
        self.key: str = reply["key"]
        """The chunk's index along each dimension, joined by dots."""
        self.owned = _slices(reply["owned"])
        """The chunk's own cells in the variable."""
        self.local = _slices(reply["local"])
        """The same cells in `values`."""
        self.inside = _slices(reply["inside"])
        """The cells of `values` that are no padding."""
        self.shape: tuple[int, ...] = tuple(self._parts["values"]["shape"])

    def __repr__(self) -> str:
        return f"<halofs.Tile {self.key} of {self._request['variable']} {self.shape}>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not isinstance(value, np.ndarray)}

    def _read(self, name: str) -> NDArray[Any]:
        if name not in self._parts:
            why = "its grid has none" if "axis_index" in self._parts else "it is not on a cell axis"
            raise AttributeError(f"a tile of {self._request['variable']} has no {name}: {why}")
        part = self._parts[name]
        return self._fetch(name, part["shape"], np.dtype(part["dtype"]))

    def _fetch(self, name: str, shape: list[int], dtype: np.dtype[Any]) -> NDArray[Any]:
        return self._server.link.read(self._request | {"part": name}, shape, dtype)

    @property
    def values(self) -> NDArray[Any]:
        """The physical values, halo included."""
        return self._kept("values")

    @property
    def axis_index(self) -> NDArray[np.int64]:
        """Each cell's index along the source's cell axis."""
        return self._kept("axis_index")

    @property
    def neighbors(self) -> NDArray[np.int32]:
        """For each cell, the indices in the tile of its first ring, and -1 where there is none."""
        return self._kept("neighbors")

    @property
    def cell_ids(self) -> NDArray[Any]:
        """The grid's own id of each cell."""
        return self._kept("cell_ids")

    @property
    def lon(self) -> NDArray[np.float64]:
        """Each cell's centre, in degrees east."""
        return self._kept("lon")

    @property
    def lat(self) -> NDArray[np.float64]:
        """Each cell's centre, in degrees north."""
        return self._kept("lat")

    def _kept(self, name: str) -> NDArray[Any]:
        # Before Python 3.12, functools.cached_property would let only one thread read at a time.
        if name not in vars(self):
            vars(self)[name] = self._read(name)
        return np.asarray(vars(self)[name])


def _slices(pairs: list[list[int]]) -> tuple[slice, ...]:
    return tuple(slice(start, stop) for start, stop in pairs)


class Plan(Sequence[Tile]):
    """The tiles of a variable, in the order in which they read best. It is indexed by position, key or slice."""

    def __init__(self, server: Server, request: dict[str, Any], places: range) -> None:
        self._server, self._request, self._places = server, request, places

    def __len__(self) -> int:
        return len(self._places)

    def __repr__(self) -> str:
        return f"<halofs.Plan of {self._request['variable']}: {len(self)} tiles, halo {self._request['plan']['halo']}>"

    @overload
    def __getitem__(self, which: int | str) -> Tile: ...
    @overload
    def __getitem__(self, which: slice) -> "Plan": ...
    def __getitem__(self, which: int | str | slice) -> "Tile | Plan":
        if isinstance(which, slice):
            return Plan(self._server, self._request, self._places[which])
        if isinstance(which, str):
            tile = Tile(self._server, self._request | {"key": which, "tile": -1})
            if tile._request["tile"] not in self._places:
                raise KeyError(f"the tile {which} is not in this piece of the plan")
            return tile
        if not -len(self) <= operator.index(which) < len(self):
            raise IndexError(f"a plan of {len(self)} tiles has no tile {which}")
        return Tile(self._server, self._request | {"tile": self._places[which]})

    def __iter__(self) -> Iterator[Tile]:
        return map(self.__getitem__, range(len(self)))

    def split(self, n: int) -> list["Plan"]:
        """Cut the plan into n pieces that own similar numbers of cells, or into single tiles if it has fewer."""
        if self._places.step != 1:
            raise ValueError("only a plan of consecutive tiles can be split")
        span = self._places.start, self._places.start + len(self)
        lengths = self._server.link.ask(self._request | {"op": "split", "span": span, "pieces": n})["lengths"]
        bounds = list(itertools.accumulate(lengths, initial=0))
        return [self[start:stop] for start, stop in itertools.pairwise(bounds)]
