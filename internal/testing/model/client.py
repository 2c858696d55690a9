"""Indexes a mount's variables through the Python package, as the lines of standard input say.

Each answer is its length as an int64, then the cells; or a negative length, then the message of an error.
"""

import json
import sys
from collections import deque
from typing import Any

import numpy as np

import halofs

source = halofs.open(sys.argv[1])
kept: deque[tuple[Any, bytes]] = deque(maxlen=3)
for line in sys.stdin:
    request = json.loads(line)
    index = tuple(slice(*along) if request["box"] else np.array(along) for along in request["index"])
    try:
        cells = source[request["variable"]][index]
        answer, sign = cells.tobytes(), 1
        kept.append((cells, answer))
    except halofs.HalofsError as error:
        answer, sign = str(error).encode(), -1
    if any(array.tobytes() != was for array, was in kept):
        sys.exit("an array changed while it was kept")
    sys.stdout.buffer.write((sign * len(answer)).to_bytes(8, "little", signed=True) + answer)
    sys.stdout.buffer.flush()
