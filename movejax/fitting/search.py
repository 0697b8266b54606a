"""Climb from several starts, and keep the highest top that is a real optimum."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from movejax.errors import InputError
from movejax.fitting import horizon
from movejax.fitting.pilot import pilot_values
from movejax.fitting.progress import Progress
from movejax.inference.surface import Climb, Summit, Surface
from movejax.models.problem import Problem

SAME_OPTIMUM = 0.01  # in log-likelihood
RIVAL = 8  # optima this close to the best show a rough surface, on which the best is easily missed
RECURRENCES = 5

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
    first = problem.first_start(given or pilot_values(problem))
    climbs, tried = _from_starts(problem, first, starts, seed, optimizer)
    while leaders := _leaders(_sound(problem, climbs) or climbs, 5 * RIVAL):
        best, surface = leaders[0], problem.surface
        wider, change = horizon.fitting(problem.specification, best.coefficients, surface.data, best.loglik)
        if wider is problem.specification:
            break
        problem.adopt(wider)
        if abs(change) > RIVAL:  # the starts were tried on what was another surface
            climbs, tried = _from_starts(problem, best.point, starts, seed, optimizer)
        else:
            moved = [(problem.surface.climb(top.point, optimizer), top) for top in leaders[:4]]
            climbs = [climb for climb, top in moved for _ in range(_reached(climbs, top))]
    finite = sorted((climb for climb in climbs if np.isfinite(climb.loglik)), key=lambda climb: -climb.loglik)
    if not finite:
        raise InputError(
            "The likelihood is zero or undefined at every start. Check that known states need no forbidden "
            "transition, and that any density of your own is finite at its starting values."
        )
    for climb in _sound(problem, finite):
        summit = _settle(problem, climb)
        occupancy = problem.occupancy(summit.climb)
        unbounded = not summit.curvature.is_maximum and np.ptp(occupancy.log_density) > UNBOUNDED
        if not (unbounded or _collapsed(problem, summit.climb)):
            return Search(summit, tried, min(tried, _reached(finite, climb)), collapsed=False)
    return Search(_settle(problem, finite[0]), tried, _reached(finite, finite[0]), collapsed=True)


def _from_starts(
    problem: Problem, first: np.ndarray, starts: int | None, seed: int, optimizer: str
) -> tuple[list[Climb], int]:
    """The climbs, and how many starts were tried."""
    if starts == 1 or not len(first):
        climbs, tried = [problem.surface.climb(first, optimizer)], 1
    else:
        surface = problem.preview() or problem.surface
        climbs = _explore(problem, surface, first, starts, np.random.default_rng(seed), optimizer)
        tried = len(climbs)
        if surface is not problem.surface:
            climbs = _on_all_rows(problem, surface, climbs, first, optimizer)
    return climbs, tried


def _explore(
    problem: Problem,
    surface: Surface,
    first: np.ndarray,
    starts: int | None,
    rng: np.random.Generator,
    optimizer: str,
) -> list[Climb]:
    """Without a number of starts, go on until the best optimum has recurred and has no close rival."""
    states = problem.specification.likelihood.states
    # A pilot fit has tried starts of its own, at a tenth of the cost.
    thrift = 1 if problem.specification.likelihood.process.simpler() is None else 2
    fewest, most = (starts, starts) if starts else (6 * states // thrift**2, max(60, 16 * states) // thrift)
    climbs, progress = [surface.climb(first, optimizer)], Progress("Fitting: start")
    while len(climbs) < most:
        progress.advance()
        if len(climbs) >= fewest:
            tops = _leaders(_sound(problem, climbs), RIVAL)
            if len(tops) == 1 and _reached(climbs, tops[0]) >= RECURRENCES / thrift:
                break
        climbs.append(surface.climb(problem.random_start(rng), optimizer))
    return climbs


def _on_all_rows(
    problem: Problem, preview: Surface, tried: list[Climb], first: np.ndarray, optimizer: str
) -> list[Climb]:
    """Carry on from the leading optima of the preview; each stands for all the starts that found it."""
    surface, climbs, progress = problem.surface, [], Progress("Fitting all rows: optimum")
    tops = _leaders(_sound(problem, tried), RIVAL)[:4]
    for top in tops:
        curvature = preview.examine(top).curvature
        inverse = curvature.inverse * preview.information[0] / surface.information[0]
        climbs += [surface.climb(top.point, optimizer, inverse)] * _reached(tried, top)
        progress.advance()
    # A preview that lacks a rare state shows rival ways of using the spare one.
    return climbs if len(tops) == 1 else [*climbs, surface.climb(first, optimizer)]


def _leaders(climbs: list[Climb], margin: float) -> list[Climb]:
    """One climb for each distinct optimum within a margin of the best, highest first."""
    leaders: list[Climb] = []
    for climb in sorted(climbs, key=lambda climb: -climb.loglik):
        if not leaders or leaders[0].loglik - margin < climb.loglik <= leaders[-1].loglik - SAME_OPTIMUM:
            leaders.append(climb)
    return leaders


def _sound(problem: Problem, climbs: list[Climb]) -> list[Climb]:
    return [c for c in climbs if np.isfinite(c.loglik) and not _collapsed(problem, c)]


def _settle(problem: Problem, climb: Climb) -> Summit:
    summit = problem.surface.settle(problem.in_order(climb))
    ordered = problem.in_order(summit.climb)
    return summit if ordered is summit.climb else problem.surface.examine(ordered)


def _reached(climbs: list[Climb], best: Climb) -> int:
    return sum(abs(climb.loglik - best.loglik) < SAME_OPTIMUM for climb in climbs)


def _collapsed(problem: Problem, climb: Climb) -> bool:
    if any(climb.coefficients[position] > limit for position, limit in problem.tie_limits.items()):
        return True
    rows, log_density, _ = problem.occupancy(climb)
    few = (rows < FEW_ROWS) & (rows > 0.5)
    return bool(few.any() and (log_density[few] > rows @ log_density / rows.sum() + SHARP).any())
