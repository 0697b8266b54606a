"""When a user's function has changed, though it is the same object."""

import contextlib
import functools
import hashlib
import inspect
import sys
from collections import deque
from collections.abc import Mapping
from datetime import date, timedelta
from numbers import Number
from types import CellType, CodeType, ModuleType
from typing import Any

import jax
import numpy as np
import pandas as pd

from movejax.inference.cache import is_standard
from movejax.models.user_code import in_library

_PLAIN = Number | str | bytes | range | slice | date | timedelta | np.generic | None  # all told by their repr


def surroundings(function: Any) -> bytes:
    """A digest of what a function reads from outside itself. While it stands, so does compiled code."""
    digest, seen = hashlib.sha256(), {}

    def add(value: Any) -> None:
        if isinstance(value, _PLAIN):
            digest.update(f"{value!r},".encode())
        elif isinstance(value, np.ndarray | jax.Array | pd.Series | pd.Index):
            plain = jax.random.key_data(value) if "key" in str(value.dtype) else value
            digest.update(f"{value.shape}{value.dtype}".encode() + np.asarray(plain).tobytes())
        elif id(value) in seen:
            add(seen[id(value)][0])
        else:
            seen[id(value)], parts = (len(seen), value), _parts(value)
            for part in (len(parts), *parts):
                add(part)

    add(function)
    return digest.digest()


def _parts(value: Any) -> list[Any]:
    if isinstance(value, Mapping | pd.DataFrame):
        return [part for pair in value.items() for part in pair]
    if isinstance(value, list | tuple | set | frozenset | deque):
        return list(value)
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if inspect.ismethod(value):
        return [value.__func__, value.__self__]
    if isinstance(value, property | functools.cached_property | staticmethod | classmethod):
        return [getattr(value, name, None) for name in ("fget", "func", "__func__")]
    if isinstance(value, type) and not _is_library(value.__module__):
        own = [part for name, part in vars(value).items() if name[:2] != "__" or inspect.isfunction(part)]
        return [id(value), *value.__bases__, *own]
    if isinstance(value, ModuleType | type):
        return [id(value)]
    if not inspect.isfunction(value):
        own = getattr(value, "__dict__", {})
        slots = [part for kind in type(value).__mro__ for part in _slots(value, kind)]
        return [
            type(value),
            inspect.getattr_static(value, "__call__", None),
            own.get("__wrapped__", own),
            *slots,
        ]
    code = value.__code__
    if in_library(code.co_filename):
        return [id(value)]
    names = _names(code)
    read = [*map(value.__globals__.get, names), *map(_content, value.__closure__ or ())]
    modules = set()
    for part in read:  # it grows, by the attributes that may be read of the user's own modules
        if isinstance(part, ModuleType) and part not in modules and not _is_library(part.__name__):
            modules.add(part)
            read.extend(map(vars(part).get, names))
    return [hash(code), value.__defaults__, value.__kwdefaults__, *read]


def _content(cell: CellType) -> Any:
    """None for an outer variable that has no value, as on a branch that is not taken."""
    with contextlib.suppress(ValueError):
        return cell.cell_contents


def _slots(value: Any, kind: type) -> list[Any]:
    declared = "__slots__" in vars(kind) and not _is_library(kind.__module__)
    members = vars(kind).items() if declared else ()
    return [getattr(value, name, None) for name, own in members if inspect.ismemberdescriptor(own)]


@functools.cache
def _is_library(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return is_standard(module) or in_library(file)


def _names(code: CodeType) -> list[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for constant in inner for name in _names(constant))]
