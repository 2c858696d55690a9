"""Finds the one-ring halos of a nested HEALPix level with healpy: healpix_plan.py STORE

It does the first of the twelve faces, and the benchmark scales its time up.
"""

import hashlib
import sys

import healpy as hp
import numpy as np
import zarr
from stopwatch import Stopwatch


def main() -> None:
    value = zarr.open_array(sys.argv[1], path="value", mode="r")
    cells, chunk = value.shape[0], value.chunks[0]
    side = hp.npix2nside(cells)
    lines = []
    watch = Stopwatch()
    with watch:
        for start in range(0, cells // 12, chunk):
            around = hp.get_all_neighbours(side, np.arange(start, start + chunk), nest=True)
            halo = np.unique(around[(around < start) | (around >= start + chunk)])
            halo = halo[halo >= 0]
            lines.append(f"{np.count_nonzero(halo < start)} {halo.size} {1 + np.unique(halo // chunk).size}\n")
    watch.report(hashlib.sha256("".join(lines).encode()).hexdigest()[:8], share=1 / 12)


if __name__ == "__main__":
    main()
