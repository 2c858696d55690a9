"""One connection to a server, and the memory that it shares. docs/socket.md has the protocol."""

import ctypes
import json
import mmap
import os
import socket
import struct
import threading
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from halofs._command import HalofsError

_PROTOCOL = 1
_FAILURES: dict[str, type[Exception]] = {"index": IndexError, "name": KeyError, "request": ValueError}
_MAP_FIXED = 0x10

# A result of this many bytes is worth leaving in the shared memory, unless the user keeps too many such results.
_LEAST_LENT = 256 << 10
_MOST_LENT = 8 + 2 * min(os.cpu_count() or 1, 16)

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=lambda number: number.item()).encode


class Unreachable(HalofsError):
    """Nothing listens on an address, or another user does."""


class Channel:
    """Takes one request at a time. `memory` holds the cells of the last reply."""

    def __init__(self, address: str) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._file = -1
        self.is_open = True
        try:
            self._socket.settimeout(None)
            self._socket.connect("\0" + address)
            _, user, _ = struct.unpack("iII", self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
            if user != os.geteuid():
                raise PermissionError("it is another user's")
            line, files, _, _ = socket.recv_fds(self._socket, 4096, 1)
            if not line:
                raise ConnectionError("it takes no more connections")
        except OSError as error:
            raise Unreachable(f"cannot reach the halofs server: {error.strerror or error}") from None
        greeting = _checked(json.loads(line))
        if not files:
            raise HalofsError("cannot take the server's shared memory: too many files are open")
        self._file = files[0]
        os.set_inheritable(self._file, False)
        if greeting["protocol"] != _PROTOCOL:
            raise HalofsError("the halofs command and the Python package are of different releases")
        self._map = mmap.mmap(self._file, greeting["memory"])
        self.memory: NDArray[np.uint8] = np.frombuffer(self._map, np.uint8)

    def ask(self, request: dict[str, Any]) -> Any:
        """Return the reply to a request, or raise its failure."""
        line = (_encode(request) + "\n").encode()
        try:
            self._socket.sendall(line, socket.MSG_NOSIGNAL)
            parts = [self._socket.recv(4096)]
            while parts[-1] and not parts[-1].endswith(b"\n"):
                parts.append(self._socket.recv(1 << 20))
            if not parts[-1]:
                raise ConnectionError
        except BaseException as error:
            self.close()  # After Ctrl-C, the reply would pass for that of the next request.
            if isinstance(error, ConnectionError):
                raise HalofsError("the halofs server has ended: open the source again") from None
            raise
        return _checked(json.loads(b"".join(parts).decode()))

    def lend(self, size: int, returned: Callable[["Channel"], None]) -> NDArray[np.uint8] | None:
        """Return the first bytes of the memory without a copy, if that pays. Call `returned` once they are unused."""
        if size < _LEAST_LENT or len(_lent) >= _MOST_LENT:
            return None

        def give_back(_: object) -> None:
            del _lent[self]
            returned(self)

        cells: NDArray[np.uint8] = np.frombuffer(self._map, np.uint8, size)  # Every view of it will refer to it.
        with _forking:
            _lent[self] = weakref.ref(cells, give_back)
        return cells

    def make_private(self) -> None:
        """Turn the shared memory into ordinary memory at the same address, so that a fork copies it on write."""
        remap = ctypes.CDLL(None, use_errno=True).mmap
        remap.restype = ctypes.c_void_p
        remap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
        start, protection = self.memory.ctypes.data, mmap.PROT_READ | mmap.PROT_WRITE
        placed = remap(start, self.memory.size, protection, mmap.MAP_PRIVATE | _MAP_FIXED, self._file, 0)
        self.close()
        if placed != start:
            raise OSError(ctypes.get_errno(), "cannot make an array of halofs private before a fork")

    def hang_up(self) -> None:
        """End the connection. Arrays that it has lent stay as they are."""
        self.is_open = False
        self._socket.close()

    def close(self) -> None:
        """Hang up, and give up the means to make the memory private."""
        self.hang_up()
        file, self._file = self._file, -1
        if file >= 0:
            os.close(file)

    @property
    def is_shared(self) -> bool:
        return self._file >= 0

    __del__ = close


def _checked(reply: dict[str, Any]) -> dict[str, Any]:
    if "error" in reply:
        raise _FAILURES.get(reply["kind"], HalofsError)(reply["error"])
    return reply


_lent: dict[Channel, "weakref.ref[NDArray[np.uint8]]"] = {}
_forking = threading.RLock()


def _before_fork() -> None:
    _forking.acquire()
    for channel, lent in _lent.copy().items():
        cells = lent()  # While this refers to them, no other thread takes the channel.
        if cells is not None and channel.is_shared:
            channel.make_private()


def _after_fork_in_child() -> None:
    global _forking
    _forking = threading.RLock()


os.register_at_fork(
    before=_before_fork, after_in_parent=lambda: _forking.release(), after_in_child=_after_fork_in_child
)
