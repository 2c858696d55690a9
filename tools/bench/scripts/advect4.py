"""Advects surface particles with Parcels 4: advect4.py STORE halofs|windowed"""

import sys

import numpy as np
import parcels
import xarray as xr
from stopwatch import Stopwatch, digest

from halofs.engine import HalofsBackend


def main() -> None:
    store, reader = sys.argv[1:]
    ocean = xr.open_zarr(store) if reader == "windowed" else xr.open_dataset(store, engine=HalofsBackend)
    grid = parcels.convert.copernicusmarine_to_sgrid(fields={"U": ocean.U, "V": ocean.V})
    fields = parcels.FieldSet.from_sgrid_conventions(grid)
    if reader == "windowed":
        fields.to_windowed_arrays()
    # Far enough from the edges that no particle leaves.
    x, y = np.random.default_rng(0).uniform([-58, 22], [-50, 28], (500, 2)).T
    particles = parcels.ParticleSet(fields, x=x, y=y, z=np.ones_like(x))
    runtime, step = ocean.time.values[-1] - ocean.time.values[0], np.timedelta64(10, "m")
    watch = Stopwatch()
    with watch:
        particles.execute(parcels.kernels.AdvectionRK4, runtime=runtime, dt=step, verbose_progress=False)
    watch.report(digest(particles.x, particles.y))


if __name__ == "__main__":
    main()
