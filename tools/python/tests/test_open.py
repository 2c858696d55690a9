import copy
import gc
import multiprocessing
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_array_equal

import halofs

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")
DIMS = ("time", "depth", "lat", "lon")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    values = np.random.default_rng(0).normal(size=(7, 3, 11, 13))
    values[:, :, 2, 3:6] = np.nan
    source = xr.Dataset(
        {
            "U": (DIMS, values.astype("f4"), {"units": "m s-1"}),
            "packed": (DIMS, values),
            "time_last": (DIMS[::-1], values.T),
            "wet": (DIMS[2:], values[0, 0] > 0),
            "scalar": 2.5,
        },
        coords={
            "time": xr.date_range("2021-03-01", periods=7, freq="h"),
            "lat": np.arange(11.0),
            "lon": np.arange(13.0),
        },
    )
    encoding = {
        "U": {"chunks": (1, 1, 4, 5)},
        "packed": {"dtype": "i2", "scale_factor": 0.001, "_FillValue": -32768, "chunks": (3, 2, 11, 4)},
        "time_last": {"chunks": (5, 4, 2, 3)},
    }
    path = tmp_path_factory.mktemp("open") / "ocean.zarr"
    source.to_zarr(path, zarr_format=2, encoding=encoding)
    return path


@pytest.fixture(scope="module")
def want(store):
    return {name: variable.values for name, variable in xr.open_zarr(store, chunks=None).items()}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Levels that are worth lending, in all more than one request holds."""
    values = np.arange(36 * 500 * 500, dtype="i4").reshape(36, 500, 500)
    path = tmp_path_factory.mktemp("open") / "large.zarr"
    source = xr.Dataset({"n": (("time", "y", "x"), values)}, {"time": xr.date_range("2021", periods=36)})
    source.to_zarr(path, zarr_format=2, encoding={"n": {"chunks": (12, 250, 250)}})
    return path, values


def same(got, want):
    assert type(got) is type(want)
    assert_array_equal(got, want, strict=True)


def random_key(rng, shape):
    points = [(), (1,), (4,), (2, 1), (1, 4), (2, 4)]
    key, d = [], 0
    while d < len(shape) and rng.random() < 0.92:
        n, kind = shape[d], rng.integers(9)
        if kind == 0:
            key.append(None)
            continue
        if kind == 1 and not any(item is ... for item in key):
            key.append(...)
            d += rng.integers(len(shape) - d + 1)
            continue
        if kind == 2:
            key.append(int(rng.integers(-n - (rng.random() < 0.1), n + 1 - (rng.random() < 0.9))))
        elif kind in (3, 4):
            key.append(rng.integers(-n, max(n, 1) + (rng.random() < 0.1), points[rng.integers(len(points))]))
        elif kind == 5:
            key.append(rng.random(shape[d : d + rng.integers(3)]) < 0.5)
            d += key[-1].ndim - 1
        else:
            ends = [None if rng.random() < 0.4 else int(rng.integers(-n - 2, n + 2)) for _ in range(2)]
            key.append(slice(*ends, [None, None, 1, -1, 2, -3][rng.integers(6)]))
        d += 1
    return tuple(key)


def check_random_keys(array, want, count):
    rng = np.random.default_rng(1)
    for _ in range(count):
        key = random_key(rng, want.shape)
        try:
            expected = want[key]
        except IndexError:
            try:
                assert array[key].size == 0, key  # NumPy checks some of the indices that select nothing.
            except IndexError:
                continue
        else:
            got = array[key]
            same(np.asarray(got) if isinstance(got, halofs.Array) else got, expected)


@pytest.mark.parametrize("name", ["U", "packed", "time_last", "wet", "scalar"])
def test_indexes_as_numpy_does(store, want, name):
    array = halofs.open(store)[name]
    assert (array.shape, array.dtype) == (want[name].shape, want[name].dtype)
    check_random_keys(array, want[name], 600)


def in_place(u, v):
    u = u.copy()
    u *= -1
    u += v
    return u


MASK = np.arange(13) % 3 == 0
OPERATIONS = {
    "fillna": lambda u, v: np.where(np.isnan(u), 0, u),
    "arithmetic": lambda u, v: np.hypot(u, v) * 2 - 1 / (1 + abs(u)),
    "astype": lambda u, v: (u > 0).astype("i2") + np.nan_to_num(v).astype("f4").clip(-1, 1),
    "constant": lambda u, v: np.where(MASK, u, np.arange(11.0)[:, None]),
    "in place": in_place,
    "axes": lambda u, v: np.moveaxis(u.T, 0, 2)[:, None].swapaxes(1, 3),
    "broadcast": lambda u, v: np.broadcast_to(np.expand_dims(u, 1), (7, 2, 3, 11, 13)) + v[:, None][None].squeeze(0),
    "filled": lambda u, v: np.full_like(u, 3, dtype="i1") * np.ones_like(v),
}


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_cellwise_operations_wait_until_indexed(store, want, operation):
    source = halofs.open(store)
    lazy = operation(source["U"], source["packed"])
    assert isinstance(lazy, halofs.Array)
    assert source.stats()["chunks_decoded"] == 0
    check_random_keys(pickle.loads(pickle.dumps(lazy)), operation(want["U"], want["packed"]), 150)


def test_other_operations_read_and_no_change_is_lost(store, want):
    u, expected = halofs.open(store)["U"], want["U"].copy()
    same(np.nanmean(u, axis=2), np.nanmean(expected, axis=2))
    same(u.fillna(0).sum(), np.nan_to_num(expected).sum())
    same(np.concatenate([u, u]), np.concatenate([expected, expected]))
    assert u.flat[7] == expected.flat[7] and expected.flat[7] in u and 99 not in u
    with pytest.raises(ValueError, match="read-only"):
        u.fill(0)
    with pytest.raises(TypeError):
        u *= 1j

    weights = np.ones(13, "f4")
    before = u * weights
    weights[:] = 0
    u[0, 0] = 5
    same(before[...], expected)
    expected[0, 0] = 5
    same(copy.deepcopy(u)[...], expected)

    total = before * 0
    for _ in range(500):
        total = total + (before > 0)
    same(total[1, 1, 5], np.float32(500) * (expected[1, 1, 5] > 0))


def test_decodes_only_the_chunks_under_a_selection(store):
    source = halofs.open(store, prefetch=0)
    source["U"].fillna(0)[[1, 1, 2], 0, [0, 10, 0], [0, 12, 1]]
    assert source.stats()["chunks_decoded"] == 3
    source["U"][5, 1, 3:5, ::12]
    assert source.stats()["chunks_decoded"] == 3 + 4


def test_selections_move_the_clock_and_tiles_release_their_chunks(tmp_path):
    group = zarr.open_group(tmp_path / "hollow.zarr", mode="w", zarr_format=2)
    hollow = group.create_array("n", shape=(80, 1024, 1024), chunks=(1, 512, 1024), dtype="f4")
    hollow.attrs["_ARRAY_DIMENSIONS"] = ["time", "y", "x"]
    for direction in (1, -1):
        source = halofs.open(tmp_path / "hollow.zarr", time_dim="time")
        for level in range(79)[::direction]:
            source["n"][level : level + 2, [1, 2], [3, 4]]
        assert source.stats()["chunks_decoded"] == 80
        assert source.stats()["peak_resident_bytes"] <= 8 * (2 << 20)
    for step in ((range(300), range(300)), (slice(20), slice(20))):
        source = halofs.open(tmp_path / "hollow.zarr", time_dim="time", isel="time=0:30")
        for level in range(30):
            source["n"][(level, *step)]
        assert source.stats()["peak_resident_bytes"] <= 8 * (2 << 20)
    source = halofs.open(tmp_path / "hollow.zarr")
    assert all(tile.values.shape == (1, 513, 1024) for tile in source.plan("n"))
    assert source.stats()["chunks_decoded"] == 160
    assert source.stats()["peak_resident_bytes"] <= 8 * (2 << 20)


def test_selections_larger_than_the_shared_memory_or_the_budget(large):
    path, values = large
    n = halofs.open(path, memory="5MiB")["n"]
    same(n[:], values)
    same((n + 1)[:, ::-1], values[:, ::-1] + 1)
    rows, columns = np.random.default_rng(0).integers(500, size=(2, 400_000))
    same(n[11:13, rows, columns], values[11:13, rows, columns])
    for level in range(35):
        same(n[level : level + 2, rows[:50], columns[:50]], values[level : level + 2, rows[:50], columns[:50]])


def test_arrays_that_are_kept_stay_right(large):
    path, values = large
    source = halofs.open(path)
    kept = [source["n"][level][10:] for level in range(36)]
    kept[0] += 1
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda level: (source["n"][level % 36] == values[level % 36]).all(), range(100)))
    pid = source.stats()["pid"]
    source.close()
    await_end(pid)
    kept[0] -= 1
    same(np.array(kept), values[:, 10:])


def test_a_fork_reads_and_shares_no_array(large):
    path, values = large
    n = halofs.open(path)["n"]
    dropped, changed = n[1], n[2]
    ready, go = os.pipe()
    if (child := os.fork()) == 0:
        status = 1
        try:
            os.read(ready, 1)
            changed[:] = 0
            status = int(not all((n[t] == values[t]).all() for t in range(36)) or (dropped != values[1]).any())
        finally:
            os._exit(status)
    del dropped
    others = [n[t] for t in range(3, 9)]
    os.write(go, b"x")
    for t in range(36):
        same(n[t, 5], values[t, 5])
    assert os.waitpid(child, 0)[1] == 0
    same(changed, values[2])
    same(np.array(others), values[3:9])


def read_level(source, array):
    return array[3, 0], source.stats()["pid"]


def test_pickles_by_address(store, want):
    source = halofs.open(store)
    assert len(pickle.dumps(source["U"])) < 1000
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        level, pid = pool.apply(read_level, (source, source["U"] * 2))
    same(level, want["U"][3, 0] * 2)
    assert pid == source.stats()["pid"]


def test_a_pickle_starts_its_own_server_with_the_same_flags(store, want, tmp_path, monkeypatch):
    shutil.copytree(store, tmp_path / "copy.zarr")
    monkeypatch.chdir(tmp_path)
    with halofs.mount("copy.zarr", isel={"lat": slice(2, 6)}, fill_missing=7, halo=2) as mountpoint:
        source = halofs.open(mountpoint)
        pickled, pid = pickle.dumps(source["U"]), source.stats()["pid"]
        del source
    await_end(pid)
    monkeypatch.chdir("/")
    script = "import pickle, sys; sys.stdout.buffer.write(pickle.loads(sys.stdin.buffer.read())[:].tobytes())"
    done = subprocess.run([sys.executable, "-c", script], input=pickled, capture_output=True, timeout=100)
    assert done.stdout == np.nan_to_num(want["U"][:, :, 2:6], nan=7).tobytes(), done.stderr

    shutil.rmtree(tmp_path / "copy.zarr" / "wet")
    (tmp_path / "copy.zarr" / ".zmetadata").unlink()
    with pytest.raises(halofs.HalofsError, match="has changed"):
        pickle.loads(pickled)[0]


def await_end(pid):
    gc.collect()
    deadline = time.monotonic() + 30
    while os.path.exists(f"/proc/{pid}/exe"):
        assert time.monotonic() < deadline, "the server is still running"
        time.sleep(0.01)


def test_the_server_ends_with_its_last_user(store, want):
    script = "import halofs, sys; s = halofs.open(sys.argv[1]); print(s.stats()['pid'], flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script, store], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as user:
        pid = int(user.stdout.readline())
        user.kill()
    await_end(pid)

    with halofs.open(store) as source:
        u, pid = source["U"], source.stats()["pid"]
    await_end(pid)
    same(u[1], want["U"][1])

    os.kill(source.stats()["pid"], signal.SIGKILL)
    for _ in range(3):
        with pytest.raises(halofs.HalofsError, match="ended"):
            u[1]


def test_a_mount_and_its_socket_share_one_decode(store, want):
    with halofs.mount(store, prefetch=0) as mountpoint:
        source = halofs.open(mountpoint)
        same(source["wet"][:], want["wet"])
        same(np.load(Path(mountpoint, "halo/0/wet/0.0.npy")), want["wet"])
        assert source.stats()["chunks_decoded"] == 1
        with pytest.raises(ValueError, match="give memory to its mount"):
            halofs.open(mountpoint, memory="1GiB")
    same(source["U"][2], want["U"][2])


def test_failures_are_exceptions_that_name_their_cause(store, want, tmp_path):
    damaged = shutil.copytree(store, tmp_path / "damaged.zarr")
    (damaged / "U" / "4.1.0.2").write_bytes(b"not a chunk")
    source = halofs.open(damaged)
    for key in (4, ([4, 4], 1, 0, [0, 12])):
        with pytest.raises(halofs.HalofsError, match=r"U.*4\.1\.0\.2"):
            source["U"][key]
    same(source["U"][4, 0], want["U"][4, 0])
    assert source.stats()["read_errors"] == 2

    assert "nothing" not in source
    with pytest.raises(KeyError, match="packed"):
        source["paked"]
    with pytest.raises(halofs.HalofsError, match="absent.zarr"):
        halofs.open(tmp_path / "absent.zarr")
    with pytest.raises(halofs.HalofsError, match="option time_dimm"):
        halofs.open(store, time_dimm="t")
    with pytest.raises(halofs.HalofsError, match="^option fill_missing gives"):
        halofs.open(store, values="stored", fill_missing=0)
