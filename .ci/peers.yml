# The readers that tests compare halofs with (HALOFS_PYTHON), an S3 server, and the linters.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - aiohttp
  - cftime
  - dask
  - distributed
  - h3-py
  - h5netcdf
  - h5py
  - healpy
  - kerchunk
  - netcdf4
  - requests
  - rioxarray
  - scipy
  - tensorstore
  - xarray
  - zarr=3
  - seaweedfs
  - pip
  - pytest
  - setuptools
  # A newer linter finds new faults, so these move only when someone moves them.
  - golangci-lint=2.12
  - mypy=1.20
  - ruff=0.16
