import pickle

import healpy
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import halofs

VALUES = np.random.default_rng(0).normal(size=(4, 10, 12)).astype("f4")


@pytest.fixture(scope="module")
def raster(tmp_path_factory):
    path = tmp_path_factory.mktemp("plan") / "raster.zarr"
    coords = {"time": xr.date_range("2021", periods=4), "y": np.arange(10.0), "x": np.arange(12.0)}
    source = xr.Dataset({"h": (("time", "y", "x"), VALUES)}, coords)
    source.to_zarr(path, zarr_format=2, encoding={"h": {"chunks": (1, 4, 5)}})
    return path


def widened(owned, widths):
    return tuple(slice(side.start, side.stop + 2 * width) for side, width in zip(owned, widths))


def test_a_pass_gives_clipped_tiles_and_decodes_each_chunk_once(raster):
    source = halofs.open(raster)
    plan = source.plan("h", halo=1)
    assert (len(plan), plan[4].key, plan[-1].key, plan["1.2.0"].owned[0]) == (36, "0.1.1", "3.2.2", slice(1, 2))
    assert source.stats()["chunks_decoded"] == 0
    for tile in plan:
        time, *space = tile.owned
        assert_array_equal(
            tile.values, VALUES[(time, *(slice(max(s.start - 1, 0), s.stop + 1) for s in space))], strict=True
        )
        assert_array_equal(tile.values[tile.local], VALUES[tile.owned])
    assert source.stats()["chunks_decoded"] == 36
    assert not hasattr(tile, "neighbors")


@pytest.mark.parametrize("pad", ["missing", "edge", "reflect"])
def test_tiles_are_padded_as_numpy_pads(raster, pad):
    widths = (1, 2, 2)
    mode = {"mode": "constant", "constant_values": np.nan} if pad == "missing" else {"mode": pad}
    padded = np.pad(VALUES, [(width, width) for width in widths], **mode)
    for plan in (
        halofs.open(raster).plan("h", halo=2, halo_along={"time": 1}, pad=pad, chunks={"x": 7}),
        halofs.open(raster, halo_along={"time": 1}, pad=pad, chunks={"x": 7}).plan("h", halo=2),
    ):
        assert len(plan) == 24
        for tile in plan:
            assert_array_equal(tile.values, padded[widened(tile.owned, widths)])


def test_pieces_cover_the_plan_and_pickle_by_address(raster):
    plan = halofs.open(raster).plan("h", halo=np.int64(0))
    pieces = pickle.loads(pickle.dumps(plan.split(4)))
    assert [len(piece) for piece in pieces] == [9] * 4
    assert [tile.key for piece in pieces for part in piece.split(2) for tile in part] == [tile.key for tile in plan]
    tile = pieces[1][0]
    size = len(pickle.dumps(tile))
    assert_array_equal(tile.values, VALUES[1:2, :4, :5])
    assert len(pickle.dumps(tile)) == size


def test_says_what_it_cannot_plan(raster):
    source = halofs.open(raster)
    for options, message in [
        ({"halo": -1}, "halo"),
        ({"pad": "wrap"}, "wrap"),
        ({"halo_along": {"x": 1}}, "option halo_along: x is a spatial dimension"),
    ]:
        with pytest.raises(ValueError, match=message):
            source.plan("h", **options)
    with pytest.raises(IndexError):
        source.plan("h")[36]
    with pytest.raises(KeyError):
        source.plan("h")["9.9.9"]


def test_tiles_on_a_cell_axis_have_healpys_neighbours(tmp_path):
    cells = np.arange(12 * 8**2)
    ids = ("cells", cells, {"grid_name": "healpix", "level": 3, "indexing_scheme": "nested"})
    source = xr.Dataset({"t": ("cells", cells * 0.5)}, {"cell_ids": ids})
    source.to_zarr(tmp_path / "sky.zarr", zarr_format=2, encoding={"t": {"chunks": (64,)}})
    for tile in halofs.open(tmp_path / "sky.zarr").plan("t"):
        assert_array_equal(tile.values, tile.axis_index * 0.5)
        assert_array_equal(tile.cell_ids, tile.axis_index)
        lon, lat = healpy.pix2ang(8, tile.axis_index, nest=True, lonlat=True)
        assert_allclose([tile.lon % 360, tile.lat], [lon, lat], atol=1e-9)
        rows = tile.neighbors[tile.local]
        got = np.where(rows < 0, -1, tile.axis_index[rows])
        assert_array_equal(np.sort(got), np.sort(healpy.get_all_neighbours(8, cells[tile.owned], nest=True).T))
