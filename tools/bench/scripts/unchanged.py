"""Reads U and V with netCDF4-python, and prints a digest: unchanged.py FILE loop|point|box|digest"""

import sys

import netCDF4
import numpy as np
from stopwatch import digest


def main() -> None:
    path, job = sys.argv[1:]
    with netCDF4.Dataset(path) as file:
        variables = [file["U"], file["V"]]
        if job == "loop":
            levels = range(len(file["time"]))
            print(digest(*(np.array(v[level][::50, ::50]) for level in levels for v in variables)))
        else:
            cells = {"point": np.s_[:, 600, 750], "box": np.s_[:, 350:450, 450:550], "digest": np.s_[:]}[job]
            print(digest(*(v[cells] for v in variables)))


if __name__ == "__main__":
    main()
