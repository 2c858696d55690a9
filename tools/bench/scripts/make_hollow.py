"""Copies a dataset without its data chunks, so that every cell holds a fill value: make_hollow.py PATH SOURCE"""

import sys

import xarray as xr

FILL = 0.5  # Format 3 does not take it for a missing value, so particles still move.


def main() -> None:
    path, source = sys.argv[1:]
    dataset = xr.open_zarr(source)
    encoding = {name: {"fill_value": FILL} for name in dataset.data_vars}
    dataset.drop_encoding().to_zarr(path, zarr_format=3, encoding=encoding, compute=False)


if __name__ == "__main__":
    main()
