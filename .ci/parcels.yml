# Parcels 3 (HALOFS_PARCELS_PYTHON). It needs Zarr 2, so it has an environment of its own.
channels:
  - conda-forge
dependencies:
  - parcels=3.1
