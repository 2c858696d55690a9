"""Prints units.txt from PROJ's copy of the EPSG dataset."""

import itertools
import sqlite3
import textwrap
from pathlib import Path

import pyproj

QUERY = """
with projected as (
    select p.code, u.conv_factor from projected_crs p
    join axis a on a.coordinate_system_auth_name = p.coordinate_system_auth_name
        and a.coordinate_system_code = p.coordinate_system_code and a.coordinate_system_order = 1
    join unit_of_measure u on u.auth_name = a.uom_auth_name and u.code = a.uom_code
    where p.auth_name = 'EPSG')
select code, conv_factor from projected union
select c.code, p.conv_factor from compound_crs c join projected p on p.code = c.horiz_crs_code
    where c.auth_name = 'EPSG' union
select code, 0 from geodetic_crs where auth_name = 'EPSG' and type like 'geographic%'
order by 1
"""

database = sqlite3.connect(Path(pyproj.datadir.get_data_dir().split(":")[0]) / "proj.db")
runs = {}
for metres, rows in itertools.groupby(database.execute(QUERY), lambda row: row[1]):
    codes = [code for code, _ in rows]
    runs.setdefault(metres, []).append(f"{codes[0]}-{codes[-1]}" if len(codes) > 1 else str(codes[0]))
print("# From the EPSG Geodetic Parameter Dataset, by IOGP, through testdata/units.py. Each line has a length in")
print("# metres, or 0 for an angle, and the codes of the systems that count in it. Other systems count in metres.")
for metres, spans in sorted(runs.items()):
    for line in textwrap.wrap(" ".join(spans), 140, break_on_hyphens=False) if metres != 1 else []:
        print(metres, line)
