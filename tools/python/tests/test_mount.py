import json
import os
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
