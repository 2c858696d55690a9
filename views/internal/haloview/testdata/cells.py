"""Checks the ids and centroids of the tiles that cellaxis_test.go saves, with healpy and h3."""

import sys
from pathlib import Path

import h3.api.basic_int as h3
import healpy
import numpy as np
import xarray as xr


def assert_at(tile, lon, lat):
    np.testing.assert_allclose((tile.lon - np.asarray(lon) + 180) % 360, 180, atol=1e-9)
    np.testing.assert_allclose(tile.lat, lat, atol=1e-9)


checked = set()
for path in Path(sys.argv[1]).glob("*/2/value/1.nc"):
    print(path, flush=True)
    with xr.open_dataset(path) as tile:
        assert {"axis_index", "lon", "lat"} <= set(tile.value.coords)
        assert (tile.neighbors.dtype, tile.neighbors.dims) == ("i4", (*tile.value.dims, "neighbor"))
        if "mesh" in tile.value.attrs:
            checked.add("mesh")
            assert tile.mesh_face_nodes.max() == tile.sizes["mesh_node"] - 1
            continue
        grid, ids = tile.cell_ids.attrs, tile.value.coords["cell_ids"].values
        checked.add(grid["grid_name"])
        if grid["grid_name"] == "healpix":
            nest = grid["indexing_scheme"] == "nested"
            assert_at(tile, *healpy.pix2ang(2 ** grid["level"], ids, nest=nest, lonlat=True))
        elif grid["grid_name"] == "h3":
            lat, lon = np.transpose([h3.cell_to_latlng(cell) for cell in ids.tolist()])
            assert_at(tile, lon, lat)
assert checked == {"healpix", "h3", "igeo7", "s2", "mesh"}, checked
