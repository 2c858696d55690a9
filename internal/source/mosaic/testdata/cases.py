"""Writes sidecars, systems and random mosaics, and in cases.json what rioxarray makes of each: cases.py FOLDER

With `check` after it, it compares the WKT in the answers.json there with GDAL's, by where each puts a point.
"""

import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pyproj
import rasterio
import rioxarray
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine

warnings.simplefilter("ignore")
os.chdir(sys.argv[1])
rng = np.random.default_rng(1)
PLACE = Affine(30, 0, 500_000, 0, -30, 4_000_000)
TILED = {"tiled": True, "blockxsize": 16, "blockysize": 16}
cases = {}


def pick(*choices):
    return choices[rng.integers(len(choices))]


def write(path, cells, edit=None, **options):
    options = {"transform": PLACE, "crs": "EPSG:32633"} | options
    with rasterio.open(path, "w", "GTiff", *cells.shape[::-1], dtype=cells.dtype, **options) as f:
        f.write(cells)
        if edit:
            edit(f)
    return path


def expect(source, oracle=None):
    with rioxarray.open_rasterio(oracle or source, mask_and_scale=True) as a, rasterio.open(oracle or source) as f:
        a.values.astype("f8").tofile(raw := f"{len(cases)}.raw")
        transform = None if f.gcps[0] else f.transform.to_gdal()
        cases[source] = {"raw": raw, "shape": a.shape, "transform": transform, "units": f.units[0] or ""}


def sidecars():
    cells = rng.integers(1, 5, (1, 40, 50)).astype("i2")
    cells[:, :16] = 4

    def describe(f):
        f.scales, f.offsets, f.units = [2], [1], ["m"]
        f.update_tags(1, scale_factor=9, _FillValue=2, valid_range="{0,1}", coordinates="lat lon")

    for name, band, dataset in [
        ("nodata", "<NoDataValue>3.00000000000000E+00</NoDataValue>", ""),
        ("scale", "<Scale>0.3</Scale><UnitType>ft</UnitType>", ""),
        ("place", "", "<SRS>EPSG:4326</SRS><GeoTransform>10, 0.1, 0, 50, 0, -0.1</GeoTransform>"),
        ("statistics", '<Metadata><MDI key="STATISTICS_MEAN">2</MDI></Metadata>', ""),
    ]:
        path = write(f"{name}.tif", cells, describe, nodata=4, sparse_ok=True, **TILED)
        text = f'<PAMDataset>{dataset}<PAMRasterBand band="1">{band}</PAMRasterBand></PAMDataset>'
        Path(f"{path}.aux.xml").write_text("\ufeff" + text.replace("><", ">\r\n<"))
        expect(path)
    for i, ending in enumerate([".tfw", ".TFW", ".tifw", ".wld"]):
        Path(f"world[{i}]{ending}").write_text(f"2\r\n{i % 2}\r\n0\r\n-3\r\n100,5\r\n200\r\n")
        expect(write(f"world[{i}].tif", cells, transform=None, crs=None))
    Path("placed.tfw").write_text("2\n0\n0\n-3\n100\n200\n")
    expect(write("placed.tif", cells))
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False):
        expect(write("masked.tif", cells.astype("i4"), lambda f: f.write_mask(cells[0] > 1)))
    assert Path("masked.tif.msk").exists()
    points = [GroundControlPoint(row, column, column, -row) for row, column in [(0, 0), (9, 0), (0, 9)]]
    expect(write("points.tif", cells, transform=None, gcps=points))
    expect(write("feet.tif", cells, crs="EPSG:2263+6360"))
    for dtype, nodata in [("f4", -9999), ("f4", -3.40282e38), ("f8", -9999), ("f4", 1e20)]:
        near = np.array([nodata], dtype).view(f"i{dtype[1]}") + np.arange(-9, 10, dtype=f"i{dtype[1]}")
        cells = np.append(near.view(dtype), np.array([-np.finfo(dtype).max, -1e35, -1e30, -9999.004, -9999.006], dtype))
        expect(write(f"near {dtype} {nodata}.tif", cells[None, None], nodata=nodata))


def mosaics():
    for i in range(16):
        os.mkdir(folder := f"mosaic{i}")
        bands, dtype, nodata = pick(1, 1, 3), pick("u1", "i2", "f4", "f8"), pick(None, 0, 2)
        nodata = pick(nodata, np.nan) if dtype[0] == "f" else nodata
        places, tiles = rng.choice(150 * 150, rng.integers(2, 7), replace=False), []
        for k, (row, column) in enumerate(zip(*np.divmod(places, 150))):
            cells = rng.integers(0, 5, (bands, *rng.integers(20, 150, 2))).astype(dtype)
            cells[cells == 4] = nodata or 0
            layout = pick(TILED, {"blockysize": 1}, {"tiled": True, "blockxsize": 64, "blockysize": 80})
            options = {"interleave": pick("band", "pixel"), "compress": pick("lzw", "none"), **layout}
            place = PLACE * Affine.translation(column + rng.normal() * 1e-9, row)
            tiles.append(write(f"{folder}/{k}.tif", cells, transform=place, nodata=nodata, **options))
        for name, command in {
            "all": ["gdalbuildvrt", "-q", "OUT", *tiles],
            "other": ["gdalbuildvrt", "-q", "-vrtnodata", "3", "OUT", *tiles],
            "hidden": ["gdalbuildvrt", "-q", "-vrtnodata", "3", "-hidenodata", "OUT", *tiles],
            "stack": ["gdalbuildvrt", "-q", "-separate", "OUT", *tiles],
            "cut": f"gdal_translate -q -of VRT -srcwin -5 7 90 80 -b {bands} {folder}/all.vrt OUT".split(),
        }.items():
            if name == "all" or pick(False, True) and (name != "stack" or bands == 1):
                out = f"{folder}/{name}.vrt"
                subprocess.run([out if word == "OUT" else word for word in command], check=True, capture_output=True)
                expect(out)
        expect(folder, f"{folder}/all.vrt")

    os.mkdir("masks")
    for k in range(2):
        cells = rng.integers(0, 5, (1, 20, 30)).astype("u1")
        place = PLACE * Affine.translation(20 * k, 5 * k)
        write(f"masks/{k}.tif", cells, lambda f, cells=cells: f.write_mask(cells[0] > 1), transform=place)
    subprocess.run(["gdalbuildvrt", "-q", "masks.vrt", "masks/0.tif", "masks/1.tif"], check=True)
    expect("masks", "masks.vrt")


SYSTEMS = [
    *("EPSG:4326", "EPSG:3857", "EPSG:2263", "EPSG:4979", "EPSG:32633+3855", "ESRI:54009", "+proj=longlat +R=3396190"),
    "+proj=utm +zone=33 +south +ellps=intl +towgs84=-87,-98,-121",
    "+proj=utm +zone=33 +datum=NAD83 +units=us-ft",
    "+proj=tmerc +lon_0=14 +lat_0=3 +k=0.99 +x_0=1000 +y_0=7 +ellps=bessel +units=ft",
    "+proj=tmerc +lon_0=14 +ellps=clrk80ign +pm=paris",
    "+proj=sinu +R=6371007.181",
    "+proj=lcc +lat_1=40 +lat_0=40 +k_0=0.99 +lon_0=10",
    "+proj=merc +lat_ts=20 +lon_0=10",
    "+proj=merc +k=0.9 +lon_0=10",
    "+proj=stere +lat_0=90 +lat_ts=70 +lon_0=-45",
    "+proj=stere +lat_0=90 +k=0.994 +lon_0=-45",
    "+proj=eqc +lat_ts=30 +lon_0=10",
    "+proj=cea +lat_ts=30 +lon_0=10",
    *(f"+proj={name} +lat_1=30 +lat_2=50 +lat_0=35 +lon_0=10 +x_0=99" for name in ("lcc", "aea", "eqdc")),
    *(f"+proj={name} +lat_0=35 +lon_0=10 +k=0.98" for name in ("stere", "sterea")),
    *(f"+proj={name} +lat_0=35 +lon_0=10 +y_0=5" for name in ("laea", "aeqd", "cass", "gnom", "ortho", "poly")),
    *(f"+proj={name} +lon_0=10" for name in ("mill", "robin", "vandg")),
    *(f"+proj=omerc +lat_0=35 +lonc=10 +alpha=30 +gamma=25 +k=0.99 {flag}" for flag in ("", "+no_uoff")),
]


def systems():
    for i, crs in enumerate(SYSTEMS):
        expect(write(f"crs{i}.tif", np.ones((1, 2, 2), "u1"), crs=crs, transform=Affine(1, 0, 15, 0, -1, 45)))
    # A system in metres that is used with feet.
    data = Path(write("crs-feet.tif", np.ones((1, 2, 2), "u1"))).read_bytes()
    metre, foot = (np.array([3076, 0, 1, unit], "<u2").tobytes() for unit in (9001, 9003))
    Path("crs-feet.tif").write_bytes(data.replace(metre, foot))
    expect("crs-feet.tif")


def check():
    for path, wkt in json.loads(Path("answers.json").read_text()).items():
        with rasterio.open(path) as f:
            both = [pyproj.CRS(text) for text in (f.crs.to_wkt(), wkt)]
        lonlat = "+proj=longlat +R=3396190" if both[0].ellipsoid.semi_major_metre < 4e6 else "EPSG:4326"
        want, got = (pyproj.Transformer.from_crs(lonlat, crs, always_xy=True).transform(15, 45) for crs in both)
        assert np.allclose(got, want, 1e-10, 0) and both[0].is_compound == both[1].is_compound, (path, got, want, wkt)


if sys.argv[2:] == ["check"]:
    check()
else:
    sidecars()
    mosaics()
    systems()
    Path("cases.json").write_text(json.dumps(cases))
