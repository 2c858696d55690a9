"""A one-ring mean from Zarr to Zarr on two threads: sweep.py dask|healpy|digest SOURCE VARIABLE OUT"""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import zarr
from stopwatch import Stopwatch, digest

THREADS = 2


def with_dask(source: Any, out: Any) -> Callable[[], None]:
    import dask.array
    from scipy import ndimage

    def work() -> None:
        array = dask.array.from_zarr(source)
        result = array.map_overlap(ndimage.uniform_filter, depth=1, boundary="none", dtype=np.float32, size=3)
        dask.array.store(result, out, lock=False, scheduler="threads", num_workers=THREADS)

    return work


def with_healpy(source: Any, out: Any) -> Callable[[], None]:
    import healpy

    nside, step = healpy.npix2nside(source.shape[0]), source.chunks[0]

    def work() -> None:
        values = np.append(source[:], np.float32(0))  # The last is for the neighbours that are -1.

        def one_chunk(start: int) -> None:
            neighbors = healpy.get_all_neighbours(nside, np.arange(start, start + step), nest=True)
            total = values[start : start + step] + values[neighbors].sum(axis=0, dtype=np.float64)
            out[start : start + step] = total / (1 + (neighbors >= 0).sum(axis=0))

        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(one_chunk, range(0, source.shape[0], step)))

    return work


def digest_of(source: Any, out: Any) -> str:
    if out.ndim == 1:
        return digest(out[:])
    # scipy rounds to float32 between its two passes and invents cells past the edge, so no bits can be compared.
    for start in range(0, source.shape[0] - 2, 2048):
        strip = source[start : start + 2050]
        rows = strip[:-2].astype(np.float64) + strip[1:-1] + strip[2:]
        exact = (rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]) / 9
        if not np.abs(out[start + 1 : start + 1 + len(exact), 1:-1] - exact).max() < 2e-4:
            raise SystemExit("the result is not the mean")
    return "the mean, to two roundings of float32"


def main() -> None:
    job, store, variable, result = sys.argv[1:]
    source = zarr.open_array(store, path=variable, mode="r")
    if job == "digest":
        print(digest_of(source, zarr.open_array(result, path=variable, mode="r")))
        return
    out = zarr.create_array(
        result, shape=source.shape, chunks=source.chunks, dtype="f4", compressors=source.compressors, zarr_format=2
    )
    work = {"dask": with_dask, "healpy": with_healpy}[job](source, out)
    watch = Stopwatch()
    with watch:
        work()
    watch.report(digest_of(source, out))


if __name__ == "__main__":
    main()
