"""A statistic on squares by dask and SciPy, on two threads: kernel.py SOURCE OUT KERNEL RADIUS [CHUNK]"""

import sys
from functools import partial
from typing import Any

import dask.array
import numpy as np
import zarr
from numpy.typing import NDArray
from scipy import ndimage
from stopwatch import Stopwatch


def std(cells: NDArray[Any], size: int) -> NDArray[np.float32]:
    """In float32 the squares would leave no digit of a small spread."""
    mean = ndimage.uniform_filter(cells, size, output="f8")
    variance = ndimage.uniform_filter(np.square(cells, dtype="f8"), size)
    variance -= np.square(mean, out=mean)
    spread: NDArray[np.float32] = np.sqrt(np.maximum(variance, 0, out=variance), dtype="f4")
    return spread


def main() -> None:
    store, result, kernel = sys.argv[1:4]
    radius = int(sys.argv[4])
    size = 2 * radius + 1
    function = {
        "mean": partial(ndimage.uniform_filter, size=size, output="f4"),
        "max": partial(ndimage.maximum_filter, size=size),
        "median": partial(ndimage.median_filter, size=size),
        "gaussian": partial(ndimage.gaussian_filter, sigma=radius / 4, radius=radius, output="f4"),
        "std": partial(std, size=size),
    }[kernel]
    source = zarr.open_array(store, path="z", mode="r")
    # Of 512, 1024, 2048 and 4096, these are the fastest.
    chunk = 2048 if radius > 25 or (kernel == "mean" and source.dtype == "i2") else 1024
    chunk = int(sys.argv[5]) if sys.argv[5:] else chunk
    dtype = source.dtype if kernel in ("max", "median") else np.dtype("f4")
    out: Any = zarr.create_group(result, zarr_format=2).create_array(
        "z", shape=source.shape, chunks=(chunk, chunk), dtype=dtype, fill_value=None, compressors=source.compressors
    )
    watch = Stopwatch()
    with watch:
        cells = dask.array.from_zarr(source, chunks=chunk)
        filtered = cells.map_overlap(function, depth=radius, boundary="none", meta=np.empty((0, 0), dtype))
        dask.array.store(filtered, out, lock=False, scheduler="threads", num_workers=2)
    watch.report("")


if __name__ == "__main__":
    main()
