"""Opens the sparse store, or a mount of it, and reads the levels at its ends: scale.py SOURCE halofs|xarray"""

import os
import sys
import time
from pathlib import Path

import xarray as xr
import zarr
from make_sparse import LEVELS
from stopwatch import Stopwatch, digest


def through_mount(point: Path) -> None:
    watch, figures, digests = Stopwatch(), {}, []
    u = zarr.open_array(point / "time/series.zarr/U", mode="r")
    # The middle one goes first, so that neither end pays for the server's first memory.
    for name, index in ("middle", LEVELS // 2), ("first", 0), ("last", LEVELS - 1):
        start = time.perf_counter()
        level = u[index]
        figures[f"{name}_level_seconds"] = time.perf_counter() - start
        digests.append(digest(level))

    start = time.perf_counter()
    with os.scandir(point / "time/levels") as names:
        next(names)
        figures["first_name_seconds"] = time.perf_counter() - start
        if 1 + sum(1 for _ in names) != LEVELS:
            sys.exit("levels/ does not list every level")
    figures["all_names_seconds"] = time.perf_counter() - start
    watch.report("".join(digests), **figures)


def with_xarray(store: str) -> None:
    xr.backends.list_engines()  # Like the imports above, this keeps loading off the clock.
    watch = Stopwatch()
    with watch:
        dataset = xr.open_zarr(store, chunks=None)  # With dask it takes longer.
    watch.report("".join(digest(dataset["U"][index].values) for index in (LEVELS // 2, 0, LEVELS - 1)))


if __name__ == "__main__":
    if sys.argv[2] == "halofs":
        through_mount(Path(sys.argv[1]))
    else:
        with_xarray(sys.argv[1])
