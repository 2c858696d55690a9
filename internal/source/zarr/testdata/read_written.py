"""Checks that xarray reads the stores of the writer's test as they were meant."""

import sys
import warnings

import numpy as np
import xarray as xr
import zarr


def check(path: str) -> None:
    counts = np.arange(35).reshape(5, 7)
    for consolidated in (True, False):
        dataset = xr.open_zarr(path, consolidated=consolidated, chunks=None)
        expected = {
            "marked": np.where(counts == 3, np.nan, counts),
            "nan": counts,
            "packed": np.where(counts == 4, np.nan, counts * 0.5),
            "plain": counts,
            "flags": [True, False, True, False, False],
            "names": [b"ab", b"c", b"", b"de", b"f"],
            "when": np.arange(5).astype("M8[s]"),
            "crs": 9,
        }
        for name, values in expected.items():
            np.testing.assert_array_equal(dataset[name].values, values, err_msg=f"{path}: {name}")
        np.testing.assert_equal(dataset["plain"].dtype, np.dtype("u1"))
        np.testing.assert_equal(dataset["marked"].dims, ("y", "x"))
        np.testing.assert_equal(dataset.attrs, {"title": 'é "<&>"', "range": [1.0, np.inf]})


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    zarr.config.set({"array.rectilinear_chunks": True})
    for argument in sys.argv[1:]:
        check(argument)
