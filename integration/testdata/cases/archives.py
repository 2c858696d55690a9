"""Folders and files as models and satellites write them, checked against netCDF4-python, xarray, CDO, GDAL and h5py."""

import itertools
import os
import shutil
import struct
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pyproj
import rasterio
import scipy.spatial
import xarray as xr
from harness import (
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

EAST, NORTH = {"units": "degrees_east"}, {"units": "degrees_north"}
HOURS = {"units": "hours since 2020-01-01"}
rng = np.random.default_rng(16)


def files(folder):
    return sorted(Path(folder).glob("*.nc"))


def joined(folder, name):
    return np.concatenate([read(path, name) for path in files(folder)])


def folder(name, *parts):
    os.mkdir(name)
    for i, variables in enumerate(parts):
        write(f"{name}/{i}.nc", variables)
    return name


def values(point, name):
    return np.load(point / f"time/{name}.npy")


def levels(point):
    return len(os.listdir(point / "time/levels"))


def hourly(hours, u, **attrs):
    return {"time": ("time", np.array(hours, "f8"), HOURS), "u": ("time y x", u, attrs)}


def case_repeated_levels():
    source = shared("series-overlap")
    want = xr.concat(map(load, files(source)), "time").drop_duplicates("time")
    xr.testing.assert_equal(series(mount(source)), want)
    assert want.time.size == 13 and "shown once" in info(source)

    # A restart packs the level that it repeats in its own way, and one file lies within another.
    u = rng.random((6, 2, 3))
    packed = [hourly(h, np.round(u[h] / s).astype("i2"), scale_factor=s) for h, s in [([0, 1, 2], 1e-3), ([1], 1e-2)]]
    close(values(mount(folder("in", *packed, hourly([2, 3, 4, 5], u[2:]))), "u"), u, 1e-3)


def case_forecasts():
    runs = [hourly(hours, rng.random((len(hours), 2, 3))) for hours in ([0, 1, 2, 3, 9], [2, 3, 4], [4, 5])]
    refuses(["other values of u", "--overlap"], mount, folder("in", *runs[1:]))
    refuses(["--overlap"], mount, folder("all", *runs))
    u = joined("all", "u")
    for rule, kept in {"first": [0, 1, 2, 3, 4], "last": [0, 1, 5, 6, 8, 9, 4]}.items():
        got = series(mount("all", "--overlap", rule), decode_times=False)
        same(got.u, u[kept])
        same(got.time, joined("all", "time")[kept])
    refuses(["first or last"], mount, "all", "--overlap=both")


def case_rounded_coordinates():
    source = shared("series-roundoff")
    want = xr.concat(map(load, files(source)), "time", join="override")
    xr.testing.assert_equal(series(mount(source)), want)
    assert "by rounding" in info(source)

    def part(hour, dtype, y):
        grid = {"y": ("y", y.astype(dtype), {"bounds": "edges"}), "edges": ("y two", np.c_[y, y + 0.1].astype(dtype))}
        return hourly([hour], rng.random((1, 4, 2))) | grid

    y = 0.1 * np.arange(4) + 60
    got = series(mount(folder("in", part(0, "f8", y), part(1, "f4", y))))
    same(got.edges, read("in/0.nc", "edges"))
    northings = 4e6 + np.arange(4.0)  # Half a metre is within float32's rounding here, and half a cell.
    refuses(["grid differs"], mount, folder("shifted", part(0, "f8", northings), part(1, "f8", northings + 0.5)))


def case_times_as_text():
    source = shared("series-text-time")
    texts = np.concatenate([load(path).Times.astype(str) for path in files(source)])
    point = mount(source)
    same(series(point).Time, np.char.replace(texts, "_", "T").astype("M8[ns]"))
    same(values(point, "T2"), joined(source, "T2"))
    assert levels(point) == 4 and (mount(files(source)[0]) / "time/at/2020-01-01T06:00").exists()

    shutil.copytree(source, "wrf")
    never = "Time DateStrLen", np.array([list("0000-00-00_00:00:00")], "S1")
    heights = "Time south_north west_east", rng.random((1, 6, 8))
    fixed = dict.fromkeys(["HGT_M", "MAPFAC_M", "LANDMASK"], heights)
    write("wrf/geo_em.d01.nc", {"Times": never} | fixed, unlimited=["Time"])
    for path in Path("wrf").glob("wrfout*"):
        with netCDF4.Dataset(path, "a") as file:
            file.createVariable("LANDMASK", "f4", heights[0].split())[:] = np.ones((2, 6, 8))
    point = mount("wrf")
    same(series(point).HGT_M, heights[1][0])
    same(series(point).LANDMASK, np.ones((4, 6, 8)))
    assert levels(point) == 4

    os.mkdir("mpas")
    for i, text in enumerate(["0004-03-01_00:00:00", "0004-02-28_00:00:00"]):
        xtime = np.array([list(text.ljust(64))], "S1")
        variables = {"xtime": ("Time StrLen", xtime), "ssh": ("Time nCells", [[i, i]])}
        write(f"mpas/{i}.nc", variables, {"config_calendar_type": "gregorian_noleap"}, ["Time"])
    got = series(mount("mpas"))
    assert [t.isoformat()[:10] for t in got.Time.values] == ["0004-02-28", "0004-03-01"]
    assert np.diff(got.Time.values)[0].days == 1 and got.ssh.values.tolist() == [[1, 1], [0, 0]]

    xr.Dataset({"u": ("time", [1.0, 3.0])}, {"time": ["2020-01-01", "2020-01-03"]}).to_netcdf("iso.nc")
    same(read(mount("iso.nc") / "time/at/2020-01-02/interpolated.nc", "u"), [2])


def case_files_with_no_extension():
    source = shared("series-text-time")
    os.mkdir("run")
    for i, path in enumerate(files(source)):
        shutil.copy(path, f"run/wrfout_d01_2020-01-01_{12 * i:02}:00:00")
    Path("run/namelist.input").write_text("&time_control\n")
    Path("run/GRIBFILE.AAA").write_bytes(b"GRIB\0\0\0\2")
    same(values(mount("run"), "T2"), joined(source, "T2"))
    assert "2 of the 4 files" in info("run")

    os.symlink("nowhere", "run/wrfout_d01_2020-01-02_00:00:00")  # A level must not go missing unseen.
    refuses(["2020-01-02_00:00:00", "dangling"], mount, "run")


def case_time_that_is_a_scalar_in_some_files():
    u = rng.random((5, 2, 3))
    whole = load(write("whole.nc", hourly(range(5), u)))
    for name, picks in {"first": [0, [1, 2], 3, [4]], "repeated": [[0, 1, 2], 2, [2, 3], 4]}.items():
        os.mkdir(name)
        for i, pick in enumerate(picks):
            whole.isel(time=pick).to_netcdf(f"{name}/{i}.nc", unlimited_dims=[])
        xr.testing.assert_equal(series(mount(name)), whole)
    (whole.isel(time=2) + 1).to_netcdf("repeated/1.nc", unlimited_dims=[])
    refuses(["other values of u", "--overlap"], mount, "repeated")


def case_files_in_the_order_of_their_names():
    source = shared("series-no-time")
    refuses(["--order name"], mount, source)
    point = mount(source, "--order=name")
    same(values(point, "u"), [read(path, "u") for path in files(source)])
    assert levels(point) == 3

    u = rng.random((3, 2, 2, 3))
    for name, index in {"restarts": {"time": ("time", [0, 1])}, "bare": {}}.items():
        os.mkdir(name)
        for i, number in enumerate([9, 10, 100]):
            write(f"{name}/run.{number}.nc", index | {"u": ("time y x", u[i])})
        write(f"{name}/mask.nc", {"mask": ("time y x", u[0, :1])})
        refuses(["--order name"], mount, name)
        got = series(mount(name, "--order=name"))
        same(got.u, u.reshape(6, 2, 3))
        same(got.time, range(6))
        same(got["mask"], u[0, 0])


def case_dummy_times():
    for source, name, grid in [
        (shared("nemo-mesh-mask"), "tmask", "mesh_mask.nc"),
        (shared("nemo-main-axis"), "e1t", "coordinates.nc"),
    ]:
        point = mount(source)
        want = xr.concat(map(load, source.glob("run*")), "time_counter").sortby("time_counter")
        xr.testing.assert_equal(series(point).sst, want.sst)
        same(series(point)[name], read(source / grid, name)[0])
        assert levels(point) == 2 and (point / "time/at/2000-01-01T00:00:01").exists()

    # One grid file has a time that was never written, and another has a date and more variables than the run.
    shutil.copytree(shared("nemo-mesh-mask"), "in")
    cells = "time_counter y x", np.ones((1, 6, 8))
    never = "time_counter", [netCDF4.default_fillvals["f8"]], {"units": "seconds since 2000-01-01"}
    write("in/domain_cfg.nc", {"time_counter": never, "e1t": cells})
    write("in/bathy.nc", {"time_counter": ("time_counter", [5.0], HOURS), "a": cells, "b": cells})
    point = mount("in")
    assert levels(point) == 2 and series(point).e1t.dims == ("y", "x") and series(point).a.shape == (1, 6, 8)


def case_labels_and_variables_left_out():
    source = shared("era5-expver")
    got = series(mount(source))
    same(got.t2m, joined(source, "t2m"))
    same(got.expver.astype(str), xr.concat(map(load, files(source)), "valid_time").expver)

    parts = [hourly([2 * i, 2 * i + 1], rng.random((2, 2, 3))) for i in range(2)]
    parts[0] |= {"number": ("time", [1, 2]), "w": ("time y x", np.ones((2, 2, 3)))}
    parts[1] |= {"number": ("", 3), "w": ("time z y x", np.ones((2, 1, 2, 3)))}
    refuses(["w is", "--vars"], mount, folder("in", *parts))
    write("in/other.nc", {"time": ("time", [0.0], HOURS), "v": ("time y x", np.ones((1, 5, 5)))})
    got = series(mount("in", "--vars=u, number"))
    same(got.u, np.concatenate([part["u"][1] for part in parts]))
    same(got.number, [1, 2, 3, 3])


def sheared(shape, east=0.0, north=0.0):
    j, i = np.indices(shape)
    return 170 + 2 * (i + east) + 0.5 * (j + north), 10 + 2 * (j + north) - 0.3 * (i + east)


def box_of(*grids):
    inside = [np.nonzero((lon % 360 >= 177) & (lon % 360 <= 186) & (lat >= 14) & (lat <= 19)) for lon, lat in grids]
    return tuple(slice(indices.min(), indices.max() + 1) for indices in np.hstack(inside))


def case_staggered_grids():
    grids = {"T": sheared((8, 12)), "U": sheared((8, 12), east=0.5), "V": sheared((8, 12), north=0.5)}
    os.mkdir("in")
    for (grid, (lon, lat)), hour in itertools.product(grids.items(), range(2)):
        coordinates = {"nav_lon": ("y x", (lon + 180) % 360 - 180), "nav_lat": ("y x", lat)}
        field = {grid.lower() + "o": ("time y x", lat[None] + hour)}
        write(f"in/run_{hour}_grid_{grid}.nc", {"time": ("time", [hour], HOURS)} | coordinates | field)
    for source in "in", "in/*_[TV].nc":
        point = mount(source)
        vo = series(point).vo
        same(vo.nav_lat_grid_V, grids["V"][1])
        assert "nav_lat" not in vo.coords and "nav_lat_grid_T" not in load(tile(point, "vo", "nc")).variables
    got = series(mount("in", "--sel=lon=177..-174,lat=14..19"))
    same(got.vo[0], grids["V"][1][box_of(*grids.values())])
    refuses(["nearest cell", "--isel y=0,x=0"], mount, "in", "--sel=lon=170.1,lat=10.1")


def case_region_on_grids_with_their_own_dimensions():
    grids = {"rho": sheared((8, 12)), "u": sheared((8, 11), east=0.5), "v": sheared((7, 12), north=0.5)}
    variables = {"time": ("time", [0.0], HOURS)}
    for grid, (lon, lat) in grids.items():
        dims = f"eta_{grid} xi_{grid}"
        variables |= {f"lon_{grid}": (dims, lon, EAST), f"lat_{grid}": (dims, lat, NORTH)}
        variables[grid] = f"time {dims}", lon[None], {"coordinates": f"lon_{grid} lat_{grid}"}
    write("roms.nc", variables)
    for sel in "lon=177..186,lat=14..19", "lon_rho=186..177,lat_rho=19..14":
        point = mount("roms.nc", "--sel", sel)
        for grid, (lon, lat) in grids.items():
            same(values(point, grid)[0], lon[box_of((lon, lat))])

    # CDO keeps the same box.
    run("cdo", "-s", "-sellonlatbox,177,186,14,19", "-selname,rho", "roms.nc", "cdo.nc")
    same(values(point, "rho"), read("cdo.nc", "rho"))


def case_value_between_two_cells():
    source = files(shared("series-overlap"))[0]
    for sel, nearest in {
        "lat=12.2": "12 and 13",
        "lon=21.5": "21 and 22",
        "lon=-338.5": "-339 and -338",
        "time=2020-01-01T07:00": "2020-01-01T06:00:00 and 2020-01-01T12:00:00",
        "lat=\u221230": "runs from 10 to 15",
        "lat=30.2": "runs from 10 to 15",
        "lon=30": "runs from 20 to 27",
    }.items():
        refuses([nearest], info, source, "--sel", sel)
    write("in.nc", {"lat": ("lat", np.float32([30.3, 30.1, 29.9])), "u": ("lat", [1, 2, 3])})
    refuses(["30.1 and 30.3"], info, "in.nc", "--sel=lat=30.2")


def case_undated_records():
    source = shared("time-unrecognised")
    between = mount(source) / "time/at/43200/interpolated.nc"
    close(read(between, "U")[0], read(source, "U").mean(0))

    u = rng.random((2, 1, 3, 5))
    axes = {name: (name, np.arange(n) * 10.0) for name, n in {"T": 2, "Z": 1, "Y": 3, "X": 4, "Xp1": 5}.items()}
    point = mount(write("mitgcm.nc", axes | {"U": ("T Z Y Xp1", u)}, unlimited=["T"]), "--chunks=Xp1=2")
    same(values(point, "U"), u)
    same(np.load(tile(point, "U", "npy", 1)), u[:1, ..., :3])

    snapshots = files(shared("series-no-time"))
    run("ncecat", *snapshots, "records.nc")
    assert levels(mount("records.nc")) == 3
    stations = {"lon": ("obs", [1.0, 2]), "lat": ("obs", [1.0, 2]), "t": ("obs a b", np.ones((2, 2, 2)))}
    assert not (mount(write("obs.nc", stations, unlimited=["obs"])) / "time/levels").exists()


def case_dates_as_cdo_gives_them():
    def check(source, plain):
        point = mount(source)
        for level, date in enumerate(run("cdo", "-s", "showtimestamp", plain).split()):
            assert f'"before": {level}, "after": {level}' in (point / "time/at" / date / "bracket.json").read_text()

    def axis(path, units, calendar="standard"):
        time = "time", [-1.5, 0, 1, 1.5, 3.3, 13.5], {"units": units, "calendar": calendar}
        return write(path, {"time": time, "u": ("time", np.ones(6))})

    check(shared("time-no-dates"), shared("time-no-dates"))
    for units in "months since 1955-01-31 06:00:00", "years since 1956-03-15":
        for calendar in "standard", "noleap":
            check(axis(f"{units[0]}{calendar}.nc", units, calendar), f"{units[0]}{calendar}.nc")
    for step in "month", "year":
        run("cdo", "-s", "-f", "nc", f"-settaxis,2000-03-16,12:00,1{step}", "-duplicate,3", "-const,1,r4x2", "steps.nc")
        run("cdo", "-s", "-a", "copy", "steps.nc", f"{step}.nc")
        assert f"{step} as %Y" in info(f"{step}.nc")
        check(f"{step}.nc", f"{step}.nc")
    plain = axis("plain.nc", "days since 1500-03-01 06:00:00", "proleptic_gregorian")
    origins = ["06:00:00 (UTC)", "06:00:00 +00:00 UTC", "07:00:00+01:00 (UTC)"]
    for i, origin in enumerate(
        [*(f"1500-03-01 {time}" for time in origins), "1500-03-01-06:00:00", "01-MAR-1500 06:00"]
    ):
        check(axis(f"{i}.nc", "days since " + origin, "gregorian_proleptic"), plain)

    parts = [
        {"time": ("time", [0.5], {"units": f"months since {year}-02-01"}), "u": ("time", [1])} for year in (2001, 2000)
    ]
    same(series(mount(folder("in", *parts))).time, np.array(["2000-02-15T12", "2001-02-15"], "M8[ns]"))


def case_swaths():
    source = shared("swath")
    lon, lat, wind = (read(source, name) for name in ("lon", "lat", "wind"))
    sources = {source: "NUMROWS"}
    for rows, across in ("scanline", "ground_pixel"), ("time", "nj"):
        dims = f"{rows} {across}"
        grid = {"lon": (dims, lon, EAST), "lat": (dims, lat, NORTH), "time": (rows, np.arange(6.0), HOURS)}
        sources[write(rows + ".nc", grid | {"wind": (dims, wind)})] = rows
    for path, rows in sources.items():
        same(np.load(tile(mount(path, f"--chunks={rows}=2"), "wind", "npy", 1)), wind[:3])
        assert "raster of 6 × 8" in info(path)
    for dims in "trajectory obs", "time ncol":
        scattered = {name: (dims, cells) for name, cells in {"lon": lon, "lat": lat, "wind": wind}.items()}
        assert os.listdir(mount(write(dims + ".nc", scattered)) / "halo") == ["0"]


def cell_neighbours(faces, common=1):
    return [
        [k for k, other in enumerate(faces) if k != i and len({*f} & {*other}) >= common] for i, f in enumerate(faces)
    ]


def node_neighbours(faces, count, sides_only=False):
    pairs = {pair for f in faces for pair in (zip(f, np.roll(f, 1)) if sides_only else itertools.permutations(f, 2))}
    return [[b for b in range(count) if (a, b) in pairs or (b, a) in pairs] for a in range(count)]


def check_mesh(source, name, dim, neighbours, *flags):
    """Checks halos and a sweep, and that a tile is a mesh of its own."""
    flags = f"--chunks={dim}=5", *flags
    point, cells = mount(source, *flags), read(source, name)
    for number in range(2):
        owned = range(5 * number, 5 * number + 5)
        indices = sorted({*owned, *(other for i in owned for other in neighbours[i])})
        same(np.load(tile(point, name, "npy", 1, number)), cells[..., indices])
    same(sweep(source, name, "--kernel=count", *flags).ravel(), [1 + len(row) for row in neighbours])
    shutil.copy(tile(point, name, "nc", 1), "tile.nc")
    local = [flag for flag in flags if flag.startswith("--connectivity")]
    owned = np.isin(read("tile.nc", "axis_index"), range(5))
    same(sweep("tile.nc", name, "--kernel=count", *local).ravel()[owned], [1 + len(row) for row in neighbours[:5]])


def case_meshes_by_table():
    source = shared("ugrid-transposed")
    faces = read(source, "nv").T.astype(int)
    check_mesh(source, "u", "face", cell_neighbours(faces))
    check_mesh(source, "depth", "node", node_neighbours(faces, 16))
    source = shared("mesh-unrecognised")
    faces, lon, lat = read(source, "nv").T.astype(int) - 1, read(source, "lon"), read(source, "lat")
    check_mesh(source, "u", "nele", cell_neighbours(faces, 2), "--connectivity=edge")

    plane = {"x": ("node", lon), "y": ("node", lat), "lon": ("node", 0 * lon), "lat": ("node", 0 * lat)}
    fvcom = plane | {"nv": ("three nele", faces.T + 1), "zeta": ("node", lon * np.tan(np.radians(10)))}
    write("fvcom.nc", fvcom, {"CoordinateSystem": "Cartesian"})
    close(sweep("fvcom.nc", "zeta", "--kernel=slope"), 10)

    esmf = {
        "nodeCoords": ("nodeCount coordDim", np.c_[lon, lat], {"units": "degrees"}),
        "elementConn": ("elementCount maxNodePElement", np.c_[faces + 1, np.full(18, -1)], {"_FillValue": -1}),
        "numElementConn": ("elementCount", np.full(18, 3, "i1")),
    }
    write("data.nc", {"u": ("ncol", np.arange(18.0)), "h": ("nod2", np.arange(16.0))})
    check_mesh("data.nc", "u", "ncol", cell_neighbours(faces), "--grid=" + os.path.abspath(write("esmf.nc", esmf)))
    check_mesh("data.nc", "h", "nod2", node_neighbours(faces, 16), "--grid=" + os.path.abspath("esmf.nc"))


def case_nodes_of_quadrilaterals_and_of_a_subset():
    numbers = np.arange(20).reshape(4, 5)
    faces = np.stack([numbers[:-1, :-1], numbers[:-1, 1:], numbers[1:, 1:], numbers[1:, :-1]], -1).reshape(-1, 4)
    topology = {"cf_role": "mesh_topology", "topology_dimension": 2, "face_node_connectivity": "faces"}
    lat, lon = np.indices((4, 5), float).reshape(2, -1)
    variables = {
        "hgrid": ("", 0, topology | {"node_coordinates": "lon lat"}),
        "faces": ("face four", faces + 1, {"start_index": 1}),
        "lon": ("node", lon, EAST),
        "lat": ("node", lat, NORTH),
        "h": ("node", np.arange(20.0), {"mesh": "hgrid", "location": "node"}),
    }
    write("schism.nc", variables)
    check_mesh("schism.nc", "h", "node", node_neighbours(faces, 20))
    check_mesh("schism.nc", "h", "node", node_neighbours(faces, 20, True), "--connectivity=edge")
    same(sweep("schism.nc", "h", "--kernel=count", "--sel=lon=1..3,lat=1..3"), [4, 6, 4, 6, 9, 6, 4, 6, 4])


def case_meshes_by_bounds():
    points = rng.normal(size=(12, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    faces = scipy.spatial.ConvexHull(points).simplices
    lon, lat = np.arctan2(points[:, 1], points[:, 0]), np.arcsin(points[:, 2])
    # Each cell rounds and wraps its corners in its own way, and repeats the last.
    corners = faces[:, [0, 1, 2, 2]]
    lons = np.degrees(lon[corners]) + 360 * rng.integers(2, size=(20, 1)) + 1e-6 * rng.random((20, 4))
    lats, u = np.degrees(lat[corners]), ("ncells", np.arange(20.0), {"coordinates": "lat lon"})
    cmip = {
        "lon": ("ncells", lons[:, 0], EAST | {"bounds": "lon_bnds"}),
        "lat": ("ncells", lats[:, 0], NORTH | {"bounds": "lat_bnds"}),
        "lon_bnds": ("ncells vertices", lons),
        "lat_bnds": ("ncells vertices", lats),
    }
    check_mesh(write("cmip.nc", cmip | {"u": u}), "u", "ncells", cell_neighbours(faces, 2), "--connectivity=edge")
    assert load("tile.nc").lon.bounds == "lon_bnds"
    scrip = {}
    for name, angles in {"lon": lon, "lat": lat}.items():
        scrip[f"grid_center_{name}"] = "grid_size", angles[faces[:, 0]], {"units": "radians"}
        scrip[f"grid_corner_{name}"] = "grid_size grid_corners", angles[faces], {"units": "radians"}
    grid = "--grid=" + os.path.abspath(write("scrip.nc", scrip))
    check_mesh(write("data.nc", {"u": u[:2]}), "u", "ncells", cell_neighbours(faces), grid)

    # An icosahedral grid of hexagons has 12 pentagons.
    run("cdo", "-s", "-f", "nc", "-setgridtype,unstructured", "-const,1,gme8", "gme.nc")
    run("cdo", "-s", "-f", "nc", "-setgridtype,unstructured", "-const,1,r12x6", "quads.nc")
    counts = sweep("quads.nc", "const", "--kernel=count", "--connectivity=edge").reshape(6, 12)
    same(counts.T, [[4, 5, 5, 5, 5, 4]] * 12)
    same(np.unique(sweep("gme.nc", "const", "--kernel=count"), return_counts=True), [[6, 7], [12, 630]])

    shifted = np.indices((20, 20), float).reshape(2, -1)
    y, x = shifted[0], shifted[1] + 0.37 * shifted[0]
    bricks = {
        "lon": ("ncells", x, EAST | {"bounds": "lon_bnds"}),
        "lat": ("ncells", y, NORTH | {"bounds": "lat_bnds"}),
        "lon_bnds": ("ncells vertices", x[:, None] + [0, 1, 1, 0]),
        "lat_bnds": ("ncells vertices", y[:, None] + [0, 0, 1, 1]),
    }
    refuses(["do not meet"], sweep, write("reduced.nc", bricks | {"u": ("ncells", x)}), "u", "--kernel=count")


def case_tif_where_gdal_places_the_source():
    def corner_by_gdal(path):
        placed = run("sh", "-c", 'echo 0.5 0.5 | gdaltransform -t_srs EPSG:4326 -output_xy "$0"', path)
        return [float(word) for word in placed.split()]

    def corner_by_rasterio(path):
        with rasterio.open(path) as file:
            crs, (x, y) = pyproj.CRS(file.crs.to_wkt(version="WKT2_2019")), file.xy(0, 0)
        return pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform(x, y)

    source = shared("no-tif-geostationary")
    meteosat = load(source)
    meteosat.crs.attrs |= {"sweep_angle_axis": "y", "longitude_of_projection_origin": 0.0}
    meteosat.to_netcdf("meteosat.nc")
    pole = {"grid_north_pole_latitude": 39.25, "grid_north_pole_longitude": -162.0}
    cordex = {
        "rlon": ("rlon", np.arange(8) * 0.11 - 28, {"standard_name": "grid_longitude", "units": "degrees"}),
        "rlat": ("rlat", 21 - np.arange(6) * 0.11, {"standard_name": "grid_latitude", "units": "degrees"}),
        "pole": ("", 0, pole | {"grid_mapping_name": "rotated_latitude_longitude"}),
        "c": ("rlat rlon", rng.random((6, 8)), {"grid_mapping": "pole"}),
    }
    rotated = pyproj.Transformer.from_crs(pyproj.CRS.from_cf(cordex["pole"][2]), "EPSG:4326", always_xy=True)
    corners = {path: corner_by_gdal(f"NETCDF:{path}:c") for path in (source, "meteosat.nc")}
    for path, corner in (corners | {write("cordex.nc", cordex): rotated.transform(-28, 21)}).items():
        tif = tile(mount(path), "c", "tif")
        close([corner_by_gdal(tif), corner_by_rasterio(tif)], [corner] * 2, 1e-7)
        same(read_tif(tif)[0][0], read(path, "c"))


def case_filters_that_were_skipped():
    source = shared("string-shuffle")
    same(series(mount(source)).member_id.astype(str), load(source).member_id)
    noise = rng.integers(256, size=(2, 64), dtype="u1")
    with h5py.File("in.h5", "w") as file:  # LZF gives up on noise.
        file.create_dataset("noise", data=noise, compression="lzf")
        file.create_dataset("zeros", data=0 * noise, compression="lzf")
    same(np.load(tile(mount("in.h5"), "noise", "npy")), noise)
    assert "LZF" in info("in.h5")


def case_old_hdf5_layouts():
    source = shared("hdf5-layout-v1")
    same(np.load(tile(mount(source), "ozone", "npy")), read(source, "ozone"))

    # No library still writes these, so the layout of a chunked dataset is restated in place.
    cells = rng.random((4, 6, 8), "f4")
    for version in 1, 2:
        with h5py.File(f"{version}.h5", "w", libver="earliest") as file:
            file.create_dataset("ozone", data=cells, chunks=(2, 3, 5), compression="gzip")
        stored, shape = Path(f"{version}.h5").read_bytes(), struct.pack("<4I", 2, 3, 5, 4)
        at = stored.index(shape) - 11
        assert stored[at : at + 3] == bytes([3, 2, 4])
        layout = bytes([version, 4, 2, 0, 0, 0, 0, 0]) + stored[at + 3 : at + 11] + shape
        Path(f"{version}.h5").write_bytes(stored[:at] + layout + stored[at + 32 :])
        point = mount(f"{version}.h5", "--chunks=dim_0=4,dim_1=6,dim_2=8")
        same(np.load(tile(point, "ozone", "npy")), read(f"{version}.h5", "ozone"))
