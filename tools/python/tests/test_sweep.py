import functools
import math
import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import healpy
import netCDF4
import numpy as np
import pytest
import rasterio
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, special

import halofs
from halofs import HalofsError

RANDOM = np.random.default_rng(1)
Z = RANDOM.random((96, 120))
U, V = RANDOM.random((2, 6, 40, 72), dtype=np.float32)
LAT, LON = np.linspace(-39, 39, 40), np.arange(72) * 5.0
TILES = {"y": 24, "x": 30}


def save(path, dataset, chunks):
    encoding = {name: {"chunks": chunks[-v.ndim :]} for name, v in dataset.data_vars.items()}
    dataset.to_zarr(path, zarr_format=2, encoding=encoding)
    return path


@pytest.fixture(scope="module")
def terrain(tmp_path_factory):
    place = {"y": 5e6 - 30.0 * np.arange(96), "x": 4e5 + 30.0 * np.arange(120)}
    dataset = xr.Dataset({"z": (("y", "x"), Z, {"units": "m"})}, place)
    return save(tmp_path_factory.mktemp("terrain") / "a terrain.zarr", dataset, (24, 30))


@pytest.fixture(scope="module")
def winds(tmp_path_factory):
    dims = ("time", "lat", "lon")
    coords = {
        "time": np.arange(6).astype("datetime64[D]").astype("datetime64[ns]"),
        "lat": ("lat", LAT, {"units": "degrees_north"}),
        "lon": ("lon", LON, {"units": "degrees_east"}),
    }
    dataset = xr.Dataset({"U": (dims, U), "V": (dims, V), "land": (("lon", "lat"), U[0].T > 0.5)}, coords)
    return save(tmp_path_factory.mktemp("winds") / "winds.zarr", dataset, (1, 20, 18))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.zarr"


def smooth(z):
    return ndimage.gaussian_filter(z, 1.5, truncate=2)


def test_a_function_equals_scipy_in_each_format(terrain, tmp_path, capsys):
    assert_array_equal(xr.open_zarr(halofs.sweep(smooth, terrain, tmp_path / "out.zarr")).z, smooth(Z))
    said = capsys.readouterr().err
    assert "smooth reaches 3 rings" in said and "100% 16/16 chunks" in said

    halofs.sweep(smooth, terrain, tmp_path / "out.nc", halo=3, chunks=TILES, name="s", units="m", quiet=True)
    with xr.open_dataset(tmp_path / "out.nc") as result:
        assert_array_equal(result.s, smooth(Z))
        assert result.s.units == "m" and result.x[0] == 4e5
    with rasterio.open(halofs.sweep(smooth, terrain, tmp_path / "out.tif", quiet=True)) as result:
        assert_array_equal(result.read(1), smooth(Z))
        assert result.xy(0, 0) == (4e5, 5e6)
    assert capsys.readouterr().err == ""


def test_a_name_that_promises_another_format_gets_a_note(terrain, tmp_path, capsys):
    assert halofs.sweep("max", terrain, tmp_path / "out.zarr.zip").is_dir()
    assert "will be a Zarr folder" in capsys.readouterr().err


def test_kernels_and_programs_by_the_same_call(terrain, tmp_path):
    result = halofs.sweep("max", terrain, tmp_path / "max.zarr", disc=2)
    assert_array_equal(xr.open_zarr(result).z, ndimage.maximum_filter(Z, 5))
    weights = [[1, 2, 3], [0, 0, 4], [0, 0, 0]]
    result = halofs.sweep("convolve", terrain, tmp_path / "weighed.zarr", weights=weights, pad="edge")
    assert_allclose(xr.open_zarr(result).z, ndimage.convolve(Z, weights, mode="nearest"))
    result = halofs.sweep(["cp", "{in.npy}", "{out.npy}"], terrain, tmp_path / "copy.zarr", halo=0)
    assert_array_equal(xr.open_zarr(result).z, Z)


def test_several_inputs_broadcast_and_coordinates_pass_the_seam(winds, out):
    def flow(u, v, lat, lon, land):
        curl = np.gradient(v, lon, axis=-1) - np.gradient(u, lat[:, 0], axis=-2)
        speed = xr.DataArray(np.hypot(u, v) * np.cos(np.radians(lat)), attrs={"units": "m s-1"})
        return {"curl": curl, "speed": speed, "calm": (u < 0.5) & ~land}

    result = xr.open_zarr(halofs.sweep(flow, winds, out, var=["U", "V", "lat", "lon", "land"]))
    assert_allclose(result.curl, (np.roll(V, -1, 2) - np.roll(V, 1, 2)) / 10 - np.gradient(U, 2, axis=1), atol=1e-6)
    assert_array_equal(result.speed, np.hypot(U, V) * np.cos(np.radians(LAT))[:, None])
    assert_array_equal(result.calm, (U < 0.5) & (U[0] <= 0.5))
    assert result.speed.units == "m s-1" and "units" not in result.curl.attrs


def test_halos_along_time_and_padding(winds, terrain, tmp_path):
    def rolling(u):
        return ndimage.maximum_filter1d(u, 5, axis=0)

    halofs.sweep(rolling, winds, tmp_path / "rolling.zarr", var="U", halo=0, halo_along={"time": 2})
    assert_array_equal(xr.open_zarr(tmp_path / "rolling.zarr").U, rolling(U))

    def owned_only(z):
        assert z.shape == (28, 34)
        return z[:-4, 2:-2] - z[2:-2, 4:]

    halofs.sweep(owned_only, terrain, tmp_path / "padded.zarr", halo=2, pad="reflect", chunks=TILES)
    padded = np.pad(Z, 2, "reflect")
    assert_array_equal(xr.open_zarr(tmp_path / "padded.zarr").z, padded[:-4, 2:-2] - padded[2:-2, 4:])


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (lambda u: ndimage.maximum_filter(u, 3), {"halo": 1}),
        (lambda u: ndimage.maximum_filter(u, 3), {"halo_along": {"time": 0}}),
        (lambda u: ndimage.maximum_filter(u[0], 3), {}),
    ],
)
def test_levels_are_merged_only_where_that_changes_nothing(winds, out, function, options):
    expected = ndimage.maximum_filter(U, (1, 3, 3), mode=["nearest", "nearest", "wrap"])
    assert_array_equal(xr.open_zarr(halofs.sweep(function, winds, out, var="U", **options)).U, expected)


@pytest.mark.parametrize("chunks", [(1, 10, 12), (1, 5, 6), (4, 5, 6), (96, 5, 6)])
def test_a_function_across_levels_equals_the_whole_array_on_any_chunks(tmp_path, chunks):
    cells = Z.reshape(96, 10, 12)
    source = save(tmp_path / "days.zarr", xr.Dataset({"z": (("time", "y", "x"), cells)}), chunks)
    for size in [(3, 1, 1), (5, 3, 3)]:
        median = functools.partial(ndimage.median_filter, size=size)
        assert_array_equal(xr.open_zarr(halofs.sweep(median, source, tmp_path / f"{size[0]}.zarr")).z, median(cells))
    if chunks[0] < 96:
        with pytest.raises(HalofsError, match="mixes the levels of time.*option halo_along"):
            halofs.sweep(lambda z: z - z.mean(axis=0), source, tmp_path / "anomaly.zarr")


def test_the_tile_says_where_it_lies(terrain, tmp_path):
    def check(z, tile):
        assert_array_equal(z[tile.local], Z[tile.owned])
        assert tile.values is z and tile.key == f"{tile.owned[0].start // 24}.{tile.owned[1].start // 30}"
        return -z

    class Model:
        def __call__(self, z, scale=1, *, tile):
            return check(z, tile)

    for i, function in enumerate([check, lambda tile, z: check(z, tile), Model(), lambda tile: -tile, np.negative]):
        result = halofs.sweep(function, terrain, tmp_path / f"{i}.zarr", halo=1, chunks=TILES)
        assert_array_equal(xr.open_zarr(result).z, -Z)


def test_neighbours_on_healpix_equal_healpy(tmp_path, out):
    sky = RANDOM.random((3, 12 * 16**2))
    crs = {"grid_mapping_name": "healpix", "healpix_nside": 16, "healpix_order": "nest"}
    dataset = xr.Dataset({"t": (("level", "cell"), sky, {"grid_mapping": "crs"})}, {"crs": ((), 0, crs)})

    def highest(t, tile):
        around = np.where(tile.neighbors >= 0, t[:, tile.neighbors], 0).max(axis=-1)
        return {"highest": around, "lat": tile.lat + 0 * t, "index": np.broadcast_to(tile.axis_index, t.shape)}

    result = xr.open_zarr(halofs.sweep(highest, save(tmp_path / "sky.zarr", dataset, (1, 256)), out))
    cells = np.arange(sky.shape[1])
    neighbors = healpy.get_all_neighbours(16, cells, nest=True)
    assert_array_equal(result.highest, np.where(neighbors >= 0, sky[:, neighbors], 0).max(axis=1))
    assert_allclose(result.lat[2], healpy.pix2ang(16, cells, nest=True, lonlat=True)[1], atol=1e-9)
    assert_array_equal(result["index"][1], cells)


def test_every_kind_of_missing_cell_is_nan(tmp_path):
    counts = (Z * 100).astype("i2")
    variables = {
        "filled": (("y", "x"), counts, {"_FillValue": np.int16(7)}),
        "ranged": (("y", "x"), counts, {"valid_max": np.int16(90)}),
        "plain": (("y", "x"), counts),
    }
    xr.Dataset(variables).to_netcdf(tmp_path / "in.nc")

    def copy(filled, ranged, plain):
        return {"filled": filled, "ranged": ranged, "plain": plain.astype(">i2"), "masked": np.ma.masked_less(plain, 5)}

    result = xr.open_zarr(halofs.sweep(copy, tmp_path / "in.nc", tmp_path / "out.zarr", var=list(variables)))
    assert_array_equal(result.filled, np.where(counts == 7, np.nan, counts))
    assert_array_equal(result.ranged, np.where(counts > 90, np.nan, counts))
    assert_array_equal(result.plain, counts, strict=True)
    assert_array_equal(result.masked, np.where(counts < 5, np.nan, counts))


def test_integers_that_were_never_written_are_nan(tmp_path):
    with netCDF4.Dataset(tmp_path / "in.nc", "w") as file:
        file.createDimension("y", 8), file.createDimension("x", 8)
        file.createVariable("z", "i2", ("y", "x"))[:5] = 10
    with netCDF4.Dataset(tmp_path / "in.nc") as file:
        want = file["z"][:].astype(float).filled(np.nan) / 2
    out = halofs.sweep(lambda z: z.astype(float) / 2, tmp_path / "in.nc", tmp_path / "out.zarr", halo=0, chunks=4)
    assert_array_equal(xr.open_zarr(out).z, want)
    with pytest.raises(halofs.HalofsError, match="but other tiles' is"):
        halofs.sweep(lambda z: z + 1, tmp_path / "in.nc", tmp_path / "mixed.zarr", halo=0, chunks=4)


def test_arguments_are_the_functions_to_change_and_keep(terrain, out):
    kept = []

    def keep(z, tile):
        z *= 2
        kept.append((tile.owned, z[tile.local]))
        return z

    assert_array_equal(xr.open_zarr(halofs.sweep(keep, terrain, out, halo=1, chunks=TILES)).z, 2 * Z)
    assert len(kept) == 16
    for owned, cells in kept:
        assert_array_equal(cells, 2 * Z[owned])


def test_an_exception_keeps_its_traceback_and_the_sweep_resumes(terrain, out, tmp_path):
    keys = []

    def fragile(z, tile):
        keys.append(tile.key)
        if tile.key == "2.1" and not (tmp_path / "mended").exists():
            raise KeyError("no such station")
        return smooth(z)

    with pytest.raises(KeyError, match="no such station") as raised:
        halofs.sweep(fragile, terrain, out, halo=3, chunks=TILES, workers=1)
    assert raised.traceback[-1].name == "fragile"
    assert sys.version_info < (3, 11) or raised.value.__notes__ == ["halofs: tile 2.1: fragile raised KeyError"]
    assert not (out / ".zgroup").exists()

    (tmp_path / "mended").touch()
    halofs.sweep(fragile, terrain, out, halo=3, chunks=TILES)
    assert len(keys) == 17
    assert_array_equal(xr.open_zarr(out).z, smooth(Z))


def test_parts_join_and_an_edited_function_is_refused(terrain, out):
    def add(z, offset=1):
        return z + offset

    sweep = functools.partial(halofs.sweep, source=terrain, out=out, halo=0, chunks=TILES)
    sweep(add, part=(0, 4))
    sweep(add, part="1/4")
    for edited, name in [(lambda z, offset=1: z - offset, "the function"), (lambda z, offset=2: z + offset, "offset")]:
        with pytest.raises(HalofsError, match=f"^{name} has changed.*option resume"):
            sweep(edited)
    sweep(lambda z: z + 2, resume=True)
    assert_array_equal(xr.open_zarr(out).z, np.concatenate([Z[:48] + 1, Z[48:] + 2]))


def through(step):
    return lambda z: step(z)


def sum_of(first, second):
    return lambda z: first(z) + 2 * second(z)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (np.sqrt, np.exp),
        (through(np.sqrt), through(np.exp)),
        (through(np.add.accumulate), through(np.multiply.accumulate)),
        (through(special.erf), through(special.erfc)),
        (through(np.sort), through(np.ma.sort)),
        (sum_of(through(np.sqrt), through(np.exp)), sum_of(through(np.exp), through(np.sqrt))),
        (np.vectorize(math.sin), np.vectorize(math.cos)),
    ],
)
def test_another_function_of_a_library_is_a_change(terrain, out, first, second):
    halofs.sweep(first, terrain, out, halo=0, part=(0, 2))
    with pytest.raises(HalofsError, match="has changed"):
        halofs.sweep(second, terrain, out, halo=0)
    halofs.sweep(first, terrain, out, halo=0)


def test_a_file_that_is_opened_again_is_no_change(terrain, out, tmp_path):
    xr.Dataset({"gain": ("n", [2.0, 3.0])}).to_netcdf(tmp_path / "grid.nc")
    for part in range(2):
        with xr.open_dataset(tmp_path / "grid.nc") as grid:
            halofs.sweep(lambda z, grid=grid: z * grid.gain[1].item(), terrain, out, halo=0, part=(part, 2))
    assert_array_equal(xr.open_zarr(out).z, Z * 3)


SCRIPT = """
    import functools, sys, threading
    import numpy as np
    import halofs, helper

    WEIGHTS, NAMES, LOCK = np.arange(3.0), {"a", "b", "c", "d"}, threading.Lock()
    STATE = {"calls": 0, "gain": 2}
    GRID = halofs.open(sys.argv[1])["x"]

    @functools.lru_cache
    def bias():
        return 3

    class Model:
        power = 1
        def __init__(self):
            self.shift, self.calls = 4, 0
        def __call__(self, z, scale):
            import late
            with LOCK:
                self.calls += 1
                STATE["calls"] += 1
            total = WEIGHTS.sum() + len(NAMES) + bias() + self.shift + helper.extra() + late.MORE + len(GRID)
            return z**self.power * STATE["gain"] * scale + total

    halofs.sweep(functools.partial(Model(), scale=5), sys.argv[1], "out.zarr", halo=0, part=sys.argv[2])
"""


def test_what_counts_as_the_function_in_another_process(terrain, tmp_path):
    files = {
        "script.py": textwrap.dedent(SCRIPT),
        "helper.py": "LEVEL = 6\ndef extra():\n    return LEVEL + 1\n",
        "late.py": "MORE = 7\n",
    }

    def run(part, old="", new=""):
        for name, text in files.items():
            (tmp_path / name).write_text(text.replace(old, new))
        line = [sys.executable, "-B", "script.py", terrain, part]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True).stderr

    assert "opens once" in run("0/2")
    for old, new, name in [
        ("arange(3.0)", "arange(4.0)", "WEIGHTS"),
        ('"gain": 2', '"gain": 3', "STATE['gain']"),
        ("return 3", "return 4", "the function"),
        ("= 4, 0", "= 5, 0", "shift"),
        ("scale=5", "scale=6", "scale"),
        ("LEVEL = 6", "LEVEL = 5", "LEVEL"),
        ("MORE = 7", "MORE = 8", "the function"),
    ]:
        assert f"HalofsError: {name} has changed" in run("1/2", old, new)
    assert "is complete" in run("1/2", "class Model:", "# A comment.\nUNUSED = 1\nclass Model:")
    assert_array_equal(xr.open_zarr(tmp_path / "out.zarr").z, Z * 2 * 5 + 148)


@pytest.mark.parametrize(
    ("function", "options", "error", "message"),
    [
        (lambda z: z - z.mean(), {}, HalofsError, "go on changing.*option halo"),
        (lambda z: None, {}, TypeError, "returned None"),
        (lambda z: (z, z), {}, TypeError, "returned a tuple"),
        (lambda z: z * 1j, {}, TypeError, "returned complex128"),
        (lambda z: {}, {}, HalofsError, "no result"),
        (lambda z: {"../z": z}, {}, HalofsError, r"\.\./z"),
        (lambda z: {".halofs-sweep": z}, {}, HalofsError, "sweep's own state"),
        (smooth, {"sigma": 2}, HalofsError, "option sigma is only for a built-in kernel"),
        (lambda z: {"a": z, "b": z}, {"name": "c"}, HalofsError, "option name cannot"),
        (lambda z: z.T, {"halo": 1, "chunks": TILES, "workers": 1}, HalofsError, r"shape \[31 25\].*\[25 31\]"),
        (lambda z: sys.exit(3), {}, SystemExit, "3"),
        (lambda u, v: u, {}, TypeError, "missing 1 required"),
        (smooth, {"var": "height"}, HalofsError, "height"),
        (smooth, {"hallo": 1}, HalofsError, "hallo"),
        (smooth, {"slurm": 2}, HalofsError, "option part"),
        (3, {}, TypeError, "not int"),
    ],
)
def test_mistakes_are_named(terrain, out, function, options, error, message):
    threads, files = threading.active_count(), len(os.listdir("/proc/self/fd"))
    with pytest.raises(error, match=message):
        halofs.sweep(function, terrain, out, **options)
    assert not (out / ".zgroup").exists() and threading.active_count() == threads
    assert error is not HalofsError or len(os.listdir("/proc/self/fd")) <= files


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_command_ends_with_python(terrain, out, ending):
    script = """
        import signal, sys, time, halofs
        signal.signal(signal.SIGINT, signal.default_int_handler)
        halofs.sweep(lambda z: print(flush=True) or time.sleep(600), *sys.argv[1:], halo=1)
    """
    with subprocess.Popen([sys.executable, "-c", textwrap.dedent(script), terrain, out], stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        [child] = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
        command = os.open(f"/proc/{child}", os.O_RDONLY)
        run.send_signal(ending)
        assert run.wait(timeout=60) == -ending
    for _ in range(600):
        try:
            os.readlink("exe", dir_fd=command)
        except OSError:
            return os.close(command)
        time.sleep(0.1)
    pytest.fail("halofs is still running")
