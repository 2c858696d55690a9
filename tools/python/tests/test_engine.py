import json
import mmap
import pickle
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


def test_opens_a_source_with_no_mount_and_no_time(store):
    for options in ({}, {"mask_and_scale": False}, {"decode_cf": False}):
        assert_same(xr.open_dataset(store, engine="halofs", **options), xr.open_zarr(store, chunks=None, **options))
    want = xr.open_zarr(store, chunks=None).elevation.drop_vars("height")
    want.to_netcdf(store.with_name("static.nc"))
    assert_same(xr.open_dataset(store.with_name("static.nc"), engine="halofs", isel="lat=2:5"), want[2:5].to_dataset())


def test_netcdf_attributes_keep_their_types(tmp_path):
    source = xr.Dataset({"U": (DIMS, np.random.default_rng(0).normal(size=(2, 3, 4)), {"n": np.int16([1, 2])})})
    source["name"] = ("lat", ["a", "bé", ""])
    packing = {"dtype": "i2", "scale_factor": np.float32(0.01), "_FillValue": -999}
    source.to_netcdf(tmp_path / "packed.nc", encoding={"U": packing})
    want = xr.load_dataset(tmp_path / "packed.nc")
    with halofs.mount(tmp_path / "packed.nc") as path:
        got = xr.open_dataset(path, engine="halofs")
        assert is_mapped(got.U.values)
        assert got.U.n.dtype == "i2"
        assert_same(got[["U"]], want[["U"]])
        xr.testing.assert_equal(got.name, want.name)


POINTS = {"time": xr.DataArray([1, 2, 1], dims="p"), "lon": xr.DataArray([3, 0, 9], dims="p")}
LAZY = {
    "slices": lambda ds: ds.isel(time=slice(1, None), lat=slice(None, None, -1)).isel(time=2),
    "lists": lambda ds: ds.isel(time=[4, 1], lon=[0, 1, 7]).sel(lat=slice(31, 35)),
    "fillna": lambda ds: ds.fillna(0),
    "where": lambda ds: ds.where((ds.lat > 32) & (ds.U < 1)),
    "arithmetic": lambda ds: (ds * np.cos(ds.lat) + ds.elevation).astype("f4"),
    "axes": lambda ds: ds.expand_dims(depth=[0.0]).transpose("lon", ...).rename(lon="x").copy(),
}


def numbers(dataset):
    return dataset[["U", "packed", "count", "time_last", "elevation"]]


@pytest.mark.parametrize("operation", LAZY.values(), ids=LAZY)
def test_selections_and_cellwise_operations_read_nothing(store, operation):
    want = operation(numbers(xr.load_dataset(store, engine="zarr")))
    with halofs.mount(store) as path:
        got = operation(numbers(xr.open_dataset(path, engine="halofs", drop_variables="seen")))
        repr(got), repr(got.U), got._repr_html_()
        got = pickle.loads(pickle.dumps(got))
        chunked = got.chunk()
        assert decoded(path) == 0
        assert_same(chunked.compute(), want)
        assert_same(got, want)


EAGER = {
    "points": lambda ds: ds.isel(POINTS),
    "mean": lambda ds: ds.mean("time"),
    "rolling": lambda ds: ds.rolling(lat=3).max(),
    "groups": lambda ds: ds.groupby(ds.lat > 33).sum(),
    "interp": lambda ds: ds.interp(lon=[2.5]),
    "interp at points": lambda ds: ds.elevation.interp(lat=("p", [30.5, 36.1]), lon=("p", [7.5, 0.2])),
    "stack": lambda ds: xr.concat([ds, ds.shift(lat=1)], "member").stack(cell=["lat", "lon"]).diff("time"),
    "weighted": lambda ds: ds.weighted(ds.lat).mean("lat").quantile(0.5, "lon").cumsum("time"),
}


@pytest.mark.parametrize("operation", EAGER.values(), ids=EAGER)
def test_other_operations_give_what_numpy_gives(store, operation):
    got, want = (operation(numbers(xr.open_dataset(store, engine=engine))) for engine in ("halofs", "zarr"))
    xr.testing.assert_allclose(got, want)


def test_loads_assigns_and_writes_as_other_engines_do(store, tmp_path):
    want = numbers(xr.load_dataset(store, engine="zarr"))
    loaded = xr.load_dataset(store, engine="halofs")
    assert {(type(v), type(v.data)) for v in loaded.data_vars.variables.values()} == {(xr.Variable, np.ndarray)}
    with xr.open_dataset(store, engine="halofs") as dataset:
        assert type(dataset.U[1].fillna(0).load().data) is np.ndarray
    numbers(dataset).to_netcdf(tmp_path / "copy.nc")
    numbers(dataset).to_zarr(tmp_path / "copy.zarr", zarr_format=dataset.encoding.get("zarr_format", 2))
    for name in ("copy.nc", "copy.zarr"):
        xr.testing.assert_equal(xr.load_dataset(tmp_path / name), want)
    got = numbers(xr.open_dataset(store, engine="halofs"))
    for each in (got, want):
        each.U.values[0, 1] = 4
        each.packed[2, :, 3] = 5
        each["count"] += 1
    assert_same(got, want)


def test_chunks_gives_dask_arrays_on_the_sources_chunks(store):
    got, want = xr.open_dataset(store, engine="halofs", chunks={}), xr.open_zarr(store)
    assert got.U.chunks == want.U.chunks == ((1,) * 6, (4, 4), (5, 5))
    assert type(got.U.data.blocks[0, 0, 0].compute()) is np.ndarray
    xr.testing.assert_allclose(numbers(got).mean("time").compute(), numbers(want).mean("time").compute())
    assert_same(got.compute(), want.compute())


def test_a_damaged_chunk_is_an_exception(tmp_path):
    source = xr.Dataset({"U": (DIMS, np.ones((3, 4, 5)))})
    source.to_zarr(tmp_path / "damaged.zarr", zarr_format=2, encoding={"U": {"chunks": (1, 4, 5)}})
    (tmp_path / "damaged.zarr/U/1.0.0").write_bytes(b"not a chunk")
    with halofs.mount(tmp_path / "damaged.zarr") as path:
        u = xr.open_dataset(path, engine="halofs").U
        for read in (lambda: u[1].values, u.mean, u.load):
            with pytest.raises(halofs.HalofsError, match=r"1\.0\.0"):
                read()


@pytest.fixture
def foreign(monkeypatch):
    """Make every mount another user's."""
    join = halofs._server.Server.of_mount
    monkeypatch.setattr(halofs._server.Server, "of_mount", lambda mountpoint, address: join(mountpoint, "none"))


def test_reads_the_files_of_a_mount_whose_socket_is_out_of_reach(store, foreign):
    want = xr.load_dataset(store, engine="zarr")
    with halofs.mount(store) as path:
        got = xr.open_dataset(path, engine="halofs")
        assert is_mapped(got.U.values)
        assert len(pickle.dumps(got.packed.fillna(0).variable)) < 2000
        assert_same(got, want)
        np.testing.assert_array_equal(halofs.open(path)["packed"][2], want.packed[2])


def test_gives_no_fill_values_once_a_mount_has_gone(store, request):
    want = xr.load_dataset(store, engine="zarr", mask_and_scale=False)
    with halofs.mount(store) as path:
        own = xr.open_dataset(path, engine="halofs", mask_and_scale=False)
    assert_same(own, want)

    request.getfixturevalue("foreign")
    with halofs.mount(store) as path:
        other = xr.open_dataset(path, engine="halofs", mask_and_scale=False)
    with pytest.raises((halofs.HalofsError, OSError)):
        other.packed.load()
