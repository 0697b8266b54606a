"""Where a climb with random effects starts, given coefficients that were found without them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from movejax.models.mixed.effects import Component
from movejax.models.mixed.problem import MixedProblem
from movejax.models.parameters.layout import Layout

FIRST_SCALE = 0.4  # in natural units
REVIVED_SHARE = 0.1


class Start(NamedTuple):
    point: np.ndarray
    inverse: np.ndarray  # a guess at the inverse Hessian
    effects: np.ndarray


def start_from(
    mixed: MixedProblem, coefficients: np.ndarray, inverse: np.ndarray, given: Mapping[int, float]
) -> Start:
    """`inverse` is that of the problem without effects. `given` holds any scales that the user chose."""
    layout, coordinates = mixed.specification.layout, mixed.surface.coordinates
    coefficients, stated = coefficients.copy(), {**given, **mixed.fixed}
    for component, units in zip(layout.effects.components, mixed.units, strict=True):
        coefficients[component.scales] = FIRST_SCALE * np.linalg.pinv(units)[np.triu_indices(len(units))]
    coefficients[list(stated)] = list(stated.values())
    found = mixed.surface_from(np.zeros(layout.effects.size)).at(coordinates.point(coefficients))
    if (lifted := revived(mixed, coefficients, found.gradient)) is not None:
        coefficients, inverse = lifted, capped(inverse)
    # The share of each effect's variance that the data explain.
    effects, learnt = np.nan_to_num(found.mode), np.clip(1 - np.nan_to_num(found.variances), 0.01, 1)
    variances, shifts = np.zeros(layout.size), []
    for component in layout.effects.components:
        noise = np.reshape(component.noise, (len(component.root_columns), -1)) - layout.size
        for positions, own in zip(component.root_columns, noise, strict=True):
            # One step of MacKay's iteration brings a scale near its optimum, whatever its size.
            growth = np.clip(np.sqrt((effects[own] ** 2).sum() / learnt[own].sum()), 0.1, 10)
            growth = growth if stated.keys().isdisjoint(positions) else 1
            coefficients[positions] *= growth
            effects[own] /= growth
            shares = learnt[own] * growth**2 / (1 + learnt[own] * (growth**2 - 1))
            variances[positions] = (FIRST_SCALE * growth) ** 2 / (2 * (shares**2).sum() + 0.1)
            shifts.append(_error_of_mean(layout, component, positions, coefficients))
    point = coordinates.point(coefficients)
    moves = np.array([coordinates.point(coefficients + shift) - point for shift in shifts])
    same = coordinates.members.T @ mixed.plain.surface.coordinates.members > 0
    return Start(
        point, same @ inverse @ same.T + moves.T @ moves + np.diag(coordinates.mean(variances)), effects
    )


def revived(mixed: MixedProblem, coefficients: np.ndarray, gradient: Any) -> np.ndarray | None:
    """With those probabilities lifted that have vanished, yet should rise; None if there are none.

    One that vanished without the effects has too faint a slope to come back by, but its sign is exact.
    """
    point, lifted = mixed.surface.coordinates.point, coefficients
    for other in mixed.specification.layout.revived(coefficients, REVIVED_SHARE):
        if np.asarray(gradient) @ (point(other) - point(coefficients)) < 0:
            lifted = lifted + other - coefficients
    return None if lifted is coefficients else lifted


def capped(inverse: np.ndarray) -> np.ndarray:
    """Without the boundless steps that an inverse Hessian from a boundary allows."""
    variances, axes = np.linalg.eigh(inverse)
    return axes * np.minimum(variances, 4) @ axes.T


def _error_of_mean(
    layout: Layout, component: Component, positions: np.ndarray, coefficients: np.ndarray
) -> np.ndarray:
    """How far one column of a root leaves the population's coefficients in doubt, with so few levels."""
    shift = np.zeros(layout.size)
    for column, position in zip(component.extent.columns, positions, strict=False):
        if mean := layout.coefficients.get(f"{component.entry}.{column}"):
            shift[mean.position] = coefficients[position] / np.sqrt(component.extent.levels)
    return shift
