"""Checks a one-ring mean against healpy on the whole axis: healpix_mean.py STORE RESULT.npy"""

import sys

import healpy as hp
import numpy as np
import xarray as xr

store = xr.open_dataset(sys.argv[1], engine="zarr", consolidated=False)
ids, grid = store.cell_ids.values.astype(np.int64), store.cell_ids.attrs
side = 2 ** grid["level"]
sphere = np.full(hp.nside2npix(side) + 1, np.nan)  # healpy's -1 picks the spare last entry
sphere[ids] = store.value.values
around = hp.get_all_neighbours(side, ids, nest=grid["indexing_scheme"] == "nested")
np.testing.assert_array_equal(np.load(sys.argv[2]), np.nanmean(sphere[np.vstack([ids, around])], axis=0))
