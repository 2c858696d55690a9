"""The drift of drift.py through the Python package and tensorstore. Of several depths, it takes the surface."""

import argparse
import os
from collections.abc import Callable
from typing import Any

from drift import PARTICLES, VARIABLES, Currents, Indices, Level, advect, from_window
from package import server_figures
from stopwatch import Stopwatch
from stores import open_tensorstore

import halofs

MARGIN = 6  # cells: further than a particle gets while a level is read ahead and then used


def by_points(arrays: list[Any]) -> Currents:
    """Asks for the corners at every step."""
    surface = (0,) * (arrays[0].ndim - 3)

    def gather(level: int, rows: Indices, columns: Indices) -> Any:
        return [array[(slice(level, level + 2), *surface, rows, columns)] for array in arrays]

    return Currents((arrays[0].shape[0], *arrays[0].shape[-2:]), gather)


def by_boxes(arrays: list[Any], start_read: Callable[[Any], Callable[[], Level]], ahead: int) -> Currents:
    """Holds the box around the particles at two levels, and starts to read it at some more."""
    surface, shape = (0,) * (arrays[0].ndim - 3), (arrays[0].shape[0], *arrays[0].shape[-2:])
    reads: dict[int, tuple[int, int, Callable[[], Level]]] = {}

    def gather(level: int, rows: Indices, columns: Indices) -> Any:
        reads.pop(level - 1, None)
        for k in range(level, min(level + 2 + ahead, shape[0])):
            if k not in reads:
                top, left = int(rows.min()) - MARGIN, int(columns.min()) - MARGIN
                box = slice(top, int(rows.max()) + MARGIN), slice(left, int(columns.max()) + MARGIN)
                reads[k] = top, left, start_read((k, *surface, *box))
        levels = []
        for top, left, wait in (reads[level], reads[level + 1]):
            inside = rows - top, columns - left
            levels.append([cells[inside] for cells in wait()])
        return list(zip(*levels))

    return Currents(shape, gather)


def halofs_boxes(arrays: list[Any]) -> Currents:
    def start_read(key: Any) -> Callable[[], Level]:
        level = [array[key] for array in arrays]
        return lambda: level

    return by_boxes(arrays, start_read, ahead=0)


def tensorstore_reader(store: str, boxes: bool) -> Currents:
    arrays = [open_tensorstore(store, name) for name in VARIABLES]

    def start_read(key: Any) -> Callable[[], Level]:
        futures = [array[key].read() for array in arrays]
        return lambda: [future.result() for future in futures]

    if boxes:
        return by_boxes(arrays, start_read, ahead=1)
    surface = (0,) * (arrays[0].ndim - 3)
    return from_window((arrays[0].shape[0], *arrays[0].shape[-2:]), lambda level: start_read((level, *surface)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("reader", choices=["halofs", "halofs-boxes", "tensorstore", "tensorstore-boxes"])
    parser.add_argument("--particles", type=int, default=PARTICLES)
    parser.add_argument("--patch", type=float, default=1)
    parser.add_argument("--intervals", type=int)
    args = parser.parse_args()
    source, boxes = None, args.reader.endswith("boxes")
    if args.reader.startswith("halofs"):
        source = halofs.open(args.source)
        currents = (halofs_boxes if boxes else by_points)([source[name] for name in VARIABLES])
    else:
        currents = tensorstore_reader(args.source, boxes)
    watch = Stopwatch()
    with watch:
        result = advect(currents, args.intervals or currents.shape[0] - 1, args.particles, args.patch)
    watch.report(result, **(server_figures(source.stats()) if source and not os.path.ismount(args.source) else {}))


if __name__ == "__main__":
    main()
