"""The stencil of stencil.py on the tiles of the Python package: stencil_package.py SOURCE"""

import sys

from package import server_figures
from stencil import over_tiles
from stopwatch import Stopwatch, digest

import halofs


def main() -> None:
    source = halofs.open(sys.argv[1])
    watch = Stopwatch()
    with watch:
        result = over_tiles(lambda tile: tile.values, source.plan("elevation", halo=1))
    watch.report(digest(result), **server_figures(source.stats()))


if __name__ == "__main__":
    main()
