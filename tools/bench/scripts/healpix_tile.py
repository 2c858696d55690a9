"""Reads the whole of a mount's first HEALPix tile: healpix_tile.py MOUNTPOINT"""

import sys
from pathlib import Path

import netCDF4
from stopwatch import Stopwatch, digest


def main() -> None:
    watch = Stopwatch()
    with watch, netCDF4.Dataset(Path(sys.argv[1], "halo/1/value/0.nc")) as tile:
        tile.set_auto_mask(False)
        arrays = [tile[name][:] for name in ("value", "axis_index", "cell_ids", "lon", "lat", "neighbors")]
    watch.report(digest(*arrays))


if __name__ == "__main__":
    main()
