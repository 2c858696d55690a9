"""Holds sweeps to whole-array oracles: sweeps.py HALOFS CHECK [ARG...], in an empty working directory."""

import itertools
import json
import subprocess
import sys
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray

HALOFS = sys.argv[1]
RANDOM = np.random.default_rng(1)
RESULTS = (f"out{i}.zarr" for i in itertools.count())
Cells = NDArray[Any]


def run(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
    return done.stdout


def sweep(source: object, flags: str, *program: str) -> xr.Dataset:
    out = next(RESULTS)
    run(HALOFS, "sweep", source, out, *flags.split(), *(["--", *program] if program else []))
    result: xr.Dataset = xr.open_zarr(out, chunks=None)
    result.encoding["source"] = out
    return result


def said(status: int, *args: object) -> str:
    """What a sweep that ends with that status prints."""
    done = subprocess.run([HALOFS, "sweep", *map(str, args)], capture_output=True, text=True)
    assert done.returncode == status, done
    return done.stderr


def refusal(source: str, *program: str) -> str:
    return said(1, "-q", "--workers=1", "--halo=1", "--chunks=y=12", source, next(RESULTS), "--", *program)


def maxdiff(values: Cells, centre: float) -> float:
    return float(np.abs(values - centre).max(initial=0))


def statistic(kernel: str, values: Cells, centre: float) -> float:
    values = values[~np.isnan(values)]
    if np.isnan(centre) or not values.size and kernel in ("mean", "min", "max", "std", "median"):
        return np.nan
    if kernel == "maxdiff":
        return maxdiff(values, centre)
    if kernel == "tri":
        return float(np.linalg.norm(values - centre))
    return float(values.size if kernel == "count" else getattr(np, kernel)(values))


KERNELS = ["mean", "min", "max", "sum", "count", "std", "maxdiff", "median", "tri"]


def globe() -> xr.DataArray:
    """Packed, with gaps, wrapping in longitude, and in irregular chunks once it is cropped."""
    cells = 280 + 10 * RANDOM.standard_normal((2, 13, 24))
    cells[RANDOM.random(cells.shape) < 0.2] = np.nan
    coords = {
        "time": np.array(["2021-03-01", "2021-03-02"], "M8[ns]"),
        "lat": ("lat", np.linspace(-60, 60, 13), {"units": "degrees_north"}),
        "lon": ("lon", 15.0 * np.arange(24), {"units": "degrees_east"}),
    }
    ds = xr.Dataset({"t": (("time", "lat", "lon"), cells, {"units": "K", "valid_min": 0.0})}, coords)
    packing = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 280, "_FillValue": -32768, "chunks": (1, 5, 7)}
    ds.to_zarr("globe.zarr", zarr_format=2, encoding={"t": packing})
    unpacked: xr.DataArray = xr.open_zarr("globe.zarr", chunks=None).t.load()
    return unpacked


def rasters() -> None:
    from scipy import ndimage

    source = globe()
    options = itertools.cycle(["", "--zarr-format 3 --codec zstd", "--codec none --chunks lon=24", "--halo 3"])
    for kernel, (shape, connectivity) in itertools.product(KERNELS, [("disc", "vertex"), ("ring", "edge")]):
        step = ndimage.generate_binary_structure(2, 2 if connectivity == "vertex" else 1)
        footprint = ndimage.iterate_structure(step, 2) ^ (np.pad(step, 1) & (shape == "ring"))
        cropped = source[:, 2:]
        padded = np.pad(cropped.values, [(0, 0), (2, 2), (0, 0)], constant_values=np.nan)

        def one(window: Cells, kernel: str = kernel, footprint: Cells = footprint) -> float:
            return statistic(kernel, window[footprint.ravel()], window[12])

        want = ndimage.generic_filter(padded, one, size=(1, 5, 5), mode="wrap")[:, 2:-2]
        flags = f"--kernel {kernel} --{shape} 2 --connectivity {connectivity} --isel lat=2:13 {next(options)}"
        got = sweep("globe.zarr", flags).t
        xr.testing.assert_allclose(got, cropped.copy(data=want), rtol=1e-12)
        assert got.attrs == ({} if kernel == "count" else {"units": "K"}), got.attrs


def healpix() -> None:
    import healpy

    nside = 8
    ids = np.sort(RANDOM.choice(12 * nside**2, 600, replace=False))
    lon, lat = healpy.pix2ang(nside, ids, nest=True, lonlat=True)
    cells = RANDOM.standard_normal(len(ids))
    attrs = {"grid_name": "healpix", "level": 3, "indexing_scheme": "nested"}
    # A height that rises by 1 in 10 towards the north pole.
    ramp = 0.1 * 6371008.8 * np.radians(lat)
    ds = xr.Dataset({"z": ("cells", cells), "ramp": ("cells", ramp)}, {"cell_ids": ("cells", ids, attrs)})
    ds.to_zarr("sky.zarr", zarr_format=2, encoding={"z": {"chunks": 77}, "ramp": {"chunks": 50}})
    whole = np.full(12 * nside**2, np.nan)
    whole[ids] = cells
    table = healpy.get_all_neighbours(nside, np.arange(len(whole)), nest=True).T

    def disc(cell: int, rings: int, slots: slice) -> set[int]:
        found = {cell}
        for _ in range(rings):
            found |= set(table[list(found), slots].ravel()) - {-1}
        return found

    for kernel, (shape, k, connectivity) in itertools.product(KERNELS, [("disc", 1, "vertex"), ("ring", 2, "edge")]):
        slots = slice(None, None, 1 if connectivity == "vertex" else 2)
        hoods = [disc(i, k, slots) - (disc(i, k - 1, slots) if shape == "ring" else set()) for i in ids]
        want = [statistic(kernel, whole[list(hood)], whole[i]) for i, hood in zip(ids, hoods)]
        got = sweep("sky.zarr", f"--var z --kernel {kernel} --{shape} {k} --connectivity {connectivity}")
        assert_allclose(got.z, want, atol=1e-12)
        xr.testing.assert_identical(got.cell_ids, ds.cell_ids)
    slope = sweep("sky.zarr", "--var ramp --kernel slope").ramp
    assert_allclose(np.nanmedian(slope[abs(lat) < 60]), np.degrees(np.arctan(0.1)), rtol=0.005)
    xr.testing.assert_equal(sweep("sky.zarr", "--var z --halo 2", "cp", "{in.nc}", "{out.nc}").z, ds.z)


def grids(folder: str) -> None:
    """Each cell's value is its index, so a chunk's highest neighbour is the top of its halo."""
    stores = sorted(Path(folder).glob("*/store.zarr"))
    assert len(stores) > 10
    for store in stores:
        if store.parent.name.startswith("h3_"):
            refused = subprocess.run([HALOFS, "plan", "--var=value", store], capture_output=True, text=True).stderr
            if "cgo" in refused:
                continue
        case = next(
            c
            for c in json.loads((store.parent / "expected.json").read_text())["cases"]
            if (c["halo"], c["connectivity"]) == (1, "vertex")
        )
        once = sweep(store, "--var value --kernel max")
        for chunk in case["chunks"]:
            start, stop = chunk["owned"]
            assert once.value.values[start:stop].max() == max([stop - 1, *chunk["halo"]]), (store, chunk["owned"])
        # The result opens as the same grid, so a second sweep sees the same neighbours.
        counts = [sweep(s, "--var value --kernel count --disc 2").value for s in (store, once.encoding["source"])]
        assert_array_equal(counts[0], counts[1], err_msg=str(store))


def terrain(name: str, y: Cells) -> None:
    import rioxarray  # noqa: F401

    cells = (50 * RANDOM.random((len(y), 31))).astype("f4")
    cells[7, 10] = np.nan
    ds = xr.Dataset({"z": (("y", "x"), cells, {"units": "m"})}, {"y": y, "x": 500010 + 20.0 * np.arange(31)})
    ds = ds.rio.write_crs(32633).rio.write_coordinate_system()
    ds.z.encoding.update(_FillValue=-9999, chunks=(12, 16))
    ds.to_zarr(f"{name}.zarr", zarr_format=2)
    ds.z.rio.to_raster(f"{name}.tif")


def gdal() -> None:
    import rasterio

    for name, y in [("north", 4000015 - 30.0 * np.arange(23)), ("south", 4000015 + 30.0 * np.arange(23))]:
        terrain(name, y)
        run("gdaldem", "slope", "-q", f"{name}.tif", "slope.tif")
        with rasterio.open("slope.tif") as whole:
            want, transform = whole.read(1, masked=True).filled(np.nan), whole.transform
        got = sweep(f"{name}.zarr", "", "gdaldem", "slope", "-q", "-co", "COMPRESS=LZW", "{in.tif}", "{out.tif}")
        assert_array_equal(got.z, want)
        assert got.z.encoding["_FillValue"] == -9999 and got.z.dtype == "f4" and "units" not in got.z.attrs
        built_in = sweep(f"{name}.zarr", "--kernel slope").z.values
        assert_allclose(built_in[~np.isnan(want)], want[~np.isnan(want)], atol=1e-3)

        run("gdal_translate", "-q", f'ZARR:"{got.encoding["source"]}":/z', "back.tif")
        with rasterio.open("back.tif") as back:
            assert back.crs.to_epsg() == 32633 and back.transform == transform and back.nodata == -9999
            assert_array_equal(back.read(1, masked=True).filled(np.nan), want)

        # GDAL turns NetCDF south-up when it writes, and north-up when it reads.
        source = xr.open_zarr(f"{name}.zarr").z
        for pair in [("{in.nc}", "{out.tif}"), ("{in.tif}", "{out.nc}")]:
            assert_array_equal(sweep(f"{name}.zarr", "", "gdal_translate", "-q", *pair).z, source, err_msg=str(pair))

    for zarr_format in (2, 3):
        to_bytes = ["gdal_translate", "-q", "-ot", "Byte", "-a_nodata", "none", "-scale", "0", "50", "0", "2"]
        got = sweep("north.zarr", f"--zarr-format {zarr_format}", *to_bytes, "{in.tif}", "{out.tif}").z
        assert got.dtype == "u1" and set(np.unique(got)) == {0, 1, 2}, got
    message = refusal("north.zarr", "gdal_translate", "-q", "-outsize", "5", "5", "{in.tif}", "{out.tif}")
    assert "tile 0.0" in message and "[1 5 5]" in message and "[13 17]" in message, message
    message = refusal("north.zarr", "gdal_translate", "-b", "7", "{in.tif}", "{out.tif}")
    assert "tile 0.0" in message and "Band 7" in message, message
    by_tile = 'gdal_translate -q -ot $([ $HALOFS_TILE = 0.0 ] && echo Int16 || echo Int32) "$0" "$1"'
    message = refusal("north.zarr", "sh", "-c", by_tile, "{in.tif}", "{out.tif}")
    assert "tile 0.1" in message and "<i2" in message and "<i4" in message, message


def directions() -> None:
    """A program that copies its tile gives the source back, however it or GDAL turns the rows and columns."""
    cells = RANDOM.random((6, 8)).astype("f4")

    def source(name: str, dims: tuple[str, str], attrs: dict[str, str], **coords: Any) -> str:
        ds = xr.Dataset({"z": (dims, cells, attrs)}, coords)
        ds.to_zarr(name, zarr_format=2, encoding={"z": {"chunks": (3, 4)}})
        return name

    lon = ("lon", [176.0, 177, 178, 179, -180, -179, -178, -177], {"units": "degrees_east"})
    lat = ("lat", np.arange(6.0), {"units": "degrees_north"})
    pacific = source("pacific.zarr", ("lat", "lon"), {}, lon=lon, lat=lat)
    bare = source("bare.zarr", ("y", "x"), {})
    only_y = source("only_y.zarr", ("y", "x"), {}, y=-np.arange(6.0))
    unnamed = source("unnamed.zarr", ("y", "x"), {}, y=-np.arange(6.0), x=np.arange(8.0))
    crs = ((), 0, {"GeoTransform": "-0.5 1 0 0.5 0 -1"})
    stated = source("stated.zarr", ("y", "x"), {"grid_mapping": "crs"}, crs=crs)
    utm = ((), 0, {"crs_wkt": run("gdalsrsinfo", "--single-line", "-o", "wkt1", "EPSG:32633").strip()})
    south = source("south.zarr", ("y", "x"), {"grid_mapping": "crs"}, crs=utm, y=np.arange(6.0), x=np.arange(8.0))
    squares = 20 * np.arange(6.0) ** 2
    uneven = source("uneven.zarr", ("y", "x"), {"grid_mapping": "crs"}, crs=utm, y=squares, x=np.arange(8.0))
    for store, program in [
        (uneven, "gdal_translate -q {in.nc} {out.nc}"),
        (uneven, "ncpdq -a -y {in.nc} {out.nc}"),
        (pacific, "cp {in.nc} {out.nc}"),
        (pacific, "gdal_translate -q {in.nc} {out.tif}"),
        (bare, "gdal_translate -q {in.tif} {out.nc}"),
        (bare, "gdalwarp -q {in.tif} {out.tif}"),
        (only_y, "cp {in.tif} {out.tif}"),
        (unnamed, "gdal_translate -q {in.nc} {out.tif}"),
        (south, "gdal_translate -q {in.nc} {out.tif}"),
        (south, "gdal_translate -q {in.nc} {out.nc}"),
    ]:
        assert_array_equal(sweep(store, "", *program.split()).z, cells, err_msg=f"{store}: {program}")
    for store in (bare, uneven, stated):
        assert "turn over the rows" in said(1, store, "out", "--", "gdal_translate", "-q", "{in.nc}", "{out.tif}")


def netcdf() -> None:
    source = globe()
    whole = "--chunks time=2,lat=7,lon=12"
    source.drop_encoding().drop_attrs(deep=False).to_netcdf("plain.nc", encoding={"t": {"_FillValue": -1e30}})
    run("cdo", "-s", "smooth9", "plain.nc", "smooth.nc")
    got = sweep("plain.nc", whole, "cdo", "-s", "smooth9", "{in.nc}", "{out.nc}").t
    assert_array_equal(got, xr.open_dataset("smooth.nc").t)
    assert got.encoding["_FillValue"] == -1e30

    got = sweep("plain.nc", f"{whole} --name twice", "ncap2", "-s", "twice=2*t", "{in.nc}", "{out.nc}").twice
    assert_array_equal(got, 2 * source)
    for program in (["cp"], ["ncpdq", "-a", "lon,-lat,time"]):
        got = sweep("globe.zarr", whole, *program, "{in.nc}", "{out.nc}").t
        xr.testing.assert_equal(got, source)
        assert "scale_factor" not in got.encoding

    # Square tiles, in which a result that is left transposed would still fit.
    turned = source.drop_encoding().transpose("lon", "time", "lat")
    turned.to_zarr("turned.zarr", zarr_format=2, encoding={"t": {"chunks": (4, 2, 4)}})
    for kind in ("tif", "nc", "npy"):
        xr.testing.assert_equal(sweep("turned.zarr", "", "cp", f"{{in.{kind}}}", f"{{out.{kind}}}").t, turned)


def closed(*paths: str) -> None:
    import zarr

    openers: list[Any] = [xr.open_zarr, partial(zarr.open_array, mode="r"), partial(zarr.open_group, mode="r")]
    for path, opener in itertools.product(paths, openers):
        try:
            opener(path)
        except (FileNotFoundError, ValueError):
            continue
        raise AssertionError(f"{opener} opens {path}")


def main(checks: dict[str, Any]) -> None:
    warnings.simplefilter("ignore")
    checks[sys.argv[2]](*sys.argv[3:])


if __name__ == "__main__":
    main(globals())
