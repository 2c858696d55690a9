"""A mount that lasts for a `with` block, until it is unmounted, or until the process ends."""

import os
from pathlib import Path

from halofs._command import Serving, flags

# A mount outlives the name that it was given, since a Dataset refers to it only by its path.
_mounts: dict[Path, "Mount"] = {}


def mount(
    source: str | os.PathLike[str], mountpoint: str | os.PathLike[str] | None = None, **options: object
) -> "Mount":
    """Mount `source`, on a temporary folder unless `mountpoint` is given.

    Options are the flags of `halofs mount`, such as `memory="2GiB"` or `vars=["U", "V"]`. The mount goes at the end
    of a `with` block, at `unmount()`, or with the process. It replaces one that this process made on the same folder
    without `with`, so that a notebook's cell can run again. The server's messages go to the logger "halofs".
    """
    paths = [os.path.expanduser(path) for path in (source, mountpoint) if path is not None]
    arguments = [*flags(options), "--", *paths]
    earlier = None if mountpoint is None else _mounts.get(Path(os.path.realpath(paths[1])))
    if earlier is not None and not earlier._in_block:
        earlier.unmount()
    return Mount(arguments)


class Mount(os.PathLike[str]):
    """What `halofs.mount` returns. It stands for its `path` wherever a path is taken, and `with` yields that path."""

    path: Path

    def __init__(self, arguments: list[str]) -> None:
        self._owner, self._in_block = os.getpid(), False
        self._serving = Serving(arguments)
        self.path = Path(self._serving.place)
        _mounts[self.path] = self

    def unmount(self) -> None:
        """Remove the mount, if it is still there.

        Files and memory maps that are open stay readable until they are closed. What reads `time/series.zarr`
        lazily raises an error from then on. In a forked process this does nothing.
        """
        if self._owner == os.getpid():
            self._owner = 0
            if _mounts.get(self.path) is self:
                del _mounts[self.path]
            self._serving.release(wait=True)

    def __enter__(self) -> Path:
        self._in_block = True
        return self.path

    def __exit__(self, *exception: object) -> None:
        self.unmount()

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__

    def __truediv__(self, name: str | os.PathLike[str]) -> Path:
        return self.path / name

    def __repr__(self) -> str:
        return f"<halofs.Mount {'on' if self._owner else 'unmounted from'} {self.path}>"

    def __reduce__(self) -> tuple[type[Path], tuple[Path]]:
        """Send a worker the path alone."""
        return Path, (self.path,)
