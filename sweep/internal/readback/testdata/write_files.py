"""Write results as programs do, each beside NAME.json: what NumPy or GDAL reads from it."""

import base64
import itertools
import json
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from numpy.typing import NDArray

FOLDER = Path(sys.argv[1])
TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]
RANDOM = np.random.default_rng(1)


def expect(name: str, cells: NDArray[Any], **more: object) -> None:
    plain = cells.astype(cells.dtype.newbyteorder("<"))
    facts = {"type": plain.dtype.str, "shape": plain.shape, "cells": base64.b64encode(plain.tobytes()).decode()}
    (FOLDER / f"{name}.json").write_text(json.dumps(facts | more))


def write_npy() -> None:
    for i, (kind, endian, fortran) in enumerate(itertools.product([*TYPES, "f2", "b1"], "<>", [False, True])):
        cells = (RANDOM.integers(0, 4, (2, 3, 5)) * 37).astype(endian + kind)
        with (FOLDER / f"{i}.npy").open("wb") as file:
            np.lib.format.write_array(file, np.asfortranarray(cells) if fortran else cells, (1 + i % 3, 0))
        expect(f"{i}.npy", np.load(FOLDER / f"{i}.npy"))


def write_tiff(name: str, kind: str, bands: int, nodata: float | None, scale: float, **options: object) -> None:
    cells = (RANDOM.random((bands, 21, 35)) * 100).astype(kind)
    cells[:, :16] = nodata or 0  # whole blocks that a sparse file leaves out
    transform = rasterio.Affine(2, 0, 10, 0, RANDOM.choice([-3, 3]), 20)
    with rasterio.open(FOLDER / name, "w", "GTiff", 35, 21, bands, None, transform, kind, nodata, **options) as out:
        out.write(cells)
        if scale != 1:
            out.scales, out.offsets = [scale] * bands, [7] * bands
    with rasterio.open(FOLDER / name) as back:
        steps = [0, back.transform.e, back.transform.a]
        expect(name, back.read(), nodata=back.nodata, scale=back.scales[0], offset=back.offsets[0], steps=steps)


def write_tiffs() -> None:
    compressions = ["none", "deflate", "lzw", "packbits", "zstd"]
    for i, (kind, compress, predictor) in enumerate(itertools.product(TYPES, compressions, [1, 2, 3])):
        if (predictor == 3 and kind[0] != "f") or (predictor > 1 and compress in ("none", "packbits")):
            continue
        tiled, big, planar, swapped, sparse, many, masked, scaled = RANDOM.random(8) < 0.5
        write_tiff(
            f"{i}.tif",
            np.dtype(kind).name,
            3 if many else 1,
            (120 if kind[0] == "u" else -99) if masked else None,
            0.25 if scaled else 1,
            compress=compress,
            predictor=predictor,
            tiled=bool(tiled),
            blockxsize=16,
            blockysize=16,
            bigtiff="yes" if big else "no",
            interleave="band" if planar else "pixel",
            endianness="big" if swapped else "little",
            sparse_ok=bool(sparse),
        )
    write_tiff("overhanging.tif", "float32", 1, float(np.finfo("f4").min), 1, tiled=True, compress="deflate")


def write_refused() -> None:
    folder = FOLDER / "refused"
    folder.mkdir()
    np.save(folder / "complex.npy", np.zeros(4, "c8"))
    np.save(folder / "object.npy", np.zeros(4, "O"))
    np.save(folder / "record.npy", np.zeros(4, "i4,f4"))
    np.save(folder / "large.npy", np.zeros((2, 3)))
    cases: dict[str, dict[str, Any]] = {"lzma": {"compress": "lzma"}, "mask": {}}
    for name, options in cases.items():
        path = FOLDER / "mask.tiff" if name == "mask" else folder / f"{name}.tif"
        with rasterio.open(path, "w", "GTiff", 2, 1, 2, dtype="uint8", **options) as out:
            out.write(np.ones((2, 1, 2), "u1"))
            if name == "mask":
                out.write_mask(np.array([[0, 255]], "u1"))


warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
write_npy()
write_tiffs()
write_refused()
