"""A posterior's log density, in a space without edges: the parameters, then the noise of any effects."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from movejax.inference.compiling import compiled
from movejax.inference.coordinates import Chart, Coordinates
from movejax.inference.sampling.latent import Joint

# The drop in log density where a prior is zero. It is finite so that it can be told from a divergence.
WALL = 1e12
# Over what angle, in radians, one turn of the circle fades into the next.
FADE = 0.3


class Prior(Hashable, Protocol):
    def __call__(self, coefficients: Array, numbers: Any, /) -> tuple[Array, Array]:
        """The log density of the coefficients, with Jacobians, and how many of its factors are zero."""

    def reported(self, coefficients: Array) -> Array:
        """The named quantities, on their link scales."""


class Order(NamedTuple):
    """Pairs of quantities of which the first stays higher or, if they are angles, nearer a direction."""

    rows: np.ndarray  # [first or second, pair, coefficient]
    direction: np.ndarray  # NaN unless they are angles

    def broken(self, coefficients: Array) -> Array:
        first, second = (self.rows * coefficients).sum(-1)
        nearer = jnp.cos(first - self.direction) - jnp.cos(second - self.direction)
        return (jnp.where(jnp.isnan(self.direction), first - second, nearer) < 0).sum()


class Angles(NamedTuple):
    """Angles that are sampled on the line. Weights that sum to 1 over all turns keep them near one."""

    rows: np.ndarray  # [angle, coefficient]
    centres: np.ndarray

    def log_weight(self, coefficients: Array) -> Array:
        away = ((self.rows * coefficients).sum(-1) - self.centres) / FADE
        return -(jax.nn.softplus(away - np.pi / FADE) + jax.nn.softplus(-away - np.pi / FADE)).sum()


class Arguments(NamedTuple):
    """All that a `Density` takes as arrays, so that new data and new priors' numbers compile nothing."""

    data: Any
    prior: Any
    chart: Chart
    order: Order
    angles: Angles


@dataclass(frozen=True)
class Density:
    """An angle and its strength are a point in the plane, at the square root of the optimiser's distance.

    A prior that is flat in both is then smooth at the origin, where it would otherwise have a spike.
    """

    joint: Joint
    prior: Prior

    def __call__(self, point: Array, arguments: Arguments) -> Array:
        coefficients, noise, log_jacobian = _split(point, arguments.chart)
        log_prior, outside = self.prior(coefficients, arguments.prior)
        outside += arguments.order.broken(lax.stop_gradient(coefficients))
        log_prior += log_jacobian + arguments.angles.log_weight(coefficients)
        return self.joint(coefficients, noise, arguments.data)[0] + log_prior - WALL * outside

    def with_gradient(self, point: Array, arguments: Arguments) -> tuple[Array, Array]:
        return jax.value_and_grad(self)(point, arguments)

    def quantities(self, point: Array, arguments: Arguments) -> tuple[Array, Array]:
        """The model's coefficients followed by its effects, and the reported quantities."""
        coefficients, noise, _ = _split(point, arguments.chart)
        return self.joint(coefficients, noise, arguments.data)[1], self.prior.reported(coefficients)


def point_of(coefficients: np.ndarray, coordinates: Coordinates) -> np.ndarray:
    """The parameters' part of the point."""
    point, pairs = coordinates.point(coefficients), coordinates.chart.pairs
    lengths = np.hypot(*(pairs @ point))
    return point * (1 + (lengths**-0.5 - 1) @ pairs.sum(0))


def slope(density: Density, point: np.ndarray, arguments: Arguments) -> tuple[np.float64, np.ndarray]:
    """The log density and its gradient."""
    both = np.asarray(compiled(_value_and_gradient, density)(point, arguments))
    return both[0], both[1:]


def _value_and_gradient(density: Density, point: Array, arguments: Arguments) -> Array:
    value, gradient = compiled(Density.with_gradient, density)(point, arguments)
    return jnp.concatenate([value[None], gradient])


def _split(point: Array, chart: Chart) -> tuple[Array, Array, Array]:
    """The coefficients, the noise, and the log Jacobian of the coefficients up to a constant."""
    own, noise = jnp.split(point, [chart.pairs.shape[-1]])
    squares = (((chart.pairs * own).sum(-1)) ** 2).sum(0)
    stretch = 1 + ((jnp.sqrt(squares) - 1)[:, None] * chart.pairs.sum(0)).sum(0)
    return chart.coefficients(own * stretch), noise, -jnp.log(-jnp.expm1(-squares)).sum()
