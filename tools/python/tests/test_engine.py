import json
import mmap
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr

import halofs

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # Zarr warns about what format 3 has not specified.
DIMS = ("time", "lat", "lon")


@pytest.fixture(scope="module", params=[(2, "standard"), (3, "360_day")], ids=str)
def store(request, tmp_path_factory):
    zarr_format, calendar = request.param
    values = np.random.default_rng(0).normal(size=(6, 8, 10))
    values[:, 2, 3] = np.nan
    source = xr.Dataset(
        {
            "U": (DIMS, values.astype("f4"), {"units": "m s-1", "valid_range": [-9.5, 9.5]}),
            "packed": (DIMS, values),
            "marked, é": (DIMS, values),
            "count": (DIMS, np.arange(values.size, dtype="i4").reshape(values.shape)),
            "wet": (DIMS, values > 0),
            "time_last": (DIMS[::-1], values.T),
            "seen": (DIMS, np.datetime64("2020-01-01", "ns") + np.arange(480).reshape(6, 8, 10).astype("m8[D]")),
            "elevation": (DIMS[1:], values[0]),
        },
        coords={
            "time": xr.date_range("2021-03-01", periods=6, freq="h", calendar=calendar),
            "lat": np.linspace(30, 37, 8),
            "lon": np.linspace(0, 9, 10),
            "height": 2.0,
        },
        attrs={"title": "An ocean", "members": 3},
    )
    encoding = {
        "U": {"chunks": (1, 4, 5)},
        "packed": {"dtype": "i2", "scale_factor": 0.001, "add_offset": 1.0, "_FillValue": -32768},
        "marked, é": {"_FillValue": -9999.0},
    }
    path = tmp_path_factory.mktemp("engine") / "ocean.zarr"
    source.to_zarr(path, zarr_format=zarr_format, encoding=encoding)
    return path


def is_mapped(array):
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


def decoded(path):
    return json.loads((path / "stats.json").read_text())["chunks_decoded"]


def assert_same(got, want):
    xr.testing.assert_identical(got, want)
    assert {name: v.dtype for name, v in got.variables.items()} == {name: v.dtype for name, v in want.variables.items()}


@pytest.mark.parametrize("values", [None, "stored"])
def test_equals_open_zarr(store, values):
    with halofs.mount(store, values=values) as path:
        for options in (
            {},
            {"mask_and_scale": False},
            {"mask_and_scale": {"packed": False}},
            {"decode_times": False},
            {"decode_cf": False},
            {"drop_variables": ["U"]},
        ):
            assert_same(xr.open_dataset(path, engine="halofs", **options), xr.open_zarr(store, chunks=None, **options))


def test_follows_the_mounts_flags(store):
    with halofs.mount(store, vars="packed", sel={"lat": slice(31, 34)}, fill_missing=0) as path:
        want = xr.open_zarr(store, chunks=None).packed.sel(lat=slice(31, 34)).fillna(0)
        xr.testing.assert_equal(xr.open_dataset(path, engine="halofs").packed, want)


def test_variables_are_memory_maps_and_opening_reads_no_series(store):
    with halofs.mount(store, vars=["U", "packed", "count"]) as path:
        dataset = xr.open_dataset(path, engine="halofs")
        repr(dataset)
        assert [name for name in dataset.data_vars if is_mapped(dataset[name].values)] == list(dataset.data_vars)
        assert decoded(path) == 0


def test_needs_no_dask(store):
    script = (
        "import sys; sys.modules['dask'] = None; import xarray as xr\n"
        "print(xr.open_dataset(sys.argv[1], engine='halofs')['count'][1, 2, 3].item())"
    )
    with halofs.mount(store) as path:
        assert subprocess.check_output([sys.executable, "-c", script, path], text=True, timeout=120) == "103\n"


def test_says_what_it_cannot_open(store):
    with pytest.raises(ValueError, match="not a halofs mountpoint"):
        xr.open_dataset(store, engine="halofs")
    static = store.with_name("static.zarr")
    xr.Dataset({"elevation": (("y", "x"), np.ones((2, 2)))}).to_zarr(static)
    with halofs.mount(static) as path, pytest.raises(ValueError, match="no time axis"):
        xr.open_dataset(path, engine="halofs")


def test_netcdf_with_a_float32_scale_is_mapped_and_stays_float32(tmp_path):
    source = xr.Dataset({"U": (DIMS, np.random.default_rng(0).normal(size=(2, 3, 4)))})
    packing = {"dtype": "i2", "scale_factor": np.float32(0.01), "_FillValue": -999}
    source.to_netcdf(tmp_path / "packed.nc", encoding={"U": packing})
    with halofs.mount(tmp_path / "packed.nc") as path:
        got = xr.open_dataset(path, engine="halofs")
        assert is_mapped(got.U.values)
        assert_same(got, xr.load_dataset(tmp_path / "packed.nc"))
