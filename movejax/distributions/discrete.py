"""Distributions of counts and categories."""

import copy
from collections.abc import Sequence
from itertools import repeat
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy import ndarray
from numpy.random import Generator

from movejax.distributions.base import BINARY, COUNTS, Distribution, Support, moments
from movejax.distributions.special import log_gamma_ratio, scipy_special
from movejax.errors import InputError
from movejax.inference.constraints import positive, simplex, unit

MOST_CATEGORIES = 50


class Poisson(Distribution):
    """Of counts whose variance equals their mean."""

    parameters = {"mean": positive}
    support = COUNTS

    def statistics(self, y: ndarray) -> ndarray:
        return np.array([y, scipy_special().gammaln(y + 1)])

    def log_density(self, y: Array, mean: Array) -> Array:
        return y[0] * jnp.log(mean) - mean - y[1]

    def start(self, y: ndarray) -> dict[str, Any]:
        return {"mean": y.mean() + 0.1}

    def cdf(self, y: ndarray, mean: ndarray) -> ndarray:
        return scipy_special().pdtr(y, mean)

    def sample(self, rng: Generator, mean: ndarray) -> ndarray:
        return rng.poisson(mean)

    def level(self, y: Array, mean: Array) -> Array:
        return mean

    def feature(self, y: ndarray) -> ndarray:
        return np.sqrt(y)


class NegativeBinomial(Distribution):
    """The variance is mean + mean²/size."""

    parameters = {"mean": positive, "size": positive}
    support = COUNTS
    statistics = Poisson.statistics
    feature = Poisson.feature

    def log_density(self, y: Array, mean: Array, size: Array) -> Array:
        poisson_part = y[0] * jnp.log(mean) - y[1]
        return poisson_part + log_gamma_ratio(size, y[0]) - (size + y[0]) * jnp.log1p(mean / size)

    def start(self, y: ndarray) -> dict[str, Any]:
        mean, sd = moments(y)
        mean += 0.1
        return {"mean": mean, "size": mean**2 / max(sd**2 - mean, mean / 2)}

    def cdf(self, y: ndarray, mean: ndarray, size: ndarray) -> ndarray:
        return scipy_special().betaincc(y + 1, size, mean / (size + mean))

    def sample(self, rng: Generator, mean: ndarray, size: ndarray) -> ndarray:
        return rng.poisson(rng.gamma(size, mean / size))

    def level(self, y: Array, mean: Array, size: Array) -> Array:
        return mean


class Geometric(Distribution):
    """A negative binomial of size 1. As a dwell time, that of a Markov chain."""

    parameters = {"mean": positive}
    support = COUNTS
    start = Poisson.start
    level = Poisson.level
    feature = Poisson.feature

    def log_density(self, y: Array, mean: Array) -> Array:
        return y * jnp.log(mean) - (y + 1) * jnp.log1p(mean)

    def cdf(self, y: ndarray, mean: ndarray) -> ndarray:
        return 1 - (mean / (1 + mean)) ** (y + 1)

    def sample(self, rng: Generator, mean: ndarray) -> ndarray:
        return rng.geometric(1 / (1 + mean)) - 1


class Bernoulli(Distribution):
    """1 with the given probability, and otherwise 0."""

    parameters = {"probability": unit}
    support = BINARY

    def log_density(self, y: Array, probability: Array) -> Array:
        return jnp.log(jnp.maximum(jnp.where(y == 1, probability, 1 - probability), 1e-100))

    def start(self, y: ndarray) -> dict[str, Any]:
        return {"probability": 0.1 + 0.8 * y.mean()}

    def cdf(self, y: ndarray, probability: ndarray) -> ndarray:
        return np.where(y == 1, 1, 1 - probability)

    def sample(self, rng: Generator, probability: ndarray) -> ndarray:
        return rng.binomial(1, probability)

    def level(self, y: Array, probability: Array) -> Array:
        return probability


class Categorical(Distribution):
    """One of `categories`: by default the values that occur, sorted.

    `probability` has the categories on its second axis. States are ordered by mean position in the list.
    """

    parameters = {"probability": simplex}
    support = Support("one of the categories that the model has", lambda y: y >= 0, discrete=True)

    def __init__(self, categories: Sequence[Any] = (), **options: Any) -> None:
        super().__init__(**options)
        self.categories = tuple(categories)

    def adapted(self, values: ndarray) -> Self:
        adapted = copy.copy(self)
        present = {plain_label(value) for value in set(values.tolist()) if _is_present(value)}
        adapted.categories = self.categories or tuple(sorted(present, key=lambda v: (isinstance(v, str), v)))
        if not 2 <= len(adapted.categories) <= MOST_CATEGORIES:
            raise InputError(
                f"A Categorical needs 2 to {MOST_CATEGORIES} categories, not {len(adapted.categories)}. "
                "Group the values, or choose another distribution."
            )
        return adapted

    def encode(self, values: ndarray) -> ndarray:
        codes, labels = {category: code for code, category in enumerate(self.categories)}, values.tolist()
        distinct = {own: codes.get(own, -1) for own in set(labels) if _is_present(own)}
        return np.fromiter(map(distinct.get, labels, repeat(np.nan)), float, len(labels))

    def decode(self, y: ndarray) -> ndarray:
        return np.array(self.categories)[y.astype(int)]

    def statistics(self, y: ndarray) -> ndarray:
        return y == np.arange(len(self.categories))[:, None]

    def feature(self, y: ndarray) -> ndarray:
        return self.statistics(y).astype(float)

    def log_density(self, y: Array, probability: Array) -> Array:
        return jnp.log(sum(jnp.where(y[code] == 1, probability[:, code], 0) for code in range(len(y))))

    def start(self, y: ndarray) -> dict[str, Any]:
        return {"probability": 0.8 * self.statistics(y).mean(1) + 0.2 / len(self.categories)}

    def cdf(self, y: ndarray, probability: ndarray) -> ndarray:
        return (probability * (np.arange(len(self.categories))[:, None] <= y)).sum(1)

    def sample(self, rng: Generator, probability: ndarray) -> ndarray:
        return (probability.cumsum(0)[:-1] <= rng.random(probability.shape[1:])).sum(0)

    def level(self, y: Array, probability: Array) -> Array:
        return (probability * jnp.arange(len(y))[:, None]).sum(1)


def _is_present(value: Any) -> bool:
    return value is not None and value == value


def plain_label(value: Any) -> Any:
    """2, not 2.0: a column of whole numbers with gaps is stored as floats."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
