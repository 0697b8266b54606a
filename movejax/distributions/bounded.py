"""Distributions between two limits, besides the beta."""

import math
from numbers import Real
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import gammaln
from numpy import ndarray
from numpy.random import Generator

from movejax.distributions.base import PROPORTIONS, Distribution, Support
from movejax.distributions.continuous import Beta, Weibull
from movejax.distributions.special import log
from movejax.errors import InputError
from movejax.inference.constraints import positive


class Kumaraswamy(Distribution):
    """Like the beta distribution, with the CDF 1 − (1 − y^shape1)^shape2."""

    parameters = {"shape1": positive, "shape2": positive}
    support = PROPORTIONS

    def statistics(self, y: ndarray) -> ndarray:
        return log(y)

    def log_density(self, log_y: Array, shape1: Array, shape2: Array) -> Array:
        rest = jnp.log(-jnp.expm1(shape1 * log_y))
        return jnp.log(shape1 * shape2) + (shape1 - 1) * log_y + (shape2 - 1) * rest

    def start(self, y: ndarray) -> dict[str, Any]:
        # Given the first shape, the second has a closed form.
        shape1 = np.clip(Beta().start(y)["shape1"], 0.1, Weibull().start(y)["shape"])
        return {"shape1": shape1, "shape2": -1 / np.log1p(-(y**shape1)).mean()}

    def cdf(self, y: ndarray, shape1: ndarray, shape2: ndarray) -> ndarray:
        return -np.expm1(shape2 * np.log1p(-(y**shape1)))

    def sample(self, rng: Generator, shape1: ndarray, shape2: ndarray) -> ndarray:
        return (-np.expm1(-rng.exponential(1 / shape2))) ** (1 / shape1)

    def level(self, log_y: Array, shape1: Array, shape2: Array) -> Array:
        return jnp.exp(gammaln(1 + 1 / shape1) + gammaln(1 + shape2) - gammaln(1 + 1 / shape1 + shape2))


class Uniform(Distribution):
    """Between given limits, with nothing to estimate: `Uniform(-np.pi, np.pi)` for a heading."""

    parameters = {}

    def __init__(self, lower: float = 0.0, upper: float = 1.0) -> None:
        if not (isinstance(lower, Real) and isinstance(upper, Real) and -np.inf < lower < upper < np.inf):
            raise InputError(f"Uniform takes two finite limits, the lower first; not {lower!r}, {upper!r}.")
        self.lower, self.upper = float(lower), float(upper)

    @property
    def support(self) -> Support:  # ty: ignore[incompatible-property-override]
        return Support(f"numbers from {self.lower:g} to {self.upper:g}", self._contains)

    def _contains(self, y: ndarray) -> ndarray:
        return (y >= self.lower) & (y <= self.upper)

    def log_density(self, y: Array) -> Array:
        return jnp.full_like(y, -math.log(self.upper - self.lower))

    def start(self, y: ndarray) -> dict[str, Any]:
        return {}

    def cdf(self, y: ndarray) -> ndarray:
        return np.clip((y - self.lower) / (self.upper - self.lower), 0, 1)

    def sample(self, rng: Generator, size: int) -> ndarray:
        return rng.uniform(self.lower, self.upper, size)

    def __repr__(self) -> str:
        return f"Uniform({self.lower:g}, {self.upper:g})"
