"""A mean over rings of HEALPix by healpy and a sparse matrix, on two threads: sparse_mean.py SOURCE OUT RINGS"""

import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import healpy
import numpy as np
import zarr
from scipy import sparse
from stopwatch import Stopwatch

THREADS, LEVELS_AT_ONCE = 2, 8


def means(count: int, rings: int, pool: ThreadPoolExecutor) -> Any:
    """The matrix that averages each cell's disc."""
    halves = np.array_split(np.arange(count), THREADS)

    def first_ring(cells: Any) -> Any:
        table = np.vstack([cells, healpy.get_all_neighbours(healpy.npix2nside(count), cells, nest=True)])
        columns = np.where(table < 0, cells, table).T.astype("i4").ravel()
        starts = np.arange(0, len(columns) + 1, len(table), dtype="i4")
        return sparse.csr_array((table.T.ravel() >= 0, columns, starts), shape=(len(cells), count))

    def widen(rows: Any) -> Any:
        for _ in range(rings - 1):
            rows = rows @ step
        rows.eliminate_zeros()
        lengths = np.diff(rows.indptr)
        rows.data = np.repeat(1 / lengths.astype("f4"), lengths)
        return rows

    parts = list(pool.map(first_ring, halves))
    step = sparse.vstack(parts) if rings > 1 else None
    return sparse.vstack(list(pool.map(widen, parts)))


def main() -> None:
    store, result, rings = sys.argv[1:]
    source = zarr.open_array(store, path="z", mode="r")
    out = zarr.create_group(result, zarr_format=2).create_array(
        "z", shape=source.shape, chunks=source.chunks, dtype="f4", fill_value=None, compressors=source.compressors
    )
    watch = Stopwatch()
    with watch, ThreadPoolExecutor(THREADS) as pool:
        matrix = means(source.shape[1], int(rings), pool)

        def smooth(first: int) -> None:
            levels = slice(first, first + LEVELS_AT_ONCE)
            cells = np.asarray(source[levels])
            out[levels] = np.ascontiguousarray((matrix @ np.ascontiguousarray(cells.T, dtype="f4")).T)

        list(pool.map(smooth, range(0, source.shape[0], LEVELS_AT_ONCE)))
    watch.report("")


if __name__ == "__main__":
    main()
