"""Opens and writes the benchmark's Zarr stores. Imports are late, so that a reader loads only its own library."""

from pathlib import Path
from typing import Any


def open_tensorstore(store: str, variable: str, cache_bytes: int = 0) -> Any:
    """Opens one array. A store behind a URL must have format 2."""
    import tensorstore

    url = store if "://" in store else Path(store).resolve().as_uri()
    spec = {
        "driver": "zarr3" if Path(store, "zarr.json").exists() else "zarr",
        "kvstore": f"{url}/{variable}/",
        "context": {"cache_pool": {"total_bytes_limit": cache_bytes}},
        "recheck_cached_data": False,
    }
    return tensorstore.open(spec, read=True).result()


def layout(codec: str, variables: list[str], chunks: tuple[int, ...]) -> dict[str, Any]:
    """Arguments for to_zarr: format 2 with Blosc-LZ4 or format 3 with zstd, as xarray writes them by default."""
    import numcodecs
    import zarr.codecs

    if codec == "blosc":
        zarr_format, compressor = 2, numcodecs.Blosc(cname="lz4", clevel=5, shuffle=numcodecs.Blosc.SHUFFLE)
    else:
        zarr_format, compressor = 3, zarr.codecs.ZstdCodec(level=0)
    encoding = {name: {"chunks": chunks, "compressors": [compressor]} for name in variables}
    return {"zarr_format": zarr_format, "encoding": encoding}
