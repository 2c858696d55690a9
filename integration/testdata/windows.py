"""Reads U of a mount as programs do, and prints the sum of what it read: windows.py MOUNTPOINT PATTERN"""

import sys

import netCDF4
import numpy as np
import zarr

mountpoint, pattern = sys.argv[1:]
series = netCDF4.Dataset(f"{mountpoint}/time/series.nc")
series.set_auto_maskandscale(False)
u = series["U"]
levels = range(len(u))
if pattern == "idle":
    mapped = np.load(f"{mountpoint}/time/U.npy", mmap_mode="r")
    print("open", flush=True)
    sys.stdin.read()
    sys.exit()
read = {
    "levels": lambda: (u[level] for level in levels),
    "backward": lambda: (u[level] for level in reversed(levels)),
    "point": lambda: [u[:, 300, 100]],
    "stations": lambda: (u[:, y, x] for y, x in [(10, 10), (300, 400), (20, 30), (310, 410), (590, 10)]),
    "zarr": lambda: [zarr.open_array(f"{mountpoint}/time/series.zarr/U", mode="r")[:, 300, 100]],
}[pattern]
print(sum(int(cells.sum(dtype=np.int64)) for cells in read()))
