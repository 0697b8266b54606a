"""Lengthen a semi-Markov model's horizon until it no longer matters. Other models pass unchanged."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from movejax.inference.compiling import compiled
from movejax.models.likelihood import Likelihood
from movejax.models.processes.semimarkov import LONGEST_HORIZON
from movejax.models.specification import Series, Specification

NEGLIGIBLE_CHANGE = 2e-5  # in the log-likelihood, on doubling the horizon
NEGLIGIBLE_MASS = 0.002  # of a posterior, that doubling the horizon may move
# The longest of many bouts is about this many times their mean. A guess is trusted only so far.
LONGEST_BY_MEAN, LONGEST_GUESS = 4, 512


def guessed(specification: Specification, transition: np.ndarray) -> Specification:
    """For bouts like a Markov chain's, since each horizon that a fit passes through is compiled anew."""
    longest = LONGEST_BY_MEAN / max(1 - transition.diagonal().max(), LONGEST_BY_MEAN / LONGEST_GUESS)
    return _widened(specification, lambda own: (own.process.horizon or 0) < longest)


def fitting(
    specification: Specification, coefficients: np.ndarray, arrays: Any, loglik: float
) -> tuple[Specification, float]:
    """With a horizon long enough for these data, and how far that moves their log-likelihood."""
    current = loglik
    while np.isfinite(current) and (wider := specification.widened()):
        doubled, outlasted = _probe(wider, coefficients, arrays)
        if not (outlasted or abs(doubled - current) > NEGLIGIBLE_CHANGE):
            break
        specification, current = wider, doubled
    return specification, current - loglik


def decoding(specification: Specification, coefficients: np.ndarray, series: Series) -> Specification:
    """New data may hold longer bouts than those fitted."""
    if specification.widened() is None:
        return specification
    arrays = specification.likelihood.pack(series.arrays)
    return fitting(specification, coefficients, arrays, _probe(specification, coefficients, arrays)[0])[0]


def simulating(specification: Specification, coefficients: np.ndarray, arrays: Any) -> Specification:
    return _widened(specification, lambda own: compiled(Likelihood.overreaches, own)(coefficients, arrays))


def sampling(specification: Specification, draws: np.ndarray, series: Series) -> Specification:
    """The bouts of some draws can be far longer than the optimum's."""

    @cache
    def logliks(likelihood: Likelihood) -> np.ndarray:
        return np.asarray(compiled(_logliks, likelihood)(draws, likelihood.pack(series.arrays)))

    def moves_mass(likelihood: Likelihood) -> bool:
        changes = logliks(replace(likelihood, process=likelihood.process.widened())) - logliks(likelihood)
        weights = np.exp(changes - changes.max())
        return np.abs(weights / weights.mean() - 1).mean() / 2 > NEGLIGIBLE_MASS

    return _widened(specification, moves_mass)


def _widened(specification: Specification, falls_short: Callable[[Likelihood], Any]) -> Specification:
    while (wider := specification.widened()) and falls_short(specification.likelihood):
        specification = wider
    return specification


def _logliks(likelihood: Likelihood, draws: Array, arrays: Any) -> Array:
    return lax.map(lambda coefficients: likelihood(coefficients, arrays)[0], draws)


def _probe(specification: Specification, coefficients: np.ndarray, arrays: Any) -> tuple[float, bool]:
    loglik, outlasted = compiled(_loglik_and_reach, specification.likelihood)(coefficients, arrays)
    return float(loglik), bool(outlasted)


def _loglik_and_reach(likelihood: Likelihood, coefficients: Array, arrays: Any) -> tuple[Array, Array]:
    """Also whether a mean bout outlasts half this horizon, in which case both might miss its end alike."""
    layout, process = likelihood.layout, likelihood.process
    _, means = process.summaries(layout.blocks, layout.values(coefficients, arrays.get("design")))
    outlasted = (2 * means > (process.horizon or jnp.inf)) & (means < LONGEST_HORIZON / 2)
    return likelihood(coefficients, arrays)[0], outlasted.any()
