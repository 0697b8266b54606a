"""Any pytree of data, as arrays to trace and constants to compile in."""

from collections.abc import Hashable, Mapping
from numbers import Number
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from movejax.errors import InputError
from movejax.models.user_code import Named
from movejax.tracks import Tracks


class Skeleton(NamedTuple):
    """The data without their arrays. Python's integers, booleans and text stay, so they can be sizes."""

    tree: Any
    constants: tuple[Hashable, ...]  # None in the place of an array

    def filled(self, arrays: tuple[Any, ...]) -> Any:
        remaining = iter(arrays)
        return self.tree.unflatten([next(remaining) if own is None else own for own in self.constants])


def split(data: Any) -> tuple[Skeleton, tuple[np.ndarray, ...]]:
    """A table becomes a dict of its numeric columns, and a list of numbers an array."""
    plain = jax.tree.map(_columns, data, is_leaf=_is_whole)
    leaves, tree = jax.tree.flatten_with_path(plain, is_leaf=_is_whole)
    constants = tuple(leaf if _is_constant(leaf) else None for _, leaf in leaves)
    arrays = tuple(
        _array(leaf, jax.tree_util.keystr(path)) for path, leaf in leaves if not _is_constant(leaf)
    )
    return Skeleton(tree, constants), arrays


def snapshot(data: Any) -> Any:
    """The data as they are now, whatever the user later writes into them."""
    editable = np.ndarray | pd.Series | pd.DataFrame
    return jax.tree.map(lambda leaf: leaf.copy() if isinstance(leaf, editable) else leaf, data)


def _is_whole(part: Any) -> bool:
    return (
        type(part) is list
        and bool(part)
        and all(isinstance(item, Number) or _is_whole(item) for item in part)
    )


def _is_constant(leaf: Any) -> bool:
    return isinstance(leaf, int | str)


def _columns(leaf: Any) -> Any:
    table = leaf.frame if isinstance(leaf, Tracks) else leaf
    if not isinstance(table, pd.DataFrame | Mapping):
        return leaf
    if isinstance(table, Mapping):
        return dict(table)
    return Named({name: own for name, own in table.items() if own.dtype.kind in "biuf"}, "numeric column")


def _array(leaf: Any, where: str) -> np.ndarray:
    if isinstance(leaf, pd.Series) and leaf.dtype.kind in "biuf" and leaf.hasnans:
        leaf = leaf.astype(float)
    if np.ma.is_masked(leaf):
        leaf = leaf.astype(float).filled(np.nan)
    try:
        array = np.asarray(leaf)
    except ValueError:
        raise InputError(
            f"The lists in data{where} differ in length. Make each an array of its own."
        ) from None
    if array.dtype.kind not in "biufc":
        raise InputError(
            f"data{where} is not numbers, but {type(leaf).__name__} of {array.dtype}. "
            "Turn labels into codes with pandas.factorize, and times into hours."
        )
    # In JAX the logarithm of a narrow integer has single precision. The copy is safe from later edits.
    return array.astype({"f": float, "i": int, "u": int}.get(array.dtype.kind, array.dtype))
