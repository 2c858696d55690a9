"""Times a reader's work and reports it to tools/bench.

    dataset = open_it()         # imports and metadata are not timed, as mounting is not
    watch = Stopwatch()
    with watch:
        result = work(dataset)
    watch.report(digest(result))

Run by hand, a reader starts once its standard input ends.
"""

import hashlib
import json
import sys
import time
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike


def digest(*arrays: ArrayLike) -> str:
    """A short hash of the arrays' bytes in C order."""
    state = hashlib.sha256()
    for array in arrays:
        state.update(np.ascontiguousarray(array).data)
    return state.hexdigest()[:16]


def _process_figure(file: str, name: str) -> int:
    return int(Path("/proc/self", file).read_text().split(f"{name}:")[1].split()[0])


class Stopwatch:
    """Adds up the `with` blocks. Making one waits until every copy of the reader has done so."""

    def __init__(self) -> None:
        self._totals = {"seconds": 0.0, "reader_cpu_seconds": 0.0, "read_bytes": 0.0}
        self._peak_bytes = 0
        print("stopwatch ready", flush=True)
        sys.stdin.read()

    def __enter__(self) -> None:
        self._totals["read_bytes"] -= _process_figure("io", "rchar")
        self._totals["reader_cpu_seconds"] -= time.process_time()
        self._totals["seconds"] -= time.perf_counter()

    def __exit__(self, *_: object) -> None:
        self._totals["seconds"] += time.perf_counter()
        self._totals["reader_cpu_seconds"] += time.process_time()
        self._totals["read_bytes"] += _process_figure("io", "rchar")
        self._peak_bytes = _process_figure("status", "VmHWM") * 1024

    def report(self, result_digest: str, share: float = 1, **more: float) -> None:
        """Ends the run. A slow reader may do only the first `share` of its job."""
        figures = {name: total / share for name, total in self._totals.items()}
        figures |= {"reader_peak_bytes": self._peak_bytes, **more}
        if share < 1:
            figures["share"] = share
        print("stopwatch result", json.dumps({"digest": result_digest, "figures": figures}), flush=True)
