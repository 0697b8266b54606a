"""Users' own JAX functions: what their mistakes mean."""

import contextlib
import traceback
from collections.abc import Generator, Mapping
from pathlib import Path
from typing import Any

import jax

from movejax.errors import InputError
from movejax.tracks.wording import listed, suggestion

_LIBRARIES = (Path(jax.__file__).parents[1], Path(__file__).parents[1], Path(contextlib.__file__))


class Named(dict):
    """A dict that says what it holds when asked for something else."""

    def __init__(self, items: Mapping[str, Any], kind: str) -> None:
        super().__init__(items)
        self._kind = kind

    def __missing__(self, name: Any) -> Any:
        hint = suggestion(name, self)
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
    own = [frame for frame in frames if not in_library(frame.filename)]
    return f" (line {own[-1].lineno}{f': {own[-1].line}' if own[-1].line else ''})" if own else ""


def in_library(file: str) -> bool:
    return any(map(Path(file).is_relative_to, _LIBRARIES))
