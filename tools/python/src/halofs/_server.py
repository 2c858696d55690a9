"""A server as its clients see it: found or started, shared by threads, and pickled by its address."""

import hashlib
import json
import math
import os
import threading
import weakref
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from halofs._channel import Channel, Unreachable
from halofs._command import HalofsError, Serving


class Origin(NamedTuple):
    """All that another process needs in order to read the same cells."""

    address: str
    arguments: Sequence[str] | None = None  # those of `halofs serve socket`
    folder: str = ""
    mountpoint: str | None = None
    digest: str = ""  # of the description


class Server:
    """Connects at its first use, and again after `close`."""

    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self._lock = threading.Lock()
        self._link: _Link | None = None

    @staticmethod
    def start(arguments: Sequence[str]) -> "Server":
        """Start a server that ends with its last user."""
        return Server._of(_Link(*_launch(arguments, None)))

    @staticmethod
    def of_mount(mountpoint: str, address: str) -> "Server":
        """Join a mount's server, or raise Unreachable."""
        return Server._of(_Link(address, Channel(address), mountpoint), mountpoint)

    @staticmethod
    def _of(link: "_Link", mountpoint: str | None = None) -> "Server":
        server = Server(Origin(**link.description["origin"], mountpoint=mountpoint, digest=link.digest))
        server._link = link
        _servers.add(server)
        return server

    def __reduce__(self) -> tuple[Any, ...]:
        return _find, (self.origin,)

    def close(self) -> None:
        """Let go of the server, and of its mount. Reads that have begun go on."""
        self._link = None

    @property
    def link(self) -> "_Link":
        link = self._link
        if link is None:
            with self._lock:
                link = self._link = self._link or self._join()
        return link

    def _join(self) -> "_Link":
        origin = self.origin
        try:
            link = _Link(origin.address, Channel(origin.address), origin.mountpoint)
        except Unreachable:
            link = self._replace()
            _replacements.append(link)
        if link.digest != origin.digest:
            raise HalofsError(f"{link.description['name']} has changed since it was opened: open it again")
        return link

    def _replace(self) -> "_Link":
        """Start a server at the same address, where the machine's other workers find it."""
        address, arguments, folder, *_ = self.origin
        if not arguments:
            raise HalofsError("the halofs server has ended, and has no source to open again")
        cwd = folder if os.path.isdir(folder) else None
        try:
            return _Link(*_launch([f"--address={address}", *arguments], cwd))
        except HalofsError as error:
            if "address already in use" not in str(error):
                raise
        try:
            return _Link(address, Channel(address))
        except Unreachable:
            return _Link(*_launch(arguments, cwd))


class _Link:
    """The connections to one server, and what keeps its mount in use. They close when nothing refers to this."""

    def __init__(self, address: str, first: Channel, mountpoint: str | None = None) -> None:
        self._address = address
        self._first = first  # It takes no further request, so a fork may share it. It keeps the server alive.
        self._idle: list[Channel] = []
        self._all: weakref.WeakSet[Channel] = weakref.WeakSet()
        self.description = first.ask({"op": "describe"})
        self.digest = hashlib.sha256(json.dumps({**self.description, "origin": None}).encode()).hexdigest()
        held = [] if mountpoint is None else _hold(mountpoint, address)
        self.files = f"/proc/self/fd/{held[0]}" if held else None  # This path outlasts an unmount.
        weakref.finalize(self, _release, self._all, held)
        _links.add(self)

    def _take(self) -> Channel:
        while self._idle:
            try:
                channel = self._idle.pop()
            except IndexError:  # Another thread has taken the last.
                break
            if channel.is_open:
                return channel
        try:
            channel = Channel(self._address)
        except Unreachable as error:
            raise HalofsError(f"{error}. If it has ended, open the source again") from None
        self._all.add(channel)
        return channel

    def ask(self, request: dict[str, Any]) -> Any:
        """Return the reply to a request that has no cells."""
        channel = self._take()
        try:
            return channel.ask(request)
        finally:
            self._idle.append(channel)

    def read(self, request: dict[str, Any], shape: Sequence[int], dtype: np.dtype[Any]) -> NDArray[Any]:
        """Return the cells of a box, or of a part of a tile."""
        size = math.prod(shape) * dtype.itemsize
        channel, lent = self._take(), None
        try:
            done = channel.ask(request)["bytes"]
            if done == size:
                lent = channel.lend(size, self._idle.append)
            if lent is not None:
                return lent.view(dtype).reshape(shape)
            result = np.empty(shape, dtype)
            cells = result.reshape(-1).view(np.uint8)
            cells[:done] = channel.memory[:done]
            while done < size:
                count = channel.ask(request | {"offset": done})["bytes"]
                cells[done : done + count] = channel.memory[:count]
                done += count
            return result
        finally:
            if lent is None:
                self._idle.append(channel)

    def gather(
        self, request: dict[str, Any], lists: Sequence[NDArray[Any]], shape: Sequence[int], out: NDArray[Any]
    ) -> None:
        """Fill an array with the cells at points, whose lists of indices broadcast to a shape."""
        channel = self._take()
        try:
            memory, count = channel.memory, math.prod(shape)
            indices = np.ndarray((len(lists), *shape), np.int64, memory, memory.size - 8 * len(lists) * count)
            for k, values in enumerate(lists):
                indices[k] = values
            channel.ask(request | {"count": count})
            out[...] = np.ndarray(out.shape, out.dtype, memory)
        finally:
            self._idle.append(channel)

    def forget_parent(self) -> None:
        _release(self._all, [])
        self._idle.clear()


def _release(channels: "weakref.WeakSet[Channel]", files: list[int]) -> None:
    for channel in list(channels):
        channel.hang_up()
    for file in files:
        os.close(file)


def mount_stats(path: str) -> dict[str, Any] | None:
    """Return a mountpoint's stats.json, and None for any other path."""
    try:
        if os.path.isdir(os.path.join(path, "halo")):
            with open(os.path.join(path, "stats.json"), "rb") as file:
                stats = json.load(file)
            if isinstance(stats, dict) and "npy_values" in stats:
                return stats
    except (OSError, ValueError):
        pass
    return None


def _hold(mountpoint: str, address: str) -> list[int]:
    """Open a mount's root and one of its files, if it is still there. Its server lasts while a file is open."""
    if (mount_stats(mountpoint) or {}).get("socket") != address:
        return []
    return [os.open(mountpoint, os.O_PATH), os.open(os.path.join(mountpoint, "stats.json"), os.O_RDONLY)]


def _launch(arguments: Sequence[str], folder: str | None) -> tuple[str, Channel]:
    """Run `halofs serve socket`, and return its address and a first connection."""
    serving = Serving(["socket", *arguments], folder)
    try:
        return serving.place, Channel(serving.place)
    finally:
        serving.release()


_servers: "weakref.WeakSet[Server]" = weakref.WeakSet()
_links: "weakref.WeakSet[_Link]" = weakref.WeakSet()
# A worker may drop a pickled array after each task. The server that it last started for one stays for the next.
_replacements: deque[_Link] = deque(maxlen=1)


def _find(origin: Origin) -> Server:
    server = next((known for known in list(_servers) if known.origin == origin), None) or Server(origin)
    _servers.add(server)
    return server


def _after_fork_in_child() -> None:
    for server in _servers:
        server._lock = threading.Lock()
    for link in _links:
        link.forget_parent()


os.register_at_fork(after_in_child=_after_fork_in_child)
