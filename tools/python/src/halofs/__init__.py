"""halofs from Python: `open`, `mount`, `sweep`, and `xarray.open_dataset(source, engine="halofs")`."""

from halofs._array import Array
from halofs._command import HalofsError
from halofs._mount import Mount, mount
from halofs._plan import Plan, Tile
from halofs._source import Source, Variable, open
from halofs._sweep import sweep

__all__ = ["Array", "HalofsError", "Mount", "Plan", "Source", "Tile", "Variable", "mount", "open", "sweep"]
