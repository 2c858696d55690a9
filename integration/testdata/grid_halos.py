"""Holds mounts of one grid fixture to its expected.json: grid_halos.py EXPECTED VERTEX_MOUNT EDGE_MOUNT

A fixture's `value` is the axis index, and its `series` is that plus a million for each time level.
Prints the number of tiles and of centroids that it checked.
"""

import json
import sys
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
from numpy.testing import assert_array_equal
from numpy.typing import NDArray


def unit_vector(lon: float, lat: float) -> NDArray[np.float64]:
    lam, phi = np.radians([lon, lat])
    return np.array([np.cos(phi) * np.cos(lam), np.cos(phi) * np.sin(lam), np.sin(phi)])


def check_case(folder: Path, case: dict[str, Any], centroids: dict[int, NDArray[np.float64]]) -> int:
    """Returns the number of centroids among the tiles' owned cells."""
    plan = json.loads((folder / "value/plan.json").read_text())
    assert (plan["halo"], plan["connectivity"]) == (case["halo"], case["connectivity"])
    starts = [chunk["owned"][0] for chunk in case["chunks"]]
    placed = 0
    for got, want in zip(plan["chunks"], case["chunks"], strict=True):
        owned = range(*want["owned"])
        cells = np.array(sorted([*want["halo"], *owned]))
        local = slice(*got["local"][0])
        where = f"{folder}, chunk {got['key']}"
        assert got["owned"] == [want["owned"]] and got["shape"] == [len(cells)], where
        assert got["halo_cells"] == len(want["halo"]), where
        assert got["source_chunks"] == len(set(np.searchsorted(starts, cells, "right"))), where
        assert_array_equal(cells[local], owned, where)
        assert_array_equal(np.load(folder / f"value/{got['key']}.npy"), cells, where)
        if (folder / "series").exists():
            assert_array_equal(np.load(folder / f"series/0.{got['key']}.npy"), [cells, cells + 1e6], where)

        with netCDF4.Dataset(folder / f"value/{got['key']}.nc") as tile:
            tile.set_auto_mask(False)
            assert_array_equal(tile["value"][:], cells, where)
            assert_array_equal(tile["axis_index"][:], cells, where)
            if case["halo"] == 1:
                around = tile["neighbors"][local]
                assert sorted(set(cells[around[around >= 0]]) - set(owned)) == want["halo"], where
            for at in np.flatnonzero(np.isin(cells, list(centroids))):
                error = np.linalg.norm(unit_vector(tile["lon"][at], tile["lat"][at]) - centroids[cells[at]])
                assert np.degrees(error) < 1e-6, f"{where}: cell {cells[at]} is {np.degrees(error)} degrees off"
                placed += cells[at] in owned
    return placed


def main() -> None:
    expected = json.loads(Path(sys.argv[1]).read_text())
    mounts = {"vertex": Path(sys.argv[2]), "edge": Path(sys.argv[3])}
    centroids = {index: unit_vector(lon, lat) for index, lon, lat in expected["centroids"]}
    for case in expected["cases"]:
        placed = check_case(mounts[case["connectivity"]] / f"halo/{case['halo']}", case, centroids)
        assert placed == len(centroids)
    print(sum(len(case["chunks"]) for case in expected["cases"]), len(centroids))


if __name__ == "__main__":
    main()
