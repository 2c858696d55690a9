"""Parcels 3, as its tutorials use it. Only the path differs between runs.

parcels_drift.py write PLAIN.nc STORE.zarr
parcels_drift.py compare PLAIN.nc [forward|backward PATTERN]...
"""

import sys
from datetime import timedelta

import numpy as np
import parcels
import xarray as xr

LEVELS, ROWS, COLUMNS = 12, 480, 600
HOURS = 6


def write(plain, store):
    level, row, column = np.ogrid[:LEVELS, :ROWS, :COLUMNS]
    fields = {
        "U": np.sin(column / 40 + level) * np.cos(row / 30),
        "V": np.cos(column / 50) * np.sin(row / 20 - level),
    }
    ocean = xr.Dataset(
        {name: (("time", "lat", "lon"), values.astype("f4")) for name, values in fields.items()},
        coords={
            "time": np.datetime64("2021-03-01", "ns") + np.arange(LEVELS) * np.timedelta64(HOURS, "h"),
            "lat": 20 + np.arange(ROWS) / 20,
            "lon": -60 + np.arange(COLUMNS) / 20,
        },
    )
    ocean.U[:, 200:240, 280:320] = ocean.V[:, 200:240, 280:320] = np.nan  # an island
    ocean.to_netcdf(plain)
    ocean.to_zarr(store, encoding={name: {"chunks": (1, ROWS // 2, COLUMNS // 2)} for name in fields})


def drift(pattern, direction):
    fields = parcels.FieldSet.from_netcdf(pattern, {"U": "U", "V": "V"}, {"lon": "lon", "lat": "lat", "time": "time"})
    start = np.random.default_rng(0).uniform([-55, 25], [-35, 39], (100, 2)).astype("f4")
    particles = parcels.ParticleSet(fields, parcels.JITParticle, lon=start[:, 0], lat=start[:, 1])
    particles.execute(
        parcels.AdvectionRK4,
        runtime=timedelta(hours=HOURS * (LEVELS - 1)),
        dt=timedelta(minutes={"forward": 10, "backward": -10}[direction]),
        verbose_progress=False,
    )
    end = np.column_stack([particles.lon, particles.lat])
    assert np.median(np.abs(end - start)) > 0.01, "the particles did not move"
    return end


def compare(plain, *runs):
    want = {direction: drift(plain, direction) for direction in ("forward", "backward")}
    for direction, pattern in zip(runs[::2], runs[1::2]):
        np.testing.assert_array_equal(drift(pattern, direction), want[direction], f"{direction} on {pattern}")


if __name__ == "__main__":
    {"write": write, "compare": compare}[sys.argv[1]](*sys.argv[2:])
