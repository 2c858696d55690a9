import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from scipy import ndimage

from halofs import HalofsError
from halofs.dask import MountPlugin, mountpoint, sweep

CELLS = np.random.default_rng(1).random((40, 60))


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "a source.zarr"
    xr.Dataset({"z": (("y", "x"), CELLS)}).to_zarr(path, zarr_format=2, encoding={"z": {"chunks": (10, 15)}})
    return path


def test_sweep_equals_scipy_and_overwrites_only_when_told(client, source, tmp_path):
    out = sweep(client, source, tmp_path / "out.zarr", var="z", kernel="max", disc=2)
    np.testing.assert_array_equal(xr.open_zarr(out).z, ndimage.maximum_filter(CELLS, 5, mode="nearest"))
    with pytest.raises(HalofsError, match="other settings"):
        sweep(client, source, out, var="z", kernel="min")
    sweep(client, source, out, var="z", kernel="min", overwrite=True, parts=30)
    np.testing.assert_array_equal(xr.open_zarr(out).z, ndimage.minimum_filter(CELLS, 3, mode="nearest"))


def test_a_function_runs_on_the_workers(client, source, tmp_path):
    def widest(size):
        return lambda z: {"most": ndimage.maximum_filter(z, size), "process": np.full(z.shape, os.getpid())}

    out = sweep(client, source, tmp_path / "out.nc", widest(5), halo=2)
    with xr.open_dataset(out) as result:
        np.testing.assert_array_equal(result.most, ndimage.maximum_filter(CELLS, 5))
        assert set(np.unique(result.process)) <= set(client.run(os.getpid).values())
    with pytest.raises(HalofsError, match="size has changed"):
        sweep(client, source, out, widest(3), halo=2)

    out = sweep(client, source, tmp_path / "found.zarr", lambda z: ndimage.minimum_filter(z, 7))
    np.testing.assert_array_equal(xr.open_zarr(out).z, ndimage.minimum_filter(CELLS, 7))
    with pytest.raises(ZeroDivisionError) as raised:
        sweep(client, source, tmp_path / "failed.zarr", lambda z: 1 // 0, halo=1)
    assert raised.traceback[-1].name == "<lambda>"


def test_sweep_outlives_a_killed_worker(client, source, tmp_path):
    # The first program to reach tile 1.1 names its halofs process and hangs.
    script = """
        echo "$HALOFS_TILE" >> "$3/log"
        if [ "$HALOFS_TILE" = 1.1 ] && mkdir "$3/once"; then
            echo $PPID > "$3/once/pid"; mv "$3/once/pid" "$3/pid"; exec sleep 120
        fi
        cp "$1" "$2"
    """
    workers, killed = set(client.run(os.getpid).values()), []

    def kill_that_worker():
        while not (tmp_path / "pid").exists():
            time.sleep(0.05)
        part = int((tmp_path / "pid").read_text())
        worker = int(Path(f"/proc/{part}/status").read_text().split("PPid:")[1].split()[0])
        assert worker in workers
        for pid in (worker, part):
            os.kill(pid, signal.SIGKILL)
        killed.append(worker)

    threading.Thread(target=kill_that_worker, daemon=True).start()
    command = ["sh", "-c", script, "sh", "{in.npy}", "{out.npy}", tmp_path]
    out = sweep(client, source, tmp_path / "out.zarr", command, var="z", halo=1, chunks={"y": 10}, parts=4)
    assert killed
    np.testing.assert_array_equal(xr.open_zarr(out).z, CELLS)
    tiles = [f"{row}.{column}" for row in range(4) for column in range(4)]
    assert sorted((tmp_path / "log").read_text().split()) == sorted([*tiles, "1.1"])


def test_plugin_mounts_on_every_worker(client, source):
    def read_tile():
        return mountpoint(), np.load(mountpoint() / "halo/1/z/1.1.npy")

    client.wait_for_workers(2, timeout=60)
    client.register_plugin(MountPlugin(source, memory="64MiB"))
    results = [client.submit(read_tile, workers=[w], pure=False).result(timeout=60) for w in client.nthreads()]
    assert len({path for path, _ in results}) == 2
    for _, tile in results:
        np.testing.assert_array_equal(tile, CELLS[9:21, 14:31])
    client.unregister_worker_plugin("halofs")
    assert not any(os.path.ismount(path) for path, _ in results)
