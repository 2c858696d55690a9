"""The threads that run a function for `halofs sweep`. sweep/internal/pool is the other end."""

import array
import contextlib
import contextvars
import inspect
import json
import math
import mmap
import os
import socket
import threading
import weakref
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halofs import _code
from halofs._plan import Tile

_PROTOCOL = 1
_ALIGNMENT = 64

Message = dict[str, Any]


class _Link:
    """Carries lines of JSON, and the descriptors that come with them."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket, self._received = connection, b""
        self.descriptors: deque[int] = deque()

    def send(self, message: Message) -> None:
        self.socket.sendall(json.dumps(message).encode() + b"\n", socket.MSG_NOSIGNAL)

    def receive(self) -> Message:
        while b"\n" not in self._received:
            data, extras, _, _ = self.socket.recvmsg(1 << 16, socket.CMSG_SPACE(4), socket.MSG_CMSG_CLOEXEC)
            for _, _, numbers in extras:
                self.descriptors.extend(array.array("i", numbers))
            if not data:
                raise ConnectionResetError("the sweep has ended")
            self._received += data
        line, self._received = self._received.split(b"\n", 1)
        message: Message = json.loads(line)
        return message

    def memory(self, so_far: Any) -> Any:
        """Return the shared memory that came with the last message, if any did."""
        if not self.descriptors:
            return so_far
        descriptor = self.descriptors.popleft()
        try:
            return mmap.mmap(descriptor, 0)
        finally:
            os.close(descriptor)


class Workers:
    """Serves one run of the command, which must inherit `descriptor`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        named = getattr(function, "func", function)  # of a partial
        self.name = getattr(named, "__name__", type(named).__name__).replace("<lambda>", "the function")
        self.raised: list[BaseException] = []
        self.lock = threading.Lock()
        self._code, self._has_run = _code.digests(function), False
        ours, self._theirs = socket.socketpair()
        ours.settimeout(None)  # in spite of socket.setdefaulttimeout
        self._control, self.descriptor = _Link(ours), self._theirs.fileno()

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        self._theirs.close()
        self._control.socket.close()

    def serve(self) -> BaseException | None:
        """Start the threads that the command asks for, until it hangs up. Return the exception that made it fail."""
        self._theirs.close()
        threads, cause = [], None
        with contextlib.suppress(ConnectionError):
            self._control.send({"protocol": _PROTOCOL, "name": self.name, "code": self._code})
            while True:
                if "raised" in (message := self._control.receive()):
                    cause = self.raised[message["raised"]]
                    continue
                worker = _Worker(self, socket.socket(fileno=self._control.descriptors.popleft()))
                # The caller's context holds settings such as np.errstate.
                threads.append(threading.Thread(target=contextvars.copy_context().run, args=[worker.run], daemon=True))
                threads[-1].start()
        for thread in threads:
            thread.join()
        self.raised.clear()
        return cause

    def changed_by_running(self) -> list[str]:
        """Name the values that the function has changed by the end of its first call. They are no part of it."""
        with self.lock:
            if self._has_run:
                return []
            self._has_run = True
            now = _code.digests(self.function)
            return [name for name, digest in self._code.items() if name != _code.CODE and now.get(name) != digest]


class _Worker:
    def __init__(self, workers: Workers, connection: socket.socket) -> None:
        connection.settimeout(None)
        self._workers, self._link = workers, _Link(connection)
        self._arguments: Any = None
        self._copies: Any = b""
        self._keeps_arguments = False
        self._call_with: Callable[[list[NDArray[Any]], Tile], Any] | None = None

    def run(self) -> None:
        with self._link.socket, contextlib.suppress(ConnectionError):
            while True:
                call = self._link.receive()
                self._arguments = self._link.memory(self._arguments)
                self._link.send(self._answer(call))

    def _answer(self, call: Message) -> Message:
        # Every view of an argument refers to this array, so it outlives the call only if the function keeps one.
        memory = np.frombuffer(self._arguments, np.uint8)
        watch = weakref.ref(memory)
        reply: Message = {}
        try:
            reply["results"] = self._compute(call, memory)
        except BaseException as error:
            with self._workers.lock:
                text = f"{self._workers.name} raised {type(error).__name__}"
                reply["raised"] = {"number": len(self._workers.raised), "text": text}
                self._workers.raised.append(error)
        del memory
        keeps = watch() is not None
        self._keeps_arguments |= keeps and "results" in reply
        return {**reply, "keeps": keeps, "changed": self._workers.changed_by_running()}

    def _compute(self, call: Message, memory: NDArray[np.uint8]) -> list[Message]:
        dims = call["inputs"][0]["dims"]
        arrays = [_aligned(_array(memory, entry), entry["dims"], dims) for entry in call["inputs"]]
        if self._keeps_arguments:
            arrays = [cells.copy() for cells in arrays]
        if self._call_with is None:
            self._call_with = _caller(self._workers.function, len(arrays))
        tile = _SweptTile(call, arrays[0], self)
        try:
            returned = self._call_with(arrays, tile)
        finally:
            tile._end()
        return self._hand_over(returned)

    def table(self, name: str, shape: list[int], dtype: np.dtype[Any]) -> NDArray[Any]:
        self._ask({"table": name})
        return np.ndarray(shape, dtype, self._copies).copy()

    def _ask(self, request: Message) -> None:
        self._link.send(request)
        self._link.receive()
        self._copies = self._link.memory(self._copies)

    def _hand_over(self, returned: Any) -> list[Message]:
        named = returned if isinstance(returned, Mapping) else {"": returned}
        results, size = [], 0
        for name, result in named.items():
            if not isinstance(name, str):
                raise TypeError(f"{self._workers.name} returned a dict with the key {name!r}, which is no string")
            cells = _cells(result, self._workers.name)
            units = str(getattr(result, "attrs", {}).get("units", ""))
            dtype = cells.dtype.newbyteorder("<").str
            results.append(
                ({"name": name, "units": units, "dtype": dtype, "shape": cells.shape, "offset": size}, cells)
            )
            size += math.ceil(cells.nbytes / _ALIGNMENT) * _ALIGNMENT
        if size >= len(self._copies):
            self._ask({"room": size + 1})
        for entry, cells in results:
            np.copyto(_array(self._copies, entry), cells)
        return [entry for entry, _ in results]


class _SweptTile(Tile):
    """A tile whose values are the function's first argument, and whose tables its worker fetches."""

    def __init__(self, call: Message, values: NDArray[Any], worker: _Worker) -> None:
        self._describe(call)
        self._request = {"variable": call["inputs"][0]["name"]}
        self._worker: _Worker | None = worker
        self._lock = threading.Lock()  # The function may have threads of its own.
        vars(self)["values"] = values

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_worker": None, "_lock": contextlib.nullcontext()}

    def _fetch(self, name: str, shape: list[int], dtype: np.dtype[Any]) -> NDArray[Any]:
        with self._lock:
            if self._worker is None:
                raise RuntimeError(f"a tile's {name} can be read only by the call of the function that got the tile")
            return self._worker.table(name, shape, dtype)

    def _end(self) -> None:
        with self._lock:
            self._worker = None


def _array(memory: Any, entry: Message) -> NDArray[Any]:
    return np.ndarray(entry["shape"], entry["dtype"], memory, entry["offset"])


def _aligned(cells: NDArray[Any], dims: list[str], first: list[str]) -> NDArray[Any]:
    """Arrange an argument so that it broadcasts against the first, as xarray.apply_ufunc does."""
    if dims == first or not dims:
        return cells
    cells = cells.transpose([dims.index(dim) for dim in first if dim in dims])
    start = min(map(first.index, dims))
    return cells[tuple(slice(None) if dim in dims else np.newaxis for dim in first[start:])]


def _caller(function: Callable[..., Any], count: int) -> Callable[[list[NDArray[Any]], Tile], Any]:
    """Return how to call a function with `count` arrays, and with the tile if it takes one."""
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):  # It is written in C.
        return lambda arrays, _: function(*arrays)
    positional = [p for p in parameters.values() if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    names = [p.name for p in positional]
    if "tile" in names[: count + 1]:
        place = names.index("tile")
        # In `def double(tile)`, no other parameter could take the array.
        if place == count or sum(p.default is p.empty and p.name != "tile" for p in positional) >= count:
            return lambda arrays, tile: function(*arrays[:place], tile, *arrays[place:])
    elif "tile" in parameters and parameters["tile"].kind is not inspect.Parameter.VAR_POSITIONAL:
        return lambda arrays, tile: function(*arrays, tile=tile)
    return lambda arrays, _: function(*arrays)


def _cells(result: Any, function: str) -> NDArray[Any]:
    if not hasattr(result, "__array__") and not isinstance(result, list):
        returned = "None" if result is None else f"a {type(result).__name__}"
        raise TypeError(f"{function} returned {returned}, but must return an array or a dict of arrays")
    cells = np.asanyarray(result)
    if cells.dtype.kind not in "biuf" or cells.itemsize > 8:
        raise TypeError(f"{function} returned {cells.dtype}, but must return booleans or reals of up to 64 bits")
    if isinstance(cells, np.ma.MaskedArray):
        # No integer is safe to stand for a masked one.
        return np.asarray(np.ma.filled(cells.astype(np.result_type(cells.dtype, np.float32), copy=False), np.nan))
    return np.asarray(cells)
