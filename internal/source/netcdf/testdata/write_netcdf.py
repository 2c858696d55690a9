"""Write files with netCDF-C and h5netcdf: write_netcdf.py FOLDER"""

import sys
from pathlib import Path

import h5netcdf.legacyapi
import netCDF4
import numpy as np

folder = Path(sys.argv[1])
rng = np.random.default_rng(1)
CLASSIC = ["i1", "i2", "i4", "f4", "f8"]
ALL = [*CLASSIC, "u1", "u2", "u4", "i8", "u8"]


def add(ds, name, dtype, dims, shape, **options):
    v = ds.createVariable(name, dtype, dims, **options)
    v[tuple(slice(n) for n in shape) or ...] = (rng.random(shape) * 100).astype(dtype)
    return v


def ocean(ds, types, **options):
    for name, length in [("time", None), ("lat", 18), ("lon", 35), ("bnds", 2), ("label", 5)]:
        ds.createDimension(name, length)
    for name, values, units in [
        ("time", np.arange(5) * 6.0, "hours since 2020-01-01"),
        ("lat", np.arange(18) * 10.0 - 85, "degrees_north"),
        ("lon", np.arange(35) * 10.0, "degrees_east"),
    ]:
        v = ds.createVariable(name, "f8", (name,))
        v[: len(values)] = values
        v.units = units
    for dtype in types:
        v = add(
            ds, f"v_{dtype}", dtype, ("time", "lat", "lon"), (5, 18, 35), fill_value=np.dtype(dtype).type(99), **options
        )
        v.setncattr("one", np.dtype(dtype).type(7))
        v.setncattr("three", np.array([1, 2, 3], dtype))
        add(ds, f"scalar_{dtype}", dtype, (), ())
    add(ds, "depth", "f4", ("lat", "lon"), (18, 35), **options).units = "°C"
    ds.title = "an ocean"
    ds.empty = ""


def text(ds):
    ds.createVariable("names", "S1", ("bnds", "label"))[:] = np.array([list("north"), [*"up", "", "", ""]], "S1")
    ds.latin = "caf\xe9".encode("latin-1")
    ds.nothing = np.array([], "f4")


for kind, types in [
    ("NETCDF3_CLASSIC", CLASSIC),
    ("NETCDF3_64BIT_OFFSET", CLASSIC),
    ("NETCDF3_64BIT_DATA", ALL),
    ("NETCDF4_CLASSIC", CLASSIC),
    ("NETCDF4", ALL),
]:
    with netCDF4.Dataset(folder / f"{kind}.nc", "w", format=kind) as ds:
        ocean(ds, types)
        text(ds)

for name, records, types in [
    ("one_record_variable", 7, ["i1"]),
    ("padded_records", 3000, ["i1", "i2", "f8"]),
    ("no_records", 0, ["f4"]),
]:
    with netCDF4.Dataset(folder / f"{name}.nc", "w", format="NETCDF3_CLASSIC") as ds:
        ds.createDimension("time", None)
        ds.createDimension("x", 3)
        for dtype in types:
            add(ds, f"v_{dtype}", dtype, ("time", "x"), (records, 3))

for kind in ["NETCDF3_64BIT_OFFSET", "NETCDF4"]:
    with netCDF4.Dataset(folder / f"wide_{kind}.nc", "w", format=kind) as ds:
        ds.createDimension("y", 130)
        ds.createDimension("x", 4500)
        add(ds, "wide", "f8", ("y", "x"), (130, 4500))

with netCDF4.Dataset(folder / "filters.nc", "w") as ds:
    ocean(ds, ALL, zlib=True, shuffle=True, fletcher32=True)
    dims, shape = ("time", "lat", "lon"), (5, 18, 35)
    for codec in [None, "zlib", "zstd", "bzip2"]:
        for summed in [False, True]:
            add(ds, f"{codec}_{summed}", "f8", dims, shape, compression=codec, fletcher32=summed, chunksizes=(2, 7, 16))
    for codec in ["blosc_lz4", "blosc_zstd"]:
        ds.createVariable(codec, "i4", dims, compression=codec, chunksizes=(1, 18, 35))[:] = np.arange(3150).reshape(
            shape
        )
    add(ds, "big_endian", ">f4", dims, shape, endian="big", zlib=True)
    add(ds, "big_endian_plain", ">i2", dims[1:], shape[1:], endian="big")
    add(ds, "quantized", "f4", dims, shape, zlib=True, significant_digits=2)
    add(ds, "refused_szip", "f4", dims, shape, compression="szip")

with netCDF4.Dataset(folder / "model.nc", "w") as ds:
    ocean(ds, ["f4"])
    dims = ("time", "lat", "lon")
    add(ds, "short", "f4", dims, (3, 18, 35), chunksizes=(2, 9, 9))
    add(ds, "short_with_fill", "i2", dims, (1, 18, 35), fill_value=-5)
    add(ds, "partly_written", "f8", dims, (5, 4, 4), chunksizes=(1, 6, 6), zlib=True)
    add(ds, "time_last", "i4", ("lat", "time"), (18, 5))
    add(ds, "label", "i4", ("bnds", "label"), (2, 5))
    ds.createVariable("never_written", "f4", dims[1:])
    ds.createVariable("never_written_big", ">i4", dims, endian="big", fill_value=258)
    ds.createDimension("member", None)
    add(ds, "two_unlimited", "i2", ("time", "member"), (4, 2))
    add(ds, "members", "i2", ("member",), (3,))
    ds.createDimension("station", 3)
    ds.createVariable("station", "S1", ("station", "label"))[:] = np.array([list("abcde")] * 3, "S1")
    ds.createVariable("strings", str, ("station",))[:] = np.array(["Tromsø", "", "x" * 5000], object)
    ds.createVariable("some_strings", str, ("time",))[1] = "second"
    ds.createVariable("one_string", str, ())[0] = "alone"
    ds.setncattr_string("list", ["a", "bé", ""])
    ds.setncattr_string("string", "one")
    cloud = ds.createEnumType("u1", "cloud_t", {"clear": 0, "overcast": 8, "missing": 255})
    ds.createVariable("cloud", cloud, ("station",), fill_value=255)[:2] = [8, 0]
    ds.createVariable(
        "refused_compound", ds.createCompoundType(np.dtype([("a", "f4"), ("b", "i4")]), "pair"), ("station",)
    )
    ds.createVariable("refused_ragged", ds.createVLType("i4", "ragged"), ("station",))
    inner = ds.createGroup("forecast").createGroup("surface é")
    inner.createDimension("lat", 4)
    add(inner, "longest", "f4", dims, (6, 4, 35))
    inner.note = "two levels down"

with netCDF4.Dataset(folder / "deep_tree.nc", "w") as ds:
    ds.createDimension("time", None)
    ds.createDimension("x", 70)
    v = ds.createVariable("scattered", "i2", ("time", "x"), chunksizes=(1, 1), fill_value=-1)
    for level in rng.permutation(120)[:100]:
        v[level, level % 3 :] = np.arange(level % 3, 70) + level
        ds.sync()

for name, module in [("netcdf", netCDF4), ("h5netcdf", h5netcdf.legacyapi)]:
    with module.Dataset(folder / f"dense_{name}.nc", "w") as ds:
        ds.createDimension("x", 2)
        for i in range(70):
            add(ds, f"variable_{69 - i}", "i2", ("x",), (2,))
        for i in range(700):
            ds.setncattr(f"attribute_{i * 7 % 700}", np.arange(i % 400 + 1, dtype="f8"))
        ds.history = "a long history. " * 10000
        ds.setncattr("huge", np.arange(3000.0))

for name, options in [("default", {}), ("latest", {"libver": "latest"}), ("untracked", {"track_order": False})]:
    with h5netcdf.legacyapi.Dataset(folder / f"h5netcdf_{name}.nc", "w", **options) as ds:
        ocean(ds, ALL, zlib=True, shuffle=True, fletcher32=True)
        ds.createVariable("strings", str, ("bnds",))[:] = np.array(["é", "two"], object)
        add(ds.createGroup("inner"), "v", "f4", ("lat",), (18,))
