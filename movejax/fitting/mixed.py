"""From the optimum without random effects to that of the marginal likelihood."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from movejax.errors import InputError
from movejax.fitting import horizon
from movejax.fitting.progress import progress
from movejax.fitting.results.modes import with_modes
from movejax.fitting.search import SAME_OPTIMUM, Search, search
from movejax.inference.laplace.marginal import MarginalSurface
from movejax.inference.surface import Climb, Summit
from movejax.models.mixed.effects import TINY
from movejax.models.mixed.first_scales import REVIVED_SHARE, Start, capped, revived, start_from
from movejax.models.mixed.problem import WIDEST, MixedProblem
from movejax.models.mixed.rival_modes import likelier_effects
from movejax.models.parameters.layout import Layout
from movejax.models.parameters.naming import given_links
from movejax.models.problem import Problem

FURTHER_STARTS = 3
TOLERANCE = 1e-6  # leaves each estimate within a thousandth of its error
# A standard deviation this many times smaller than its error is zero, as nearly as the data can tell.
VANISHING = 100
PERFECT = 20  # the link of a correlation of 1


class End(NamedTuple):
    climb: Climb
    surface: MarginalSurface  # which knows the effects there

    @property
    def is_at_pole(self) -> bool:
        return bool(np.max(self.surface.at(self.climb.point).variances) > WIDEST)


def search_with_effects(
    problem: Problem, starts: int | None, given: Mapping[str, Any], seed: int, optimizer: str
) -> tuple[Problem, Search]:
    """The problem with any effects, and its optimum. Most starts are tried without them, at less cost."""
    if not problem.specification.layout.effects.size:
        return problem, search(problem, starts, given, seed, optimizer)
    mixed = MixedProblem(problem)
    plain = search(problem, starts, given, seed, optimizer)
    if problem.specification is not mixed.specification:
        mixed.adopt(problem.specification)
    ends = _climbs(mixed, plain.summit, starts, given, seed, optimizer)
    finite = [end for end in ends if np.isfinite(end.climb.loglik)]
    if not finite:
        raise InputError(
            "The random effects have no likeliest values near the fit without them, so they cannot be "
            "integrated out. Fit the model without them and read its message; then use fewer states or terms."
        )
    inspector = mixed.inspector
    finite.sort(key=lambda end: (inspector.is_collapsed(end.climb), -end.climb.loglik))
    sound = next((end for end in finite if not end.is_at_pole), None)
    best, mixed.surface = sound or finite[0]
    same = [abs(end.climb.loglik - best.loglik) < SAME_OPTIMUM for end in ends]
    # The first climb stands for all the starts that led to it.
    reached = sum(same) + (plain.reached - 1) * same[0]
    best = _tidied(mixed, best)
    summit = _settled(mixed, best, optimizer) if sound else mixed.surface.examine(best)
    collapsed, ordered = inspector.is_collapsed(summit.climb), inspector.is_ordered(summit.climb)
    summit = _with_boundaries(mixed.specification.layout, summit)
    return mixed, Search(summit, plain.starts + len(ends) - 1, reached, collapsed, ordered, None)


def _climbs(
    mixed: MixedProblem, top: Summit, starts: int | None, given: Mapping[str, Any], seed: int, optimizer: str
) -> list[End]:
    plain, layout = mixed.plain, mixed.specification.layout
    scales = given_links(layout, given, np.zeros(layout.size))
    scales = {position: value for position, value in scales.items() if position in layout.effects.scales}
    origins = [(top.climb.coefficients, top.curvature.inverse)]
    if starts != 1 and mixed.on_observations:
        # Left out, such effects can be mimicked by the states, which then tell individuals or seasons apart.
        rng, surface = np.random.default_rng(seed), plain.surface
        count = max(FURTHER_STARTS, (starts or 0) // 4)
        points = [plain.first_start(given), *plain.random_starts(rng, count - 1)]
        rough = np.diag(1 / surface.information)
        origins += [
            (np.asarray(surface.coordinates.chart.coefficients(jnp.asarray(point))), rough)
            for point in points
        ]
    ends: list[End] = []
    found: dict[float, End] = {}  # by where a climb first ended
    with progress(len(origins), "Fitting random effects", "starts") as bar:
        for coefficients, inverse in origins:
            climb = _climb(mixed, start_from(mixed, coefficients, inverse, scales), optimizer)
            if (height := round(climb.loglik, 2)) not in found:
                if starts != 1 and np.isfinite(height):
                    climb = _with_likeliest_effects(mixed, climb, seed, optimizer)
                found[height] = End(climb, mixed.surface)
            ends.append(found[height])
            bar.update()
    return ends


def _climb(mixed: MixedProblem, start: Start, optimizer: str) -> Climb:
    layout = mixed.specification.layout
    surface = mixed.surface = mixed.surface_from(start.effects)
    climb = surface.climb(start.point, optimizer, start.inverse, TOLERANCE)
    if any(True for _ in layout.revived(climb.coefficients, REVIVED_SHARE)):
        found = surface.at(climb.point)
        if (lifted := revived(mixed, climb.coefficients, found.gradient)) is not None:
            surface.effects = np.asarray(found.mode)
            further = surface.climb(
                surface.coordinates.point(lifted), optimizer, capped(start.inverse), TOLERANCE
            )
            return further if further.loglik > climb.loglik else climb
    return climb


def _with_likeliest_effects(mixed: MixedProblem, climb: Climb, seed: int, optimizer: str) -> Climb:
    rng = np.random.default_rng(seed)
    while (effects := likelier_effects(mixed, climb.point, climb.coefficients, rng)) is not None:
        surface = mixed.surface_from(effects)
        further = surface.climb(climb.point, optimizer, tolerance=TOLERANCE)
        if not further.loglik > climb.loglik + SAME_OPTIMUM or mixed.inspector.is_collapsed(further):
            break
        mixed.surface, climb = surface, further
    return climb


def _tidied(mixed: MixedProblem, climb: Climb) -> Climb:
    """With the states in order and the scales positive. The effects follow, as the next warm start."""
    surface, layout = mixed.surface, mixed.specification.layout
    ordered = mixed.inspector.in_order(climb)
    diagonals = [column[-1] for own in layout.effects.components for column in own.root_columns]
    if ordered is climb and (climb.coefficients[diagonals] >= 0).all():
        return climb
    whole = np.append(climb.coefficients, surface.at(climb.point).mode)
    if ordered is not climb:
        before, after = (mixed.inspector.occupancy(own).level for own in (climb, ordered))
        order = np.argsort(before)[np.argsort(np.argsort(after))]
        whole = permuted if (permuted := layout.permuted(whole, order)) is not None else whole
    flipped = layout.effects.positive(whole)
    whole = flipped if surface.coordinates.admits(flipped[: layout.size]) else whole
    coefficients, surface.effects = np.split(whole, [layout.size])
    return ordered._replace(point=surface.coordinates.point(coefficients), coefficients=coefficients)


def _settled(mixed: MixedProblem, climb: Climb, optimizer: str) -> Summit:
    """At a horizon that suits the individual with the longest bouts."""
    while True:
        summit = mixed.surface.settle(climb)
        wider = horizon.decoding(mixed.specification, with_modes(summit), mixed.series)
        if wider is mixed.specification:
            return summit
        mixed.adopt(wider)
        mixed.surface.effects = summit.effects.mode
        climb = _tidied(mixed, mixed.surface.climb(summit.climb.point, optimizer, summit.curvature.inverse))


def _with_boundaries(layout: Layout, summit: Summit) -> Summit:
    """With variances of 0 and correlations of ±1 reported as exactly that, and as having no error."""
    links, spread = summit.reported.copy(), summit.reported_spread
    moves, vanishing = spread.moves.copy(), spread.standard_errors > VANISHING
    for component in layout.effects.components:
        width = len(component.extent.scaled)
        sds, correlations = np.split([layout.estimates[name].position for name in component.spreads], [width])
        zero, perfect = sds[vanishing[sds]], correlations[vanishing[correlations]]
        undefined = correlations[vanishing[sds[np.array(np.triu_indices(width, 1))]].any(0)]
        links[zero], links[perfect] = np.log(TINY), PERFECT * np.sign(links[perfect])
        links[undefined] = 0
        moves[np.concatenate([zero, perfect, undefined])] = np.nan
    return summit._replace(reported=links, reported_spread=spread._replace(moves=moves))
