"""Holds the built-in kernels to SciPy, gdaldem and healpy: sweep_kernels.py HALOFS CHECK, in an empty folder."""

import itertools
import sys
import warnings
from pathlib import Path

import numpy as np
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from sweeps import RANDOM, run, said, sweep

SOURCES = (f"in{i}.zarr" for i in itertools.count())
PADS = {"edge": "nearest", "reflect": "mirror"}
SKIPPING = {"mean": np.nanmean, "std": np.nanstd, "max": np.nanmax, "median": np.nanmedian}


def store(cells, dims="y x", coords=None, attrs=None, **encoding):
    name = next(SOURCES)
    chunks = [max(1, length // 3) for length in cells.shape]
    ds = xr.Dataset({"z": (dims.split(), cells, attrs)}, coords)
    ds.to_zarr(name, zarr_format=2, encoding={"z": {"chunks": chunks, **encoding}})
    return name


def with_gaps(cells, share=0.1):
    return np.where(RANDOM.random(cells.shape) < share, np.nan, cells)


def skipping(kernel, cells, footprint):
    padded = np.pad(cells, [(n // 2, n // 2) for n in footprint.shape], constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(padded, footprint.shape)[..., footprint]
    return np.where(np.isnan(cells), np.nan, SKIPPING[kernel](windows, axis=-1))


def blurred(cells, **how):
    sums, weights = (
        ndimage.gaussian_filter(a, mode="constant", **how) for a in (np.nan_to_num(cells), 1.0 - np.isnan(cells))
    )
    return np.where(np.isnan(cells), np.nan, sums / weights)


def wide():
    shorts = RANDOM.integers(-32000, 32000, (230, 700), dtype="i2")
    source, cells = store(shorts), shorts.astype("f8")
    mean = ndimage.uniform_filter(cells, 201, mode="mirror")
    for flags, want in {
        "mean --disc 100": mean,
        "std --disc 100": np.sqrt(ndimage.uniform_filter(cells**2, 201, mode="mirror") - mean**2),
        "min --disc 25": ndimage.minimum_filter(cells, 51, mode="mirror"),
        "median --disc 5": ndimage.median_filter(cells, 11, mode="mirror"),
        "gaussian --sigma 25": ndimage.gaussian_filter(cells, 25, mode="mirror"),
    }.items():
        assert_allclose(sweep(source, f"--pad reflect --kernel {flags}").z, want, rtol=1e-11, atol=1e-9, err_msg=flags)

    # Millimetres on top of a million kilometres, and a lone infinity.
    small = with_gaps(RANDOM.integers(0, 99, (40, 60)) / 1024)
    small[20, 30] = np.inf
    source, diamond = store(1e9 + small), ndimage.iterate_structure(ndimage.generate_binary_structure(2, 1), 9)
    for kernel, (connectivity, footprint) in itertools.product(
        SKIPPING, {"edge": diamond, "vertex": diamond | True}.items()
    ):
        got = sweep(source, f"--kernel {kernel} --disc 9 --connectivity {connectivity}").z
        want = skipping(kernel, small, footprint) + (0 if kernel == "std" else 1e9)
        assert_allclose(got, want, rtol=1e-12 if kernel == "std" else 1e-15, err_msg=kernel)

    cells = with_gaps(RANDOM.integers(0, 99, (30, 24)))
    source = store(cells, dtype="i2", _FillValue=-1)
    assert_allclose(sweep(source, "--kernel gaussian --sigma 1.3").z, blurred(cells, sigma=1.3), rtol=1e-7)
    assert_allclose(
        sweep(source, "--kernel gaussian --sigma 2 --disc 3").z, blurred(cells, sigma=2, radius=3), rtol=1e-7
    )
    cells = np.nan_to_num(cells)
    got = sweep(store(cells), "--kernel gaussian --sigma 5 --periodic x --pad edge").z
    assert_allclose(got, ndimage.gaussian_filter(cells, 5, mode=["nearest", "wrap"]), rtol=1e-12)


def levels():
    cells = with_gaps(RANDOM.standard_normal((24, 5, 9, 11)))
    source = store(cells, "time depth y x")
    for kernel, (flags, shape) in itertools.product(
        SKIPPING, {"time=5 --disc 0": (11, 1, 1, 1), "time=4,depth=1 --chunks time=5": (9, 3, 3, 3)}.items()
    ):
        got = sweep(source, f"--kernel {kernel} --halo-along {flags}").z
        assert_allclose(got, skipping(kernel, cells, np.ones(shape, bool)), atol=1e-12, err_msg=f"{kernel} {flags}")
    got = sweep(source, "--kernel gaussian --sigma 1 --halo-along time=3").z
    assert_allclose(got, blurred(cells, sigma=1, radius=(3, 0, 4, 4)), atol=1e-12)

    cells = np.nan_to_num(cells)
    source = store(cells, "time depth y x")
    for pad, mode in PADS.items():
        got = sweep(source, f"--kernel mean --halo-along time=6 --pad {pad}").z
        assert_allclose(got, ndimage.uniform_filter(cells, (13, 1, 3, 3), mode=mode), atol=1e-12)
    series = cells[:, 0, 0, 0]
    got = sweep(store(series, "time"), "--var z --kernel median --disc 0 --halo-along time=2 --pad edge").z
    assert_array_equal(got, ndimage.median_filter(series, 5, mode="nearest"))


def weights():
    cells = RANDOM.standard_normal((6, 20, 30))
    source, holed = store(cells, "time y x", attrs={"units": "m"}), with_gaps(cells, 0.02)
    bell = np.outer(np.hanning(11), np.hanning(9))
    for w in RANDOM.integers(-2, 3, (3, 5)), RANDOM.random((4, 2)), RANDOM.random((9, 9)), bell, bell[:, 4:5]:
        np.savetxt("w.txt", w)
        np.save("w.npy", np.asfortranarray(w).astype(w.dtype.newbyteorder(">")))
        for file, (pad, mode) in zip(["w.txt", "w.npy"], PADS.items()):
            got = sweep(source, f"--kernel convolve --weights {file} --pad {pad}").z
            assert_allclose(got, ndimage.convolve(cells, w[None], mode=mode), atol=1e-12)
        want = ndimage.convolve(holed, w[None], mode="constant", cval=np.nan) + 0 * holed
        assert_allclose(sweep(store(holed, "time y x"), "--kernel convolve --weights w.txt").z, want, atol=1e-12)

    cube = RANDOM.random((3, 5, 2))
    np.save("cube.npy", cube)
    for dims in "time y x", "x time y":
        got = sweep(
            store(cells, dims), "--space-dims y,x --kernel convolve --weights cube.npy --halo-along time=2 --pad edge"
        )
        assert_allclose(got.z, ndimage.convolve(cells, cube, mode="nearest"), atol=1e-12)
    Path("step.txt").write_text("1/2 0 -1/2\n")
    got = sweep(source, "--kernel convolve --weights step.txt --halo-along time=1").z
    assert_allclose(got[1:-1], np.gradient(cells, axis=0)[1:-1], atol=1e-12)
    assert got.attrs == {"units": "m"}

    command = source, "half.zarr", "--chunks=time=1", "--kernel=convolve", "--weights=step.txt"
    said(0, *command, "--part=0/2")
    Path("step.txt").write_text("1/2 0 1/2\n")
    assert "weights" in said(1, *command) and "weights" in said(1, *command, "--resume")
    Path("step.txt").write_text("0.5, 0, -0.5\n")
    assert "is complete" in said(0, *command)
    said(0, source, "blur.zarr", "--kernel=gaussian", "--sigma=1")
    assert "sigma" in said(1, source, "blur.zarr", "--kernel=gaussian", "--sigma=1.01")
    for flags, cause in {
        "convolve": "needs --weights",
        "convolve --weights cube.npy": "[y x]",
        "convolve --weights cube.npy --disc 1": "no disc",
        "convolve --weights w.txt --halo-along time=1": "--halo-along time=5",
        "gaussian": "needs --sigma",
        "gaussian --sigma 65": "the most is 64",
        "mean --sigma 2": "for the kernel gaussian",
        "hillshade --altitude 91": "from 0 to 90",
    }.items():
        assert cause in said(1, source, "no.zarr", "--kernel", *flags.split()), flags


def terrain():
    import rasterio

    def read(path):
        with rasterio.open(path) as raster:
            return raster.read(1, masked=True)

    hills = 900 * ndimage.gaussian_filter(RANDOM.random((50, 600)), 3)
    hills[10:15, 10:15], hills[12, 12], hills[30, 40] = 450, 460, -9999
    for dtype in "float32", "int16":
        place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 500000, 0, -10, 4000000), "nodata": -9999}
        with rasterio.open("dem.tif", "w", width=600, height=50, count=1, dtype=dtype, **place) as dem:
            dem.write(hills.astype(dtype), 1)
        for flags, peer, tolerance in [
            ("slope", "slope", 1e-3),
            ("aspect", "aspect", 0.1),  # GDAL adds heights in float32, which turns gentle slopes.
            ("tri", "TRI", 1e-4),
            ("hillshade", "hillshade", 1),
            ("hillshade --azimuth 100 --altitude 10 --z-factor 3", "hillshade -az 100 -alt 10 -z 3", 1),
        ]:
            run("gdaldem", *peer.split(), "-q", "dem.tif", "gdal.tif")
            said(0, "dem.tif", "ours.tif", "--overwrite", "--kernel", *flags.split())
            got, want = read("ours.tif"), read("gdal.tif")
            whole = ndimage.binary_erosion(hills > 0, np.ones((3, 3)))
            assert_array_equal(got.mask[whole], want.mask[whole], err_msg=flags)
            assert got.mask[30, 40] and (flags == "aspect" or got.mask.sum() == 1)
            errors = abs((got.astype("f8") - want + 180) % 360 - 180)
            assert errors.max() <= tolerance and errors.mean() < 1e-3, (flags, errors.max(), errors.mean())
            assert (got.dtype == "u1") == ("hillshade" in flags)

    # A plane that faces south-east, on uneven cells and on degrees, with either row first.
    degree, steps = 6371008.8 * np.pi / 180, np.arange(9.0)
    for y, x, y_attrs, x_attrs, scales in [
        (steps**1.5, -(steps**1.2), {"units": "m"}, {"units": "m"}, (1, 1)),
        (60 - steps / 1e5, steps / 1e5, {"units": "degrees_north"}, {"units": "degrees_east"}, (degree, degree / 2)),
    ]:
        plane = scales[0] * (y - y[0])[:, None] - scales[1] * x
        source = store(plane, coords={"y": ("y", y, y_attrs), "x": ("x", x, x_attrs)})
        assert_allclose(sweep(source, "--kernel aspect --disc 2").z, 135, atol=1e-3)
        assert_array_equal(sweep(source, "--kernel hillshade --azimuth 135 --altitude 35.264").z, 255)


def sky():
    import healpy
    from scipy import sparse

    nside = 16
    count = 12 * nside**2
    cells = with_gaps(RANDOM.standard_normal((21, count)), 0.01).astype("f4")
    grid = {"grid_name": "healpix", "level": 4, "indexing_scheme": "nested"}
    source = store(cells, "level cells", {"cell_ids": ("cells", np.arange(count), grid)})
    around = np.vstack([healpy.get_all_neighbours(nside, np.arange(count), nest=True), np.arange(count)])
    step = sparse.csr_array((np.ones((around >= 0).sum()), (np.nonzero(around >= 0)[1], around[around >= 0])))
    for kernel, (rings, width) in itertools.product(SKIPPING, [(1, 0), (3, 0), (1, 2)]):
        reach = (step @ step @ step if rings == 3 else step).tolil().rows
        table = np.array([row + [count] * (49 - len(row)) for row in reach])[:, : (2 * rings + 1) ** 2]
        padded = np.pad(cells.astype("f8"), [(width, width), (0, 1)], constant_values=np.nan)[:, table]
        windows = np.concatenate([padded[i : i + len(cells)] for i in range(2 * width + 1)], axis=-1)
        got = sweep(source, f"--kernel {kernel} --disc {rings} --halo-along level={width}").z
        assert_allclose(got, SKIPPING[kernel](windows, axis=-1) + 0 * cells, atol=1e-6, err_msg=f"{kernel} {rings}")
    got = sweep(source, "--kernel gaussian --sigma 2 --disc 0 --halo-along level=8").z
    assert_allclose(got, blurred(cells, sigma=(2, 0)), atol=1e-6)
    assert "rows and columns" in said(1, source, "no.zarr", "--kernel=gaussian", "--sigma=1")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    globals()[sys.argv[2]]()
