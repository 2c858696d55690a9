"""Sweeps from Python. The halofs command runs them, and calls back for a function."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from halofs._command import HalofsError, executable, flags
from halofs._workers import Workers

Location = str | os.PathLike[str]
Kernel = Callable[..., Any] | str | Sequence[Location]

_FAILURE = "halofs: "


def sweep(function: Kernel, source: Location, out: Location, **options: object) -> Path:
    """Run a function over every tile of a source, write the seamless result to `out`, and return its path.

    The function gets a NumPy array for each variable in `var`, halo included, and returns an array of that shape or
    a dict of them. If it has a parameter `tile`, it gets the tile too. It runs on several threads, unless `workers=1`.
    In its place may stand the name of a built-in kernel, or a program as a list of arguments.

    Options are the flags of `halofs sweep`, such as `var=["U", "V"]`, `name="curl"` or `part=(3, 8)`. With no `halo`,
    the function's reach is found on a sample. `out` is a GeoTIFF if it ends in .tif, NetCDF if in .nc, and else Zarr.
    The same call resumes it, and refuses a function that has changed unless `resume=True`.
    """
    out = os.path.expanduser(out)
    run(function, os.path.expanduser(source), out, options)
    return Path(out)


def run(kernel: Kernel, source: str, out: str, options: Mapping[str, object], folder: str | None = None) -> None:
    """Run `halofs sweep` to its end. An empty kernel leaves the choice to the options."""
    if isinstance(part := options.get("part"), tuple | list):
        options = {**options, "part": "/".join(map(str, part))}
    if not isinstance(weights := options.get("weights"), str | os.PathLike | None):
        with tempfile.NamedTemporaryFile(suffix=".npy") as file:
            np.save(file.name, np.asarray(weights, float))
            return run(kernel, source, out, {**options, "weights": file.name}, folder)
    # After the two dashes comes a program, so they cannot shield a name that starts with one.
    paths = [f"./{path}" if path.startswith("-") else path for path in (source, out)]
    line = [executable(), "sweep", "--python", *flags(options), *paths]
    if callable(kernel):
        with Workers(kernel) as workers:
            _run([*line, f"--function={workers.descriptor}"], folder, workers)
    elif isinstance(kernel, str):
        _run([*line, f"--kernel={kernel}"], folder)
    elif isinstance(kernel, Sequence):
        _run([*line, *(["--", *(os.fspath(word) for word in kernel)] if kernel else [])], folder)
    else:
        raise TypeError(f"a sweep takes a function, a kernel's name or a program, not {type(kernel).__name__}")


def _run(line: list[str], folder: str | None, workers: Workers | None = None) -> None:
    command = subprocess.Popen(
        line,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=_terminal(),
        stderr=subprocess.PIPE,
        pass_fds=[workers.descriptor] if workers else [],
        errors="replace",
        encoding="utf-8",
    )
    failure: list[str] = []
    follower = threading.Thread(target=_follow, args=(command.stderr, failure), daemon=True)
    try:
        follower.start()
        raised = workers.serve() if workers else None
        command.wait()
    except BaseException:
        command.terminate()
        command.wait()
        raise
    follower.join()
    message = "".join(failure).strip().removeprefix(_FAILURE)
    if raised is not None:
        if hasattr(raised, "add_note"):  # from Python 3.11
            raised.add_note(_FAILURE + message)
        raise raised
    if command.returncode != 0:
        raise HalofsError(message or f"halofs ended with status {command.returncode}")


def _terminal() -> int:
    """Where the command may draw a bar. A notebook's sys.stderr is no file, so all else comes through a pipe."""
    with contextlib.suppress(AttributeError, OSError, ValueError):
        if sys.stderr.isatty():
            return sys.stderr.fileno()
    return subprocess.DEVNULL


def _follow(messages: IO[str], failure: list[str]) -> None:
    """Pass notes and progress on, and collect the failure that ends them."""
    with messages:
        for line in messages:
            if failure or line.startswith(_FAILURE):
                failure.append(line)
            else:
                with contextlib.suppress(OSError, ValueError):  # The sweep goes on although nobody reads its progress.
                    print(line, end="", file=sys.stderr, flush=True)
