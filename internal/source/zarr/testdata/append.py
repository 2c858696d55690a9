"""Writes five levels with xarray, the second of them all missing, or appends three more.

append.py create|append FOLDER
"""

import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr


def main(action: str, folder: Path) -> None:
    levels = np.arange(5) if action == "create" else np.arange(5, 8)
    values = np.repeat(np.where(levels == 1, np.nan, levels), 4).reshape(-1, 4).astype("f4")
    dataset = xr.Dataset({"v": (("time", "x"), values), "w": ("x", np.arange(4, dtype="u1"))}, coords={"time": levels})
    layouts: dict[str, tuple[Any, dict[str, Any]]] = {"2": (2, {}), "3": (3, {}), "sharded": (3, {"shards": (2, 4)})}
    for name, (zarr_format, more) in layouts.items():
        if action == "create":
            dataset.to_zarr(folder / name, zarr_format=zarr_format, encoding={"v": {"chunks": (1, 4), **more}})
        else:
            dataset.to_zarr(folder / name, zarr_format=zarr_format, append_dim="time")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(sys.argv[1], Path(sys.argv[2]))
