"""`halofs.open`: a source's variables as lazy arrays, with no mount."""

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from halofs._array import Array
from halofs._channel import Unreachable
from halofs._command import flags
from halofs._nodes import Served
from halofs._plan import Plan
from halofs._server import Server, mount_stats


def open(source: str | os.PathLike[str], **options: object) -> "Source":
    """Open any source that `halofs mount` takes, with its flags as keywords, or join the server of a mountpoint.

    The server ends once nothing, in any process, refers to the source or to its arrays. Its messages go to the
    logger "halofs".
    """
    path = os.path.expanduser(source)
    try:
        return join(path, options) or Source(Server.start([*flags(options), "--", path]))
    except Unreachable:  # Another user's mount shows only its files.
        return Source(Server.start(["--", os.path.join(path, "dataset.nc")]))


def join(path: str, options: Mapping[str, object]) -> "Source | None":
    """Return the source of a mountpoint, or None for any other path. Raise Unreachable if it shows only files."""
    stats = mount_stats(path)
    if stats is None:
        return None
    if flags(options):
        raise ValueError(f"{path} is a mountpoint: give {', '.join(options)} to its mount")
    return Source(Server.of_mount(os.path.abspath(path), stats.get("socket", "")))


class Variable(Array):
    """A lazy array, with what the source says of it."""

    def __init__(self, server: Server, described: Mapping[str, Any], stored: bool) -> None:
        shown = described["stored" if stored else "values"]
        super().__init__(Served(server, described["name"], stored, tuple(described["shape"]), np.dtype(shown["dtype"])))
        self.name: str = described["name"]
        self.dims: tuple[str, ...] = tuple(described["dims"])
        self.attrs = _attributes(shown["attrs"])
        self.chunk_shape: tuple[int, ...] = tuple(map(max, described["chunks"]))
        """The shape of the largest stored chunk."""

    def __repr__(self) -> str:
        sizes = ", ".join(f"{dim}: {length}" for dim, length in zip(self.dims, self.shape))
        return f"<halofs.Variable {self.name} ({sizes}) {self.dtype}>"


def _attributes(described: Mapping[str, Any]) -> dict[str, Any]:
    attrs: dict[str, Any] = json.loads(described["json"])
    return attrs | {name: np.array(attrs[name], dtype)[()] for name, dtype in described.get("types", {}).items()}


class Source(Mapping[str, Variable]):
    """The variables of a source by name, its coordinates included. A `with` block closes it."""

    def __init__(self, server: Server) -> None:
        self._server = server

    @property
    def _description(self) -> Any:
        return self._server.link.description

    @property
    def attrs(self) -> dict[str, Any]:
        return _attributes(self._description["attrs"])

    def __getitem__(self, name: str) -> Variable:
        return Variable(self._server, self._described(name), stored=False)

    def _described(self, name: str) -> Any:
        for described in self._description["variables"]:
            if described["name"] == name:
                return described
        # The server knows other spellings of a name, and why a variable is left out.
        return self._described(self._server.link.ask({"op": "find", "variable": str(name)})["name"])

    def __iter__(self) -> Iterator[str]:
        return (described["name"] for described in self._description["variables"])

    def __len__(self) -> int:
        return len(self._description["variables"])

    def __bool__(self) -> bool:
        return True

    __eq__, __hash__ = object.__eq__, object.__hash__  # A Mapping would compare every cell.

    def __repr__(self) -> str:
        return f"<halofs.Source {self._description['name']}: {', '.join(self)}>"

    def stats(self) -> dict[str, Any]:
        """Return the server's counters, as a mount's stats.json has them."""
        return dict(self._server.link.ask({"op": "stats"}))

    def plan(
        self,
        variable: str,
        halo: int = 1,
        *,
        halo_along: Mapping[str, int] | None = None,
        pad: str | None = None,
        chunks: Mapping[str, int] | None = None,
        connectivity: str | None = None,
    ) -> Plan:
        """Return a variable's tiles, and read no data. The keywords are the flags, and by default the source's."""
        options = {"halo": halo, "pad": pad, "connectivity": connectivity}
        lengths = {"halo_along": halo_along, "chunks": chunks}
        options |= {name: dict(given) for name, given in lengths.items() if given is not None}  # type: ignore[misc]
        request = {"variable": variable, "plan": options}
        return Plan(self._server, request, range(self._server.link.ask(request | {"op": "plan"})["length"]))

    def close(self) -> None:
        """Let go of the server now. An array that is used later joins or starts one again."""
        self._server.close()

    def __enter__(self) -> "Source":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
