"""How to call the halofs command."""

import contextlib
import json
import logging
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import metadata
from typing import Any

_log = logging.getLogger("halofs")

# Ctrl-C then interrupts the caller's code, and leaves a server alone. A new session does that too, but Linux may
# share the cores out by session, and the server would no longer have the caller's priority.
_OWN_GROUP: dict[str, Any] = {"process_group": 0} if sys.version_info >= (3, 11) else {"start_new_session": True}


class HalofsError(RuntimeError):
    """The halofs command is absent, or failed. The message is its own."""


def executable() -> str:
    """Return the command's path: $HALOFS_COMMAND, or the one that came in the wheel, or `halofs` on PATH."""
    name = os.environ.get("HALOFS_COMMAND") or _bundled() or "halofs"
    path = shutil.which(name)
    if path is None:
        raise HalofsError(f"cannot find the command {name}: put halofs on PATH, or name it in HALOFS_COMMAND")
    return path


@cache
def _bundled() -> str | None:
    """Find the wheel's command. A notebook's kernel seldom has its environment on PATH."""
    files = (file for package in metadata.distributions(name="halofs") for file in package.files or ())
    return next((os.path.realpath(str(file.locate())) for file in files if file.name == "halofs"), None)


class Serving:
    """A run of `halofs serve`, whose messages go to the logger "halofs". `place` is its mountpoint or its address."""

    def __init__(self, arguments: Sequence[str], folder: str | None = None) -> None:
        pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self._process = subprocess.Popen([executable(), "serve", *arguments], 0, cwd=folder, **pipes, **_OWN_GROUP)
        assert self._process.stdout
        self._replies = self._process.stdout
        self._last_message, self._level = "halofs ended without a message", logging.INFO
        follower = threading.Thread(target=self._follow, daemon=True)
        follower.start()
        try:
            reply = self._replies.readline()
            if not reply:
                follower.join()
                message = self._last_message.removeprefix("halofs: ")
                raise HalofsError(message.replace("halofs serve --help", "halofs run --help"))  # `serve` is not listed.
        except BaseException:
            self.release()
            raise
        self._level = logging.WARNING
        self.place: str = json.loads(reply)

    def release(self, *, wait: bool = False) -> None:
        """Let the server end with its last user. With `wait`, return only once it has unmounted."""
        assert self._process.stdin
        # Closing the pipe would not do: forked workers hold it too.
        with self._process.stdin, contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(b"\n")
        with self._replies:
            if wait:
                self._replies.readline()

    def _follow(self) -> None:
        """Log the server's messages until it ends, then reap it."""
        assert self._process.stderr
        with self._process.stderr:
            for line in self._process.stderr:
                self._last_message = line.decode(errors="replace").rstrip()
                _log.log(self._level, "%s", self._last_message)
        self._process.wait()


def flags(options: Mapping[str, object]) -> list[str]:
    """Turn keyword arguments into flags: `time_dim="t"` is `--time-dim=t`, and None leaves a flag out."""
    return [
        f"--{name.replace('_', '-')}={_text(value, '..' if name == 'sel' else ':')}"
        for name, value in options.items()
        if value is not None
    ]


def _text(value: object, range_mark: str) -> str:
    if isinstance(value, Mapping):
        return ",".join(f"{key}={_text(item, range_mark)}" for key, item in value.items())
    if isinstance(value, slice):
        parts = [value.start, value.stop] + ([] if value.step is None else [value.step])
        return range_mark.join("" if part is None else _scalar(part) for part in parts)
    if isinstance(value, list | tuple):
        return ",".join(map(_scalar, value))
    return _scalar(value)


def _scalar(value: object) -> str:
    """Spell one value. A DataArray, such as `ds.lat.min()`, would print its coordinates too."""
    return str(getattr(value, "values", value))
