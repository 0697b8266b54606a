"""Distributions of angles in radians. Their CDFs run from −π to π."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import i0e
from numpy import ndarray
from numpy.random import Generator

from movejax.distributions.base import ANGLES, Distribution
from movejax.distributions.special import scipy_special
from movejax.inference.constraints import angle, positive, unit, wrap

# Turns that agree to this many radians come from interpolating along a straight line, not from behaviour.
TIED_SPREAD = 0.002


class Circular(Distribution):
    """A distribution that is symmetric about a mean angle."""

    support = ANGLES
    polar = ("mean", "concentration")

    def statistics(self, y: ndarray) -> ndarray:
        xp = y.__array_namespace__()
        return xp.stack([xp.cos(y), xp.sin(y)])

    def feature(self, y: ndarray) -> ndarray:
        return self.statistics(y)

    def cdf(self, y: ndarray, mean: ndarray, concentration: ndarray) -> ndarray:
        def unwound(offset: ndarray) -> ndarray:
            return self.centred_cdf(wrap(offset), concentration) + (offset - wrap(offset)) / (2 * np.pi)

        return unwound(wrap(y) - mean) - unwound(-np.pi - mean)

    def centred_cdf(self, y: ndarray, concentration: ndarray) -> ndarray:
        """The CDF for a mean of zero."""
        raise NotImplementedError

    def level(self, y: Array, mean: Array, concentration: Array) -> Array:
        return jnp.arctan2(jnp.sin(mean), jnp.cos(mean))


class VonMises(Circular):
    """Of angles in radians. A concentration of 0 is uniform; a large one is about 1 / variance."""

    parameters = {"mean": angle, "concentration": positive}
    tied_above = {"concentration": TIED_SPREAD**-2}

    def log_density(self, y: Array, mean: Array, concentration: Array) -> Array:
        constant = jnp.log(2 * np.pi * i0e(concentration)) + concentration
        return concentration * jnp.cos(mean) * y[0] + concentration * jnp.sin(mean) * y[1] - constant

    def start(self, y: ndarray) -> dict[str, Any]:
        mean, length = _resultant(y)
        return {"mean": mean, "concentration": length * (2 - length**2) / (1 - length**2)}

    def centred_cdf(self, y: ndarray, concentration: ndarray) -> ndarray:
        """By Gauss's rule in tan(y / 4), to 1e-10. scipy.stats would take half a second to import."""
        reach = 2 * np.arcsin(np.sqrt(16 / np.maximum(concentration, 16)))  # the density has fallen by e³²
        end, area = np.tan(np.clip(y, -reach, reach) / 4), 0.0
        for node, weight in zip(*np.polynomial.legendre.leggauss(24), strict=True):
            cosine_squared = 1 / (1 + (end * (node + 1) / 2) ** 2)
            area += (
                weight * cosine_squared * np.exp(8 * concentration * cosine_squared * (cosine_squared - 1))
            )
        return 0.5 + end * area / (np.pi * scipy_special().i0e(concentration))

    def sample(self, rng: Generator, mean: ndarray, concentration: ndarray) -> ndarray:
        return wrap(rng.vonmises(mean, concentration))


class WrappedCauchy(Circular):
    """The concentration, between 0 and 1, is the mean cosine of the deviation from the mean."""

    parameters = {"mean": angle, "concentration": unit}
    tied_above = {"concentration": 1 - TIED_SPREAD}

    def log_density(self, y: Array, mean: Array, concentration: Array) -> Array:
        distance = (y[0] - concentration * jnp.cos(mean)) ** 2 + (y[1] - concentration * jnp.sin(mean)) ** 2
        return jnp.log((1 - concentration**2) / (2 * np.pi)) - jnp.log(distance)

    def start(self, y: ndarray) -> dict[str, Any]:
        return dict(zip(self.parameters, _resultant(y), strict=True))

    def centred_cdf(self, y: ndarray, concentration: ndarray) -> ndarray:
        return 0.5 + np.arctan((1 + concentration) / (1 - concentration) * np.tan(y / 2)) / np.pi

    def sample(self, rng: Generator, mean: ndarray, concentration: ndarray) -> ndarray:
        return wrap(mean - np.log(concentration) * rng.standard_cauchy(mean.shape))


def _resultant(y: ndarray) -> tuple[float, float]:
    """The direction and the length of the mean unit vector, kept off the ends of its range."""
    across, up = np.cos(y).sum(), np.sin(y).sum()
    return np.arctan2(up, across), min(max(np.hypot(across, up) / len(y), 0.05), 0.99)
