"""Print, as JSON, what netCDF4-python reads from each file: describe.py FILE..."""

import hashlib
import json
import sys
import warnings

import netCDF4
import numpy as np


def spell(value):
    if isinstance(value, bytes):
        value = value.decode().replace("\0", "")
    if isinstance(value, str):
        return "text " + value
    if isinstance(value, list):
        return "texts " + "|".join(value)
    value = np.asarray(value)
    kind = "number" if value.ndim == 0 else "numbers"
    return f"{kind} {value.dtype.name} {little(value).hex()}"


def little(cells):
    return cells.astype(cells.dtype.newbyteorder("<")).tobytes()


def attrs(owner):
    values = {name: owner.getncattr(name) for name in owner.ncattrs()}
    if "_FillValue" in values and np.dtype(owner.dtype).kind == "i" and values["_FillValue"] % 1:
        del values["_FillValue"]  # ncpdq leaves a fraction on packed integers, which marks no cell
    return [f"{name}: {spell(value)}" for name, value in values.items()]


def variable(v):
    v.set_auto_maskandscale(False)
    v.set_auto_chartostring(False)
    if v.size < 200 and any(dim.isunlimited() for dim in v.get_dims()[1:]):
        # netCDF-C misplaces cells when one read passes the end of an inner unlimited dimension.
        cells = np.array([v[index] for index in np.ndindex(v.shape)], v.dtype).reshape(v.shape)
    else:
        cells = np.asarray(v[...])
    if v.dtype is str:
        dtype, data = "|O", "|".join(cells.ravel()).encode()
    else:
        dtype, data = np.dtype(v.dtype).newbyteorder("<").str, little(cells.astype(v.dtype))
    return {
        "Name": v.name,
        "Dims": ["" if name.startswith("phony_dim") else name for name in v.dimensions],
        "Shape": v.shape,
        "DType": dtype,
        "Attrs": attrs(v),
        "Digest": hashlib.sha256(data).hexdigest(),
    }


def group(g):
    return {
        "Attrs": attrs(g),
        "Variables": [variable(v) for v in g.variables.values() if not v.name.startswith("refused")],
        "Groups": {name: group(child) for name, child in g.groups.items()},
    }


warnings.simplefilter("ignore")
json.dump({path: group(netCDF4.Dataset(path)) for path in sys.argv[1:]}, sys.stdout)
