"""Distributions on the line, on positive numbers and on proportions."""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import stop_gradient
from jax.scipy.special import gammaln
from numpy import ndarray
from numpy.random import Generator

from movejax.distributions.base import POSITIVES, PROPORTIONS, Distribution, moments
from movejax.distributions.special import LARGEST_POWER, log, log_gamma_ratio, scipy_special
from movejax.inference.constraints import positive, real

KINK = 1e-5  # the Laplace peak is rounded over this many scales, so that a maximum has no slope
LOG_ROOT_2_PI = math.log(2 * math.pi) / 2


class Normal(Distribution):
    """The normal distribution."""

    parameters = {"mean": real, "sd": positive}

    def log_density(self, y: Array, mean: Array, sd: Array) -> Array:
        return -0.5 * ((y - mean) / sd) ** 2 - (jnp.log(sd) + LOG_ROOT_2_PI)

    def start(self, y: ndarray) -> dict[str, Any]:
        return dict(zip(self.parameters, moments(y), strict=True))

    def cdf(self, y: ndarray, mean: ndarray, sd: ndarray) -> ndarray:
        return scipy_special().ndtr((y - mean) / sd)

    def sample(self, rng: Generator, mean: ndarray, sd: ndarray) -> ndarray:
        return rng.normal(mean, sd)

    def level(self, y: Array, mean: Array, sd: Array) -> Array:
        return mean


class StudentT(Distribution):
    """`mean + scale * t`, where t has `df` degrees of freedom."""

    parameters = {"mean": real, "scale": positive, "df": positive}

    def log_density(self, y: Array, mean: Array, scale: Array, df: Array) -> Array:
        constant = log_gamma_ratio(df / 2, 0.5) - jnp.log(scale) - LOG_ROOT_2_PI
        return constant - (df + 1) / 2 * jnp.log1p(((y - mean) / scale) ** 2 / df)

    def start(self, y: ndarray) -> dict[str, Any]:
        centre = np.median(y)
        return {"mean": centre, "scale": 1.4 * np.median(np.abs(y - centre)), "df": 5}

    def cdf(self, y: ndarray, mean: ndarray, scale: ndarray, df: ndarray) -> ndarray:
        return scipy_special().stdtr(df, (y - mean) / scale)

    def sample(self, rng: Generator, mean: ndarray, scale: ndarray, df: ndarray) -> ndarray:
        return mean + scale * rng.standard_t(df)

    def level(self, y: Array, mean: Array, scale: Array, df: Array) -> Array:
        return mean


class Gamma(Distribution):
    """The shape is mean²/sd² and the scale sd²/mean."""

    parameters = {"mean": positive, "sd": positive}
    support = POSITIVES

    def statistics(self, y: ndarray) -> ndarray:
        return y.__array_namespace__().stack([y, log(y)])

    def log_density(self, y: Array, mean: Array, sd: Array) -> Array:
        shape, rate = (mean / sd) ** 2, mean / sd**2
        return (shape * jnp.log(rate) - gammaln(shape)) + (shape - 1) * y[1] - rate * y[0]

    def start(self, y: ndarray) -> dict[str, Any]:
        return dict(zip(self.parameters, moments(y), strict=True))

    def cdf(self, y: ndarray, mean: ndarray, sd: ndarray) -> ndarray:
        return scipy_special().gammainc((mean / sd) ** 2, y * mean / sd**2)

    def sample(self, rng: Generator, mean: ndarray, sd: ndarray) -> ndarray:
        return rng.gamma((mean / sd) ** 2, sd**2 / mean)

    def level(self, y: Array, mean: Array, sd: Array) -> Array:
        return mean


class Weibull(Distribution):
    """Of positive numbers, with the CDF 1 − exp(−(y / scale)^shape)."""

    parameters = {"shape": positive, "scale": positive}
    support = POSITIVES

    def statistics(self, y: ndarray) -> ndarray:
        return log(y)

    def log_density(self, log_y: Array, shape: Array, scale: Array) -> Array:
        power = jnp.minimum(shape * (log_y - jnp.log(scale)), LARGEST_POWER)
        return jnp.log(shape) - log_y + power - jnp.exp(power)

    def start(self, y: ndarray) -> dict[str, Any]:
        mean, sd = moments(np.log(y))
        shape = np.pi / np.sqrt(6) / sd
        return {"shape": shape, "scale": np.exp(mean + np.euler_gamma / shape)}

    def cdf(self, y: ndarray, shape: ndarray, scale: ndarray) -> ndarray:
        return -np.expm1(-((y / scale) ** shape))

    def sample(self, rng: Generator, shape: ndarray, scale: ndarray) -> ndarray:
        return scale * rng.weibull(shape)

    def level(self, log_y: Array, shape: Array, scale: Array) -> Array:
        return scale * jnp.exp(gammaln(1 + 1 / shape))


class LogNormal(Distribution):
    """The parameters are the mean and the standard deviation of the logarithm."""

    parameters = {"meanlog": real, "sdlog": positive}
    support = POSITIVES

    def statistics(self, y: ndarray) -> ndarray:
        return log(y)

    def log_density(self, log_y: Array, meanlog: Array, sdlog: Array) -> Array:
        return Normal().log_density(log_y, meanlog, sdlog) - log_y

    def start(self, y: ndarray) -> dict[str, Any]:
        return dict(zip(self.parameters, moments(np.log(y)), strict=True))

    def cdf(self, y: ndarray, meanlog: ndarray, sdlog: ndarray) -> ndarray:
        return Normal().cdf(np.log(y), meanlog, sdlog)

    def sample(self, rng: Generator, meanlog: ndarray, sdlog: ndarray) -> ndarray:
        return rng.lognormal(meanlog, sdlog)

    def level(self, log_y: Array, meanlog: Array, sdlog: Array) -> Array:
        return jnp.exp(meanlog + sdlog**2 / 2)


class Exponential(Distribution):
    """Of positive numbers, with the mean 1 / rate."""

    parameters = {"rate": positive}
    support = POSITIVES

    def log_density(self, y: Array, rate: Array) -> Array:
        return jnp.log(rate) - rate * y

    def start(self, y: ndarray) -> dict[str, Any]:
        return {"rate": 1 / y.mean()}

    def cdf(self, y: ndarray, rate: ndarray) -> ndarray:
        return -np.expm1(-rate * y)

    def sample(self, rng: Generator, rate: ndarray) -> ndarray:
        return rng.exponential(1 / rate)

    def level(self, y: Array, rate: Array) -> Array:
        return 1 / rate


class Beta(Distribution):
    """Of proportions, with the mean shape1 / (shape1 + shape2)."""

    parameters = {"shape1": positive, "shape2": positive}
    support = PROPORTIONS

    def statistics(self, y: ndarray) -> ndarray:
        xp = y.__array_namespace__()
        return xp.stack([xp.log(y), xp.log1p(-y)])

    def log_density(self, logs: Array, shape1: Array, shape2: Array) -> Array:
        constant = gammaln(shape1 + shape2) - gammaln(shape1) - gammaln(shape2)
        return constant + (shape1 - 1) * logs[0] + (shape2 - 1) * logs[1]

    def start(self, y: ndarray) -> dict[str, Any]:
        mean, sd = moments(y)
        size = mean * (1 - mean) / sd**2 - 1
        return {"shape1": mean * size, "shape2": (1 - mean) * size}

    def cdf(self, y: ndarray, shape1: ndarray, shape2: ndarray) -> ndarray:
        return scipy_special().betainc(shape1, shape2, y)

    def sample(self, rng: Generator, shape1: ndarray, shape2: ndarray) -> ndarray:
        return rng.beta(shape1, shape2)

    def level(self, logs: Array, shape1: Array, shape2: Array) -> Array:
        return shape1 / (shape1 + shape2)


class Laplace(Distribution):
    """The density falls as exp(−|y − mean| / scale)."""

    parameters = {"mean": real, "scale": positive}
    kinked = True

    def log_density(self, y: Array, mean: Array, scale: Array) -> Array:
        # All the curvature in the mean is at the kink, where derivatives miss it. This term has no value
        # and no slope, and supplies the expected curvature, which standard errors need.
        expected = 0.5 * ((mean - stop_gradient(mean)) / scale) ** 2
        z = (y - mean) / scale
        sign = stop_gradient(jnp.clip(z / KINK, -1, 1))
        return KINK / 2 * (sign**2 - 1) - sign * z - jnp.log(2 * scale) - expected

    def start(self, y: ndarray) -> dict[str, Any]:
        centre = np.median(y)
        return {"mean": centre, "scale": np.abs(y - centre).mean()}

    def cdf(self, y: ndarray, mean: ndarray, scale: ndarray) -> ndarray:
        tail = np.exp(-np.abs(y - mean) / scale) / 2
        return np.where(y < mean, tail, 1 - tail)

    def sample(self, rng: Generator, mean: ndarray, scale: ndarray) -> ndarray:
        return rng.laplace(mean, scale)

    def level(self, y: Array, mean: Array, scale: Array) -> Array:
        return mean


class LogLogistic(Distribution):
    """The scale is the median."""

    parameters = {"shape": positive, "scale": positive}
    support = POSITIVES

    def statistics(self, y: ndarray) -> ndarray:
        return log(y)

    def log_density(self, log_y: Array, shape: Array, scale: Array) -> Array:
        odds = shape * (log_y - jnp.log(scale))
        return jnp.log(shape) - log_y + odds - 2 * jnp.logaddexp(0, odds)

    def start(self, y: ndarray) -> dict[str, Any]:
        mean, sd = moments(np.log(y))
        return {"shape": np.pi / np.sqrt(3) / sd, "scale": np.exp(mean)}

    def cdf(self, y: ndarray, shape: ndarray, scale: ndarray) -> ndarray:
        return scipy_special().expit(shape * np.log(y / scale))

    def sample(self, rng: Generator, shape: ndarray, scale: ndarray) -> ndarray:
        return np.exp(rng.logistic(np.log(scale), 1 / shape))

    def level(self, log_y: Array, shape: Array, scale: Array) -> Array:
        """The mean is infinite up to a shape of 1, so the shape is kept above that."""
        return scale / jnp.sinc(1 / jnp.maximum(shape, 1.01))
