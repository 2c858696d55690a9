"""Holds sweeps with programs to whole-array oracles: sweep_programs.py HALOFS CHECK, in an empty working directory."""

import os
import sys
from pathlib import Path

import numpy as np
import rasterio
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from sweeps import RANDOM, main, run, said


def source(shape=(96, 80), chunks=(32, 20)):
    cells = RANDOM.random(shape).astype("f4")
    dims = ("time", "y", "x")[-len(shape) :]
    xr.Dataset({"z": (dims, cells)}).to_zarr("in.zarr", mode="w", zarr_format=2, encoding={"z": {"chunks": chunks}})
    return cells


def script(expression, head="from scipy import ndimage"):
    lines = [
        "import sys",
        "import numpy as np",
        head,
        "a = np.load(sys.argv[1])",
        f"np.save(sys.argv[2], {expression})",
    ]
    Path("f.py").write_text("\n".join(lines))
    return "--", sys.executable, "-B", "f.py", "{in.npy}", "{out.npy}"


def result(path, name="z"):
    return xr.open_zarr(path, chunks=None, decode_times=False)[name]


def stored_text(path):
    return b"".join(file.read_bytes() for file in Path(path).rglob("*") if file.is_file())


def reach():
    cells = source(chunks=(48, 40))
    assert "reaches 8 rings" in said(0, "in.zarr", "smooth", *script("ndimage.gaussian_filter(a, 2)"))
    assert_array_equal(result("smooth"), ndimage.gaussian_filter(cells, 2))

    anomaly = script("a - a.mean()", head="")
    assert "give --halo" in said(1, "in.zarr", "anomaly", *anomaly) and not Path("anomaly").exists()
    assert "reaches" not in said(0, "in.zarr", "anomaly", "--halo=0", "--chunks=y=48", *anomaly)
    assert_array_equal(result("anomaly")[:48, :40], cells[:48, :40] - cells[:48, :40].mean())

    lines = said(1, "in.zarr", "broken", *script("a[0, 0, 0]", head="")).splitlines()
    assert lines[0].endswith("failed (exit status 1):") and lines[1].startswith("Traceback"), lines
    assert lines[2].startswith('  File "') and lines[-1].startswith("IndexError"), lines

    # CDO knows that the globe is round, and searches it by distance.
    run("cdo", "-s", "-f", "nc", "-topo,r72x36", "topo.nc")
    for operators, chunks in [("-smooth9 -smooth9", "lat=12,lon=24"), ("-smooth,radius=12deg", "lat=36")]:
        run("cdo", "-s", "-O", *operators.split(), "topo.nc", "whole.nc")
        said(
            0,
            "topo.nc",
            "cdo",
            "--overwrite",
            "--chunks",
            chunks,
            "--",
            "cdo",
            *operators.split(),
            "{in.nc}",
            "{out.nc}",
        )
        assert_allclose(result("cdo", "topo"), xr.open_dataset("whole.nc").topo, rtol=1e-6, atol=1e-3)


def edits():
    cells = source(chunks=(24, 80))
    Path("factor.py").write_text("FACTOR = 2")
    program = (*script("a * FACTOR", head="from factor import FACTOR"), "token=hunter2")
    start = "in.zarr", "out", "--halo=0", "--chunks=y=24"
    said(0, *start, "--part=0/4", *program)
    assert b"hunter2" not in stored_text("out") and b"f.py" not in stored_text("out")

    os.utime("f.py", (0, 0))
    said(0, *start, "--part=1/4", *program)
    Path("factor.py").write_text("FACTOR = 3")
    for name, words in [("factor.py", program), ("factor.py", (*program[:-1], "token=hunter3"))]:
        message = said(1, *start, *words)
        assert f"{name} has changed" in message and "--resume" in message and "--overwrite" in message, message
    said(0, *start, "--resume", "--part=2/4", *program)
    assert "the command line has changed" in said(1, *start, *program, "-v")
    said(0, *start, *program)
    assert_array_equal(result("out"), cells * np.repeat([2, 3], 48)[:, None].astype("f4"))
    assert b"hunter2" not in stored_text("out") and "complete already" in said(0, *start, *program)

    script("a * FACTOR * 2", head="from factor import FACTOR")
    assert "f.py has changed" in said(1, *start, *program)
    said(0, *start, "--overwrite", *program)
    assert_array_equal(result("out"), cells * 6)

    # This one is edited while the sweep runs. The file that it appends to is no part of it.
    Path("calls").write_text("earlier\n")
    Path("job.sh").write_text(
        'cp "$1" "$2"; echo $HALOFS_TILE >> "$3"; [ $HALOFS_TILE != 2.0 ] || echo "#" >> job.sh\n'
    )
    message = said(1, *start, "--overwrite", "--workers=1", "--", "sh", "job.sh", "{in.npy}", "{out.npy}", "calls")
    assert "tile 2.0: job.sh has changed" in message and sorted(os.listdir("out/z")) == ["0.0", "1.0"], message


def version1():
    """In out/ is what commit b447c6e wrote for some parts of these sweeps, with /data for its folder."""
    run("tar", "-xzf", Path(__file__).parent / "unfinished-v1-programs.tar.gz")
    for path in [*Path("out").glob("*/.halofs-sweep/state.json"), *Path("out/done").glob(".z*")]:
        path.write_text(path.read_text().replace("/data", os.getcwd()))
    z = xr.open_dataset("terrain.nc", decode_times=False).z.values

    def finish(name, *flags, variable="z", status=0):
        done = {path: path.stat().st_mtime for path in Path("out", name, variable).glob("*")}
        message = said(status, "terrain.nc", f"out/{name}", "--var", variable, *flags)
        assert all(path.stat().st_mtime == time for path, time in done.items())
        return message

    for variable, spread in {"after": "hours", "upper": "hours", "cdo": None}.items():
        for kernel, units in {"std": spread, "maxdiff": spread, "sum": None}.items():
            finish(f"{variable}-{kernel}", "--kernel", kernel, variable=variable)
            assert result(f"out/{variable}-{kernel}", variable).attrs.get("units") == units
        assert_array_equal(
            result(f"out/{variable}-sum", variable), ndimage.convolve(z, np.ones((3, 3)), mode="constant")
        )

    assert "is complete" in finish("subset", "--isel=y=1:26", "--kernel=max", "--part=1/3")
    assert_array_equal(result("out/subset"), ndimage.maximum_filter(z[1:], 3))
    for name in ("max.tif", "prepared"):
        finish(name, "--kernel=max")
        assert_array_equal(result(f"out/{name}"), ndimage.maximum_filter(z, 3))
        assert result(f"out/{name}").encoding["chunks"] == (2, 2)

    copy = "--", "sh", "-c", 'echo $HALOFS_TILE >> tiles.log; cp "$0" "$1"', "{in.npy}", "{out.npy}"
    message = finish("copy", *copy, "token=another", status=1)
    assert "the command line has changed" in message and "hunter2" not in message
    assert "is complete" in finish("copy", "--part=0/2", *copy, "token=hunter2")
    assert {f"{y}.{x}" for y in range(6) for x in range(12)} <= set(Path("tiles.log").read_text().split())
    assert_array_equal(result("out/copy"), z)
    assert b"hunter2" not in stored_text("out/copy")
    assert "complete already" in finish("copy", *copy, "token=hunter2")

    quarters = "--chunks=y=13,x=12", "--"
    assert "complete already" in finish("done", *quarters, "cp", "{in.npy}", "{out.npy}")
    finish("slope", *quarters, "gdaldem", "slope", "-q", "{in.tif}", "{out.tif}")
    run("gdaldem", "slope", "-q", 'NETCDF:"terrain.nc":z', "slope.tif")
    with rasterio.open("slope.tif") as whole:
        assert_allclose(result("out/slope"), whole.read(1, masked=True).filled(np.nan)[::-1], rtol=1e-6)
    twice = *quarters, "cdo", "-s", "smooth9", "-smooth9", "{in.nc}", "{out.nc}"
    assert "give --halo 1 to finish it as it is" in finish("wide", *twice, status=1)
    assert "is complete" in finish("wide", "--halo=1", *twice)


main(globals())
