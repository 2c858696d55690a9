"""Writes a nested HEALPix level, `value`, in chunks of 4^9 cells. Every chunk holds the same noise."""

import argparse
import os
from pathlib import Path
from typing import Any

import numcodecs
import numpy as np
import zarr

CHUNK = 4**9


def add(group: Any, name: str, dims: list[str], shape: tuple[int, ...], dtype: str) -> Any:
    return group.create_array(
        name,
        shape=shape,
        chunks=[min(length, CHUNK) for length in shape],
        dtype=dtype,
        fill_value=None,
        compressors=numcodecs.Blosc(cname="lz4", clevel=5, shuffle=numcodecs.Blosc.SHUFFLE),
        attributes={"_ARRAY_DIMENSIONS": dims},
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("level", type=int)
    parser.add_argument("--ids", action="store_true", help="store the id of every cell")
    parser.add_argument("--chunks", type=int, help="hold only this many chunks of the level, given as one range")
    args = parser.parse_args()
    cells = args.chunks * CHUNK if args.chunks else 12 * 4**args.level
    group = zarr.create_group(args.path, zarr_format=2)

    value = add(group, "value", ["cells"], (cells,), "f4")
    value[:CHUNK] = np.random.default_rng(1).standard_normal(min(cells, CHUNK), dtype=np.float32)
    for chunk in range(1, cells // CHUNK):
        os.link(args.path / "value/0", args.path / f"value/{chunk}")

    dggs = {
        "name": "healpix",
        "refinement_level": args.level,
        "indexing_scheme": "nested",
        "spatial_dimension": "cells",
    }
    if args.ids:
        ids = add(group, "cell_ids", ["cells"], (cells,), "u8")
        for start in range(0, cells, 16 * CHUNK):
            ids[start : start + 16 * CHUNK] = np.arange(start, min(start + 16 * CHUNK, cells), dtype="u8")
        dggs |= {"coordinate": "cell_ids", "compression": "none"}
    elif args.chunks:
        add(group, "cell_ranges", ["ranges", "bounds"], (1, 2), "u8")[:] = [[0, cells - 1]]
        dggs |= {"coordinate": "cell_ranges", "compression": "ranges"}
    convention = {"uuid": "7b255807-140c-42ca-97f6-7a1cfecdbc38", "name": "dggs"}
    group.attrs.update({"zarr_conventions": [convention], "dggs": dggs})


if __name__ == "__main__":
    main()
