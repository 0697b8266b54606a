"""Whether a fit can be trusted, in words."""

from typing import NamedTuple

import numpy as np

from movejax.fitting.search import COLLAPSE, Search
from movejax.inference.constraints import Unit
from movejax.models.inspection import EMPTY
from movejax.models.likelihood import Occupancy
from movejax.models.specification import Specification
from movejax.tracks.wording import listed

# An undetermined parameter whose logit or logarithm is beyond this has run to the end of its range.
FAR_OUT = 7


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
    if on_boundary:
        sentences.append(f"On the boundary, so with no interval: {', '.join(on_boundary)}.")
    if not_identified:
        sentences.append(f"Not identified by the data: {', '.join(not_identified)}.")
    if not search.ordered:
        sentences.append(
            "The states are not in the usual order, as the model's restrictions do not allow it."
        )
    if search.passed_over:
        sentences.append(f"A higher optimum was passed over: there, {search.passed_over}.")
    if specification.likelihood.process.horizon and specification.widened() is None:
        sentences.append("The horizon is at its limit, so longer bouts are approximated: use a longer step.")
    if search.starts > 1 and search.reached == 1 and not search.collapsed:
        sentences.append("Only one start reached this optimum, so there may be a better one: raise starts.")
    return Verdict(" ".join(sentences), on_boundary, not_identified)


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
