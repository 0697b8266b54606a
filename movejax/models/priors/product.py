"""The product of a model's priors, as a density of its coefficients."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.distributions import Distribution
from movejax.distributions.base import POSITIVES, PROPORTIONS
from movejax.inference.constraints import Angle, Constraint, Simplex, wrap
from movejax.models.priors.families import Flat


class Term(NamedTuple):
    """The prior of one free quantity, on its natural scale."""

    names: tuple[str, ...]  # several if the quantity is shared
    row: np.ndarray  # its link is this combination of the reported quantities
    constraint: Constraint
    prior: Distribution
    siblings: tuple[str, ...] = ()  # the free probabilities that share a total with it
    mean_of: tuple[str, ...] = ()  # if it has no name: the coefficients whose own priors would replace it


@dataclass(frozen=True)
class Function:
    """A log density of the natural values of some terms."""

    function: Callable[..., Array] = field(compare=False)
    terms: tuple[int, ...]
    program: bytes  # what it computes, not which object it is, decides whether compiled code is reused


class Group(NamedTuple):
    """Terms that are evaluated together."""

    family: Distribution
    constraint: Constraint
    terms: tuple[int, ...]


@dataclass(frozen=True)
class Product:
    """Holds only structure: the priors' parameters are arguments."""

    source: Any  # of the reported quantities
    groups: tuple[Group, ...]
    functions: tuple[Function, ...]
    # Of the links by the coefficients, where that is not constant. It takes the source first.
    log_jacobian: Callable[[Any, Array], Array] | None

    @classmethod
    def of(
        cls,
        source: Any,
        log_jacobian: Callable[..., Array] | None,
        terms: Sequence[Term],
        functions: Sequence[Function],
    ) -> tuple[Self, list]:
        """The product, and the arrays that it takes."""
        members: dict[tuple[Distribution, Constraint], list[int]] = {}
        for index, term in enumerate(terms):
            family = copy.copy(term.prior)
            family.options = {}
            members.setdefault((family, term.constraint), []).append(index)
        groups = tuple(Group(*key, tuple(indices)) for key, indices in members.items())
        numbers = [_numbers([terms[index] for index in group.terms]) for group in groups]
        return cls(source, groups, tuple(functions), log_jacobian), numbers

    def reported(self, coefficients: Array) -> Array:
        return self.source.reported(coefficients)

    def __call__(self, coefficients: Array, numbers: list) -> tuple[Array, Array]:
        reported, parts, natural = self.reported(coefficients), [], {}
        total = 0.0 if self.log_jacobian is None else self.log_jacobian(self.source, coefficients)
        for (family, constraint, terms), (rows, middles, parameters) in zip(
            self.groups, numbers, strict=True
        ):
            links = (rows * reported).sum(-1)
            values, slopes = jax.jvp(constraint.constrain, (links,), (jnp.ones_like(links),))
            # The Jacobian of a softmax is the product of all its probabilities.
            total += jnp.log(values if isinstance(constraint, Simplex) else slopes).sum()
            if isinstance(constraint, Angle):
                values = middles + wrap(values - middles)
            parts.append(log_density(family, values, parameters))
            natural |= {term: (values, place) for place, term in enumerate(terms)}
        for own in self.functions:
            value = own.function(*(values[place] for values, place in map(natural.__getitem__, own.terms)))
            parts.append(jnp.full(1, value, float))
        densities = jnp.concatenate(parts)
        inside = densities > -jnp.inf
        return total + jnp.where(inside, densities, 0).sum(), (~inside).sum()


def log_density(family: Distribution, values: Any, parameters: dict[str, Array]) -> Array:
    density = family.log_density(family.statistics(values), **parameters)
    if family.support in (POSITIVES, PROPORTIONS):
        return jnp.where(family.support.contains(values), density, -jnp.inf)
    return density


def _numbers(terms: list[Term]) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    parameters = {
        name: np.array([term.prior.options[name] for term in terms], float)
        for name in terms[0].prior.parameters
    }
    return (
        np.array([term.row for term in terms]),
        np.array([middle(term.prior) for term in terms]),
        parameters,
    )


def middle(prior: Distribution) -> float:
    """An angle is taken within π of this, so that a prior around π is not cut in two."""
    options = prior.options
    centre = (options["lower"] + options["upper"]) / 2 if isinstance(prior, Flat) else options.get("mean", 0)
    return float(centre) if np.isfinite(centre) else 0.0
