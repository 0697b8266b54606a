"""A fitted problem as a posterior to sample: its density, a start, and its priors in words."""

import warnings
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from movejax.errors import InputError
from movejax.inference.compiling import compiled
from movejax.inference.constraints import Angle
from movejax.inference.sampling.density import Angles, Arguments, Density, point_of
from movejax.inference.surface import Summit
from movejax.models.posterior.offers import Offer, offer_of
from movejax.models.priors.paper import paper_priors
from movejax.models.priors.product import Product
from movejax.models.priors.stated import Priors, Stated
from movejax.models.problem import Problem

CLEARLY_LIKELIER = np.log(1000)


class Target(NamedTuple):
    density: Density
    arguments: Arguments
    start: np.ndarray  # the parameters' part of the point
    noise: int  # the size of the rest
    priors: dict[str, str]


def target_of(problem: Any, summit: Summit, stated: Stated | str | list | None) -> Target:
    offer = offer_of(problem, summit)
    if not offer.defaults:
        raise InputError("Every parameter is fixed, so there is no posterior to sample. Use mj.fit.")
    priors = Priors(offer.defaults, offer.quantities, offer.arrays)
    free = [name for term in offer.defaults for name in term.names]
    for own in stated if isinstance(stated, list) else [] if stated is None else [stated]:
        priors.replace(paper_priors(free, offer.arrays) if isinstance(own, str) and own == "paper" else own)
    product, numbers = Product.of(offer.source, offer.log_jacobian, priors.terms, priors.functions())
    if stated and len(offer.order.direction):
        _check_labels(problem, summit, offer.start, product, numbers)
    arguments = Arguments(offer.latent.data, numbers, offer.coordinates.chart, offer.order, _angles(offer))
    start = point_of(offer.start, offer.coordinates)
    return Target(
        Density(offer.latent.joint, product), arguments, start, offer.latent.size, priors.described()
    )


def _check_labels(
    problem: Problem, summit: Summit, start: np.ndarray, product: Product, numbers: list
) -> None:
    """The states keep the fit's order, so priors written for another would press them together."""
    prior, labels = compiled(Product.__call__, product), problem.specification.model.states.labels
    density, zeros = prior(start, numbers)
    for first, second in combinations(range(len(labels)), 2):
        if problem.inspector.can_swap(summit.climb, first, second):
            order = np.arange(len(labels))
            order[[first, second]] = second, first
            other, others_zeros = prior(problem.specification.layout.permuted(start, order), numbers)
            if (-int(others_zeros), float(other)) > (-int(zeros), float(density) + CLEARLY_LIKELIER):
                warnings.warn(
                    f"The priors suit states {labels[first]} and {labels[second]} far better the other way "
                    "round, but states keep the order that mj.fit gives them. Check the priors' numbering.",
                    stacklevel=4,
                )


def _angles(offer: Offer) -> Angles:
    """Those that have no strength with which to be a point in the plane."""
    size, linear = len(offer.start), offer.coordinates.chart.affine[:, 1 : 1 + offer.coordinates.size]
    rows = [term.row[:size] for term in offer.defaults if isinstance(term.constraint, Angle)]
    rows = np.reshape([row for row in rows if (row @ linear).any()], (-1, size))
    return Angles(rows, rows @ offer.start)
