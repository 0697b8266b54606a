"""Fitting a custom model, whose units and good starting points are not known beforehand."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from movejax.errors import InputError
from movejax.fitting.progress import progress
from movejax.fitting.results.custom import CustomFit
from movejax.fitting.search import SAME_OPTIMUM
from movejax.inference.curvature import FLAT, NEGLIGIBLE_GAIN
from movejax.inference.surface import POLISHING_TOLERANCE, Climb, Summit, Surface
from movejax.models.custom.model import Custom
from movejax.models.custom.problem import CURVATURE, CustomProblem

MOST_ROUNDS = 6
SUITED = 1e3  # a curvature within this factor of the intended one


def fit_custom(
    model: Custom, data: Any, starts: int | None, given: Mapping[str, Any], seed: int, optimizer: str
) -> CustomFit:
    """From the declared values; further starts are scattered around them."""
    problem = CustomProblem(model, data, given)
    surface, rng = problem.surface, np.random.default_rng(seed)
    first = surface.coordinates.point(problem.start)
    climbs = [surface.climb(first, optimizer)]
    with progress(starts, "Fitting", "starts") as bar:
        for _ in range((starts or 1) - 1):
            shift = rng.choice([0.1, 0.3, 1]) * rng.standard_normal(len(first))
            climbs.append(surface.climb(first + shift, optimizer))
            bar.update()
    best = max(climbs, key=lambda climb: climb.loglik)
    if not np.isfinite(best.loglik):
        raise InputError(
            "At the starting values the random effects have no single most likely value, so the Laplace "
            "approximation does not exist. Include their log density, and start their variance smaller."
            if len(problem.effects_start)
            else "The gradient is not finite at the start. If a parameter is fixed at the zero of a "
            "sqrt or log, fix it just beside that, or write its value into the function."
        )
    reached = sum(climb.loglik > best.loglik - SAME_OPTIMUM for climb in climbs)
    return CustomFit(problem, _finish(problem, best, optimizer), len(climbs), reached)


def _finish(problem: CustomProblem, climb: Climb, optimizer: str) -> Summit:
    """Examine the top, and go on for as long as that shows the units, structure or place to be wrong."""
    summit = _settle(problem.surface, climb)
    for _ in range(MOST_ROUNDS):
        coefficients, units = _look_around(problem, summit)
        rescaled = not np.array_equal(units, problem.units)
        if not (problem.restructure(summit) or rescaled or coefficients is not summit.climb.coefficients):
            break
        problem.rescale(units)
        further = problem.surface.climb(problem.surface.coordinates.point(coefficients), optimizer)
        summit = _settle(problem.surface, further)
    return summit


def _settle(surface: Surface, climb: Climb) -> Summit:
    """A curved ridge is flat only at its very top, so a weak curvature calls for a closer approach."""
    summit = surface.settle(climb)
    values = summit.curvature.values
    if summit.curvature.is_maximum and ((values > FLAT) & (values < 1e-4 * values.max(initial=0))).any():
        closer = surface.climb(summit.climb.point, "bfgs", summit.curvature.inverse, POLISHING_TOLERANCE**2)
        return surface.settle(closer)
    return summit


def _look_around(problem: CustomProblem, summit: Summit) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients to go on from, and the units that suit them.

    A flat axis may be a plateau far from the optimum, or merely have too small a unit. Far moves tell.
    """
    curvature, best, units = summit.curvature, summit.climb, problem.units.copy()
    doubtful = not curvature.is_maximum or (curvature.values <= 100 * FLAT).any()
    bends = np.abs(curvature.directions**2 @ curvature.values)
    for axis, position in enumerate(np.flatnonzero(problem.model.free) if curvature.finite else ()):
        has_unit, bend = problem.has_unit[position], bends[axis]
        if bend <= 100 * FLAT:
            distances = 4.0 ** np.arange(20) if has_unit else np.arange(2.0, 42, 2)
            sides = [_stride(problem, summit, axis, sign * distances) for sign in (-1, 1)]
            best = max([best, *(top for top, _ in sides)], key=lambda climb: climb.loglik)
            reach = max(distance for _, distance in sides)
            units[position] *= np.sqrt(CURVATURE) * reach if has_unit and np.isfinite(reach) else 1
        elif has_unit and (bend > SUITED * CURVATURE or (doubtful and not 0.1 < bend / CURVATURE < 10)):
            units[position] *= np.sqrt(CURVATURE / bend)
    return best.coefficients, units


def _stride(problem: CustomProblem, summit: Summit, axis: int, shifts: np.ndarray) -> tuple[Climb, float]:
    """The highest point along an axis, and the distance at which the likelihood has clearly fallen."""
    surface = problem.surface
    start = best = last = summit.climb
    for shift in shifts:
        there = surface.climb(start.point + shift * (np.arange(len(start.point)) == axis), tolerance=np.inf)
        if not there.loglik >= start.loglik - 0.5:
            # Effects may interact here that did not on the plateau, and then the fall is false.
            if last is not start and problem.restructure(summit._replace(climb=last)):
                return _stride(problem, summit, axis, shifts)
            return best, abs(shift) if np.isfinite(there.loglik) else np.inf
        last = there
        best = there if there.loglik > best.loglik + 100 * NEGLIGIBLE_GAIN else best
    return best, np.inf
