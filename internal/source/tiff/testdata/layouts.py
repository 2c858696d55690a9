"""Has GDAL write TIFFs of random layouts, each with the cells that it reads back as NAME.raw: layouts.py FOLDER"""

import sys
import warnings

import numpy as np
import rasterio

warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
rng = np.random.default_rng(1)


def pick(*choices):
    return choices[rng.integers(len(choices))]


def write(name, cells, **options):
    path = f"{sys.argv[1]}/{name}.tif"
    bands, height, width = cells.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, bands, dtype=cells.dtype, photometric="minisblack", **options
    ) as f:
        f.write(cells)
    with rasterio.open(path) as f:
        f.read().tofile(f"{sys.argv[1]}/{name}.raw")


for i in range(400):
    dtype = np.dtype(pick("u1", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "f4", "f4", "f8"))
    shape = (pick(1, 1, 2, 3), rng.integers(1, 90), rng.integers(1, 150))
    cells = rng.normal(size=shape).cumsum(2) * pick(0, 0.3, 3, 30, 1e4) + pick(0, 100, 70_000, -70_000)
    if pick(False, False, True):
        cells = rng.choice(cells.ravel()[:5], shape)
    cells = cells.astype(dtype) if dtype.kind == "f" else cells.astype("i8").astype(dtype)
    options = {"compress": pick("none", "deflate", "lzw", "zstd", "packbits", "lerc", "lerc_deflate", "lerc_zstd")}
    options |= {"interleave": pick("pixel", "band"), "bigtiff": pick("yes", "no"), "sparse_ok": True}
    options |= pick(
        {"tiled": True, "blockxsize": pick(16, 48), "blockysize": pick(16, 32)}, {"blockysize": pick(1, 7, 99)}
    )
    if "lerc" in options["compress"]:
        cells = cells.astype("u4") if dtype == "u8" else cells
        options["max_z_error"] = pick(0, 0, 0.01, 2)
        if dtype.kind == "f":
            cells[:, rng.random(shape[1:]) < pick(0, 0.1, 1)] = np.nan
    elif dtype in ("u1", "u2") and pick(False, True):
        options["nbits"] = 8 * dtype.itemsize - int(rng.integers(1, 8))
        cells %= 1 << options["nbits"]
    else:
        options["endianness"] = pick("little", "big")
        options["predictor"] = pick(1, 2, 3 if dtype.kind == "f" else 2) if options["compress"] != "packbits" else 1
        options["nodata"] = 7
        cells[:, :40, :100] = pick(7, cells[:, :40, :100])
    write(f"{i} {cells.dtype} " + " ".join(f"{k}={v}" for k, v in options.items()), cells, **options)

# Just past the size at which a strip is cut.
rows = (np.arange(4100, dtype="u2")[:, None] + np.arange(4100, dtype="u2") // 64)[None]
for compress in ("none", "deflate", "lzw", "zstd", "packbits"):
    write(
        f"huge {compress}",
        rows,
        compress=compress,
        predictor=2 if compress in ("deflate", "lzw") else 1,
        blockysize=4100,
    )
write("thin", rows, compress="deflate", zlevel=1, blockysize=1)
