"""Writes systems.zst from PROJ's copy of the EPSG dataset: systems.py OUT"""

import contextlib
import sys
from pathlib import Path

import pyproj
import rasterio
from numcodecs import Zstd
from rasterio.crs import CRS
from rasterio.errors import CRSError

KINDS = ["GEOGRAPHIC_2D_CRS", "GEOGRAPHIC_3D_CRS", "PROJECTED_CRS", "VERTICAL_CRS"]
LARGEST_GEOKEY = 32766

codes = {int(code) for kind in KINDS for code in pyproj.get_codes("EPSG", kind, allow_deprecated=True)}
lines = [f"EPSG Geodetic Parameter Dataset {pyproj.database.get_database_metadata('EPSG.VERSION')}, by IOGP"]
with rasterio.Env(OSR_USE_NON_DEPRECATED=False):
    for code in sorted(code for code in codes if code <= LARGEST_GEOKEY):
        with contextlib.suppress(CRSError):  # GDAL cannot spell a few.
            lines.append(f"{code} {CRS.from_epsg(code).to_wkt()}")
Path(sys.argv[1]).write_bytes(Zstd(level=19).encode("".join(line + "\n" for line in lines).encode()))
