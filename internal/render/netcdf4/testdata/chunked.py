"""Checks the files of TestReadersFindEveryChunk: chunked.py FILE COPY"""

import sys

import h5py
import numpy as np
import xarray as xr

for path in sys.argv[1:]:
    for engine in "netcdf4", "h5netcdf":
        dataset = xr.load_dataset(path, engine=engine)
        assert dataset.edges.encoding["chunksizes"] == (2, 3, 4)
        assert dataset.text.values.tolist() == ["a", "éb", "", "🌊", "cd"]
        numbers = dataset.drop_vars("text")
        assert len(numbers) == 7
        for variable in numbers.values():
            np.testing.assert_array_equal(variable.values.ravel(), np.arange(variable.size))

# Counting walks the whole index, where a read only descends it.
with h5py.File(sys.argv[1]) as file:
    for count in 1, 64, 65, 4096, 4097:
        assert file[f"n{count}"].id.get_num_chunks() == count
