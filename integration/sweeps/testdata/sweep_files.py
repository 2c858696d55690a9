"""Holds GeoTIFF and NetCDF results to their readers: sweep_files.py HALOFS CHECK, in an empty working directory."""

import os
import shutil
import sys
from pathlib import Path

import h5netcdf
import netCDF4
import numpy as np
import rasterio
import rioxarray  # noqa: F401
import xarray as xr
from numpy.testing import assert_array_equal
from scipy import ndimage
from sweeps import RANDOM, globe, main, run, said, terrain

COPY = "--halo=0", "--", "cp", "{in.npy}", "{out.npy}"


def place(path):
    """What both the command line's GDAL and rasterio's make of a file."""
    info = run("gdalinfo", "-checksum", path)
    assert "ERROR" not in info and "Warning" not in info, info
    with rasterio.open(path) as raster:
        return raster.crs.to_epsg(), raster.transform, raster.read(masked=True).filled(np.nan)


def utm(name, cells, dims=("y", "x"), chunks=(20, 30), **encoding):
    lengths = dict(zip(dims, cells.shape))
    coords = {"y": 4000015 - 30.0 * np.arange(lengths["y"]), "x": 500010 + 20.0 * np.arange(lengths["x"])}
    ds = xr.Dataset({"z": (dims, cells, {"units": "m"})}, coords).rio.write_crs(32633).rio.write_coordinate_system()
    ds.z.encoding.update(chunks=chunks, **encoding)
    ds.to_zarr(name, mode="w", zarr_format=2)
    return ds.z


def geotiff():
    for name, step in [("north", -30.0), ("south", 30.0)]:
        terrain(name, 4000015 + step * np.arange(23))
        run("gdaldem", "slope", "-q", f"{name}.tif", "whole.tif")
        said(0, f"{name}.zarr", "out.tif", "--overwrite", "--", "gdaldem", "slope", "-q", "{in.tif}", "{out.tif}")
        got, want = place("out.tif"), place("whole.tif")
        assert got[:2] == want[:2] and Path("out.tif").is_file()
        assert_array_equal(got[2], want[2])

    # Chunks of several blocks, blocks past the edge, and every predictor.
    for dtype, codec in zip(["f4", "f8", "i2", "u4", "i8", "u1", "i1", "f2", "?"], ["deflate", "zstd", "none"] * 3):
        cells = (200 * RANDOM.random((600, 700)) - 100).astype(dtype if dtype[0] != "u" else "i8").astype(dtype)
        source = utm("in.zarr", cells, chunks=(500, 300))
        for flags in ([f"--codec={codec}"], ["--chunks=y=100,x=592"]):
            said(0, "in.zarr", "out.TIFF", "--overwrite", "--units=a & <b>", *flags, *COPY)
            with rasterio.open("out.TIFF") as out:
                assert_array_equal(out.read(1), cells, err_msg=f"{dtype} {flags}")
                assert out.profile["tiled"] and out.transform == source.rio.transform() and out.units == ("a & <b>",)
                assert out.profile.get("compress", "none") == (codec if "codec" in flags[0] else "deflate")
    run("gdal_translate", "-q", "out.TIFF", "copy.tif")

    cells = RANDOM.random((40, 2, 50, 3)).astype("f4")
    utm("in.zarr", cells, ("x", "time", "y", "depth"), (16, 1, 20, 2))
    said(0, "in.zarr", "bands.tif", "--kernel=max", "--name=top")
    want = ndimage.maximum_filter(cells, (3, 1, 3, 1)).transpose(1, 3, 2, 0).reshape(6, 50, 40)
    assert_array_equal(place("bands.tif")[2], want)
    assert rasterio.open("bands.tif").descriptions[5].startswith("top time") and "depth[2]" in run(
        "gdalinfo", "bands.tif"
    )

    uneven = xr.Dataset({"z": (("y", "x"), cells[:4, 0, :5, 0])}, {"y": [0.0, 1, 3, 9], "x": np.arange(5.0)})
    uneven.to_zarr("uneven.zarr", zarr_format=2)
    assert "but as NetCDF or Zarr" in said(1, "uneven.zarr", "no.tif", "--kernel=max")
    assert 'not "blosc"' in said(1, "in.zarr", "no.tif", "--kernel=max", "--codec=blosc")
    assert "no Zarr format" in said(1, "in.zarr", "no.tif", "--kernel=max", "--zarr-format=3")
    assert not list(Path().glob("no.*"))


def netcdf():
    source = globe()
    for flags in ([], ["--codec=none", "--chunks=lat=4,lon=5"], ["--chunks=time=1,lat=1,lon=1"]):
        said(0, "globe.zarr", "out.nc", "--overwrite", "--kernel=max", "--disc=0", *flags)
        for engine in ("netcdf4", "h5netcdf"):
            with xr.open_dataset("out.nc", engine=engine) as out:
                xr.testing.assert_equal(out.t, source)
                assert out.t.attrs["units"] == "K" and out.t.encoding["zlib"] == ("--codec=none" not in flags)
    with netCDF4.Dataset("out.nc") as out, h5netcdf.File("out.nc") as again:
        assert out["t"].filters()["shuffle"] and out.dimensions["time"].isunlimited() and again["t"].chunks == (1, 1, 1)
    assert "_DeflateLevel" in run("ncdump", "-hs", "out.nc")
    run("cdo", "-s", "copy", "out.nc", "cdo.nc")
    assert_array_equal(xr.open_dataset("cdo.nc").t, source)

    for dtype in ("f4", "i2", "u1", "f2", "?"):
        cells = (100 * RANDOM.random((50, 70)) - 20).astype("i8" if dtype == "u1" else dtype).astype(dtype)
        source = utm("in.zarr", cells)
        said(0, "in.zarr", "utm.nc", "--overwrite", *COPY)
        with xr.open_dataset("utm.nc") as out:
            assert_array_equal(out.z, cells)
            assert out.z.dtype == np.dtype(dtype.replace("f2", "f4"))
        if dtype == "f4":
            run("gdal_translate", "-q", "utm.nc", "utm.tif")
            got = place("utm.tif")
            assert got[:2] == (32633, source.rio.transform())
            assert_array_equal(got[2][0], cells)


def grids(folder):
    """A NetCDF result opens as the same grid, so a second sweep sees the same neighbours."""
    for store in sorted(Path(folder).glob("*/store.zarr")):
        if not store.parent.name.startswith("h3_"):
            said(0, store, "once.nc", "--overwrite", "--var=value", "--kernel=max")
            for source, out in [(store, "a"), ("once.nc", "b")]:
                said(0, source, out, "--overwrite", "--var=value", "--kernel=count")
            assert_array_equal(xr.open_zarr("a").value, xr.open_zarr("b").value, err_msg=str(store))


def life():
    cells = RANDOM.random((96, 64)).astype("f4")
    utm("in.zarr", cells, chunks=(32, 32))
    for out, read in [("out.tif", lambda: place("out.tif")[2][0]), ("out.nc", lambda: xr.load_dataset("out.nc").z)]:
        command = "in.zarr", out, "--kernel=max"
        said(0, *command, "--part=2/3")
        assert not Path(out).exists() and "other settings" in said(1, *command, "--disc=2")
        done = Path(f"{out}.unfinished/0/5").stat()
        said(0, *command, "--part=1/3")
        assert Path(f"{out}.unfinished/0/5").stat().st_mtime_ns == done.st_mtime_ns
        assert "is complete" in said(0, *command, "--part=0/3") and not Path(f"{out}.unfinished").exists()
        assert_array_equal(read(), ndimage.maximum_filter(cells, 3))
        assert "complete already" in said(0, *command) and "complete already" in said(0, *command, "--part=1/3")
        assert "other settings" in said(1, *command, "--disc=2")

        Path(f"{out}.aux.xml").write_text("<PAMDataset/>")
        said(0, *command, "--disc=2", "--overwrite")
        assert sorted(path.name for path in Path().glob(f"{out}*")) == [out]
        assert_array_equal(read(), ndimage.maximum_filter(cells, 5))

        # Only a sweep's own file is replaced, or the Zarr folder that the first release wrote under such a name.
        shutil.move(out, "kept")
        if out == "out.tif":
            run("gdal_create", "-q", "-outsize", "2", "2", out)
        else:
            run("cdo", "-s", "-f", "nc4", "-topo,r4x2", out)
        foreign = Path(out).read_bytes()
        for flags in ([], ["--overwrite"]):
            assert "no result of a sweep" in said(1, *command, *flags) and Path(out).read_bytes() == foreign
        os.remove(out)
        shutil.copytree("in.zarr", out)
        assert "holds a Zarr store" in said(1, *command)
        said(0, *command, "--overwrite")
        os.truncate(out, 0)
        said(0, *command)
        assert_array_equal(read(), ndimage.maximum_filter(cells, 3))
    assert "holds the source" in said(1, "out.nc", "out.nc", "--kernel=max", "--overwrite")


def several():
    u, v = RANDOM.standard_normal((2, 3, 40, 50)).astype("f4")
    winds = utm("one.zarr", u, ("time", "y", "x"), (1, 20, 25)).to_dataset(name="U")
    winds["V"], winds["bed"] = winds.U.copy(data=v), (("y", "x"), u[0] * 2, winds.U.attrs)
    winds.V.encoding["chunks"] = (3, 10, 10)
    winds.to_zarr("winds.zarr", zarr_format=2)
    Path("curl.py").write_text(
        "import sys; import numpy as np\n"
        "u, v, bed = map(np.load, sys.argv[1:4])\n"
        "np.save(sys.argv[4], np.gradient(v, axis=-1) - np.gradient(u, axis=-2)); np.save(sys.argv[5], u - bed)"
    )
    program = sys.executable, "curl.py", "{in.U.npy}", "{in.V.npy}", "{in.bed.npy}", "{out.curl.npy}", "{out.rest.npy}"
    want = np.gradient(v, axis=2) - np.gradient(u, axis=1), u - u[0] * 2
    said(0, "winds.zarr", "curl.tif", "--var=U,V,bed", "--halo=1", "--", *program)
    assert_array_equal(place("curl.tif")[2], np.concatenate(want))

    def results(out, flags, *program):
        said(0, "winds.zarr", out, "--var=U, V", *flags, "--", *program, "{in.nc}", "{out.nc}")
        ds = xr.open_dataset(out, engine="netcdf4" if out.endswith(".nc") else "zarr", decode_coords="all")
        return {name: ds[name].values for name in ds.data_vars}

    ncap2 = "ncap2", "-s", "sum=U+V; east=short(1+(U>0))"
    np.testing.assert_equal(results("new.nc", [], *ncap2), {"sum": u + v, "east": 1 + (u > 0)})
    np.testing.assert_equal(results("named", ["--name=sum"], *ncap2), {"sum": u + v})
    np.testing.assert_equal(results("both", ["--name=V,east"], *ncap2), {"V": v, "east": 1 + (u > 0)})
    np.testing.assert_equal(results("same", [], "cp"), {"U": u, "V": v})

    for words, cause in [
        (("no.tif", "--var=U,V", "--", *ncap2, "{in.nc}", "{out.nc}"), "bands have one type"),
        (("no", "--var=U,V", "--", "cp", "{in.npy}", "{out.npy}"), "as in {in.U.npy}"),
        (("no", "--var=U,V", "--", "cp", "{in.W.npy}", "{out.npy}"), "the variables are U, V"),
        (("no", "--var=U,V", "--name=sum,west", "--", *ncap2, "{in.nc}", "{out.nc}"), "west: there is no such"),
        (("no", "--var=bed,U", "--", "cp", "{in.nc}", "{out.nc}"), "which bed lacks"),
        (("no", "--var=U,V", "--kernel=max"), "takes one variable"),
    ]:
        assert cause in said(1, "winds.zarr", *words) and not list(Path().glob("no*"))


main(globals())
