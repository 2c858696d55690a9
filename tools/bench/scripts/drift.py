"""500 particles drift through hourly currents. Each step gathers four corners from both bracketing levels.

Every reader runs the same `advect`, and differs only in how it gets at the levels.
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import default_rng  # NumPy would otherwise import it on the clock.
from numpy.typing import NDArray
from stopwatch import Stopwatch, digest
from stores import open_tensorstore

PARTICLES = 500
STEPS_PER_LEVEL = 6
CELLS_PER_STEP = 0.25  # at 1 m/s
SAMPLE_LEVELS = 8  # where --sample stops, and where every reader notes a digest to compare with it
VARIABLES = ("U", "V")

Indices = NDArray[np.intp]
Level = list[NDArray[np.float32]]  # one 2-D array for each variable


@dataclass
class Currents:
    shape: tuple[int, ...]
    # gather(level, rows, columns) is indexed by variable, then level or level + 1, then as rows is.
    gather: Callable[[int, Indices, Indices], Any]


def advect(currents: Currents, intervals: int, particles: int = PARTICLES, patch: float = 1) -> str:
    """Returns digests of the particles' positions. They start in the middle, in a share `patch` of each side."""
    extent = np.array(currents.shape[:0:-1], dtype=float)[:, None] - 1
    position = (default_rng(7).random((2, particles)) * patch + (1 - patch) / 2) * extent
    right, up = np.array([[0], [1], [0], [1]]), np.array([[0], [0], [1], [1]])
    digests = []
    for level in range(intervals):
        for step in range(STEPS_PER_LEVEL):
            column, row = cell = np.minimum(position, extent - 1).astype(np.intp)
            x, y = position - cell
            corners = np.asarray(currents.gather(level, row + up, column + right))
            weight = step / STEPS_PER_LEVEL
            now = corners[:, 0] * (1 - weight) + corners[:, 1] * weight
            velocity = (now[:, 0] * (1 - x) + now[:, 1] * x) * (1 - y) + (now[:, 2] * (1 - x) + now[:, 3] * x) * y
            position = (position + CELLS_PER_STEP * velocity) % extent
        if level + 1 in (SAMPLE_LEVELS, intervals):
            digests.append(digest(position))
    return " ".join(digests)


def from_arrays(arrays: list[Any]) -> Currents:
    def gather(level: int, rows: Indices, columns: Indices) -> Any:
        return [[array[k][rows, columns] for k in (level, level + 1)] for array in arrays]

    return Currents(arrays[0].shape, gather)


def from_window(shape: tuple[int, ...], start_read: Callable[[int], Callable[[], Level]]) -> Currents:
    """Holds two levels while the next is read. start_read(level) returns a function that waits for it."""
    reads: dict[int, Callable[[], Level]] = {}

    def gather(level: int, rows: Indices, columns: Indices) -> Any:
        reads.pop(level - 1, None)
        for k in range(level, min(level + 3, shape[0])):
            if k not in reads:
                reads[k] = start_read(k)
        before, after = reads[level](), reads[level + 1]()
        return [[a[rows, columns], b[rows, columns]] for a, b in zip(before, after, strict=True)]

    return Currents(shape, gather)


def from_thread(shape: tuple[int, ...], read: Callable[[int], Level]) -> Currents:
    """A window for a library whose reads block."""
    thread = ThreadPoolExecutor(1)
    return from_window(shape, lambda level: thread.submit(read, level).result)


def halofs(mountpoint: str) -> Currents:
    return from_arrays([np.asarray(np.load(f"{mountpoint}/time/{name}.npy", mmap_mode="r")) for name in VARIABLES])


def memory(store: str) -> Currents:
    return from_arrays([open_tensorstore(store, name).read().result() for name in VARIABLES])


def dask_steps(store: str) -> Currents:
    import xarray as xr

    dataset = xr.open_zarr(store)

    def gather(level: int, rows: Indices, columns: Indices) -> Any:
        dims = ("corner", "particle")
        points = dataset.isel(time=slice(level, level + 2))
        points = points.isel(lat=xr.Variable(dims, rows), lon=xr.Variable(dims, columns)).compute()
        return [points[name].values for name in VARIABLES]

    return Currents(dataset["U"].shape, gather)


def xarray_window(store: str, **options: Any) -> Currents:
    import xarray as xr

    dataset = xr.open_zarr(store, **options)
    return from_thread(dataset["U"].shape, lambda level: [dataset[name][level].values for name in VARIABLES])


def netcdf_window(path: str) -> Currents:
    import netCDF4

    dataset = netCDF4.Dataset(path)
    dataset.set_auto_maskandscale(False)
    return from_thread(dataset["U"].shape, lambda level: [dataset[name][level] for name in VARIABLES])


def tensorstore_window(store: str) -> Currents:
    arrays = [open_tensorstore(store, name) for name in VARIABLES]

    def start_read(level: int) -> Callable[[], Level]:
        futures = [array[level].read() for array in arrays]
        return lambda: [future.result() for future in futures]

    return from_window(arrays[0].shape, start_read)


def tensorstore_steps(store: str) -> Currents:
    arrays = [open_tensorstore(store, name) for name in VARIABLES]

    def gather(level: int, rows: Indices, columns: Indices) -> Any:
        futures = [array[level : level + 2, rows, columns].read() for array in arrays]
        return [future.result() for future in futures]

    return Currents(arrays[0].shape, gather)


READERS: dict[str, Callable[[str], Currents]] = {
    "halofs": halofs,
    "memory": memory,
    "dask": dask_steps,
    "xarray": xarray_window,
    "xarray-no-dask": lambda store: xarray_window(store, chunks=None),
    "netcdf": netcdf_window,
    "tensorstore": tensorstore_window,
    "tensorstore-steps": tensorstore_steps,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("reader", choices=READERS)
    parser.add_argument("--sample", action="store_true", help="do the first levels only, and scale the figures up")
    args = parser.parse_args()
    # Reading a .npy header can start a prefetch, so only the peers open their source off the clock.
    opened = None if args.reader == "halofs" else READERS[args.reader](args.source)
    watch = Stopwatch()
    with watch:
        currents = opened or halofs(args.source)
        intervals = SAMPLE_LEVELS if args.sample else currents.shape[0] - 1
        result = advect(currents, intervals)
    watch.report(result, share=intervals / (currents.shape[0] - 1))


if __name__ == "__main__":
    main()
