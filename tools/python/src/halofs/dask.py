"""halofs on a Dask cluster: `sweep` runs a sweep's parts, and `MountPlugin` mounts a source on every worker.

Each worker needs this package and the halofs command, and must see the source and the output at the same paths.
"""

import contextlib
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from distributed import Client, Worker, WorkerPlugin, get_worker

from halofs._command import HalofsError, executable, flags
from halofs._mount import mount

__all__ = ["MountPlugin", "mountpoint", "sweep"]

_PARTS_PER_THREAD = 4


def sweep(
    client: Client,
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    command: Sequence[str | os.PathLike[str]] = (),
    *,
    parts: int | None = None,
    overwrite: bool = False,
    **options: object,
) -> Path:
    """Run `halofs sweep` in parts, one task each, and return the finished result's path.

    Options are the command's flags, such as `var="elevation", kernel="mean", disc=2`, and `command` is a program
    to use as the kernel. A part whose worker dies goes to another, which keeps the chunks that are already there.
    By default there are four parts for each thread, and a part takes one thread and half its share of the
    worker's memory.
    """
    if isinstance(command, str):
        raise TypeError("command is a list of arguments, such as ['gdaldem', 'slope', '{in.tif}', '{out.tif}']")
    if parts is None:
        parts = _PARTS_PER_THREAD * max(1, sum(client.nthreads().values()))
    if parts < 1:
        raise ValueError(f"parts must be at least 1, not {parts}")
    result = Path(_anywhere(out))
    arguments = [*flags({"workers": 1} | options), _anywhere(source), str(result)]
    if command:
        arguments += ["--", *(os.fspath(word) for word in command)]

    def submit(*mode: str) -> Any:
        return client.submit(_sweep_part, [*mode, *arguments], os.getcwd(), pure=False)

    submit("--prepare", f"--overwrite={overwrite}").result()
    futures = [submit(f"--part={part}/{parts}") for part in range(parts)]
    try:
        client.gather(futures)
    finally:
        client.cancel(futures)
    # Where a filesystem shows other nodes' files late, no part may have seen that it was the last.
    submit().result()
    return result


def _anywhere(location: str | os.PathLike[str]) -> str:
    """Spell a location so that it does not depend on a worker's working directory."""
    text = os.fspath(location)
    return text if "://" in text else os.path.abspath(os.path.expanduser(text))


def _sweep_part(arguments: list[str], folder: str) -> None:
    worker = get_worker()
    limit = worker.memory_manager.memory_limit
    defaults = [f"--memory={limit // worker.state.nthreads // 2}"] if limit else []
    done = subprocess.run(
        [executable(), "sweep", "--quiet", *defaults, *arguments],
        cwd=folder if os.path.isdir(folder) else None,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode != 0:
        raise HalofsError(done.stderr.strip().removeprefix("halofs: ") or f"halofs ended with status {done.returncode}")


class MountPlugin(WorkerPlugin):
    """Keeps `source` mounted on every worker, those that join later included.

    Each worker has a temporary mount of its own, which a task finds with `mountpoint(name)`. Options are the
    flags of `halofs mount`. A mount goes when the plugin is unregistered or its worker ends.
    """

    def __init__(self, source: str | os.PathLike[str], name: str = "halofs", **options: object) -> None:
        self.source, self.name, self.options = _anywhere(source), name, options

    def setup(self, worker: Worker) -> None:
        self._stack = contextlib.ExitStack()
        self.path = self._stack.enter_context(mount(self.source, None, **self.options))

    def teardown(self, worker: Worker) -> None:
        self._stack.close()


def mountpoint(name: str = "halofs") -> Path:
    """In a task, return where the `MountPlugin` of that name mounted its source on this worker."""
    path = getattr(get_worker().plugins.get(name), "path", None)
    if not isinstance(path, Path):
        raise HalofsError(f"no mount named {name!r} on this worker: call client.register_plugin(MountPlugin(source))")
    return path
