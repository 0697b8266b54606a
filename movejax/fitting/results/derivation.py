"""Functions of the parameters, with standard errors by the delta method."""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax import Array

from movejax.errors import InputError
from movejax.fitting.results.tables import COLUMNS
from movejax.inference.constraints import Constraint
from movejax.inference.curvature import wald_table
from movejax.inference.laplace.marginal import Effects
from movejax.inference.parameters import entry_names
from movejax.inference.surface import Summit
from movejax.models.user_code import Named, explained

NUMBERS_AT_ONCE = 2_000_000
MOST_DERIVATIVES = 1_000_000_000


def derive(
    function: Callable[[Mapping[str, Array]], Any],
    values: Callable[[Array, Array], Mapping[str, Array]],
    summit: Summit,
    effects: Callable[[], Effects],
    within: Constraint,
) -> pd.Series | pd.DataFrame:
    """`effects` is called only if the function depends on random effects."""
    if not callable(function) or not isinstance(within, Constraint):
        raise InputError(
            "derive takes a function, such as lambda p: p['a'] / p['b'], and within=mj.positive or mj.unit."
        )
    at = summit.climb.coefficients, np.zeros(0) if summit.effects is None else summit.effects.mode
    quantities, shapes = flattened(function, values)
    with explained("The function"):
        estimates = np.asarray(quantities(*at))
    errors = _standard_errors(quantities, at, len(estimates), summit, effects)
    with np.errstate(all="ignore"):
        links = within.unconstrain(estimates)
        if (outside := np.isnan(links) & ~np.isnan(estimates)).any():
            raise InputError(f"The function gives {estimates[outside][0]:.4g}: not {within.description}.")
        table = wald_table(links, errors / within.slope(links), [(within, slice(None))])
    if shapes == {"": ()}:
        return pd.Series(table[0], COLUMNS.copy())
    names = [entry for name, shape in shapes.items() for entry in entry_names(name, shape)]
    return pd.DataFrame(table, pd.Index(names, name="quantity"), COLUMNS.copy())


def flattened(
    function: Callable[[Mapping[str, Array]], Any], values: Callable[[Array, Array], Mapping[str, Array]]
) -> tuple[Callable[..., Array], dict[str, tuple[int, ...]]]:
    """The user's function as a vector; and, once that has been called, the shape of each of its parts."""
    shapes: dict[str, tuple[int, ...]] = {}

    @jax.jit
    def quantities(coefficients: Array, effects: Array) -> Array:
        result = function(Named(values(coefficients, effects), "parameter"))
        if result is None:
            raise InputError("The function returns nothing. Return a number, an array or a dict of them.")
        named = result if isinstance(result, Mapping) else {"": result}
        arrays = {str(name): jnp.asarray(part, float) for name, part in named.items()}
        shapes.update({name: array.shape for name, array in arrays.items()})
        return jnp.concatenate([array.ravel() for array in arrays.values()])

    return quantities, shapes


def _standard_errors(
    quantities: Callable[[Array, Array], Array],
    at: tuple[np.ndarray, np.ndarray],
    count: int,
    summit: Summit,
    effects: Callable[[], Effects],
) -> np.ndarray:
    if count * len(at[1]) > MOST_DERIVATIVES:
        raise InputError(
            f"{count:,} quantities of {len(at[1]):,} random effects are too many: their product may be "
            f"{MOST_DERIVATIVES:,}. Derive a part at a time; the effects' own errors are in fit.effects."
        )
    errors = np.full(count, np.nan)
    if not summit.curvature.is_maximum:
        return errors
    size = max(1, min(count, NUMBERS_AT_ONCE // (count + sum(map(len, at)))))

    @jax.jit
    def jacobians(first: Array, *at: Array) -> tuple[Array, Array]:
        return jax.vmap(jax.vjp(quantities, *at)[1])(jax.nn.one_hot(first + jnp.arange(size), count))

    for first in range(0, count, size):
        by_coefficients, by_effects = map(np.asarray, jacobians(first, *at))
        moves, variances = by_coefficients @ summit.coefficient_spread.moves, 0.0
        if by_effects.any():
            moves, variances = (
                moves + by_effects @ summit.effects.spread.moves,
                effects().conditional_variances(by_effects),
            )
        variances += summit.coefficient_spread._replace(moves=moves).standard_errors ** 2
        errors[first : first + size] = np.sqrt(variances)[: count - first]
    return np.where(errors > 0, errors, np.nan)  # as for a parameter that is fixed or on a boundary
