"""Writes U, a million hourly levels of 5000 by 5000 floats: 100 TB. Only a band of the levels at each end is stored."""

import sys

import numpy as np
import zarr

LEVELS, SIDE, BAND, STORED = 1_000_000, 5000, 500, 3


def main() -> None:
    group = zarr.create_group(sys.argv[1], zarr_format=2)
    time = group.create_array("time", data=np.arange(LEVELS), chunks=(LEVELS // 10,), fill_value=None)
    time.attrs.update({"_ARRAY_DIMENSIONS": ["time"], "units": "hours since 1900-01-01"})
    u = group.create_array("U", shape=(LEVELS, SIDE, SIDE), chunks=(1, BAND, BAND), dtype="f4", fill_value=np.nan)
    u.attrs["_ARRAY_DIMENSIONS"] = ["time", "y", "x"]
    random = np.random.default_rng(1)
    for level in [*range(STORED), *range(LEVELS - STORED, LEVELS)]:
        u[level, :BAND] = random.standard_normal((BAND, SIDE), dtype=np.float32)
    zarr.consolidate_metadata(sys.argv[1])


if __name__ == "__main__":
    main()
