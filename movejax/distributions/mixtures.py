"""Mixtures of two distributions on the line. `weight` is the share of the first."""

from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy import ndarray
from numpy.random import Generator

from movejax.distributions.base import Distribution, moments
from movejax.distributions.continuous import Laplace, Normal
from movejax.inference.constraints import positive, real, unit

ROUGH_ROUNDS = 15


class Mixture(Distribution):
    """`parameters` lists the weight, then the mean and the spread of each component."""

    components: ClassVar[tuple[Distribution, Distribution]]

    def log_density(self, y: Array, weight: Array, **parameters: Array) -> Array:
        first, second = (part.log_density(y, *own) for part, own in self._parts(parameters))
        return jnp.logaddexp(jnp.log(weight) + first, jnp.log1p(-weight) + second)

    def cdf(self, y: ndarray, weight: ndarray, **parameters: ndarray) -> ndarray:
        first, second = (part.cdf(y, *own) for part, own in self._parts(parameters))
        return weight * first + (1 - weight) * second

    def sample(self, rng: Generator, weight: ndarray, **parameters: ndarray) -> ndarray:
        first, second = (part.sample(rng, *own) for part, own in self._parts(parameters))
        return np.where(rng.random(weight.shape) < weight, first, second)

    def level(self, y: Array, weight: Array, **parameters: Array) -> Array:
        first, second = (own[0] for _, own in self._parts(parameters))
        return weight * first + (1 - weight) * second

    def start(self, y: ndarray) -> dict[str, Any]:
        """The likelier of two rough fits: components side by side, and a narrow one inside a wide one."""
        mean, sd = moments(y)
        guesses = ([mean - sd, mean + sd], [sd / 2, sd / 2]), ([np.median(y), mean], [sd / 2, 1.5 * sd])
        _, weight, means, sds = max(
            (_refined(y, *guess, sd / 20) for guess in guesses), key=lambda fit: fit[0]
        )
        spreads = sds / [np.sqrt(2) if isinstance(part, Laplace) else 1 for part in self.components]
        return dict(zip(self.parameters, [weight, means[0], spreads[0], means[1], spreads[1]], strict=True))

    def _parts(self, parameters: dict[str, Any]) -> list[tuple[Distribution, list[Any]]]:
        values = [parameters[name] for name in list(self.parameters)[1:]]
        return [(self.components[0], values[:2]), (self.components[1], values[2:])]


def _refined(y: ndarray, means: Any, sds: Any, narrowest: float) -> tuple[float, float, ndarray, ndarray]:
    """A few rounds of EM for two normal components: the log-likelihood, weight, means and SDs."""
    weights, means, sds = np.full(2, 0.5), np.array(means), np.array(sds)
    for _ in range(ROUGH_ROUNDS):
        joint = (weights / sds)[:, None] * np.exp(-0.5 * ((y - means[:, None]) / sds[:, None]) ** 2) + 1e-300
        shares = joint / joint.sum(0)
        counts = shares.sum(1) + 1e-9
        weights, means = np.clip(counts / len(y), 0.02, 0.98), shares @ y / counts
        sds = np.maximum(np.sqrt((shares * (y - means[:, None]) ** 2).sum(1) / counts), narrowest)
    return np.log(joint.sum(0)).sum(), weights[0], means, sds


class NormalMixture(Mixture):
    """Two normal components; `weight` is the share of the first."""

    parameters = {"weight": unit, "mean1": real, "sd1": positive, "mean2": real, "sd2": positive}
    components = Normal(), Normal()


class LaplaceNormalMixture(Mixture):
    """A Laplace component with the share `weight`, and a normal one."""

    parameters = {"weight": unit, "mean1": real, "scale1": positive, "mean2": real, "sd2": positive}
    components = Laplace(), Normal()
