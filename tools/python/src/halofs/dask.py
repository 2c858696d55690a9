"""halofs on a Dask cluster: `sweep` runs a sweep's parts, and `MountPlugin` mounts a source on every worker.

Each worker needs this package and the halofs command, and must see the source and the output at the same paths.
"""

import contextlib
import functools
import os
from pathlib import Path
from typing import Any

from distributed import Client, Worker, WorkerPlugin, get_worker

from halofs._command import HalofsError
from halofs._mount import mount
from halofs._sweep import Kernel, Location, run

__all__ = ["MountPlugin", "mountpoint", "sweep"]

_PARTS_PER_THREAD = 4


def sweep(
    client: Client,
    source: Location,
    out: Location,
    command: Kernel = (),
    *,
    parts: int | None = None,
    overwrite: bool = False,
    **options: object,
) -> Path:
    """Run `halofs sweep` in parts, one task each, and return the finished result's path.

    `command` is a function, as for `halofs.sweep`, or a program. Options are the command's flags, such as
    `var="elevation", kernel="mean", disc=2`. A part whose worker dies goes to another, which keeps the chunks that
    are already there. By default there are four parts for each thread, and a part takes one thread and half its
    share of the worker's memory.
    """
    if isinstance(command, str):
        raise TypeError("command is a function or a list of arguments, such as ['cp', '{in.npy}', '{out.npy}']")
    if parts is None:
        parts = _PARTS_PER_THREAD * max(1, sum(client.nthreads().values()))
    if parts < 1:
        raise ValueError(f"parts must be at least 1, not {parts}")
    result = _anywhere(out)
    # Dask would search a task's arguments for other tasks.
    task = functools.partial(_sweep_part, command, _anywhere(source), result, options, os.getcwd())

    def submit(**mode: object) -> Any:
        return client.submit(task, mode, pure=False)

    submit(prepare=True, overwrite=overwrite).result()
    futures = [submit(part=f"{part}/{parts}") for part in range(parts)]
    try:
        client.gather(futures)
    finally:
        client.cancel(futures)
    # Where a filesystem shows other nodes' files late, no part may have seen that it was the last.
    submit().result()
    return Path(result)


def _anywhere(location: Location) -> str:
    """Spell a location so that it does not depend on a worker's working directory."""
    text = os.fspath(location)
    return text if "://" in text else os.path.abspath(os.path.expanduser(text))


def _sweep_part(
    kernel: Kernel, source: str, out: str, options: dict[str, object], folder: str, mode: dict[str, object]
) -> None:
    worker = get_worker()
    limit = worker.memory_manager.memory_limit
    defaults = {"quiet": True, "workers": 1, "memory": limit // worker.state.nthreads // 2 if limit else None}
    run(kernel, source, out, defaults | options | mode, folder if os.path.isdir(folder) else None)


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
