"""Averages each cell with its neighbours, on any grid: neighbor_mean.py MOUNT/halo/1/VARIABLE OUT.npy"""

import json
import sys
from pathlib import Path

import netCDF4
import numpy as np

folder = Path(sys.argv[1])
plan = json.loads((folder / "plan.json").read_text())
result = np.empty(plan["shape"])
for chunk in plan["chunks"]:
    with netCDF4.Dataset(folder / f"{chunk['key']}.nc") as tile:
        local = slice(*chunk["local"][0])
        values, neighbors = tile[plan["variable"]][:], tile["neighbors"][local]
    present = neighbors >= 0
    total = values[local] + np.where(present, values[neighbors], 0).sum(axis=1)
    result[slice(*chunk["owned"][0])] = total / (1 + present.sum(axis=1))
np.save(sys.argv[2], result)
