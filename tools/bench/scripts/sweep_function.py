"""A Python function from Zarr to Zarr on two threads: sweep_function.py halofs|dask laplace|gaussian SOURCE OUT"""

import resource
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray
from scipy import ndimage
from stopwatch import Stopwatch, digest

THREADS = 2


def laplace(z: NDArray[Any]) -> NDArray[np.float32]:
    z = z.astype(np.float32, copy=False)
    result = np.zeros_like(z)
    result[1:-1, 1:-1] = z[:-2, 1:-1] + z[2:, 1:-1] + z[1:-1, :-2] + z[1:-1, 2:] - 4 * z[1:-1, 1:-1]
    return result


def gaussian(z: NDArray[Any]) -> Any:
    return ndimage.gaussian_filter(z, 2, output=np.float32)


FUNCTIONS = {"laplace": (laplace, 1), "gaussian": (gaussian, 8)}


def with_halofs(function: Any, halo: int, store: str, out: str) -> Callable[[], object]:
    import halofs

    return lambda: halofs.sweep(function, store, out, var="z", halo=halo, workers=THREADS, quiet=True)


def with_dask(function: Any, halo: int, store: str, out: str) -> Callable[[], object]:
    import dask.array

    source = zarr.open_array(store, path="z", mode="r")
    layout: dict[str, Any] = {"shape": source.shape, "chunks": source.chunks, "compressors": source.compressors}
    target: Any = zarr.create_array(out, name="z", dtype="f4", zarr_format=2, **layout)

    def work() -> None:
        result = dask.array.from_zarr(source).map_overlap(function, depth=halo, boundary="none", dtype=np.float32)
        dask.array.store(result, target, lock=False, scheduler="threads", num_workers=THREADS)

    return work


def main() -> None:
    side, name, store, out = sys.argv[1:]
    work = {"halofs": with_halofs, "dask": with_dask}[side](*FUNCTIONS[name], store, out)
    watch = Stopwatch()
    with watch:
        work()
    command = resource.getrusage(resource.RUSAGE_CHILDREN)
    cells = zarr.open_array(out, path="z", mode="r")[:]
    watch.report(digest(cells), server_cpu_seconds=command.ru_utime + command.ru_stime)


if __name__ == "__main__":
    main()
