"""The drift in a model that keeps a core busy for 300 ms per level: latency.py SOURCE READER

All time inside the reads counts as waiting, that for the first two levels included.
"""

import sys
import time
from typing import Any

from drift import READERS, STEPS_PER_LEVEL, Currents, Indices, advect
from stopwatch import Stopwatch

COMPUTE_SECONDS = 0.3


def main() -> None:
    source, reader = sys.argv[1:]
    currents = READERS[reader](source)
    levels = currents.shape[0] - 1
    waits = []

    def gather_and_compute(level: int, rows: Indices, columns: Indices) -> Any:
        asked = time.perf_counter()
        corners = currents.gather(level, rows, columns)
        got = time.perf_counter()
        waits.append(got - asked)
        while time.perf_counter() < got + COMPUTE_SECONDS / STEPS_PER_LEVEL:
            pass
        return corners

    watch = Stopwatch()
    with watch:
        result = advect(Currents(currents.shape, gather_and_compute), levels)
    waiting = sum(waits) / (sum(waits) + levels * COMPUTE_SECONDS)
    watch.report(result, waiting_percent=100 * waiting, first_wait_seconds=waits[0])


if __name__ == "__main__":
    main()
