"""What the readers that use the Python package share."""

import os
from pathlib import Path
from typing import Any


def server_figures(stats: dict[str, Any]) -> dict[str, float]:
    """The figures that tools/bench takes from a mount, for a server that the reader has started."""
    folder = Path("/proc", str(stats["pid"]))
    user, system = (folder / "stat").read_text().rpartition(")")[2].split()[11:13]
    return {
        "server_cpu_seconds": (int(user) + int(system)) / os.sysconf("SC_CLK_TCK"),
        "server_peak_bytes": int((folder / "status").read_text().split("VmHWM:")[1].split()[0]) * 1024,
        "chunks_decoded": stats["chunks_decoded"],
    }
