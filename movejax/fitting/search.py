"""Climb from several starts, and keep the highest top that is a real optimum."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from movejax.errors import InputError
from movejax.fitting import horizon
from movejax.fitting.pilot import pilot_values
from movejax.fitting.progress import progress
from movejax.inference.batching import together
from movejax.inference.surface import Climb, Summit, Surface
from movejax.models.inspection import Inspector
from movejax.models.problem import Problem

SAME_OPTIMUM = 0.01  # in log-likelihood
RIVAL = 8  # optima this close to the best show a rough surface, on which the best is easily missed
RECURRENCES = 5
MOST_AT_ONCE = 32  # starts

# With tied values a state can shrink for ever on many rows. It is then this much sharper, and never settles.
UNBOUNDED = 10
COLLAPSE = "a state collapses onto a few rows or onto identical values"


class Search(NamedTuple):
    summit: Summit
    starts: int
    reached: int  # how many starts ended at this optimum
    collapsed: bool  # true only if there was no sound optimum to choose
    ordered: bool
    passed_over: str | None  # what was wrong with a higher optimum


def search(
    problem: Problem, starts: int | None, given: Mapping[str, Any], seed: int, optimizer: str
) -> Search:
    problem.surface.prepare()
    first = problem.first_start(given or pilot_values(problem, _sound))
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
    return _choose(problem, finite, tried)


def _choose(problem: Problem, climbs: list[Climb], tried: int) -> Search:
    """The highest sound climb, settled. `climbs` are highest first."""
    inspector, candidates, fault = problem.inspector, _sound(problem, climbs), None
    for climb in candidates:
        summit = _settle(problem, climb)
        if climb.loglik < climbs[0].loglik - SAME_OPTIMUM:
            fault = _fault(inspector, climbs[0])
        unbounded = not summit.curvature.is_maximum and inspector.sharpness(summit.climb) > UNBOUNDED
        # Leaving a state empty only dodges the collapse.
        dodges = fault == COLLAPSE and inspector.has_empty_state(summit.climb)
        if not (unbounded or dodges or inspector.is_collapsed(summit.climb)):
            reached = min(tried, _reached(climbs, climb))
            return Search(summit, tried, reached, False, inspector.is_ordered(summit.climb), fault)
    return Search(_settle(problem, climbs[0]), tried, _reached(climbs, climbs[0]), True, True, None)


def _fault(inspector: Inspector, climb: Climb) -> str:
    """Why a climb that was passed over was unsound."""
    if inspector.is_collapsed(climb) or inspector.sharpness(climb) > UNBOUNDED:
        return COLLAPSE
    if not inspector.is_ordered(inspector.in_order(climb)):
        return "the states are out of order, so the restrictions fall on other behaviours"
    return "a formula winds an angle round the circle" if inspector.winds_round(climb) else COLLAPSE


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
    fewest, most = 6 * states // thrift**2, max(60, 16 * states) // thrift
    if problem.specification.likelihood.is_costly:
        thrift, fewest, most = 2, 2 * states, 6 * states
    if starts:
        fewest = most = starts
    in_order = problem.inspector.in_order
    climbs = [in_order(surface.climb(first, optimizer))]
    with progress(starts, "Fitting", "starts") as bar:
        while len(climbs) < most:
            if len(climbs) >= fewest:
                tops = _leaders(_sound(problem, climbs), RIVAL)
                if len(tops) == 1 and _reached(climbs, tops[0]) >= RECURRENCES / thrift:
                    break
            count = (
                min(fewest - len(climbs), MOST_AT_ONCE)
                if len(climbs) < fewest
                else min(most - len(climbs), 4)
            )
            points = problem.random_starts(rng, count)
            climbs += map(in_order, together([partial(surface.climb, point, optimizer) for point in points]))
            bar.update(count)
    return climbs


def _on_all_rows(
    problem: Problem, preview: Surface, tried: list[Climb], first: np.ndarray, optimizer: str
) -> list[Climb]:
    """Carry on from the leading optima of the preview; each stands for all the starts that found it."""
    surface, climbs = problem.surface, []
    tops = _leaders(_sound(problem, tried), RIVAL)[:4]
    with progress(len(tops), "Fitting all rows", "optima") as bar:
        for top in tops:
            curvature = preview.examine(top).curvature
            inverse = curvature.inverse * preview.information[0] / surface.information[0]
            climbs += [surface.climb(top.point, optimizer, inverse)] * _reached(tried, top)
            bar.update()
    # A preview that lacks a rare state shows rival ways of using the spare one.
    return (
        climbs if len(tops) == 1 else [*climbs, problem.inspector.in_order(surface.climb(first, optimizer))]
    )


def _leaders(climbs: list[Climb], margin: float) -> list[Climb]:
    """One climb for each distinct optimum within a margin of the best, highest first."""
    leaders: list[Climb] = []
    for climb in sorted(climbs, key=lambda climb: -climb.loglik):
        if not leaders or leaders[0].loglik - margin < climb.loglik <= leaders[-1].loglik - SAME_OPTIMUM:
            leaders.append(climb)
    return leaders


def _sound(problem: Problem, climbs: list[Climb]) -> list[Climb]:
    """Those that have not collapsed; and where there is a choice, those that mean what the model says."""
    inspector = problem.inspector
    sound = [climb for climb in climbs if np.isfinite(climb.loglik) and not inspector.is_collapsed(climb)]
    if len(sound) < 2:
        return sound
    sound = [climb for climb in sound if inspector.is_ordered(climb)] or sound
    plain = [climb for climb in sound if not inspector.winds_round(climb)]
    best, best_plain = (max((climb.loglik for climb in some), default=-np.inf) for some in (sound, plain))
    return plain if best_plain > best - 2 * RIVAL else sound


def _settle(problem: Problem, climb: Climb) -> Summit:
    summit = problem.surface.settle(problem.inspector.in_order(climb))
    ordered = problem.inspector.in_order(summit.climb)
    return summit if ordered is summit.climb else problem.surface.examine(ordered)


def _reached(climbs: list[Climb], best: Climb) -> int:
    return sum(abs(climb.loglik - best.loglik) < SAME_OPTIMUM for climb in climbs)
