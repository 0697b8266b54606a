"""A point mass at zero, beside a distribution of positive numbers."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy import ndarray
from numpy.random import Generator

from movejax.distributions.base import Distribution
from movejax.inference.constraints import unit

INSIDE = 0.5  # a value in every support that takes a zero mass


class WithZeroMass(Distribution):
    """Zero with probability `zero_mass`, and otherwise a draw from `base`."""

    def __init__(self, base: Distribution) -> None:
        self.base = base
        self.options = {name: value for name, value in base.options.items() if value is not True}
        vars(self).update(
            parameters={**base.parameters, "zero_mass": unit},
            support=base.support._replace(contains=lambda y: (y == 0) | base.support.contains(y)),
            **{name: getattr(base, name) for name in ("tied_above", "unitless", "kinked")},
        )

    def statistics(self, y: ndarray) -> ndarray:
        """Those of the base, NaN at the zeros."""
        return np.where(y == 0, np.nan, self.base.statistics(np.where(y == 0, INSIDE, y)))

    def log_density(self, y: Array, zero_mass: Array, **parameters: Array) -> Array:
        zero, safe = self._split(y)
        positive = jnp.log1p(-zero_mass) + self.base.log_density(safe, **parameters)
        return jnp.where(zero, jnp.log(zero_mass), positive)

    def level(self, y: Array, zero_mass: Array, **parameters: Array) -> Array:
        return (1 - zero_mass) * self.base.level(self._split(y)[1], **parameters)

    def _split(self, y: Array) -> tuple[Array, Array]:
        zero = jnp.isnan(y if y.ndim == 1 else y[0])
        return zero, jnp.where(zero, self.base.statistics(np.array([INSIDE])), y)

    def start(self, y: ndarray) -> dict[str, Any]:
        positive = y[y > 0]
        zero_mass = min(0.9, (len(y) - len(positive) + 0.5) / len(y))
        return {**self.base.start(positive if len(positive) else np.array([np.nan])), "zero_mass": zero_mass}

    def feature(self, y: ndarray) -> ndarray:
        return self.base.feature(np.maximum(y, y[y > 0].min(initial=INSIDE * y.max()) or INSIDE))

    def cdf(self, y: ndarray, zero_mass: ndarray, **parameters: ndarray) -> ndarray:
        above = self.base.cdf(np.where(y == 0, INSIDE, y), **parameters)
        return zero_mass + np.where(y == 0, 0, (1 - zero_mass) * above)

    def jump(self, y: ndarray, /, **parameters: ndarray) -> ndarray:
        return np.where(y == 0, parameters["zero_mass"], 0)

    def sample(self, rng: Generator, zero_mass: ndarray, **parameters: ndarray) -> ndarray:
        return np.where(rng.random(zero_mass.shape) < zero_mass, 0, self.base.sample(rng, **parameters))

    def __reduce__(self) -> tuple:
        """Its support holds a lambda, and only what pickles reaches the cache of traced programs."""
        return type(self), (self.base,)

    def __repr__(self) -> str:
        return f"{self.base!r} with a zero mass"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, WithZeroMass) and self.base == other.base

    def __hash__(self) -> int:
        return hash(self.base)
