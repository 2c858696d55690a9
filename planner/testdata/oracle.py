"""Print what healpy and h3 say about sample cells, as JSON: ids, neighbours and centres."""

import json
import sys
from collections.abc import Iterator
from typing import Any

import h3.api.basic_int as h3
import healpy as hp
import numpy as np

RANDOM = np.random.default_rng(1)


def healpix_sample(level: int, nested: bool) -> list[int]:
    """Every cell of a coarse level. Of a fine one, random cells and some on the faces' sides."""
    side = 2**level
    if level <= 4:
        return list(range(12 * side * side))
    places = [0, 1, 2, side // 3, side - 3, side - 2, side - 1]
    sides = [hp.xyf2pix(side, x, y, face, nest=nested) for face in range(12) for x in places for y in places]
    return [int(cell) for cell in [*sides, *RANDOM.integers(0, 12 * side * side, 200)]]


def healpix_levels() -> Iterator[dict[str, Any]]:
    for level in (0, 1, 2, 4, 12, 29):
        for nested in (True, False):
            ids = healpix_sample(level, nested)
            lon, lat = hp.pix2ang(2**level, ids, nest=nested, lonlat=True)
            yield {
                "grid": "nested" if nested else "ring",
                "level": level,
                "ids": ids,
                "neighbors": hp.get_all_neighbours(2**level, ids, nest=nested).T.tolist(),
                "lon": lon.tolist(),
                "lat": lat.tolist(),
            }


def h3_levels() -> Iterator[dict[str, Any]]:
    for level in (0, 1, 2, 7, 15):
        ids = [cell for pentagon in h3.get_pentagons(level) for cell in h3.grid_disk(pentagon, 3)]
        ids += [h3.latlng_to_cell(lat, lon, level) for lat, lon in RANDOM.uniform(-90, 90, (200, 2)) * (1, 2)]
        yield {
            "grid": "h3",
            "level": level,
            "ids": ids,
            "neighbors": [[other for other in h3.grid_disk(cell, 1) if other != cell] for cell in ids],
            "lon": [h3.cell_to_latlng(cell)[1] for cell in ids],
            "lat": [h3.cell_to_latlng(cell)[0] for cell in ids],
        }


json.dump([*healpix_levels(), *h3_levels()], sys.stdout)
