"""Digests of what a function is made of, by which a sweep sees that it has changed.

All code has one digest. Each value that the code names, such as a global or a default, has one of its own. So a message
can name the one that has changed, and one that the function itself changes, such as a counter, can be left out.
"""

import copyreg
import dis
import functools
import hashlib
import importlib.util
import os
import re
import site
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from halofs._server import Server

CODE = "the function"

# The entries of a small dict, which may hold both settings and counters, have digests of their own.
_FEW_ENTRIES = 32
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PLAIN = (type(None), bool, int, float, complex, str, bytes, type(...), range, np.dtype)


def digests(function: object) -> dict[str, str]:
    """Return digests by name, which are the same in any process. Installed libraries count only by their names."""
    walk = _Walk()
    walk.visit(function, CODE)
    while walk.waiting:
        walk.visit(*walk.waiting.pop())
    return {name: digest.hexdigest()[:32] for name, digest in walk.digests.items()}


@functools.cache
def _is_installed(path: str | None) -> bool:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    folders.append(os.path.dirname(__file__))
    if path is None or path.startswith("<frozen"):
        return True
    return not path.startswith("<") and any(Path(path).resolve().is_relative_to(Path(f).resolve()) for f in folders)


def _is_own(module: str) -> bool:
    return module == "__main__" or not _is_installed(getattr(sys.modules.get(module), "__file__", None))


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


class _Walk:
    """Goes through all that a value refers to, without recursion, since a user's data may nest to any depth."""

    def __init__(self) -> None:
        self.digests: dict[str, Any] = defaultdict(hashlib.sha256)
        self.waiting: list[tuple[object, str]] = []
        self._seen: dict[tuple[int, str], object] = {}  # Holding an object keeps its id from being used again.

    def note(self, name: str, *facts: object) -> None:
        self.digests[name].update(repr(facts).encode(errors="backslashreplace"))

    def follow(self, name: str, values: Iterable[object]) -> None:
        self.waiting += [(value, name) for value in list(values)]

    def follow_named(self, values: Iterable[tuple[str, object]]) -> None:
        self.waiting += [(value, name) for name, value in list(values)]

    def is_new(self, value: object, name: str) -> bool:
        known = (id(value), name) in self._seen
        self._seen[id(value), name] = value
        return not known

    def visit(self, value: Any, name: str) -> None:
        kind = type(value)
        if kind in _PLAIN or isinstance(value, np.dtype | np.generic):
            self.note(name, hex(value) if kind is int else value)
        elif isinstance(value, ModuleType):
            self.note(name, value.__name__)
        elif isinstance(value, FunctionType | type):
            if not self.is_own(value):
                self.note(name, value.__module__, value.__qualname__)
            elif name != CODE:
                self.note(name, value.__qualname__)
            if self.is_new(value, CODE):
                self.visit_class(value) if isinstance(value, type) else self.visit_function(value)
        elif isinstance(value, CodeType):
            self.note(name, value.co_code, value.co_names, value.co_varnames, value.co_freevars, value.co_argcount)
            self.note(name, getattr(value, "co_exceptiontable", None))
            self.follow(name, value.co_consts)
        elif kind is tuple or self.is_new(value, name):  # Whether equal tuples are one object is up to Python.
            self.visit_data(value, name)

    @staticmethod
    def is_own(value: FunctionType | type) -> bool:
        return _is_own(value.__module__) if isinstance(value, type) else not _is_installed(value.__code__.co_filename)

    def visit_function(self, function: FunctionType) -> None:
        code, cells = function.__code__, {}
        for name, cell in zip(code.co_freevars, function.__closure__ or ()):
            try:
                cells[name] = cell.cell_contents
            except ValueError:  # It has no value yet.
                continue
        if not self.is_own(function):
            self.follow_named(cells.items())  # A library's decorator holds the user's function there.
            return
        self.follow(CODE, [code])
        defaults = zip(reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()))
        used = sorted({name for part in _nested(code) for name in part.co_names})
        self.follow_named([*defaults, *(function.__kwdefaults__ or {}).items()])
        self.visit_names([*cells.items(), *self.globals_of(function)], used)

    def globals_of(self, function: FunctionType) -> Iterator[tuple[str, object]]:
        for part in _nested(function.__code__):
            for step in dis.get_instructions(part):
                if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in function.__globals__:
                    yield step.argval, function.__globals__[step.argval]
                elif step.opname == "IMPORT_NAME" and step.argval:
                    self.visit_import(step.argval)

    def visit_names(self, values: list[tuple[str, object]], used: list[str]) -> None:
        """Follow some variables, and those attributes of the user's modules among them that the code mentions."""
        modules = set()
        for name, value in values:  # The list grows.
            self.waiting.append((value, name))
            if isinstance(value, ModuleType) and _is_own(value.__name__) and value not in modules:
                modules.add(value)
                values += [(attribute, vars(value)[attribute]) for attribute in used if attribute in vars(value)]

    def visit_import(self, module: str) -> None:
        """A module that is imported only once the function runs counts by its file."""
        top, *inner = module.split(".")
        try:
            spec = importlib.util.find_spec(top)
        except (ImportError, ValueError):
            return
        if spec and spec.has_location and spec.origin and not _is_installed(spec.origin):
            below = Path(spec.origin).parent.joinpath(*inner)
            for path in [Path(spec.origin), *([below.with_suffix(".py"), below / "__init__.py"] if inner else [])]:
                self.note(CODE, path.is_file() and path.read_bytes())

    def visit_class(self, kind: type) -> None:
        if not self.is_own(kind):
            return
        self.follow(CODE, kind.__bases__)
        for name, member in sorted(vars(kind).items()):
            if isinstance(member, property | functools.cached_property):
                member = member.fget if isinstance(member, property) else member.func
            if isinstance(member, FunctionType | staticmethod | classmethod) or not name.startswith("__"):
                self.follow_named([(name, member)])

    def visit_data(self, value: Any, name: str) -> None:
        self.follow(name, [type(value)])
        if isinstance(value, np.memmap) and value.filename and os.path.exists(value.filename):
            status = os.stat(value.filename)
            self.note(name, value.shape, value.dtype, value.offset, status.st_size, status.st_mtime_ns)
        elif type(value) is np.ndarray and not value.dtype.hasobject:
            self.note(name, value.shape, value.dtype)
            self.digests[name].update(np.ascontiguousarray(value).reshape(-1).view(np.uint8))
        elif type(value) in (list, tuple):
            self.note(name, len(value))
            self.follow(name, value)
        elif type(value) is dict:
            self.visit_dict(value.copy(), name)
        elif isinstance(value, set | frozenset):  # Its order differs from process to process.
            self.note(name, sorted(sorted(digests(item).values()) for item in list(value)))
        elif isinstance(value, Server):  # Its address is random.
            self.note(name, value.origin.arguments, value.origin.digest)
        elif isinstance(value, MethodType):
            self.follow(name, [value.__func__, value.__self__])
        elif isinstance(value, functools.partial):
            self.follow(name, [value.func, value.args, value.keywords])
        elif callable(value) and "__wrapped__" in getattr(value, "__dict__", ()):
            self.follow(name, [value.__wrapped__])  # as from lru_cache or Numba, whose own state is only a cache
        elif isinstance(value, staticmethod | classmethod):
            self.follow(name, [value.__func__])
        else:
            self.visit_object(value, name)

    def visit_dict(self, entries: dict[Any, Any], name: str) -> None:
        self.note(name, len(entries))
        self.follow(name, entries)
        if len(entries) <= _FEW_ENTRIES and all(type(key) is str for key in entries) and "[" not in name:
            self.follow_named((key if name == CODE else f"{name}[{key!r}]", item) for key, item in entries.items())
        else:
            self.follow(name, entries.values())

    def visit_object(self, value: Any, name: str) -> None:
        """Any other object counts as pickle would store it."""
        try:
            registered = copyreg.dispatch_table.get(type(value))  # as for ufuncs and regular expressions
            recipe = registered(value) if registered else value.__reduce_ex__(4)
        except Exception:  # A lock or an open file counts only by its type.
            return
        if isinstance(recipe, str):
            self.note(name, recipe)
            return
        make, arguments, state, items, entries = (*recipe, None, None, None)[:5]
        if not self.is_own(type(value)) and isinstance(state, str | tuple):
            # xarray and Dask give each open file and lock a random name.
            parts = state if isinstance(state, tuple) else [state]
            state = [part for part in parts if not (isinstance(part, str) and _UUID.fullmatch(part))]
        self.follow(name, [make, arguments, state, list(items or ()), list(entries or ())])
