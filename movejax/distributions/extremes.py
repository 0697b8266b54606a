"""Extreme values. A positive `shape` gives a heavy upper tail, and a negative one an upper limit."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import gammaln
from numpy import ndarray
from numpy.random import Generator

from movejax.distributions.base import POSITIVES, Distribution, moments
from movejax.distributions.special import LARGEST_POWER
from movejax.inference.constraints import positive, real


def _reduced(z: Any, shape: Any, xp: Any) -> tuple[Any, Any]:
    """log(1 + shape·z) / shape, also at a shape of 0; and whether z is inside the support."""
    product = shape * z
    inside, small = product > -1, xp.abs(product) < 1e-4
    safe = xp.where(inside & ~small, product, 1.0)
    series = 1 - product / 2 + product**2 / 3 - product**3 / 4
    return z * xp.where(small, series, xp.log1p(safe) / safe), inside


def _expanded(reduced: ndarray, shape: ndarray) -> ndarray:
    """The inverse of `_reduced`."""
    return np.where(shape == 0, reduced, np.expm1(shape * reduced) / np.where(shape == 0, 1, shape))


class Gumbel(Distribution):
    """Of maxima: the long tail is the upper one."""

    parameters = {"location": real, "scale": positive}

    def log_density(self, y: Array, location: Array, scale: Array) -> Array:
        power = jnp.minimum((location - y) / scale, LARGEST_POWER)
        return power - jnp.exp(power) - jnp.log(scale)

    def start(self, y: ndarray) -> dict[str, Any]:
        mean, sd = moments(y)
        scale = sd * np.sqrt(6) / np.pi
        return {"location": mean - np.euler_gamma * scale, "scale": scale}

    def cdf(self, y: ndarray, location: ndarray, scale: ndarray) -> ndarray:
        return np.exp(-np.exp(np.minimum((location - y) / scale, LARGEST_POWER)))

    def sample(self, rng: Generator, location: ndarray, scale: ndarray) -> ndarray:
        return rng.gumbel(location, scale)

    def level(self, y: Array, location: Array, scale: Array) -> Array:
        return location + np.euler_gamma * scale


class GEV(Distribution):
    """The generalised extreme value distribution. SciPy's `c` is minus the shape."""

    parameters = {"location": real, "scale": positive, "shape": real}
    unitless = ("shape",)

    def log_density(self, y: Array, location: Array, scale: Array, shape: Array) -> Array:
        reduced, inside = _reduced((y - location) / scale, shape, jnp)
        power = jnp.minimum(-reduced, LARGEST_POWER)
        return jnp.where(inside, (1 + shape) * power - jnp.exp(power) - jnp.log(scale), -jnp.inf)

    def start(self, y: ndarray) -> dict[str, Any]:
        # Only a shape of 0 is sure to leave every observation inside the support.
        return Gumbel().start(y) | {"shape": 0.0}

    def cdf(self, y: ndarray, location: ndarray, scale: ndarray, shape: ndarray) -> ndarray:
        reduced, inside = _reduced((y - location) / scale, shape, np)
        return np.where(inside, np.exp(-np.exp(np.minimum(-reduced, LARGEST_POWER))), shape < 0)

    def sample(self, rng: Generator, location: ndarray, scale: ndarray, shape: ndarray) -> ndarray:
        return location + scale * _expanded(rng.gumbel(size=shape.shape), shape)

    def level(self, y: Array, location: Array, scale: Array, shape: Array) -> Array:
        """The mean is infinite from a shape of 1, so the shape is capped below that."""
        safe = jnp.where(jnp.abs(shape) < 1e-8, 1e-8, jnp.minimum(shape, 0.99))
        return location + scale * jnp.expm1(gammaln(1 - safe)) / safe


class GeneralizedPareto(Distribution):
    """From zero. A shape of 0 is the exponential distribution, and −1 the uniform."""

    parameters = {"scale": positive, "shape": real}
    support = POSITIVES
    unitless = ("shape",)

    def log_density(self, y: Array, scale: Array, shape: Array) -> Array:
        reduced, inside = _reduced(y / scale, shape, jnp)
        return jnp.where(inside, -(1 + shape) * reduced - jnp.log(scale), -jnp.inf)

    def start(self, y: ndarray) -> dict[str, Any]:
        return {"scale": y.mean(), "shape": 0.0}

    def cdf(self, y: ndarray, scale: ndarray, shape: ndarray) -> ndarray:
        reduced, inside = _reduced(y / scale, shape, np)
        return np.where(inside, -np.expm1(-reduced), 1)

    def sample(self, rng: Generator, scale: ndarray, shape: ndarray) -> ndarray:
        return scale * _expanded(rng.exponential(size=shape.shape), shape)

    def level(self, y: Array, scale: Array, shape: Array) -> Array:
        return scale / (1 - jnp.minimum(shape, 0.99))
