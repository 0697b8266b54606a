"""Whether a fit can be trusted, in words."""

from typing import NamedTuple

import numpy as np

from movejax.fitting.search import COLLAPSE, Search
from movejax.inference.constraints import Ordered, Unit, simplex
from movejax.inference.curvature import FLAT
from movejax.inference.surface import Summit
from movejax.models.custom.problem import CustomProblem
from movejax.models.inspection import EMPTY
from movejax.models.likelihood import Occupancy
from movejax.models.specification import Specification
from movejax.tracks.wording import listed

# An undetermined parameter whose logit or logarithm is beyond this has run to the end of its range.
FAR_OUT = 7
LONE_START = "Only one start reached this optimum, so there may be a better one: raise starts."


class Verdict(NamedTuple):
    message: str
    on_boundary: list[str]
    not_identified: list[str]


def judge(specification: Specification, search: Search, occupancy: Occupancy) -> Verdict:
    summit, labels = search.summit, np.array(specification.model.states.labels)
    on_boundary, not_identified = [], []
    if summit.curvature.is_maximum:
        undetermined = summit.reported_spread.undetermined
        for name, (position, constraint) in specification.layout.estimates.items():
            if undetermined[position]:
                far_out = constraint.has_boundary and abs(summit.reported[position]) > FAR_OUT
                # A positive number may be large or small through its units, so its state must be in use.
                at_end = far_out and (isinstance(constraint, Unit) or occupancy.rows.min() > EMPTY)
                (on_boundary if at_end else not_identified).append(name)
    sentences = [_outcome(search)]
    if len(empty := labels[occupancy.rows < EMPTY]):
        sentences.append(f"No row is in state {listed(empty)}: try fewer states.")
    sentences += _undetermined(on_boundary, not_identified)
    if not search.ordered:
        sentences.append(
            "The states are not in the usual order, as the model's restrictions do not allow it."
        )
    if search.passed_over:
        sentences.append(f"A higher optimum was passed over: there, {search.passed_over}.")
    if specification.likelihood.process.horizon and specification.widened() is None:
        sentences.append("The horizon is at its limit, so longer bouts are approximated: use a longer step.")
    if search.starts > 1 and search.reached == 1 and not search.collapsed:
        sentences.append(LONE_START)
    return Verdict(" ".join(sentences), on_boundary, not_identified)


def judge_custom(problem: CustomProblem, summit: Summit, lone_start: bool) -> Verdict:
    curvature, coefficients, spread = summit.curvature, summit.climb.coefficients, summit.coefficient_spread
    on_boundary, not_identified = [], []
    # A parameter at the end of its range is flat on its own, where a ridge needs several to move together.
    flat_alone = spread.undetermined & (spread.moves**2 @ np.abs(spread.curvatures) < 100 * FLAT)
    travel, undetermined = coefficients - problem.start, summit.reported_spread.undetermined
    for name, (position, constraint) in problem.parameters.quantities.items() if curvature.is_maximum else ():
        far_out = abs(summit.reported[position]) > FAR_OUT or abs(travel[position]) > FAR_OUT / 2
        if isinstance(constraint, Ordered) and not problem.has_unit[position]:
            at_end = flat_alone[position] and travel[position] < -FAR_OUT / 2
        else:
            alone = flat_alone[position] or constraint == simplex
            at_end = undetermined[position] and constraint.has_boundary and far_out and alone
        if at_end or undetermined[position]:
            (on_boundary if at_end else not_identified).append(name)
    outcome = "Converged."
    if not curvature.is_maximum:
        fault = "is not at a maximum" if curvature.concave else "is still rising"
        outcome = (
            f"Not converged: the likelihood {fault if curvature.finite else 'has no finite curvature here'}. "
            "Check that the function is the log-likelihood, not its negative, that it is smooth and bounded, "
            "and that each parameter has its range; or try other starting values."
        )
    sentences = [outcome, *_undetermined(on_boundary, not_identified), *[LONE_START] * lone_start]
    return Verdict(" ".join(sentences), on_boundary, not_identified)


def _undetermined(on_boundary: list[str], not_identified: list[str]) -> list[str]:
    kinds = {
        "On the boundary, so with no interval": on_boundary,
        "Not identified by the data": not_identified,
    }
    return [f"{kind}: {', '.join(names)}." for kind, names in kinds.items() if names]


def _outcome(search: Search) -> str:
    curvature = search.summit.curvature
    if search.collapsed:
        return (
            f"Not converged: {COLLAPSE}. "
            "Try fewer states or a distribution with a zero mass, and do not interpolate across long gaps."
        )
    if not curvature.finite:
        return "Not converged: the likelihood has no finite curvature here. Simplify the model."
    if curvature.concave:
        return "Not converged: this is a saddle point, not a maximum. Try fewer states or more starts."
    if not curvature.is_maximum:
        return "Not converged: the likelihood is still rising. Try fewer states or more starts."
    return "Converged."
