"""Print compacted H3 cells round a pentagon, and the cells that they stand for, as JSON."""

import json
import sys

import h3.api.basic_int as h3

LEVEL = 3


def main() -> None:
    compacted = sorted(h3.compact_cells(h3.grid_disk(h3.get_pentagons(LEVEL)[7], 14)))
    cells = [cell for parent in compacted for cell in sorted(h3.cell_to_children(parent, LEVEL))]
    whole = sorted(cell for base in h3.get_res0_cells() for cell in h3.cell_to_children(base, 1))
    json.dump({"Compacted": compacted, "Cells": cells, "Level1": whole}, sys.stdout)


if __name__ == "__main__":
    main()
