"""Decodes chunks from memory into one buffer, with numcodecs' C libraries on one thread."""

import argparse
from pathlib import Path

import numcodecs
import numpy as np
from stopwatch import Stopwatch, digest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("pattern")
    parser.add_argument("codec")
    parser.add_argument("passes", type=int)
    args = parser.parse_args()
    numcodecs.blosc.set_nthreads(1)
    codec = numcodecs.get_codec({"id": args.codec})
    chunks = [file.read_bytes() for file in sorted(args.store.glob(args.pattern))]
    decoded = [np.frombuffer(codec.decode(chunk), "u1") for chunk in chunks]
    cells = decoded[0].copy()
    watch = Stopwatch()
    with watch:
        for chunk in chunks * args.passes:
            codec.decode(chunk, cells)
    watch.report(digest(*decoded))


if __name__ == "__main__":
    main()
