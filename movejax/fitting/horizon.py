"""Lengthen a semi-Markov model's horizon until it no longer matters. Other models pass unchanged."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.inference.compiling import compiled
from movejax.models.likelihood import Likelihood
from movejax.models.processes.semimarkov import LONGEST_HORIZON
from movejax.models.specification import Series, Specification

NEGLIGIBLE_CHANGE = 2e-5  # in the log-likelihood, on doubling the horizon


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
    while wider := specification.widened():
        if not compiled(Likelihood.overreaches, specification.likelihood)(coefficients, arrays):
            break
        specification = wider
    return specification


def _probe(specification: Specification, coefficients: np.ndarray, arrays: Any) -> tuple[float, bool]:
    loglik, outlasted = compiled(_loglik_and_reach, specification.likelihood)(coefficients, arrays)
    return float(loglik), bool(outlasted)


def _loglik_and_reach(likelihood: Likelihood, coefficients: Array, arrays: Any) -> tuple[Array, Array]:
    """Also whether a mean bout outlasts half this horizon, in which case both might miss its end alike."""
    layout, process = likelihood.layout, likelihood.process
    _, means = process.summaries(layout.blocks, layout.values(coefficients, arrays.get("design")))
    outlasted = (2 * means > (process.horizon or jnp.inf)) & (means < LONGEST_HORIZON / 2)
    return likelihood(coefficients, arrays)[0], outlasted.any()
