"""Reads part or all of U, once: once.py SOURCE halofs|zarr|tensorstore point|whole"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from stopwatch import Stopwatch, digest
from stores import open_tensorstore

SELECTIONS: dict[str, Any] = {"point": np.s_[:, 600, 750], "whole": np.s_[...]}


def open_reader(source: str, reader: str, job: str) -> Callable[[], Any]:
    selection = SELECTIONS[job]
    if reader == "zarr":
        import zarr

        array = zarr.open_array(f"{source}/U", mode="r")
        return lambda: array[selection]
    if reader == "tensorstore":
        store = open_tensorstore(source, "U")
        return lambda: store[selection].read().result()
    path = f"{source}/time/U.npy"
    if job == "whole":
        return lambda: np.load(path)
    return lambda: np.array(np.load(path, mmap_mode="r")[selection])


def main() -> None:
    read = open_reader(*sys.argv[1:])
    watch = Stopwatch()
    with watch:
        result = read()
    watch.report(digest(result))


if __name__ == "__main__":
    main()
