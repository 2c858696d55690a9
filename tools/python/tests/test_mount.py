import contextlib
import gc
import json
import os
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import halofs

VALUES = np.arange(4 * 100 * 100, dtype="f4").reshape(4, 100, 100)


@pytest.fixture
def store(tmp_path):
    source = xr.Dataset(
        dict.fromkeys("UVW", (("time", "y", "x"), VALUES)), coords={"time": xr.date_range("2021-03-01", periods=4)}
    )
    path = tmp_path / "-an ocean.zarr"
    source.to_zarr(path, zarr_format=2, encoding={name: {"chunks": (1, 100, 100)} for name in "UVW"})
    return path


def eventually(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def server_of(path):
    return Path("/proc", str(json.loads((path / "stats.json").read_text())["pid"]))


def test_options_are_flags(store, monkeypatch):
    monkeypatch.chdir(store.parent)
    options = {
        "vars": ["U", "V"],
        "isel": {"y": "2:5", "x": slice(7)},
        "memory": 50_000_000,
        "allow_other": False,
        "group": None,
    }
    with halofs.mount(store.name, **options) as path:
        assert [name for name in "UVW" if (path / f"time/{name}.npy").exists()] == ["U", "V"]
        np.testing.assert_array_equal(np.load(path / "time/V.npy"), VALUES[:, 2:5, :7])


def test_a_selection_takes_xarrays_own_scalars(store):
    times = xr.open_zarr(store).time
    for wanted, levels in [(slice(times[1], times.max()), slice(1, 4)), (times[2], slice(2, 3))]:
        with halofs.mount(store, sel={"time": wanted}) as path:
            np.testing.assert_array_equal(np.load(path / "time/U.npy"), VALUES[levels])


def test_an_exception_unmounts(store):
    with pytest.raises(KeyError), halofs.mount(store) as path:
        server = server_of(path)
        raise KeyError
    assert not path.exists()
    eventually(lambda: not server.exists())


def test_a_given_mountpoint_stays(store, tmp_path):
    with halofs.mount(store, tmp_path / "mnt") as path:
        assert path == tmp_path / "mnt" and os.path.ismount(path)
    assert list(path.iterdir()) == []


def test_a_memory_map_outlives_the_block(store):
    with halofs.mount(store) as path:
        server = server_of(path)
        cells = np.load(path / "time/U.npy", mmap_mode="r")
    assert not path.exists()
    np.testing.assert_array_equal(cells, VALUES)
    del cells
    eventually(lambda: not server.exists())


def test_a_killed_caller_leaves_no_mount(store):
    script = (
        "import halofs, os, sys\nwith halofs.mount(sys.argv[1]) as p: print(p, flush=True); os.kill(os.getpid(), 9)"
    )
    caller = subprocess.run([sys.executable, "-c", script, store], stdout=subprocess.PIPE, text=True, timeout=120)
    assert caller.returncode == -signal.SIGKILL
    eventually(lambda: not os.path.lexists(caller.stdout.strip()))


def test_failures_have_the_commands_message(store, caplog, monkeypatch):
    with pytest.raises(halofs.HalofsError, match="absent.zarr"), halofs.mount("absent.zarr"):
        pass
    with pytest.raises(halofs.HalofsError, match="^unknown flag: --memroy"), halofs.mount(store, memroy="1G"):
        pass

    (store / "U/1.0.0").write_bytes(b"cut")
    with halofs.mount(store) as path, pytest.raises(OSError):
        (path / "halo/0/U/1.0.0.npy").read_bytes()
    eventually(lambda: "1.0.0" in caplog.text)

    monkeypatch.setenv("PATH", "/absent")
    with pytest.raises(halofs.HalofsError, match="HALOFS_COMMAND"), halofs.mount(store):
        pass


def test_a_mount_needs_no_block(store):
    mounted = halofs.mount(store)
    server, path = server_of(mounted), mounted.path
    assert pickle.loads(pickle.dumps(mounted)) == Path(mounted) == Path(f"{mounted}") == path
    np.testing.assert_array_equal(xr.open_dataset(mounted / "time/series.nc").U.load(), VALUES)
    gc.collect()
    mounted.unmount()
    mounted.unmount()
    assert not path.exists()
    eventually(lambda: not server.exists())


def test_a_cell_that_runs_again_replaces_its_mount(store, tmp_path):
    path = halofs.mount(store, tmp_path / "mnt").path
    gc.collect()
    first = xr.open_zarr(path / "time/series.zarr", chunks=None)
    with halofs.mount(store, path, isel={"time": slice(2, None)}):
        for level in 0, 3:
            with pytest.raises(OSError):
                first.U[level].load()
        np.testing.assert_array_equal(xr.open_zarr(path / "time/series.zarr").U, VALUES[2:])
        with pytest.raises(halofs.HalofsError, match="already a halofs mount"):
            halofs.mount(store, path)


def test_a_forked_child_leaves_the_mount_alone(store):
    script = """if True:
        import halofs, os, sys
        with halofs.mount(sys.argv[1]) as path:
            if os.fork() == 0:
                sys.exit()
            os.wait()
            assert os.path.ismount(path)
    """
    subprocess.run([sys.executable, "-c", script, store], check=True, timeout=120)


@pytest.mark.parametrize("named", [False, True])
def test_a_lazy_dataset_raises_after_the_block(store, tmp_path, named):
    with halofs.mount(store, tmp_path / "mnt" if named else None) as path:
        server = server_of(path)
        lazy = xr.open_zarr(path / "time/series.zarr")
    assert not os.path.ismount(path)
    eventually(lambda: not server.exists())
    with pytest.raises(OSError):
        lazy.U.sum().compute()


def test_the_engine_gives_stored_values_or_raises_after_the_block(store, tmp_path):
    packing = {"dtype": "i4", "scale_factor": 0.5, "_FillValue": -1, "chunks": (1, 100, 100)}
    xr.open_zarr(store)[["U"]].to_zarr(tmp_path / "packed.zarr", zarr_format=2, encoding={"U": packing})
    with halofs.mount(tmp_path / "packed.zarr") as path:
        server = server_of(path)
        stored = xr.open_dataset(path, engine="halofs", mask_and_scale=False)
    with contextlib.suppress(OSError):
        np.testing.assert_array_equal(stored.U[1], 2 * VALUES[1])
    del stored
    gc.collect()
    eventually(lambda: not server.exists())


def test_dask_workers_raise_after_the_block(store):
    distributed = pytest.importorskip("distributed")
    with distributed.Client(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        with halofs.mount(store) as path:
            server = server_of(path)
            lazy = xr.open_zarr(path / "time/series.zarr")
        eventually(lambda: not server.exists())
        with pytest.raises(OSError):
            lazy.U.sum().compute()


def test_mounts_in_a_loop_leave_one_process_and_then_nothing(store, tmp_path):
    script = """if True:
        import halofs, json, os, pytest, sys, time, zarr
        from pathlib import Path
        arrays, watchdogs = [], []
        for _ in range(5):
            with halofs.mount(sys.argv[1]) as path:
                arrays.append(zarr.open_array(path / "time/series.zarr/U", mode="r"))
                server = Path("/proc", str(json.loads((path / "stats.json").read_text())["pid"]))
                watchdog = "".join(file.read_text() for file in server.glob("task/*/children")).strip()
            watchdogs.append(f"/proc/{watchdog}/exe")
            while server.exists() or not os.readlink(path / "time").startswith(watchdogs[0][:-3]):
                time.sleep(0.01)
        while sum(map(os.path.exists, watchdogs)) > 1:
            time.sleep(0.01)
        for array in arrays:
            pytest.raises(OSError, array.__getitem__, 1)
    """
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    subprocess.run(
        [sys.executable, "-c", script, store], env={**os.environ, "TMPDIR": temporary}, check=True, timeout=60
    )
    eventually(lambda: not os.listdir(temporary))
