"""Reads level files as cat does, but with no process to start: cat.py MOUNTPOINT halofs|tmpfs first|again"""

import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import netCDF4
import numpy as np
from stopwatch import Stopwatch, digest

LEVELS = 12
VARIABLES = ("U", "V")
BLOCK = bytearray(128 << 10)  # the size of GNU cat's reads
SETTLE_SECONDS = 0.1  # for a prefetch to end


def cat(path: Path) -> None:
    with path.open("rb", buffering=0) as file:
        while file.readinto(BLOCK):
            pass


def resident_levels(mountpoint: str) -> Iterator[Path]:
    """Has each level decoded through another file, so that its own is not in the page cache."""
    arrays = [np.load(f"{mountpoint}/time/{name}.npy", mmap_mode="r") for name in VARIABLES]
    for level in range(LEVELS):
        for array in arrays:
            array[level].sum()
        time.sleep(SETTLE_SECONDS)
        yield Path(mountpoint, f"time/levels/{level:06}.nc")


def tmpfs_levels(mountpoint: str) -> Iterator[Path]:
    """Gives a copy of each level's file, so that both sides read the same bytes."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        for path in resident_levels(mountpoint):
            copy = Path(shutil.copyfile(path, Path(folder, path.name)))
            time.sleep(SETTLE_SECONDS)
            yield copy


def main() -> None:
    mountpoint, side, which = sys.argv[1:]
    watch = Stopwatch()
    digests = []
    for path in {"halofs": resident_levels, "tmpfs": tmpfs_levels}[side](mountpoint):
        if which == "again":
            cat(path)
        with watch:
            cat(path)
        with netCDF4.Dataset(path) as file:
            digests.append(digest(*(file[name][:] for name in VARIABLES)))
    watch.report(digest(digests))


if __name__ == "__main__":
    main()
