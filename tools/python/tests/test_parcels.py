"""The calls that Parcels 4 makes on a Dataset, from its converters to its interpolators."""

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import halofs

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SHAPE = LEVELS, DEPTHS, ROWS, COLUMNS = 24, 3, 64, 128
TIMES = xr.date_range("2021-03-01", periods=LEVELS, freq="h")
PACKED = {"dtype": "i2", "scale_factor": np.float32(0.001), "_FillValue": -32767}


def current(seed):
    values = np.random.default_rng(seed).normal(size=SHAPE).astype("f4")
    values[:, :, 20:40, 30:90] = np.nan
    return values


def write_copernicus(folder):
    dims = ("time", "depth", "latitude", "longitude")
    coords = {"time": TIMES} | {dim: np.arange(float(length)) for dim, length in zip(dims[1:], SHAPE[1:])}
    ocean = xr.Dataset({name: (dims, current(seed)) for seed, name in enumerate(["uo", "vo", "wo"])}, coords)
    layout = {"zlib": True, "chunksizes": (1, 1, ROWS, COLUMNS)}
    ocean.to_netcdf(folder / "ocean.nc", encoding=dict.fromkeys(ocean, PACKED | layout))
    return [folder / "ocean.nc"]


def write_surface(folder):
    dims = ("longitude", "time", "latitude")
    variables = {name: (dims, current(seed)[:, 0].transpose(2, 0, 1)) for seed, name in enumerate(["uo", "vo"])}
    ocean = xr.Dataset(variables, {"time": TIMES})
    ocean.to_zarr(folder / "ocean.zarr", encoding={name: {"chunks": (COLUMNS, 1, ROWS)} for name in ocean})
    return [folder / "ocean.zarr"]


def write_nemo(folder):
    for seed, name in enumerate("uvw"):
        coords = {"time_counter": TIMES, "nav_lon": (("y", "x"), np.zeros(SHAPE[2:]))}
        grid = xr.Dataset({f"{name}o": (("time_counter", f"depth{name}", "y", "x"), current(seed))}, coords)
        layout = {"_FillValue": 1e20, "chunksizes": (1, 1, ROWS, COLUMNS)}
        grid.to_netcdf(folder / f"grid_{name}.nc", encoding={f"{name}o": layout})
    return [folder / f"grid_{name}.nc" for name in "uvw"]


def from_copernicus(ocean):
    ocean = xr.merge([ocean[name].rename(name[0].upper()) for name in ocean]).rename(longitude="x", latitude="y")
    return ocean if "depth" in ocean.dims else ocean.expand_dims(dim={"depth": [0]}, axis=1)


def from_nemo(u, v, w):
    fields = [u.uo.rename("U").rename(y="y_center"), v.vo.rename("V").rename(x="x_center"), w.wo.rename("W")]
    ocean = xr.merge([field.reset_coords(drop=True) for field in fields]).rename(time_counter="time", depthw="depth")
    for name in "UV":
        ocean[name] = ocean[name].rename({f"depth{name.lower()}": "depth_center"})
    return ocean.assign_coords({dim: np.arange(length) for dim, length in ocean.sizes.items() if dim != "time"})


def set_up(ocean):
    if "W" in ocean:
        ocean["W"].data *= -1
    ocean["grid"] = xr.DataArray(0, attrs={"cf_role": "grid_topology"})
    ocean = ocean.copy()
    names = [name for name in "UVW" if name in ocean]
    for name in names:
        ocean[name] = ocean[name].transpose(*sorted(ocean[name].dims, key=lambda dim: "tdyx".index(dim[0])))
    ocean = ocean.fillna(0)
    return [ocean[name] for name in names]


def corners(field, level, rows, columns):
    """Gather the corners around some particles in the top layer, at both levels, in one call."""
    lows = (np.full_like(rows, level), np.zeros_like(rows), rows, columns)
    steps = np.indices((2, min(field.shape[1], 2), 2, 2))
    indices = [low + step[..., None] for low, step in zip(lows, steps)]
    indexers = {dim: xr.DataArray(index.reshape(-1), dims="points") for dim, index in zip(field.dims, indices)}
    return field.isel(indexers).data.reshape(indices[0].shape)


MODELS = {
    "packed with W": (write_copernicus, from_copernicus),
    "surface": (write_surface, from_copernicus),
    "NEMO": (write_nemo, from_nemo),
}


@pytest.mark.parametrize("direction", [1, -1], ids=["forward", "backward"])
@pytest.mark.parametrize(("write", "convert"), MODELS.values(), ids=MODELS)
def test_parcels_decodes_only_what_its_particles_touch(tmp_path, write, convert, direction):
    paths = write(tmp_path)
    wanted = set_up(convert(*map(xr.load_dataset, paths)))
    datasets = [xr.open_dataset(path, engine="halofs") for path in paths]
    sources = [halofs.Source(dataset[next(iter(dataset))].data._node.server) for dataset in datasets]

    def total(counter):
        return sum(source.stats()[counter] for source in sources)

    fields = set_up(convert(*datasets))
    assert total("chunks_decoded") == 0

    rows, columns = np.random.default_rng(0).integers([[ROWS - 1], [COLUMNS - 1]], size=(2, 50))
    for level in range(LEVELS - 1)[::direction]:
        for field, want in zip(fields, wanted, strict=True):
            for count in (50, 0):
                particles = level, rows[:count], columns[:count]
                assert_array_equal(corners(field, *particles), corners(want, *particles), strict=True)
    chunks_a_level = len(fields) * min(fields[0].shape[1], 2)
    assert total("chunks_decoded") == LEVELS * chunks_a_level
    assert total("peak_resident_bytes") <= 8 * chunks_a_level * ROWS * COLUMNS * fields[0].dtype.itemsize
