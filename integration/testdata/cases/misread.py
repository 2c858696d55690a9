"""Inputs whose values or places are easily got wrong, checked against netCDF4-python, xarray, GDAL and PROJ."""

import json
import os
from pathlib import Path

import netCDF4
import numpy as np
import pyproj
import rasterio
import rasterio.shutil
import rioxarray  # noqa: F401
import scipy.ndimage
import xarray as xr
import zarr
from affine import Affine
from harness import (
    HALOFS,
    close,
    info,
    load,
    mount,
    read,
    read_tif,
    refuses,
    run,
    same,
    series,
    shared,
    sweep,
    tile,
    write,
)
from kerchunk.hdf import SingleHdf5ToZarr

HOURS = ("time", [0.0, 1.0], {"units": "hours since 2020-01-01"})
EAST, NORTH = {"units": "degrees_east"}, {"units": "degrees_north"}
UTM = Affine(30, 0, 500000, 0, -30, 4000120)


def focal_mean(values):
    size = (1,) * (values.ndim - 2) + (3, 3)
    means = scipy.ndimage.generic_filter(values, np.nanmean, size=size, mode="constant", cval=np.nan)
    return np.where(np.isnan(values), np.nan, means)


def check_computed(source, wanted, *flags):
    """wanted has each variable's two levels, with NaN where they are missing."""
    point, filled = mount(source, *flags), mount(source, "--fill-missing=7", *flags)
    for name, want in wanted.items():
        close(sweep(source, name, "--kernel=mean", *flags), focal_mean(want))
        close(np.load(filled / f"time/{name}.npy"), np.nan_to_num(want, nan=7))
        close(read_tif(tile(point, name, "tif"))[0][0], want[0])
        between = point / "time/at/2020-01-01T00:15/interpolated.nc"
        if np.load(point / f"time/{name}.npy").dtype.kind in "iu":  # These take the nearer level.
            close(read(between, name)[0], want[0])
        else:
            close(read(between, name)[0], 0.75 * want[0] + 0.25 * want[1])
    return point


def with_voids(dtype, *voids):
    cells = np.arange(10, 50).reshape(2, 4, 5).astype(dtype)
    for i, void in enumerate(voids):
        cells[i % 2, 1 + i // 2, 2 + i % 2] = void
    return cells


def field(cells, **attrs):
    return "time y x", cells, attrs


def case_default_fill_and_valid_range():
    for source in shared("default-fill"), shared("valid-range"):
        point = check_computed(source, {"u": read(source, "u")})
        same(np.load(point / "time/u.npy"), load(source).u)
        close(
            sweep(source, "u", "--kernel=mean", "--valid-range=ignore"), focal_mean(load(source).u.values.astype("f8"))
        )
    refuses(["use or ignore"], mount, source, "--valid-range=yes")


def case_every_way_to_be_missing():
    fill, f4, i2 = netCDF4.default_fillvals, np.float32, np.int16
    variables = {
        "double": field(with_voids("f8", fill["f8"], -1), missing_value=-1.0),
        "packed": field(with_voids("i2", fill["i2"]), scale_factor=f4(0.5), add_offset=f4(3)),
        "counts": field(with_voids("i4", fill["i4"], fill["i4"])),
        "stored": field(with_voids("i2", 900, -5), scale_factor=-0.5, valid_range=i2([0, 100]), _FillValue=i2(-5)),
        "least": field(with_voids("f4", -1, np.nan), valid_min=f4(0)),
        "flags": field(with_voids("u1", 200, 201), valid_max=np.uint8(100)),
        "unsigned": field(
            with_voids("i2", -2, -100), _Unsigned="true", valid_max=i2(-56), _FillValue=i2(-1), scale_factor=2.0
        ),
        "physical": field(
            with_voids("i2", 900, -5), scale_factor=f4(0.5), add_offset=f4(200), valid_range=f4([200, 250])
        ),
        "bytes": field(with_voids("u1", 255)),
    }
    source = write("in.nc", {"time": HOURS} | variables)
    wanted, by_xarray = {name: read(source, name) for name in variables}, load(source)
    wanted["physical"] = by_xarray.physical.where(lambda v: (v >= 200) & (v <= 250)).values.astype("f8")
    wanted["bytes"] = by_xarray["bytes"].values.astype("f8")  # as GDAL and ncdump read it
    point = check_computed(source, wanted)
    for name in variables:
        same(np.load(point / f"time/{name}.npy"), by_xarray[name])
    same(read(tile(mount(source, "--float32"), "packed", "nc"), "packed")[0], wanted["packed"][0])
    close(sweep(source, "packed", "--", "cp", "{in.nc}", "{out.nc}"), wanted["packed"])

    Path("in.json").write_text(json.dumps(SingleHdf5ToZarr(os.path.abspath(source)).translate()))
    check_computed("in.json", {name: wanted[name] for name in ("packed", "least")})


def case_series_whose_files_differ_in_what_is_missing():
    os.mkdir("in")
    for i in range(2):
        variables = {
            "time": ("time", [float(i)], HOURS[2]),
            "packed": field(with_voids("i2", -32767)[:1], scale_factor=1.0 + i),
            "ranged": field(with_voids("f4", 45)[:1], valid_max=np.float32(50 - 10 * i)),
            "alike": field(with_voids("f4", 45)[:1], valid_max=np.float32(40), actual_range=[0, i]),
        }
        write(f"in/{i}.nc", variables)
    names = "packed", "ranged", "alike"
    check_computed("in", {name: np.concatenate([read(f"in/{i}.nc", name) for i in range(2)]) for name in names})


def case_nczarr():
    url = "file://{}#mode=nczarr,file".format
    point = mount(shared("nczarr"))
    for name in "sdfgp":
        same(np.load(point / f"time/{name}.npy"), read(url(shared("nczarr")), name))

    source = os.path.abspath("in.zarr")
    with netCDF4.Dataset(url(source), "w") as file:
        for dim, length in {"time": 2, "y": 4, "x": 5}.items():
            file.createDimension(dim, length)
        file.createVariable("time", "f8", "time")[:] = HOURS[1]
        file["time"].units = HOURS[2]["units"]
        for name in "text", "absent":
            v = file.createVariable(name, "f8", ("time", "y", "x"), zlib=True)
            v[:], v.units = with_voids("f8", netCDF4.default_fillvals["f8"]), "1"
    wanted = {name: read(url(source), name) for name in ("text", "absent")}
    for name, size in ("text", {"elementsize": "8"}), ("absent", {}):  # as other versions write it
        document = Path(source, name, ".zarray")
        document.write_text(json.dumps(json.loads(document.read_text()) | {"filters": [{"id": "shuffle"} | size]}))
    assert series(check_computed(source, wanted)).text.units == "1"


def case_gdal_nodata_in_zarr_3():
    sources = {"gV3": shared("gdal-zarr3-nodata")}
    for name, (dtype, nodata) in {"short": ("int16", -9999), "zero": ("uint8", 0), "none": ("uint8", None)}.items():
        profile = {"width": 5, "height": 4, "count": 1, "dtype": dtype, "nodata": nodata, "transform": UTM}
        with rasterio.open("in.tif", "w", **profile) as file:
            file.write(with_voids(dtype, nodata or 0)[:1])
        sources[name] = name + ".zarr"
        rasterio.shutil.copy("in.tif", sources[name], driver="Zarr", FORMAT="ZARR_V3")
    for name, source in sources.items():
        (want,), _, nodata = read_tif(source)
        point = mount(source)
        (got,), _, got_nodata = read_tif(tile(point, name, "tif"))
        same(got, want)
        assert got_nodata == nodata
        same(read(tile(point, name, "nc"), name), want)
        close(sweep(source, name, "--kernel=mean"), focal_mean(want))
        if name != "none":  # zarr-python refuses its null fill value
            same(np.load(tile(point, name, "npy")), xr.open_zarr(source, chunks=None, consolidated=False)[name])

    # Through xarray, a fill value of 0 is zarr-python's default.
    copy = xr.open_zarr("zero.zarr", chunks=None, consolidated=False).drop_encoding()
    copy.to_zarr("copy.zarr", zarr_format=3)
    close(sweep("copy.zarr", "zero", "--kernel=mean"), focal_mean(copy.zero.values.astype("f8")))


def case_flat_grids():
    x, y = np.arange(36) * 10.0, np.arange(6) * 100.0
    xs, ys = np.meshgrid(x, y)
    z = xs * np.tan(np.radians(10))
    write("units.nc", {"lon": ("lon", x, EAST), "lat": ("lat", y, NORTH), "z": ("lat lon", z)})
    write("2d.nc", {"nav_lon": ("y x", xs, EAST), "nav_lat": ("y x", ys, NORTH), "z": ("y x", z)})
    for source in shared("flat-grid-wraps"), "units.nc", "2d.nc":
        want = read(source, "z")
        same(
            np.load(tile(mount(source, f"--chunks={'x' if source == '2d.nc' else 'lon'}=5"), "z", "npy", 1)),
            want[:, :6],
        )
        assert "taken as flat" in info(source)
    for source in "units.nc", "2d.nc":
        close(sweep(source, "z", "--kernel=slope"), 10)
    source = shared("flat-grid-wraps")
    point = mount(source, "--sel=lon=400..750", "--isel=lat=0", "--chunks=lon=5")
    same(np.load(tile(point, "z", "npy", 1)), load(source).z.sel(lon=slice(400, 450))[:1])
    same(
        np.load(tile(mount(source, "--isel=lon=0:36,lat=0", "--chunks=lon=5"), "z", "npy", 1)),
        read(source, "z")[:1, :6],
    )

    # A filler for land is no length.
    lons, lats = np.meshgrid(np.arange(8.0), np.arange(6.0))
    heights = lats * 111195.08 * np.tan(np.radians(10))
    lons[3:, 4:] = lats[3:, 4:] = -999
    write("land.nc", {"lon": ("y x", lons), "lat": ("y x", lats), "z": ("y x", heights)})
    close(sweep("land.nc", "z", "--kernel=slope")[:2], 10, 1e-3)


def case_seam_without_units():
    source = shared("seam-unitless")
    lons, lats, u = (read(source, name) for name in ("nav_lon_u", "nav_lat_u", "U"))
    write("mesh.nc", {"glamt": ("y x", lons), "gphit": ("y x", lats), "U": ("y x", u)})
    for path in source, "mesh.nc":
        same(np.load(tile(mount(path, "--periodic=x", "--chunks=x=5"), "U", "npy", 1)), u[:, [35, 0, 1, 2, 3, 4, 5]])
        assert os.listdir(mount(path) / "halo") == ["0"]


def case_faces():
    source = shared("cubed-sphere")
    lons, lats = read(source, "lons"), read(source, "lats")
    write("llc.nc", {"XC": ("tile j i", lons, EAST), "YC": ("tile j i", lats, NORTH), "height": ("tile j i", lats)})
    stacked = {"lon": ("lon", np.arange(1.0, 25), EAST), "lat": ("lat", np.arange(1.0, 145), NORTH)}
    write("stacked.nc", stacked | {"height": ("lat lon", np.zeros((144, 24)))})
    for path in source, "llc.nc", "stacked.nc":
        assert os.listdir(mount(path) / "halo") == ["0"]
        refuses(["several faces", "--periodic none"], sweep, path, "height", "--kernel=mean")
    close(sweep(source, "height", "--kernel=mean", "--periodic=none"), focal_mean(read(source, "height")))

    # The same cells without the dummy axes must have the same slopes.
    load(source).drop_vars(["Xdim", "Ydim"]).to_netcdf("real.nc")
    same(*(sweep(path, "height", "--kernel=slope", "--periodic=none") for path in (source, "real.nc")))


def case_real_coordinates_beside_axes():
    x, y = np.arange(36) * 10.0, np.arange(-40.0, 41, 10)
    lons, lats = np.meshgrid(x, y)
    axes = {"xh": ("xh", x, EAST), "yh": ("yh", y, NORTH)}
    for name in "regular.nc", "tripolar.nc":
        real = {"geolon": ("yh xh", lons, EAST), "geolat": ("yh xh", lats, NORTH)}
        write(name, axes | real | {"z": ("yh xh", lons, {"coordinates": "geolon geolat"})})
        point = mount(name, "--chunks=xh=5")
        same(np.load(tile(point, "z", "npy", 1)), lons[:, [35, 0, 1, 2, 3, 4, 5]])
        assert bool(list(point.glob("halo/1/z/*.tif"))) == (name == "regular.nc")
        lats[-1] += 20 * np.abs(np.sin(np.radians(x)))


def case_feet():
    close(sweep(shared("feet"), "z", "--kernel=slope"), 10, 1e-4)
    dem = load(shared("feet"), decode_coords="all")
    for units in None, "US_survey_foot", "ft", "furlong":
        dem.x.attrs = dem.y.attrs = {"units": units} if units else {}
        dem.to_netcdf("in.nc")
        if units == "furlong":
            refuses(["furlong"], sweep, "in.nc", "z", "--kernel=slope")
        else:
            close(sweep("in.nc", "z", "--kernel=slope"), 10, 1e-4)

    # With an EPSG code alone, only the EPSG dataset knows the unit.
    for code in 2263, 2222, 32631, 8767:
        foot = pyproj.CRS.from_epsg(code).axis_info[0].unit_conversion_factor
        attrs = {"units": "m a.s.l.", "proj:code": f"EPSG:{code}", "spatial:transform": list(UTM)[:6]}
        z = np.tile(np.arange(5) * 30 * foot * np.tan(np.radians(10)), (4, 1))
        zarr.open_group("in.zarr", mode="w").create_array("z", data=z, attributes=attrs, dimension_names=["y", "x"])
        close(sweep("in.zarr", "z", "--kernel=slope"), 10)


def case_spatial_transform():
    source = shared("spatial-transform")
    assert read_tif(tile(mount(source), "gs", "tif"))[1] == read_tif(source)[1] == UTM
    assert read_tif(tile(mount(source, "--isel=X=1:,Y=2:"), "gs", "tif"))[1] == UTM * Affine.translation(1, 2)
    strided = UTM * Affine.translation(-0.5, 0) * Affine.scale(2, 1)
    assert read_tif(tile(mount(source, "--isel=X=::2"), "gs", "tif"))[1] == strided

    about = {"spatial:transform": list(UTM)[:6], "spatial:registration": "node", "spatial:shape": [4, 5]}
    group = zarr.open_group("in.zarr", mode="w", attributes=about | {"spatial:dimensions": ["row", "column"]})
    group.create_array("z", data=np.ones((4, 5, 3)), dimension_names=["row", "column", "band"])
    group.create_array("coarse", data=np.ones((2, 2)), dimension_names=["y", "x"])
    point = mount("in.zarr")
    bands, transform, _ = read_tif(tile(point, "z", "tif"))
    assert bands.shape == (3, 4, 5) and transform == UTM * Affine.translation(-0.5, -0.5)
    assert not list(point.glob("halo/0/coarse/*.tif"))


def case_unknown_calendars():
    def has_plain_times(source):
        return (mount(source) / "time/at/33/bracket.json").exists() and "plain numbers" in info(source)

    assert has_plain_times(shared("month-lengths"))
    days = {"units": "days since 2000-01-01"}
    for attrs in {"calendar": "none"}, {"calendar_type": "NO_CALENDAR"}, {"calendar": 360}:
        assert has_plain_times(write("in.nc", {"time": ("time", [0, 33], days | attrs), "u": ("time", [1, 2])}))
    for attrs in {"calendar_type": "THIRTY_DAY_MONTHS"}, {"month_lengths": [30] * 12}:
        write("in.nc", {"time": ("time", [0, 33], days | attrs), "u": ("time", [1, 2])})
        assert netCDF4.num2date(33, days["units"], "360_day").isoformat() in info("in.nc")


def case_sweeps_that_the_first_release_began():
    """In out/ is what commit b447c6e wrote for these sweeps with --part=0/3, with /data for its folder."""
    run("tar", "-xzf", Path(__file__).parent.parent / "unfinished-v1-rules.tar.gz")
    for state in Path("out").glob("*/.halofs-sweep/state.json"):
        state.write_text(state.read_text().replace("/data", os.getcwd()))
    z = read("in.nc", "clean")
    highest, copy = scipy.ndimage.maximum_filter(z, 3), ("--", "cp", "{in.tif}", "{out.tif}")
    late = np.where(z == 47, np.nan, scipy.ndimage.maximum_filter(np.where(z == 47, 0, z), 3))
    steep = np.full(z.shape, np.degrees(np.arctan(np.hypot(1, 8) / 0.3048)))
    for out, (source, name, flags, want) in {
        "clean": ("in.nc", "clean", ["--kernel=mean"], focal_mean(z)),
        "late": ("in.nc", "late", ["--kernel=max"], late),  # No tile that is done reaches its default fill.
        "typed": ("nc.zarr", "typed", ["--kernel=max"], highest),
        "nemo": ("nemo", "U", ["--kernel=max"], highest[None]),
        "tif-clean": ("in.nc", "clean", copy, z),
        "tif-short": ("in.nc", "short", copy, z),
        "void": ("in.nc", "void", ["--kernel=mean"], focal_mean(np.where(z == 9, np.nan, z))),
        "feet": ("feet.nc", "z", ["--kernel=slope"], steep),
        "shuffled": ("nc.zarr", "shuffled", ["--kernel=max"], highest),
        "tif-void": ("in.nc", "void", copy, None),
    }.items():
        done = {path: path.stat().st_mtime for path in Path("out", out, name).iterdir()}
        command = HALOFS, "sweep", source, f"out/{out}", "--var", name, "--chunks=y=2"
        if want is None:
            refuses(["earlier release", "--overwrite"], run, *command, "--part=2/3", *flags)
            assert list(Path("out", out, name).iterdir()) == list(done)
            run(*command, "--overwrite", *flags)
        else:
            run(*command, *flags)
            close(xr.open_zarr(f"out/{out}", chunks=None)[name], want)
            kept = all(path.stat().st_mtime == time for path, time in done.items())
            assert done and kept == (out not in ("void", "feet", "shuffled")), out
