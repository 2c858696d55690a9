"""Repeats a format 2 raster along its rows, by hard links: make_taller.py PATH SOURCE VARIABLE TIMES"""

import json
import os
import shutil
import sys
from pathlib import Path


def main() -> None:
    path, source, variable, times = sys.argv[1:]
    old, new = Path(source, variable), Path(path, variable)
    new.mkdir(parents=True)
    shutil.copy(old.parent / ".zgroup", new.parent)
    shutil.copy(old / ".zattrs", new)
    array = json.loads((old / ".zarray").read_text())
    rows = array["shape"][0] // array["chunks"][0]
    array["shape"][0] *= int(times)
    (new / ".zarray").write_text(json.dumps(array))
    for chunk in old.glob("[0-9]*"):
        row, column = chunk.name.split(".")
        for copy in range(int(times)):
            os.link(chunk, new / f"{int(row) + copy * rows}.{column}")


if __name__ == "__main__":
    main()
