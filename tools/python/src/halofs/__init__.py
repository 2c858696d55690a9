"""The Python companion of the halofs command: `mount`, and `xarray.open_dataset(path, engine="halofs")`."""

from halofs._command import HalofsError
from halofs._mount import Mount, mount

__all__ = ["HalofsError", "Mount", "mount"]
