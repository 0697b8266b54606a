"""Users' own JAX functions: what their mistakes mean, and when one has changed."""

import contextlib
import functools
import hashlib
import inspect
import sys
import traceback
from collections import deque
from collections.abc import Generator, Mapping
from datetime import date, timedelta
from difflib import get_close_matches
from numbers import Number
from pathlib import Path
from types import CellType, CodeType, ModuleType
from typing import Any

import jax
import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.inference.cache import is_standard
from movejax.tracks.wording import listed

_LIBRARIES = (Path(jax.__file__).parents[1], Path(__file__).parents[1], Path(contextlib.__file__))
_PLAIN = Number | str | bytes | range | slice | date | timedelta | np.generic | None  # all told by their repr


class Named(dict):
    """A dict that says what it holds when asked for something else."""

    def __init__(self, items: Mapping[str, Any], kind: str) -> None:
        super().__init__(items)
        self._kind = kind

    def __missing__(self, name: Any) -> Any:
        close = get_close_matches(str(name), list(map(str, self)), 1)
        hint = f"Did you mean {close[0]!r}? " if close else ""
        raise InputError(f"There is no {self._kind} {name!r}. {hint}The names are {listed(self, 30)}.")


jax.tree_util.register_pytree_node(
    Named,
    lambda named: (tuple(named.values()), (tuple(named), named._kind)),
    lambda about, items: Named(dict(zip(about[0], items, strict=True)), about[1]),
)


@contextlib.contextmanager
def explained(subject: str) -> Generator[None]:
    """Turn JAX's complaints about impure code into an `InputError` with the line and the remedy."""
    try:
        yield
    except jax.errors.TracerBoolConversionError as error:
        raise InputError(
            f"{subject} branches in Python on a parameter or on data{_line(error)}. JAX traces it without "
            "their values, so if, while, and, or, min and max cannot see them. Use jnp.where(condition, a, "
            "b), & and |, or jnp.minimum."
        ) from error
    except jax.errors.NonConcreteBooleanIndexError as error:
        raise InputError(
            f"{subject} selects by a mask{_line(error)}, and JAX needs fixed shapes. "
            "Use jnp.where(mask, values, 0), or select before passing the data."
        ) from error
    except jax.errors.JAXTypeError as error:
        raise InputError(
            f"{subject} is not pure JAX: it hands a parameter or data to NumPy, SciPy or "
            f"Python{_line(error)}. Use jax.numpy and jax.scipy in place of numpy, scipy and math, and no "
            "float() or int()."
        ) from error


def _line(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if not any(Path(f.filename).is_relative_to(path) for path in _LIBRARIES)]
    return f" (line {own[-1].lineno}{f': {own[-1].line}' if own[-1].line else ''})" if own else ""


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
    if any(Path(code.co_filename).is_relative_to(path) for path in _LIBRARIES):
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
    file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    return is_standard(module) or any(map(file.is_relative_to, _LIBRARIES))


def _names(code: CodeType) -> list[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for constant in inner for name in _names(constant))]
