"""Look for likelier effects, level by level.

An individual far from the population can have both its behaviours put in one state, or the two swapped.
Levels are independent given the coefficients, so each keeps the best of several tries that all make at once.
"""

from collections.abc import Iterator

import numpy as np
from jax import Array

from movejax.inference.compiling import compiled
from movejax.kernels.algebra import log_add_all, safe_log
from movejax.models.formulas.groupings import level_column
from movejax.models.formulas.random_syntax import Grouped
from movejax.models.likelihood import Arrays, Likelihood
from movejax.models.mixed.effects import Component
from movejax.models.mixed.problem import MixedProblem
from movejax.models.parameters.layout import Layout

RANDOM_TRIES = 4
CLEARLY = 0.01  # in log density


def likelier_effects(
    mixed: MixedProblem, point: np.ndarray, coefficients: np.ndarray, rng: np.random.Generator
) -> np.ndarray | None:
    """None if every level already has the best mode that can be found."""
    likelihood, layout = mixed.specification.likelihood, mixed.specification.layout
    local = mixed.surface.structure.local
    observed = [own for own in mixed.on_observations if own.noise[0] - layout.size in local]
    if not observed:
        return None
    term, arrays = observed[0].extent.term, likelihood.pack(mixed.series.arrays)
    assert isinstance(term, Grouped)
    levels = mixed.series.arrays["design"][layout.design_columns.index(level_column(term))].astype(int)
    moved = np.concatenate([own.noise for own in observed]) - layout.size

    def by_level(effects: np.ndarray) -> np.ndarray:
        rows = compiled(_by_row, likelihood)(np.append(coefficients, effects), arrays)
        return np.bincount(levels, likelihood.unpack(rows, len(levels))) - (effects[local] ** 2).sum(0) / 2

    mode = np.array(mixed.surface.at(point).mode)
    best, highest, improved = mode.copy(), by_level(mode), False
    starts = np.tile(mode, (2 + RANDOM_TRIES, 1))
    starts[0, moved], starts[1, moved] = -2, 2
    starts[2:, moved] = 1.5 * rng.standard_normal((RANDOM_TRIES, len(moved)))
    for start in [*starts, *_swapped(layout, observed, np.append(coefficients, mode), likelihood.states)]:
        other = np.asarray(mixed.surface_from(start).at(point).mode)
        heights = by_level(other)
        better = heights > highest + CLEARLY
        best[local[:, better]], highest[better] = other[local[:, better]], heights[better]
        improved |= better.any()
    return best if improved else None


def _swapped(
    layout: Layout, components: list[Component], whole: np.ndarray, states: int
) -> Iterator[np.ndarray]:
    """For each two neighbouring states, the effects with which every level exchanges them."""
    for state in range(states - 1):
        order = np.arange(states)
        order[[state, state + 1]] = state + 1, state
        if (other := layout.permuted(whole, order)) is None:
            continue
        result = whole.copy()
        for own in components:
            means = (layout.coefficients.get(f"{own.entry}.{column}") for column in own.extent.columns)
            shifts = [[(other - whole)[mean.position] if mean else 0] for mean in means]
            root = np.zeros((len(shifts), len(shifts)))
            root[np.triu_indices(len(root))] = whole[own.scales]
            noise = np.linalg.lstsq(root, np.add(own.values(other), shifts))[0]
            result[own.noise] = np.clip(noise, -5, 5).ravel()
        yield result[layout.size :]


def _by_row(likelihood: Likelihood, coefficients: Array, arrays: Arrays) -> Array:
    """Each row's log density given the earlier ones."""
    kernel, log_density, _ = likelihood.parts(coefficients, arrays)
    return log_add_all(safe_log(kernel.forecast(log_density)) + log_density)
