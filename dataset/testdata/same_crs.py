"""Check that each WKT projects points as pyproj's own reading of the CF parameters does."""

import json
import sys

import numpy as np
import pyproj


def project(crs: pyproj.CRS, lon: float, lat: float) -> tuple[float, float]:
    x, y = pyproj.Transformer.from_crs(crs.geodetic_crs, crs, always_xy=True).transform(lon, lat)
    return x, y


def main(cases: str) -> None:
    for case in json.loads(cases):
        ours, theirs = pyproj.CRS.from_wkt(case["WKT"]), pyproj.CRS.from_cf(case["CF"])
        for point in [(12.0, 57.0), (-3.0, 41.0)]:
            np.testing.assert_allclose(project(ours, *point), project(theirs, *point), atol=1e-3, err_msg=str(case))


if __name__ == "__main__":
    main(sys.argv[1])
