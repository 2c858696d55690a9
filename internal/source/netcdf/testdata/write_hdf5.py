"""Write files that use HDF5 as NetCDF libraries seldom do: write_hdf5.py FOLDER [small]"""

import sys
import zlib
from pathlib import Path

import h5py
import numpy as np

folder = Path(sys.argv[1])
small = len(sys.argv) > 2  # seeds for fuzzing
rng = np.random.default_rng(2)


def cells(*shape):
    return rng.integers(0, 100, shape).astype("i2")


def low_level(f, name, values, prepare):
    plist = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    prepare(plist)
    h5py.Dataset(h5py.h5d.create(f.id, name.encode(), h5py.h5t.STD_I16LE, h5py.h5s.create_simple(values.shape), plist))[
        ...
    ] = values


def implicit(plist):
    plist.set_chunk((2, 3))
    plist.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)


def sparse(f, name, length, **options):
    d = f.create_dataset(name, (length,), "i2", chunks=(1,), fillvalue=-1, **options)
    for start in [0, length // 3, length - 9]:
        d[start : start + 9] = cells(9)


for libver in ["earliest", "v110", "latest"]:
    with h5py.File(folder / f"{libver}.h5", "w", libver=libver, userblock_size=512 * (libver == "v110")) as f:
        low_level(f, "compact", cells(3, 4), lambda plist: plist.set_layout(h5py.h5d.COMPACT))
        low_level(f, "implicit", cells(5, 7), implicit)
        for suffix, options in [
            ("plain", {}),
            ("packed", {"compression": "gzip", "shuffle": True, "fletcher32": True}),
        ]:
            f.create_dataset(f"single_{suffix}", data=cells(3, 4), chunks=(3, 4), **options)
            for index, maxshape in [
                ("fixed", (8, 12)),
                ("extensible", (None, 7)),
                ("swizzled", (9, None)),
                ("tree", (None, None)),
            ]:
                f.create_dataset(f"{index}_{suffix}", data=cells(5, 7), chunks=(2, 3), maxshape=maxshape, **options)
        masked = f.create_dataset("masked", (8,), "i2", chunks=(4,), compression="gzip", shuffle=True)
        masked.id.write_direct_chunk((0,), cells(4).tobytes(), filter_mask=3)
        masked.id.write_direct_chunk((4,), zlib.compress(cells(4).tobytes()), filter_mask=1)
        f.create_dataset("inner/strings", data=["one", "two"], dtype=h5py.string_dtype())
        for i in range(10):
            f["compact"].attrs[f"a{i}"] = "text" if i % 2 else cells(3)
        if small:
            continue
        for i in range(300):
            f[f"many/v{i:03}"] = cells(1)
        sparse(f, "fixed_paged", 5000)
        if libver == "v110":
            sparse(f, "extensible_paged", 140000, maxshape=(None,), compression="gzip")
        f.create_dataset("extensible_full", data=cells(3000), chunks=(1,), maxshape=(None,))
        f.create_dataset("tree_deep", data=cells(100, 100), chunks=(1, 1), maxshape=(None, None))
        shrunk = f.create_dataset("shrunk", data=cells(100, 60), chunks=(1, 1), maxshape=(None, 60), fillvalue=-1)
        shrunk.resize((60, 20))
        shrunk.resize((100, 60))
        for kept in [0, 1, 30, 64, 130]:
            cut = f.create_dataset(f"cut_{kept}", (200,), "i2", chunks=(1,), maxshape=(None,), fillvalue=-1)
            for i in rng.permutation(200)[:150]:
                cut[i] = i
            cut.resize((kept,))
            cut.resize((210,))

if not small:
    with h5py.File(folder / "unsupported.hdf", "w") as f:
        f["sound"] = cells(4)
        f.create_dataset("lzf", data=np.zeros(40), compression="lzf")
        f.create_dataset("scaled", data=cells(40), scaleoffset=0)
        f.create_dataset("outside", (4,), "i2", external=[("elsewhere.bin", 0, 8)])
        f.create_dataset("enormous", (1 << 40, 1 << 40), "i2", chunks=(1, 1))
        f.create_dataset("wide_chunks", (1 << 31,), "i2", chunks=(3 << 29,))
        f["linked"] = h5py.SoftLink("/sound")
        f["loop"] = f
        layout = h5py.VirtualLayout((4,), "i2")
        layout[:] = h5py.VirtualSource(f["sound"])
        f.create_virtual_dataset("virtual", layout)
