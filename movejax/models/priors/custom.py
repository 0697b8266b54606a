"""Weak priors for a `Custom` model. Nothing is known of its units, so they come from its fit."""

from collections.abc import Iterator

import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.distributions import Distribution, StudentT
from movejax.inference.constraints import Angle, Constraint, Ordered, Positive, Unit, simplex
from movejax.inference.parameters import Parameters, Slot
from movejax.inference.surface import Summit
from movejax.models.custom.problem import CustomProblem
from movejax.models.priors.defaults import FARTHEST, WIDER, flat_prior
from movejax.models.priors.families import Dirichlet
from movejax.models.priors.product import Term

CLEAR_FALL = 1  # in the log-likelihood


def custom_terms(problem: CustomProblem, summit: Summit) -> tuple[list[Term], np.ndarray]:
    """The terms, and coefficients to start from that lie on no boundary."""
    start, errors, terms = summit.climb.coefficients.copy(), summit.reported_spread.standard_errors, []
    for slot in problem.parameters.estimated:
        for names, positions in _free_rows(problem, slot):
            for name, at in zip(names, positions, strict=True):
                link, constraint = summit.reported[at], slot.constraint
                if isinstance(constraint, Unit):
                    start[at] = start[at].clip(-FARTHEST, FARTHEST)
                elif isinstance(constraint, Positive) and not errors[at] < 1:
                    start[at] = link = _where_it_matters(problem, summit, at)
                elif isinstance(constraint, Ordered) and at > positions[0]:
                    start[at] = max(start[at], np.log(np.nan_to_num(errors[at], nan=1e-6) / 10 + 1e-300))
                prior = _prior(constraint, link, errors[at] if errors[at] > 0 else problem.units[at])
                row = np.eye(1, len(start), at)[0]
                terms.append(Term((name,), row, constraint, prior, names if constraint == simplex else ()))
    return terms, start


def ordered_jacobian(parameters: Parameters, coefficients: Array) -> Array:
    """Ordered numbers rise by exponentials."""
    slots = (slot for slot in parameters.estimated if isinstance(slot.constraint, Ordered))
    return sum((slot.of(coefficients)[..., 1:].sum() for slot in slots), jnp.zeros(()))


def _free_rows(problem: CustomProblem, slot: Slot) -> Iterator[tuple[tuple[str, ...], list[int]]]:
    """The names and positions of entries that depend on one another, or else of each alone."""
    width = slot.shape[-1] if slot.constraint == simplex or isinstance(slot.constraint, Ordered) else 1
    names = slot.names
    for first in range(0, len(names), width):
        positions = list(range(slot.first + first, slot.first + first + width))
        if problem.model.free[positions].any():
            yield tuple(names[first : first + width]), positions


def _prior(constraint: Constraint, link: float, error: float) -> Distribution:
    if constraint == simplex:
        return Dirichlet()
    if isinstance(constraint, Unit | Angle):
        return flat_prior(constraint)
    if isinstance(constraint, Positive):
        distance = constraint.slope(np.array(link))
        return StudentT(mean=getattr(constraint, "end", 0), scale=WIDER * distance, df=3)
    return StudentT(mean=0, scale=WIDER * max(abs(link), error), df=3)


def _where_it_matters(problem: CustomProblem, summit: Summit, position: int) -> float:
    """Of a logarithm that is vague or on a boundary, the nearest value that clearly lowers the likelihood.

    An estimate of zero says nothing of the units; this does.
    """
    surface, top = problem.surface, summit.climb
    for side in (1, -1):
        for shift in side * np.arange(1.0, 80):
            coefficients = top.coefficients + shift * (np.arange(len(top.coefficients)) == position)
            loglik = surface.climb(surface.coordinates.point(coefficients), tolerance=np.inf).loglik
            if not np.isfinite(loglik):
                break
            if loglik < top.loglik - CLEAR_FALL:
                return coefficients[position] - side
    return problem.start[position]
