"""Climb from several starts, and keep the highest top that is a real optimum."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from movejax.errors import InputError
from movejax.fitting.progress import Progress
from movejax.inference.surface import Climb, Summit
from movejax.models.likelihood import Occupancy
from movejax.models.problem import Problem

SAME_OPTIMUM = 0.01  # in log-likelihood

# A state has collapsed if it holds fewer rows than this, and their log density is well above the others'.
FEW_ROWS = 6
SHARP = 2
# With tied values a state can shrink for ever on many rows. It is then far sharper still, and never settles.
UNBOUNDED = 10


class Search(NamedTuple):
    summit: Summit
    starts: int
    reached: int  # how many starts ended at this optimum
    collapsed: bool  # true only if every start did


def search(
    problem: Problem, starts: int | None, given: Mapping[str, Any], seed: int, optimizer: str
) -> Search:
    climbs = _climb_all(problem, starts, given, seed, optimizer)
    finite = sorted((climb for climb in climbs if np.isfinite(climb.loglik)), key=lambda climb: -climb.loglik)
    if not finite:
        raise InputError(
            "The likelihood is zero or undefined at every start. Check that known states need no forbidden "
            "transition, and that any density of your own is finite at its starting values."
        )
    for climb in finite:
        if not _on_few_rows(problem.occupancy(climb)):
            summit = _settle(problem, climb)
            occupancy = problem.occupancy(summit.climb)
            unbounded = not summit.curvature.is_maximum and np.ptp(occupancy.log_density) > UNBOUNDED
            if not (unbounded or _on_few_rows(occupancy)):
                return Search(summit, len(climbs), _reached(finite, climb), collapsed=False)
    return Search(_settle(problem, finite[0]), len(climbs), _reached(finite, finite[0]), collapsed=True)


def _climb_all(
    problem: Problem, starts: int | None, given: Mapping[str, Any], seed: int, optimizer: str
) -> list[Climb]:
    """Without a number of starts, go on until the best optimum has been found several times."""
    surface, states = problem.surface, problem.specification.likelihood.states
    first = problem.first_start(given)
    if starts == 1 or not len(first):
        return [surface.climb(first, optimizer)]
    fewest, most = (starts, starts) if starts else (4 * states, 16 * states)
    rng, climbs = np.random.default_rng(seed), []
    progress = Progress("Fitting: start")
    while len(climbs) < most:
        climbs.append(surface.climb(problem.random_start(rng) if climbs else first, optimizer))
        progress.advance()
        sound = [climb for climb in climbs if not _on_few_rows(problem.occupancy(climb))]
        best = max(sound, key=lambda climb: climb.loglik, default=None)
        if len(climbs) >= fewest and best is not None and _reached(sound, best) >= 6:
            break
    return climbs


def _settle(problem: Problem, climb: Climb) -> Summit:
    summit = problem.surface.settle(problem.in_order(climb))
    ordered = problem.in_order(summit.climb)
    return summit if ordered is summit.climb else problem.surface.examine(ordered)


def _reached(climbs: list[Climb], best: Climb) -> int:
    return sum(abs(climb.loglik - best.loglik) < SAME_OPTIMUM for climb in climbs)


def _on_few_rows(occupancy: Occupancy) -> bool:
    rows, log_density, _ = occupancy
    few = (rows < FEW_ROWS) & (rows > 0.5)
    return bool(few.any() and (log_density[few] > rows @ log_density / rows.sum() + SHARP).any())
