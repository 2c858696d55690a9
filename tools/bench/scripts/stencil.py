"""Finds each chunk's sharpest peak and pit by a one-ring Laplacian, on two threads: stencil.py SOURCE READER

The stencil is cheap and the result small, so the time is mostly that of getting tiles.
"""

import itertools
import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from stopwatch import Stopwatch, digest
from stores import open_tensorstore

THREADS = 2
FOLDER = "halo/1/elevation"
Cells = NDArray[np.float32]


def extremes(tile: Cells) -> Cells:
    """Covers the cells that have all four neighbours: with a clipped halo, the owned ones off the raster's edge."""
    laplacian = tile[1:-1, 1:-1] * np.float32(-4)
    for neighbours in (tile[:-2, 1:-1], tile[2:, 1:-1], tile[1:-1, :-2], tile[1:-1, 2:]):
        laplacian += neighbours
    return np.array([[laplacian.min(), laplacian.max()]])


def over_tiles(read: Callable[[Any], Cells], tiles: Iterable[Any]) -> Cells:
    with ThreadPoolExecutor(THREADS) as pool:
        return np.concatenate(list(pool.map(lambda tile: extremes(read(tile)), tiles)))


def halofs(mountpoint: str) -> Callable[[], Cells]:
    folder = Path(mountpoint, FOLDER)

    def work() -> Cells:
        plan = json.loads((folder / "plan.json").read_text())
        return over_tiles(np.load, [folder / f"{chunk['key']}.npy" for chunk in plan["chunks"]])

    return work


def tmpfs(mountpoint: str) -> Callable[[], Cells]:
    """The same reader on copies of the tiles in memory: no filesystem can be faster."""
    copy = tempfile.TemporaryDirectory(dir="/dev/shm")
    shutil.copytree(Path(mountpoint, FOLDER), Path(copy.name, FOLDER), ignore=shutil.ignore_patterns("*.nc", "*.tif"))
    return lambda: halofs(copy.name)()


def tensorstore(store: str) -> Callable[[], Cells]:
    array = open_tensorstore(store, "elevation", cache_bytes=256 << 20)
    spans = [
        [slice(max(start - 1, 0), min(start + step + 1, length)) for start in range(0, length, step)]
        for length, step in zip(array.shape, array.chunk_layout.read_chunk.shape, strict=True)
    ]
    return lambda: over_tiles(lambda tile: array[tile].read().result(), itertools.product(*spans))


def dask(store: str) -> Callable[[], Cells]:
    import dask.array

    array = dask.array.from_zarr(store, component="elevation")  # type: ignore[no-untyped-call, unused-ignore]
    meta = np.empty((0, 0), np.float32)

    def work() -> Cells:
        result = array.map_overlap(extremes, depth=1, boundary="none", trim=False, chunks=(1, 2), meta=meta)
        return np.asarray(result.compute(scheduler="threads", num_workers=THREADS))

    return work


def main() -> None:
    source, reader = sys.argv[1:]
    work = {"halofs": halofs, "tmpfs": tmpfs, "tensorstore": tensorstore, "dask": dask}[reader](source)
    watch = Stopwatch()
    with watch:
        result = work()
    watch.report(digest(result))


if __name__ == "__main__":
    main()
