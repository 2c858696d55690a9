"""How to call the halofs command."""

import os
import shutil
from collections.abc import Mapping
from functools import cache
from importlib import metadata


class HalofsError(RuntimeError):
    """The halofs command is absent, or failed. The message is its own."""


def executable() -> str:
    """Return the command's path: $HALOFS_COMMAND, or the one that came in the wheel, or `halofs` on PATH."""
    name = os.environ.get("HALOFS_COMMAND") or _bundled() or "halofs"
    path = shutil.which(name)
    if path is None:
        raise HalofsError(f"cannot find the command {name}: put halofs on PATH, or name it in HALOFS_COMMAND")
    return path


@cache
def _bundled() -> str | None:
    """Find the wheel's command. A notebook's kernel seldom has its environment on PATH."""
    files = (file for package in metadata.distributions(name="halofs") for file in package.files or ())
    return next((os.path.realpath(str(file.locate())) for file in files if file.name == "halofs"), None)


def flags(options: Mapping[str, object]) -> list[str]:
    """Turn keyword arguments into flags: `time_dim="t"` is `--time-dim=t`, and None leaves a flag out."""
    return [
        f"--{name.replace('_', '-')}={_text(value, '..' if name == 'sel' else ':')}"
        for name, value in options.items()
        if value is not None
    ]


def _text(value: object, range_mark: str) -> str:
    if isinstance(value, Mapping):
        return ",".join(f"{key}={_text(item, range_mark)}" for key, item in value.items())
    if isinstance(value, slice):
        parts = [value.start, value.stop] + ([] if value.step is None else [value.step])
        return range_mark.join("" if part is None else _scalar(part) for part in parts)
    if isinstance(value, list | tuple):
        return ",".join(map(_scalar, value))
    return _scalar(value)


def _scalar(value: object) -> str:
    """Spell one value. A DataArray, such as `ds.lat.min()`, would print its coordinates too."""
    return str(getattr(value, "values", value))
