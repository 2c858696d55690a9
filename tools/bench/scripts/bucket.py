"""Opens NetCDF files that lie in a bucket, and perhaps drifts through them: bucket.py SOURCE open|drift READER [URL]

SOURCE is a mount for the reader halofs, and the files' pattern in the bucket for the reader package. For the others
it is a copy of the files, for their names and sizes.
"""

import io
import os
import sys
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import aiohttp  # noqa: F401
import dask.array
import dask.base
import drift
import drift_package
import fsspec
import h5netcdf  # noqa: F401
import netCDF4  # noqa: F401
import xarray as xr
from stopwatch import Stopwatch, digest

import halofs

HEAD_BYTES = 64 << 10  # holds a file's metadata and coordinates
PROCESSES = 3 * (os.cpu_count() or 1)  # so that some decode while others wait
FILES_AHEAD = 2 * PROCESSES


def join(files: list[Any]) -> xr.Dataset:
    """Compares no coordinates between the files, which halofs does."""
    options: dict[str, Any] = {"data_vars": "minimal", "coords": "minimal", "compat": "override", "join": "override"}
    return xr.open_mfdataset(files, engine="h5netcdf", combine="nested", concat_dim="time", chunks=-1, **options)


def open_series(reader: str, sizes: dict[str, int]) -> xr.Dataset:
    web = fsspec.filesystem("http")
    if reader == "whole":
        return join([io.BytesIO(content) for content in web.cat(list(sizes)).values()])
    if reader == "plain":
        return join([web.open(url, size=sizes[url], cache_type="blockcache", block_size=1 << 20) for url in sizes])

    # h5py reads one file at a time, so the waiting is done before it starts.
    def with_head(url: str) -> Any:
        file = web.open(url, size=sizes[url], cache_type="first", block_size=HEAD_BYTES)
        file.read(8)
        file.seek(0)
        return file

    with ThreadPoolExecutor(100) as threads:
        return join(list(threads.map(with_head, sizes)))


def read_file(url: str) -> drift.Level:
    content = io.BytesIO(fsspec.filesystem("http").cat_file(url))
    with xr.open_dataset(content, engine="h5netcdf", decode_cf=False, create_default_indexes=False) as dataset:
        return [dataset[name][0].values for name in drift.VARIABLES]


def file_by_file(urls: list[str], workers: ProcessPoolExecutor) -> drift.Currents:
    """Joins nothing: it takes the files' order from their names, and has other processes read the next ones."""
    reads: dict[int, Future[drift.Level]] = {}

    def start_read(level: int) -> Callable[[], drift.Level]:
        reads.pop(level - 1, None)
        for k in range(level, min(level + FILES_AHEAD, len(urls))):
            if k not in reads:
                reads[k] = workers.submit(read_file, urls[k])
        return reads[level].result

    return drift.from_window((len(urls), *start_read(0)()[0].shape), start_read)


def from_series(dataset: xr.Dataset) -> drift.Currents:
    def read(level: int) -> drift.Level:
        fields = [dataset[name].data[level] for name in drift.VARIABLES]
        return list(dask.base.compute(*fields, scheduler="synchronous"))

    return drift.from_thread(dataset["U"].shape, read)


def from_package(pattern: str, endpoint: str) -> drift.Currents:
    source = halofs.open(pattern, endpoint=endpoint, anonymous=True)
    return drift_package.by_points([source[name] for name in drift.VARIABLES])


def main() -> None:
    source, job, reader, *url = sys.argv[1:]
    copies = [] if reader in ("halofs", "package") else sorted(Path(source).iterdir())
    sizes = {f"{url[0]}/{path.name}": path.stat().st_size for path in copies}
    xr.backends.list_engines()  # Like the imports above, this keeps loading off the clock.
    workers = ProcessPoolExecutor(PROCESSES)
    if reader == "ahead":  # They start off the clock too.
        list(workers.map(read_file, list(sizes)[-PROCESSES:]))
    watch = Stopwatch()
    with watch:
        if job == "open":
            mounted = f"{source}/time/series.nc"
            dataset = xr.open_dataset(mounted, engine="netcdf4") if reader == "halofs" else open_series(reader, sizes)
            result = digest(dataset["time"].values.astype("datetime64[s]").astype("i8"), dataset["lat"].values)
        else:
            currents = {
                "halofs": lambda: drift.halofs(source),
                "package": lambda: from_package(source, *url),
                "ahead": lambda: file_by_file(list(sizes), workers),
                "whole": lambda: from_series(open_series(reader, sizes)),
            }[reader]()
            result = drift.advect(currents, currents.shape[0] - 1)
    watch.report(result)


if __name__ == "__main__":
    main()
