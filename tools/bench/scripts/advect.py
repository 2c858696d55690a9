"""Advects particles with Parcels 3: advect.py FILE.nc

The time includes compiling the kernel, which Parcels does in every run.
"""

import sys
from datetime import timedelta

import numpy as np
import parcels
from stopwatch import Stopwatch, digest


def main() -> None:
    dimensions = {"lon": "lon", "lat": "lat", "time": "time"}
    fields = parcels.FieldSet.from_netcdf(sys.argv[1], {"U": "U", "V": "V"}, dimensions)
    # Far enough from the edges that no particle leaves.
    lon, lat = np.random.default_rng(0).uniform([-56, 24], [-27, 46], (500, 2)).T
    particles = parcels.ParticleSet(fields, parcels.JITParticle, lon=lon, lat=lat)
    watch = Stopwatch()
    with watch:
        particles.execute(
            parcels.AdvectionRK4, runtime=timedelta(hours=48), dt=timedelta(minutes=10), verbose_progress=False
        )
    watch.report(digest(particles.lon, particles.lat))


if __name__ == "__main__":
    main()
