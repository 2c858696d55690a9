"""Holds merged, padded and deep tiles to whole arrays: sweep_halos.py HALOFS CHECK, in an empty working directory."""

import json
import sys
from pathlib import Path

import numpy as np
import rasterio
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from sweeps import HALOFS, RANDOM, main, run, said

DIMS = "time", "y", "x"
WIDTHS = (2, 2), (4, 4), (4, 4)
SCIPY_MODES = {"missing": "constant", "edge": "nearest", "reflect": "mirror"}


def result(path, name="z"):
    return xr.open_zarr(path, chunks=None)[name]


def write():
    """Its three rows are fewer than a halo, so that a mirror is mirrored again."""
    cells = np.random.default_rng(1).integers(1, 99, (5, 3, 11))
    x = 500010 + 20.0 * np.arange(11)
    coords = {
        "time": ("time", np.array([0, 6, 12, 24, 48], "u2"), {"units": "hours since 2021-03-01"}),
        "y": ("y", [90.0, 60, 30], {"units": "m", "axis": "Y"}),
        "x": ("x", x, {"units": "m", "axis": "X", "bounds": "x_bounds"}),
        "x_bounds": (("x", "side"), np.stack([x - 10, x + 10], 1)),
    }
    variables = {name: (DIMS, cells.astype(dtype)) for name, dtype in [("z", "f4"), ("whole", "i2"), ("marked", "i2")]}
    ds = xr.Dataset(variables | {"turned": (DIMS[::-1], cells.T.astype("f8"))}, coords)
    encoding = {name: {"chunks": (2, 2, 4)} for name in ds.data_vars}
    encoding["marked"] |= {"_FillValue": -1, "dtype": "i2"}
    ds.to_zarr("in.zarr", mode="w", zarr_format=2, encoding=encoding)
    return ds


def padded(cells, pad, fill=np.nan):
    if pad == "missing":
        return np.pad(cells.astype("f8"), WIDTHS, constant_values=fill)
    return np.pad(cells, WIDTHS, pad)


def tiles(mountpoint, pad, fill="nan"):
    """Runs inside a mount with --halo-along time=2."""
    ds = xr.open_zarr("in.zarr", decode_times=False)
    for name in ("z", "whole", "marked", "turned"):
        folder = Path(mountpoint, "halo/4", name)
        plan = json.loads((folder / "plan.json").read_text())
        assert plan["halo_along"] == {"time": 2} and plan.get("pad", "none") == pad
        order = [plan["dimensions"].index(dim) for dim in DIMS]
        whole = ds[name].transpose(*DIMS).values
        for chunk in plan["chunks"][::2]:
            owned = [chunk["owned"][d] for d in order]
            if pad == "none":
                box = tuple(slice(max(start - w, 0), stop + w) for (start, stop), (w, _) in zip(owned, WIDTHS))
                want, coords = whole[box], [ds[dim].values[side] for dim, side in zip(DIMS, box)]
            else:
                box = tuple(slice(start, stop + 2 * w) for (start, stop), (w, _) in zip(owned, WIDTHS))
                want = padded(whole, pad, float(fill))[box]
                coords = [
                    np.pad(ds[dim].values.astype("f8"), w, "reflect", reflect_type="odd")[side]
                    for dim, w, side in zip(DIMS, WIDTHS, box)
                ]
            path, about = f"{folder}/{chunk['key']}", f"{name} {chunk['key']}"
            assert [chunk["shape"][d] for d in order] == list(want.shape)
            assert_array_equal(np.load(f"{path}.npy").transpose(order), want, about)
            with xr.open_dataset(f"{path}.nc", decode_times=False) as tile:
                assert_array_equal(tile[name].transpose(*DIMS), want, about)
                for dim, values in zip(DIMS, coords):
                    assert_array_equal(tile[dim], values, about)
                assert_array_equal(tile.x_bounds[:, 0], coords[2] - 10)
            with rasterio.open(f"{path}.tif") as tile:
                assert_array_equal(tile.read(masked=True).astype("f8").filled(np.nan), want, about)
                assert tile.xy(0, 0) == (coords[2][0], coords[1][0])


def mounts():
    write()
    for pad, fill in [("none", []), ("missing", []), ("missing", ["0"]), ("edge", []), ("reflect", [])]:
        flags = ["--halo-along=time=2", f"--pad={pad}", *(f"--fill-missing={value}" for value in fill)]
        check = "timeout", "120", sys.executable, "-B", __file__, HALOFS, "tiles", "{}", pad, *fill
        run(HALOFS, "run", "in.zarr", *flags, "--", *check)
    assert "2 along time, padded as edge" in run(
        HALOFS, "plan", "in.zarr", "--var=z", "--halo-along=time=2", "--pad=edge"
    )


def program(expression):
    head = "import sys, numpy as np; from scipy import ndimage; a = np.load(sys.argv[1])"
    text = f"{head}; np.save(sys.argv[2], {expression})"
    return "--", sys.executable, "-c", text, "{in.npy}", "{out.npy}"


def sweeps():
    cells = write().z.values
    for pad, mode in SCIPY_MODES.items():
        said(0, "in.zarr", pad, "--var=z", "--kernel=sum", "--disc=4", f"--pad={pad}")
        assert_array_equal(result(pad), ndimage.convolve(cells, np.ones((1, 9, 9)), mode=mode))
    # Past the edge, a mirrored surface is level across it.
    said(0, "in.zarr", "slope", "--var=z", "--kernel=slope", "--pad=reflect")
    rises = [
        ndimage.correlate1d(ndimage.correlate1d(cells, [-1, 0, 1], a, mode="mirror"), [1, 2, 1], 3 - a, mode="mirror")
        for a in (1, 2)
    ]
    assert_allclose(result("slope"), np.degrees(np.arctan(np.hypot(rises[0] / 240, rises[1] / 160))), atol=1e-4)

    # This program would take any edge for zeros.
    box = program("ndimage.convolve(a, np.ones((5, 3, 3)), mode='constant')")
    for pad, mode in [("none", "constant"), ("reflect", "mirror")]:
        said(
            0,
            "in.zarr",
            "box",
            "--overwrite",
            "--var=z",
            "--halo=1",
            "--halo-along=time=2",
            "--chunks=y=3,x=6",
            f"--pad={pad}",
            *box,
        )
        assert_array_equal(result("box"), ndimage.convolve(cells, np.ones((5, 3, 3)), mode=mode))
    for flags, cause in [
        (("--halo-along=x=1", "--kernel=max"), "--halo gives its width"),
        (("--halo-along=side=1", "--kernel=max"), "z has no dimension side"),
        (("--halo-along=time=1", "--kernel=slope"), "each level by itself"),
        (("--halo-along=time=-1", "--kernel=max"), "at least 0"),
        (("--pad=wrap", "--kernel=max"), "missing, edge, reflect"),
    ]:
        assert cause in said(1, "in.zarr", "no", "--var=z", *flags)


def merging():
    cells = RANDOM.random((128, 12, 16)).astype("f4")
    coords = {"time": np.arange(128).astype("M8[D]").astype("M8[ns]"), "y": np.arange(12.0), "x": np.arange(16.0)}
    ds = xr.Dataset({"z": (DIMS, cells)}, coords)
    ds.to_netcdf("in.nc", encoding={"z": {"chunksizes": (1, 6, 8)}})

    def counted(out, flags, command):
        Path("calls").write_text("")
        message = said(0, "in.nc", out, "--workers=2", *flags, "--", "sh", "-c", f"echo >> calls; {command}")
        return message, len(Path("calls").read_text())

    run("cdo", "-s", "smooth9", "in.nc", "whole.nc")
    assert (
        counted("cdo", [], "cdo -s smooth9 {in.nc} {out.nc}")[1] == 2 + 2 + 2
    )  # for the reach, the levels and the work
    assert_array_equal(result("cdo"), xr.open_dataset("whole.nc").z)
    assert result("cdo").encoding["chunks"] == (2, 12, 16)

    # gdaldem takes only a tile's first level, and this program would smooth across them.
    counted("gdal", ["--isel=time=0:4"], "gdaldem TRI -q {in.tif} {out.tif}")
    run("gdaldem", "TRI", "-q", "-b", "4", "in.nc", "whole.tif")
    assert_allclose(result("gdal")[3], rasterio.open("whole.tif").read(1, masked=True).filled(np.nan)[::-1], rtol=1e-6)
    assert "mixes the levels of time" in said(
        0, "in.nc", "mixed", "--isel=time=0:3", "--halo=1", *program("ndimage.maximum_filter(a, 3)")
    )
    assert_array_equal(result("mixed"), ndimage.maximum_filter(cells[:3], (1, 3, 3)))

    plan = json.loads(run(HALOFS, "plan", "in.nc", "--split=5", "--json"))
    table = run(HALOFS, "plan", "in.nc", "--split=5").split("Bytes")[-1].strip().splitlines()
    assert plan["sweep_chunks"] == [2, 12, 16] and len(plan["chunks"]) == 512
    written = set()
    for part, ((start, stop), row) in enumerate(zip(plan["sweep_pieces"], table, strict=True)):
        said(0, "in.nc", "parts", "--kernel=max", f"--part={part}/5", f"--workers={1 + part}")
        added = {path.name for path in Path("parts/z").glob("[0-9]*")} - written
        assert added == {f"{i}.0.0" for i in range(start, stop)} and row.split()[1:3] == [
            f"{start}.0.0",
            f"{stop - 1}.0.0",
        ]
        written |= added
    assert_array_equal(result("parts"), ndimage.maximum_filter(cells, (1, 3, 3)))


main(globals())
