"""What info says and show draws, checked against xarray, h5py, GDAL, healpy and the file system."""

import json
import os
import re
import zipfile
from pathlib import Path

import h5py
import healpy
import netCDF4
import numpy as np
import rasterio
import scipy.spatial
import xarray as xr
from harness import HALOFS, close, info, read, refuses, run, same, shared, write

EAST, NORTH = {"units": "degrees_east"}, {"units": "degrees_north"}
MISSING, OUTSIDE = -1, -2
rng = np.random.default_rng(16)


def described(source, *flags):
    def refuse(word):
        raise AssertionError(f"{word} is not JSON")

    whole = json.loads(run(HALOFS, "info", "--json", source, *flags), parse_constant=refuse)
    return {v["name"]: v for v in whole["variables"] + whole["coordinates"]}


def ocean(day=0):
    cells = rng.integers(9, size=(2, 3, 12, 20)).astype("f4")
    cells[..., 9:, :4] = np.nan
    return xr.Dataset(
        {"sst": (("time", "depth", "lat", "lon"), cells, {"long_name": "Sea temperature", "units": "degC"})},
        {
            "time": np.datetime64("2020-01-01") + np.arange(day, day + 2),
            "depth": ("depth", [1.0, 3, 9], {"units": "m", "positive": "down"}),
            "lat": ("lat", np.arange(12) * 2.0 - 11, NORTH),
            "lon": ("lon", np.arange(20) * 2.0 + 1, EAST),
        },
    )


def write_tif(path, cells, **profile):
    shape = {"count": 1, "height": cells.shape[0], "width": cells.shape[1], "dtype": cells.dtype}
    with rasterio.open(path, "w", driver="GTiff", **shape, **profile) as file:
        file.write(cells, 1)
    return path


def case_info_of_netcdf():
    os.mkdir("in")
    packed = {"dtype": "i2", "scale_factor": 0.5, "_FillValue": -999, "zlib": True, "chunksizes": (1, 1, 5, 20)}
    stored = 0
    for day in 0, 2:
        ocean(day).to_netcdf(f"in/{day}.nc", encoding={"sst": packed})
        with h5py.File(f"in/{day}.nc") as file:
            stored += file["sst"].id.get_storage_size()
    got = described("in")
    want = {"long_name": "Sea temperature", "units": "degC", "missing": [-999], "codecs": ["shuffle", "deflate"]}
    want |= {"shape": [4, 3, 12, 20], "stored_bytes": stored, "stored_bytes_estimated": False}
    assert {key: got["sst"][key] for key in want} == want
    assert got["lat"]["range"] == {"from": -11, "to": 11, "step": 2} and got["depth"]["range"] == {"from": 1, "to": 9}
    assert got["time"]["range"] == {"from": "2020-01-01T00:00:00", "to": "2020-01-04T00:00:00"}
    for fact in "Sea temperature [degC], missing -999", "-11 to 11 by 2 [degrees_north]", "stored, shuffle + deflate":
        assert fact in info("in"), info("in")

    lon = read(shared("swath"), "lon")
    close(list(described(shared("swath"))["lon"]["range"].values()), [lon.min(), lon.max()])


def case_info_of_zarr():
    def on_disk(folder):
        return sum(path.stat().st_size for path in Path(folder).rglob("[0-9]*") if path.is_file())

    ocean().to_zarr("2.zarr", zarr_format=2, encoding={"sst": {"chunks": (1, 1, 3, 4)}})
    ocean().to_zarr("3.zarr", zarr_format=3, encoding={"sst": {"chunks": (1, 1, 3, 4), "shards": (1, 3, 6, 20)}})
    for store, codecs in {"2.zarr": ["blosc lz4"], "3.zarr": ["zstd", "shards"]}.items():
        got = described(store)["sst"]
        assert (got["codecs"], got["stored_bytes"], got["missing"]) == (codecs, on_disk(store + "/sst"), ["NaN"]), got
    with zipfile.ZipFile("2.zip", "w") as archive:
        for path in Path("2.zarr").rglob("*"):
            archive.write(path)
    assert described("2.zip")["sst"]["stored_bytes"] == on_disk("2.zarr/sst")

    stations = xr.Dataset({"depth": ("station", [1.0, 2.0])}, {"station": ["Å", "Oslo"]})
    stations.to_zarr("stations.zarr", zarr_format=2)
    assert described("stations.zarr")["station"]["range"] == {"from": "Å", "to": "Oslo"}

    # A chunk that cannot be looked at costs info only its sizes.
    os.remove("2.zarr/sst/0.0.0.0")
    os.symlink("nowhere", "2.zarr/sst/0.0.0.0")
    assert described("2.zarr")["sst"]["stored_bytes"] is None and "sizes or ranges are left out" in info("2.zarr")


def case_info_of_geotiff():
    os.mkdir("in")
    stored = 0
    for i in range(2):
        place = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 960 * i, 0, -30, 5e6), "nodata": -1}
        blocks = {"compress": "lzw", "predictor": 2, "tiled": True, "blockxsize": 16, "blockysize": 16}
        with rasterio.open(
            write_tif(f"in/{i}.tif", rng.integers(99, size=(32, 32), dtype="i2"), **place, **blocks)
        ) as f:
            stored += sum(f.block_size(1, *block) for block in np.ndindex(2, 2))
    run("gdalbuildvrt", "in.vrt", "in/0.tif", "in/1.tif")
    for source in "in", "in.vrt":
        got = described(source)["band_data"]
        assert (got["codecs"], got["stored_bytes"], got["missing"]) == (["predictor 2", "LZW"], stored, [-1]), got
        assert got["grid"]["transform"] == [0, 30, 0, 5e6, 0, -30]


def show(source, *flags):
    """The plane of a PNG, as the whole numbers from 0 to 8 that its colours stand for on its own scale."""
    run(HALOFS, "show", source, "--png=out.png", "--range=0..8", "--width=240", *flags)
    with rasterio.open("out.png") as file:
        image = np.moveaxis(file.read()[:3], 0, -1).astype(int)
    ink = (image == 0x22).all(-1)
    top = np.flatnonzero(ink.sum(1) > 150)[0]
    left, right, bar, _ = np.flatnonzero(np.cumprod(ink[top : top + 25], 0)[-1])
    bottoms = top + np.argmin(ink[top:, [right, bar]], 0) - 1
    plane, colours = image[top + 1 : bottoms[0], left + 1 : right], image[top + 1 : bottoms[1], bar + 3]
    return decode(plane, colours[::-1])


def decode(plane, scale):
    colours = [*scale, [0x90] * 3, [0xFF] * 3]
    distances, nearest = scipy.spatial.KDTree(colours).query(plane)
    assert distances.max() < 12
    return np.array([*np.round(np.linspace(0, 8, len(scale))), MISSING, OUTSIDE])[nearest]


def centres(plane, west, east, south, north):
    rows, columns = plane.shape
    x, y = (np.arange(columns) + 0.5) / columns, (np.arange(rows) + 0.5) / rows
    return np.meshgrid(west + x * (east - west), north - y * (north - south))


def stretched(cells, plane):
    x, y = centres(plane, 0, cells.shape[1], cells.shape[0], 0)
    return np.nan_to_num(np.asarray(cells), nan=MISSING)[y.astype(int), x.astype(int)]


def case_north_is_up_however_a_raster_is_stored():
    ds = ocean()
    map_ = ds.sst[0, 0, ::-1]
    ds.to_netcdf("plain.nc")
    ds.isel(lat=slice(None, None, -1), lon=slice(None, None, -1)).to_zarr("turned.zarr")
    ds.transpose("lon", "lat", ...).to_netcdf("transposed.nc")
    ds.assign_coords(lon=("lon", (ds.lon.values + 340) % 360 - 180, EAST)).to_netcdf("dateline.nc")
    ds.to_netcdf("packed.nc", encoding={"sst": {"dtype": "i2", "scale_factor": 0.01, "_FillValue": -1}})
    cells = np.nan_to_num(map_.values, nan=255).astype("u1")
    write_tif("map.tif", cells, nodata=255, transform=rasterio.Affine(2, 0, 0, 0, -2, 12))
    write_tif("photo.tif", cells, nodata=255)
    write_tif("rotated.tif", cells.T, nodata=255, transform=rasterio.Affine(0, 2, 0, -2, 0, 12))
    for source in os.listdir():
        got = show(source)
        np.testing.assert_array_equal(got, stretched(map_, got), source)
        assert got.shape == (144, 240)


def case_subsets_choose_the_plane():
    ds = ocean()
    ds.to_netcdf("in.nc")
    got = show("in.nc", "--sel=time=2020-01-02,lon=0..20", "--isel=depth=2")
    same(got, stretched(ds.sst[1, 2, ::-1, :10], got))

    # A section has depth downwards, and each level as thick as it is.
    got = show("in.nc", "--sel=lon=3")
    lat, depth = (xr.DataArray(a) for a in centres(got, -12, 12, 12, 0))
    same(got, ds.sst[0].sel(lon=3).sel(lat=lat, depth=depth, method="nearest").fillna(MISSING))


def case_cells_are_drawn_by_position():
    classes = rng.integers(9, size=12 * 4**2).astype("f4")
    ids = "cells", np.arange(len(classes)), {"grid_name": "healpix", "level": 2, "indexing_scheme": "nested"}
    got = show(write("healpix.nc", {"cell_ids": ids, "v": ("cells", classes)}))
    want = classes[healpy.ang2pix(4, *centres(got, -180, 180, -90, 90), nest=True, lonlat=True)]
    assert (got == want).mean() > 0.85  # HEALPix's cells are not quite those nearest to its centres.

    # Each of these grids is stored in an order that has nothing to do with north.
    j, i = np.indices((40, 40))
    lon, lat = 170 + 0.25 * (i + j), 0.25 * (i - j)
    quadrant = 1.0 + 2 * (lon > 179.8) + 4 * (lat > 0.1)
    fields = {"lon": ((lon + 180) % 360 - 180, EAST), "lat": (lat, NORTH), "v": (quadrant, {"coordinates": "lon lat"})}
    write("curved.nc", {name: ("y x", *field) for name, field in fields.items()})
    write("points.nc", {name: ("ncol", cells.ravel(), attrs) for name, (cells, attrs) in fields.items()})
    numbers = np.arange(1600).reshape(40, 40)
    faces = np.stack([numbers[:-1, :-1], numbers[:-1, 1:], numbers[1:, 1:], numbers[1:, :-1]], -1).reshape(-1, 4)
    topology = {"cf_role": "mesh_topology", "topology_dimension": 2, "face_node_connectivity": "faces"}
    mesh = {"mesh": ("", 0, topology | {"node_coordinates": "x y"}), "faces": ("face four", faces)}
    mesh |= {"x": ("node", 1e3 * lon.ravel(), {"units": "m"}), "y": ("node", 1e3 * lat.ravel(), {"units": "m"})}
    write("mesh.nc", mesh | {"v": ("face", quadrant.ravel()[faces[:, 0]], {"mesh": "mesh", "location": "face"})})
    for source in "curved.nc", "points.nc", "mesh.nc":
        got = show(source)
        rows, columns = (np.array([0.02, 0.35, 0.65]) * n for n in got.shape)
        want = [[OUTSIDE] * 3, [OUTSIDE, 5, 7], [OUTSIDE, 1, 3]]
        np.testing.assert_array_equal(got[np.ix_(rows.astype(int), columns.astype(int))], want, source)


def case_in_the_terminal():
    ds = ocean()
    ds.sst.attrs["long_name"] = "Sea \x1b]0;title\x07\x9b2J\ntemperature"
    ds.rename(sst="s\x1b[31mt").to_zarr("in.zarr")
    want = ds.sst[0, 0, ::-1].fillna(MISSING)
    flags = "show", "in.zarr", "--width=20", "--range=0..8"

    plain = run("env", "-u", "CLICOLOR_FORCE", HALOFS, *flags)
    assert plain.replace("\n", "").isprintable() and "?? missing" in plain and "first of 3" in plain
    same([["?.:-=+*#%@".index(c) - 1 for c in line[10:]] for line in plain.splitlines()[2:8]], want[::2])

    coloured = run("env", "-u", "NO_COLOR", "CLICOLOR_FORCE=1", "COLORTERM=truecolor", HALOFS, *flags)
    assert re.sub(r"\x1b\[(0|[34]8;2;[\d;]+)m|\n", "", coloured).isprintable()
    lines = [np.array(re.findall(r";2;(\d+);(\d+);(\d+)m", line), int) for line in coloured.splitlines()]
    plane = np.concatenate([line.reshape(20, 2, 3).swapaxes(0, 1) for line in lines[2:8]])
    same(decode(plane, lines[-2][:-2]), want)


def case_overview_of_a_huge_tiff():
    blocks = {"tiled": True, "blockxsize": 16, "blockysize": 16, "sparse_ok": True, "nodata": 0}
    place = {"transform": rasterio.Affine(1, 0, 0, 0, -1, 4096), "width": 4096, "height": 4096}
    with rasterio.open("in.tif", "w", driver="GTiff", count=1, dtype="uint8", **blocks, **place) as file:
        file.write(np.full((1024, 1024), 5, "u1"), 1, window=((0, 1024), (0, 1024)))
        file.build_overviews([8, 32])
    assert "overview_1" in run(HALOFS, "show", "in.tif", "--width=240")
    got = show("in.tif")
    same(got, stretched(np.pad([[5.0]], (0, 3), constant_values=np.nan), got))


def case_nothing_to_draw():
    write("in.nc", {"line": ("n", [1.0, 2]), "names": ("n m", [["a"], ["b"]])})
    for flag, cause in {
        "--width=99": "no data variable has a plane",
        "--var=line": "two dimensions",
        "--var=names": "only numbers",
        "--png=in.nc": "must end in .png",
        "--range=1": "two numbers",
    }.items():
        refuses([cause], run, HALOFS, "show", "in.nc", flag)
    write("blank.nc", {"v": ("y x", np.full((2, 2), netCDF4.default_fillvals["f4"], "f4"))})
    assert "?? missing" in run(HALOFS, "show", "blank.nc")
