"""Write a folder of files for each case, and what xarray makes of them: write_series.py FOLDER

A case is a function that returns its files, and the dataset that they should read as, if any.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import xarray as xr

rng = np.random.default_rng(3)
START = np.datetime64("2021-03-01", "ns")
HOUR = np.timedelta64(1, "h")


def ocean(start, levels, names=("u",), step=1, units="hours since 2000-01-01", columns=6):
    time = START + (start + np.arange(levels) * step) * HOUR
    ds = xr.Dataset(
        {
            name: (("time", "lat", "lon"), rng.random((levels, 4, columns), "f4") + start, {"units": "m/s"})
            for name in names
        },
        {"time": time, "lat": np.arange(4.0), "lon": np.arange(columns) * 2.0},
    )
    ds["depth"] = ds.lat * ds.lon
    ds["time_bnds"] = ("time", "bnds"), np.stack([time, time + step * HOUR], axis=1)
    ds.time.attrs["bounds"] = "time_bnds"
    ds.time.encoding = {"units": units, "dtype": "f8"}
    return ds


def stored(ds, name="u", **encoding):
    ds[name].encoding = encoding
    return ds


def join(parts, dim="time", **options):
    options = {"data_vars": "minimal", "coords": "minimal", "compat": "equals", "join": "exact"} | options
    return xr.concat(parts, dim, **options)


def own_origins():
    units = ["days since 2021-03-01", "seconds since 1970-01-01", "minutes since 2021-03-01 09:00 +02:00"]
    parts = [ocean(start, levels, units=u) for (start, levels), u in zip([(0, 3), (3, 1), (4, 5)], units)]
    parts[1].time.encoding["dtype"] = "i4"
    return parts, join


def own_packing():
    parts = [ocean(2 * i, 2) for i in range(4)]
    for i, ds in enumerate(parts):
        ds.u[0, 1, i] = np.nan
        ds.u.attrs["actual_range"] = [2 * i, 2 * i + 1]
        if i < 3:
            stored(ds, dtype="i2", scale_factor=1e-4 * (i + 1), add_offset=2.0 * i, _FillValue=-9000 - i)
    return parts, join


def backward():
    return [ocean(start, levels, step=-1) for start, levels in [(8, 3), (5, 1), (4, 5)]], join


def own_fill():
    parts = [stored(ocean(i, 1), _FillValue=fill) for i, fill in enumerate([-999, 1e20])]
    for ds in parts:
        ds.u[0, 2, 2] = np.nan
    return parts, join


def own_types():
    pairs = {"signed": ("i2", "i8"), "unsigned": ("u8", "u1"), "mixed": ("u2", "i1"), "real": ("i2", "f4")}
    parts = [ocean(i, 1) for i in range(2)]
    for name, dtypes in pairs.items():
        for ds, dtype in zip(parts, dtypes):
            ends = [0.1, -1] if dtype == "f4" else [np.iinfo(dtype).min + 3, np.iinfo(dtype).max - 3]
            ds[name] = ("time", "bnds"), np.array([ends], dtype)
    return parts, join


def own_calendars():
    """The two calendars agree on these dates, and are two days apart at the origin."""
    parts = [ocean(0, 1).drop_vars("time_bnds") for _ in range(2)]
    for ds, days, calendar in zip(parts, [737850, 737851], ["standard", "proleptic_gregorian"]):
        ds["time"] = "time", [days], {"units": "days since 0001-01-01", "calendar": calendar}
    return parts, join


def static_that_one_file_calls_a_coordinate():
    parts = [ocean(i, 1) for i in range(2)]
    parts[1] = parts[1].assign(depth=parts[1].depth + 1).set_coords("depth")
    return parts, lambda p: join([ds.reset_coords() for ds in p], data_vars=["u", "depth", "time_bnds"])


def static_with_its_own_scale_in_text():
    parts = [ocean(i, 1) for i in range(2)]
    for ds, scale in zip(parts, ["0.5", "0.25"]):
        ds["slope"] = "lat", np.arange(4, dtype="i2"), {"scale_factor": scale}
    return parts, None


def own_chunks():
    parts = [stored(ocean(5 * i, 5), zlib=True, chunksizes=c) for i, c in enumerate([(2, 3, 4), (1, 4, 6), (5, 2, 1)])]
    parts[1].u.attrs["units"] = "m s-1"
    return [ds.assign(turned=ds.u.transpose("lon", "time", "lat").copy().drop_encoding()) for ds in parts], join


def split():
    parts = [ocean(0, 2), ocean(2, 4), *(ocean(3 * i, 3, ["v"], units=f"hours since 199{i}-01-01") for i in range(2))]
    mask = xr.Dataset({"mask": (parts[0].depth > 3).astype("i1")})
    return [*parts, mask], lambda p: xr.merge([join(p[:2]), join(p[2:4]), p[4]], compat="equals", join="exact")


def two_clocks():
    parts = [
        ocean(0, 3, ["u", "ps"]),
        ocean(3, 3, ["u", "ps"]),
        *(ocean(4 * i, 2, ["v", "ps"], step=2) for i in range(2)),
    ]
    second = {"time": "time_2", "time_bnds": "time_bnds_2", "ps": "ps_2"}
    return parts, lambda p: xr.merge([join(p[:2]), join(p[2:]).rename(second)], compat="equals", join="exact")


def nemo():
    def file(start, name, shift):
        ds = ocean(start, 2, [name]).drop_vars(["depth", "time_bnds"])
        lon, lat = np.meshgrid(ds.lon + shift, ds.lat)
        return xr.Dataset(
            {name: (("time_counter", "y", "x"), ds[name].values)},
            {
                "time_counter": [0.0, 1.0],
                "time_centered": ("time_counter", ds.time.values, {"standard_name": "time"}),
                "nav_lon": (("y", "x"), lon),
                "nav_lat": (("y", "x"), lat),
            },
        )

    def expected(p):
        u, v = join(p[:2], "time_counter"), join(p[2:], "time_counter")
        return xr.merge([ds.rename(nav_lon=f"nav_lon_{n}", nav_lat=f"nav_lat_{n}") for ds, n in [(u, "u"), (v, "v")]])

    return [file(0, "u", 0), file(2, "u", 0), file(0, "v", 1), file(2, "v", 1)], expected


def snapshots():
    parts = [ocean(i, 1, units=f"hours since 200{i}-01-01").drop_vars("depth").isel(time=0) for i in range(3)]
    return parts, lambda p: join(p, data_vars="all")


def large_static_that_varies_in_a_corner():
    parts = [ocean(i, 1) for i in range(5)]
    for ds in parts:
        ds["ice"] = ("row", "column"), np.zeros((200, 200), "i1")
    parts[1].ice[0, 0] = 1
    return parts, lambda p: join(p, data_vars=["u", "ice", "time_bnds"])


def varying_static():
    parts = [ocean(2 * i, 2).assign(run=i, issued=START + i * HOUR, founded=START) for i in range(2)]
    return parts, lambda p: join(p, data_vars=["run", "issued"])


def labels():
    return [ocean(2 * i, 2).assign(label=("time", [f"é{i}", "b" * i])) for i in range(2)], join


def plain_steps():
    parts = [ocean(i, 1).drop_vars("time_bnds").assign_coords(time=[10 * i]) for i in range(3)]
    return parts, join


def with_empty_file():
    parts = [ocean(0, 2), ocean(2, 1), ocean(3, 0)]
    parts[2].encoding["unlimited_dims"] = ["time"]
    return parts, lambda p: join(p[:2])


def partly_refused():
    parts = [ocean(0, 2, ["u", "w"]), ocean(2, 2, ["u", "w", "late"])]
    parts[1].w.attrs["units"] = "cm/s"
    return parts, lambda p: join([ds[["u", "depth", "time_bnds"]] for ds in p])


def bad_overlap():
    return [ocean(0, 3), ocean(2, 3), ocean(5, 1)], None


def bad_size():
    return [ocean(0, 1), ocean(1, 1), ocean(2, 1, columns=7)], None


def bad_place():
    return [ocean(0, 1), ocean(1, 1).assign_coords(lat=np.arange(4.0) + 0.5), ocean(2, 1)], None


def bad_place_of_set():
    return [ocean(0, 2), ocean(0, 1, ["v"]).assign_coords(lat=np.arange(4.0) + 0.5)], None


def bad_calendar():
    parts = [ocean(0, 1), ocean(1, 1).drop_vars("time_bnds")]
    parts[1]["time"] = "time", [400], {"units": "days since 2021-01-01", "calendar": "noleap"}
    return parts, None


def bad_time():
    return [
        ocean(0, 1),
        ocean(1, 2).assign_coords(time=("time", [1, np.nan], {"units": "days since 2030-01-01"})),
    ], None


def bad_timeless():
    return [ocean(0, 1), ocean(1, 1).drop_vars(["time", "time_bnds"])], None


def bad_all_timeless():
    return [ocean(i, 1).drop_vars(["time", "time_bnds"]) for i in range(2)], None


def spell(variable):
    values = variable.values.ravel()
    if values.dtype.kind == "M":
        values = np.datetime_as_string(values + np.timedelta64(500, "ns"), "us")
        values = [text.removesuffix(".000000") for text in values]
    elif values.dtype.kind in "iu":
        values = [str(x) for x in values]
    elif values.dtype.kind == "f":
        values = ["nan" if np.isnan(x) else np.float64(x).tobytes().hex() for x in values]
    return {"Dims": variable.dims, "Shape": variable.shape, "Values": list(values)}


warnings.simplefilter("ignore")
good = [own_origins, own_packing, own_fill, own_chunks, split, two_clocks, nemo, snapshots, varying_static, labels]
good += [backward, plain_steps, with_empty_file, partly_refused, large_static_that_varies_in_a_corner]
good += [own_types, own_calendars, static_that_one_file_calls_a_coordinate, static_with_its_own_scale_in_text]
for case in good + [function for name, function in dict(globals()).items() if name.startswith("bad_")]:
    folder = Path(sys.argv[1], case.__name__)
    folder.mkdir()
    parts, combine = case()
    paths = [folder / f"{9 - i}.nc" for i in range(len(parts))]  # names run against time
    for ds, path in zip(parts, paths):
        ds.to_netcdf(path, engine="netcdf4")
    if combine:
        whole = combine([xr.load_dataset(path) for path in paths])
        (folder / "expected.json").write_text(json.dumps({name: spell(v) for name, v in whole.variables.items()}))

folder = Path(sys.argv[1], "groups")
folder.mkdir()
for i in range(2):
    ds = ocean(i, 1, units=f"hours since 202{i}-03-01")
    tree = xr.DataTree.from_dict({"/": ds.drop_vars("u"), "/sea": xr.Dataset({"u": (("time", "lon"), [[i] * 6])})})
    tree.to_netcdf(folder / f"{9 - i}.nc", engine="netcdf4")
