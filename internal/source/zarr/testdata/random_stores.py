"""Writes small arrays of random layouts with zarr-python, and a manifest of what was put in them."""

import hashlib
import json
import random
import sys
import warnings
from pathlib import Path
from typing import Any

import numcodecs
import numpy as np
import zarr
from zarr import codecs

ARRAYS = 120
rng = random.Random(1)


def transpose(rank: int) -> list[Any]:
    return [codecs.TransposeCodec(order=rng.sample(range(rank), rank)) for _ in range(rng.randrange(3))]


def compressors() -> list[Any]:
    choices = [codecs.ZstdCodec(), codecs.BloscCodec(cname="lz4"), codecs.GzipCodec(), codecs.Crc32cCodec()]
    return rng.sample(choices, rng.randrange(3))


def layout3(inner: list[int], dtype: str) -> dict[str, Any]:
    """Plain chunks, shards, or shards in shards."""
    serializer = codecs.VLenUTF8Codec() if dtype == "T" else codecs.BytesCodec(endian=rng.choice(["little", "big"]))
    chain = [*transpose(len(inner)), serializer, *compressors()]
    for _ in range(rng.randrange(2 if dtype == "T" else 3)):
        location: Any = rng.choice(["start", "end"])
        chain = [codecs.ShardingCodec(chunk_shape=inner, codecs=chain, index_location=location)]
        inner = [n * rng.randint(1, 2) for n in inner]
        if dtype != "T" and rng.random() < 0.2:
            chain.append(codecs.GzipCodec())
    return {"chunks": inner, "codecs": chain, "zarr_format": 3}


def layout2(chunks: list[int], dtype: str) -> dict[str, Any]:
    return {
        "chunks": chunks,
        "order": rng.choice("CF"),
        "dimension_separator": rng.choice("./"),
        "compressor": rng.choice([None, numcodecs.Blosc(), numcodecs.Zstd()]),
        "filters": [numcodecs.VLenUTF8()] if dtype == "T" else None,
        "zarr_format": 2,
    }


def write(path: Path) -> dict[str, Any]:
    shape = [rng.randint(1, 6) for _ in range(rng.randint(1, 3))]
    dtype = rng.choice(["|u1", "<i2", "<f4", "<f8", "<U3", "T"])
    layout = rng.choice([layout2, layout3, layout3])([rng.randint(2, 4) for _ in shape], dtype)
    values = np.full(shape, 7).astype(dtype)
    array = zarr.create(tuple(shape), dtype=dtype, fill_value=values.flat[0], store=path, **layout)
    # Only a corner is written, which leaves chunks and shards absent.
    corner = tuple(slice(rng.randrange(n) // 2, n) for n in shape)
    values[corner] = np.arange(values.size).reshape(shape)[corner].astype(dtype)
    array[corner] = values[corner]
    if values.dtype.kind in "TU":
        return {"shape": shape, "dtype": dtype.replace("T", "|O"), "values": values.ravel().tolist()}
    return {"shape": shape, "dtype": dtype, "sha256": hashlib.sha256(values.tobytes()).hexdigest()}


def main(folder: Path) -> None:
    warnings.simplefilter("ignore")
    datasets = {f"{n}.zarr": {"arrays": {"": write(folder / f"{n}.zarr")}} for n in range(ARRAYS)}
    (folder / "manifest.json").write_text(json.dumps({"datasets": datasets}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
