"""What each kind of model hands to the sampler."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from jax import Array

from movejax.errors import InputError
from movejax.inference.constraints import Constraint, HalfBounded, Positive, Unit
from movejax.inference.coordinates import Coordinates
from movejax.inference.sampling.density import Order
from movejax.inference.sampling.latent import Latent, latent_of
from movejax.inference.surface import Summit
from movejax.models.custom.problem import CustomProblem
from movejax.models.parameters.blocks import SimplexBlock
from movejax.models.parameters.restrictions import shared_groups
from movejax.models.posterior.ordering import state_order
from movejax.models.posterior.scales import Scales, correlations_jacobian, partly_centred
from movejax.models.priors.custom import custom_terms, ordered_jacobian
from movejax.models.priors.defaults import FARTHEST, default_terms
from movejax.models.priors.product import Term
from movejax.models.problem import Problem

# A standard deviation starts at no less than this share of its prior's scale.
LEAST_DEVIATION = 0.01


class Offer(NamedTuple):
    latent: Latent
    coordinates: Coordinates
    start: np.ndarray  # coefficients, on no boundary
    source: Any  # hashable, with `reported(coefficients)`
    defaults: list[Term]
    quantities: Mapping[str, tuple[int, Constraint]]  # positions in `reported`
    arrays: Mapping[str, np.ndarray]  # the names of each array's entries
    order: Order
    log_jacobian: Callable[[Any, Array], Array] | None = None  # as `Product` has it


def offer_of(problem: Problem | CustomProblem, summit: Summit) -> Offer:
    if isinstance(problem, CustomProblem):
        return _of_custom(problem, summit)
    layout, coordinates = problem.specification.layout, problem.surface.coordinates
    defaults = default_terms(problem, coordinates.members)
    surface, likelihood = problem.surface, problem.specification.likelihood
    if likelihood.penalties:  # they would be a second, hidden prior
        surface = replace(surface, likelihood=likelihood.unpenalised())
    offer = Offer(
        latent_of(surface, summit),
        coordinates,
        _off_boundaries(problem, summit.climb.coefficients.copy(), defaults),
        layout,
        defaults,
        layout.coefficients | layout.estimates,
        {name: np.reshape(block.entry_names, block.shape) for name, block in layout.blocks.items()},
        state_order(problem, summit),
    )
    return offer if summit.effects is None else _with_effects(offer, problem, summit)


def _of_custom(problem: CustomProblem, summit: Summit) -> Offer:
    parameters, (defaults, start) = problem.parameters, custom_terms(problem, summit)
    return Offer(
        latent_of(problem.surface, summit),
        problem.surface.coordinates,
        start,
        parameters,
        defaults,
        parameters.quantities,
        {slot.name: np.reshape(slot.names, slot.shape) for slot in parameters.estimated},
        Order(np.zeros((2, 0, len(start))), np.zeros(0)),
        ordered_jacobian,
    )


def _with_effects(offer: Offer, problem: Problem, summit: Summit) -> Offer:
    layout, model, surface = problem.specification.layout, problem.specification.model, problem.surface
    scales, least, parts = Scales(layout), np.full(layout.size, 1e-150), layout.effects.components
    shared = shared_groups(model, layout, problem.fixed, with_effects=True)
    if any(len(part.scales) > 1 and {*part.scales} & {*group} for part in parts for group in shared):
        raise InputError("Correlated effects cannot share their scales in mj.sample. Write (1 + x || id).")
    priors = {name: term.prior for term in offer.defaults for name in term.names}
    for part in parts:
        for name, row in zip(part.spreads, part.root(np.arange(layout.size)), strict=False):
            if name in priors:
                least[row[0]] = LEAST_DEVIATION * priors[name].options["scale"]
    is_fixed = np.isin(np.arange(layout.size), list(problem.fixed))
    start = scales.own(offer.start, least, is_fixed)
    root, polar = problem.geometry.root.copy(), problem.geometry.polar
    root[layout.effects.scales, layout.effects.scales] = 1
    fitted = np.append(summit.climb.coefficients, summit.effects.mode)
    return offer._replace(
        latent=partly_centred(surface.likelihood, surface.data, scales, start, fitted),
        coordinates=Coordinates(root, {at: start[at] for at in problem.fixed}, shared, polar),
        start=start,
        source=scales,
        log_jacobian=correlations_jacobian,
    )


def _off_boundaries(problem: Problem, start: np.ndarray, defaults: list[Term]) -> np.ndarray:
    for entry in problem.specification.layout.entries:
        if (
            isinstance(entry.block, SimplexBlock)
            and entry.formula is None
            and entry.positions[0] not in problem.fixed
        ):
            start[entry.positions] = start[entry.positions].clip(-FARTHEST, FARTHEST)
    for term in defaults:
        own = np.flatnonzero(term.row[: len(start)])
        if (
            isinstance(term.constraint, Unit | Positive)
            and not isinstance(term.constraint, HalfBounded)
            and len(own) == 1
            and term.row[own[0]] == 1
        ):
            centre = term.prior.options.get("meanlog", np.log(term.prior.options.get("scale", 1)))
            start[own] = start[own].clip(centre - FARTHEST, centre + FARTHEST)
    return start
