"""Fit families of distributions to a sample, and choose one by Cramér–von Mises and AIC."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.distributions import Distribution
from movejax.inference.compiling import compiled
from movejax.inference.constraints import real

REJECTED_ABOVE = 0.461  # the 5% point of W² in large samples
BLOCK = 2048  # values a compiled call; a larger sample is fitted by this many of its quantiles
OUTSIDE = -100.0  # stands for the log density beyond a limit, so that the optimiser can step back
# How far a parameter may move from its rough estimate, on its link scale. It keeps a mixture off ties.
REACH = 4.0


@dataclass(frozen=True)
class Fitted:
    """A distribution of (y − offset) / width."""

    distribution: Distribution
    parameters: dict[str, float]
    offset: float = 0.0
    width: float = 1.0
    aic: float = np.nan
    cramer_von_mises: float = np.nan

    def cdf(self, y: np.ndarray) -> np.ndarray:
        return self.distribution.cdf((y - self.offset) / self.width, **self.parameters)

    def log_density(self, y: np.ndarray) -> np.ndarray:
        """−inf outside the support."""
        scaled = (y - self.offset) / self.width
        inside = self.distribution.support.contains(scaled)
        statistics = self.distribution.statistics(
            np.pad(np.where(inside, scaled, 0.5), (0, -len(y) % BLOCK), "edge")
        )
        run, values = compiled(_log_density, self.distribution), np.array(list(self.parameters.values()))
        blocks = [run(values, statistics[..., at : at + BLOCK]) for at in range(0, len(y), BLOCK)]
        return np.where(inside, np.concatenate(blocks)[: len(y)] - np.log(self.width), -np.inf)

    def judged(self, loglik: float, sample: np.ndarray, free: int = 0) -> "Fitted":
        """With its AIC and W². `free` counts parameters besides the distribution's own."""
        ranks = (np.arange(len(sample)) + 0.5) / len(sample)
        statistic = 1 / (12 * len(sample)) + ((self.cdf(np.sort(sample)) - ranks) ** 2).sum()
        aic = 2 * (len(self.parameters) + free - loglik)
        return replace(self, aic=float(aic), cramer_von_mises=float(statistic))


def best(candidates: Iterable[Fitted]) -> Fitted:
    """The lowest AIC among those that the test does not reject or, if it rejects all, among all."""
    finite = (own for own in candidates if np.isfinite(own.aic + own.cramer_von_mises))
    return min(finite, key=lambda own: (own.cramer_von_mises > REJECTED_ABOVE, own.aic))


def fit_family(distribution: Distribution, sample: np.ndarray) -> dict[str, float]:
    """Maximum likelihood."""
    if not distribution.parameters:
        return {}
    if len(sample) > BLOCK:
        sample = np.sort(sample)[np.linspace(0, len(sample) - 1, BLOCK).round().astype(int)]
    statistics = jnp.asarray(distribution.statistics(np.resize(sample, BLOCK)))
    weights = jnp.asarray((np.arange(BLOCK) < len(sample)) / len(sample))
    run = compiled(_loss_and_slope, distribution)

    def loss(links: np.ndarray) -> tuple[float, np.ndarray]:
        both = np.asarray(run(links, statistics, weights))
        return both[0], both[1:]

    return minimised(distribution, sample, loss)


def minimised(
    distribution: Distribution, sample: np.ndarray, loss: Callable[[np.ndarray], tuple[float, np.ndarray]]
) -> dict[str, float]:
    """The parameters that minimise `loss`, which takes their links and gives its value and slope."""
    from scipy.optimize import minimize

    constraints, rough = distribution.parameters, distribution.start(sample)
    start = np.array([own.unconstrain(np.array(rough[name], float)) for name, own in constraints.items()])
    spread = distribution.feature(sample).std()
    scale = np.array(
        [
            0.2 if name in distribution.unitless else spread if own == real else 1
            for name, own in constraints.items()
        ]
    )

    def scaled(shift: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = loss(start + scale * shift)
        return value, slope * scale

    bounds = [(-REACH, REACH)] * len(start)
    shift = minimize(scaled, np.zeros(len(start)), jac=True, bounds=bounds, options={"ftol": 1e-8}).x
    return {name: float(value) for name, value in constrained(distribution, start + scale * shift).items()}


def constrained(distribution: Distribution, links: Any) -> dict[str, Any]:
    return {name: own.constrain(links[at]) for at, (name, own) in enumerate(distribution.parameters.items())}


def _log_density(distribution: Distribution, values: Array, statistics: Array) -> Array:
    return distribution.log_density(statistics, **dict(zip(distribution.parameters, values, strict=True)))


def _loss_and_slope(distribution: Distribution, links: Array, statistics: Array, weights: Array) -> Array:
    def loss(links: Array) -> Array:
        log_density = distribution.log_density(statistics, **constrained(distribution, links))
        return -(weights * jnp.where(log_density > -jnp.inf, log_density, OUTSIDE / weights[0])).sum()

    value, slope = jax.value_and_grad(loss)(links)
    return jnp.append(value, slope)
