"""Runs the C libraries, through numcodecs, for the tests of the codecs.

peer.py encode FOLDER   writes N.raw, and N.CODEC.VARIANT for each way to encode it
peer.py decode FOLDER   checks that each N.CODEC.VARIANT decodes to N.raw
"""

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numcodecs
import numpy as np


def samples() -> Iterator[np.ndarray]:
    rng = np.random.default_rng(1)
    for cells, dtype in [(1, "f4"), (331, "f8"), (4096, "i2"), (20_001, "u1"), (150_003, "f4")]:
        yield (100 + 90 * np.sin(np.arange(cells) / 50) + rng.random(cells)).astype(dtype)
    coast = rng.standard_normal(200_000).astype("f4")
    coast[np.arange(coast.size) % 700 < 90] = np.nan
    coast[70_000:140_000] = 0
    yield coast
    yield np.full(1 << 21, 255, "u1")


def codecs(size: int, length: int) -> Iterator[Any]:
    for cname, shuffle in itertools.product(["blosclz", "lz4", "zlib", "zstd"], [0, 1, 2]):
        yield numcodecs.Blosc(cname, 3, shuffle, blocksize=0 if shuffle else 4096)
    yield from (numcodecs.Zstd(level, checksum=level == 1) for level in [-3, 1, 3, 9])
    yield from [numcodecs.LZ4(), numcodecs.Zlib(1), numcodecs.GZip(1), numcodecs.Fletcher32()]
    yield numcodecs.Shuffle(size)
    if length < 100_000:
        yield numcodecs.BZ2(1)


def encode(folder: Path) -> None:
    for number, sample in enumerate(samples()):
        (folder / f"{number}.raw").write_bytes(sample.tobytes())
        for variant, codec in enumerate(codecs(sample.itemsize, sample.nbytes)):
            suffix = sample.itemsize if codec.codec_id == "shuffle" else variant
            (folder / f"{number}.{codec.codec_id}.{suffix}").write_bytes(bytes(codec.encode(sample)))


def decode(folder: Path) -> None:
    files = list(folder.glob("*.*.*"))
    for file in files:
        number, name, _ = file.name.split(".")
        decoded = numcodecs.get_codec({"id": name}).decode(file.read_bytes())
        if bytes(decoded) != (folder / f"{number}.raw").read_bytes():
            sys.exit(f"{file.name} decodes to other bytes")
    print(len(files))


if __name__ == "__main__":
    {"encode": encode, "decode": decode}[sys.argv[1]](Path(sys.argv[2]))
