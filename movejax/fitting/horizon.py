"""Lengthen a semi-Markov model's horizon until it no longer matters. Other models pass unchanged."""

from typing import Any

import numpy as np

from movejax.inference.compiling import compiled
from movejax.models.likelihood import Likelihood
from movejax.models.specification import Series, Specification

NEGLIGIBLE_CHANGE = 2e-5  # in the log-likelihood, on doubling the horizon


def fitting(
    specification: Specification, coefficients: np.ndarray, arrays: Any, loglik: float
) -> tuple[Specification, float]:
    """With a horizon long enough for these data, and how far that moves their log-likelihood."""
    current = loglik
    while np.isfinite(current) and (wider := specification.widened()):
        doubled = _loglik(wider, coefficients, arrays)
        if not abs(doubled - current) > NEGLIGIBLE_CHANGE:
            break
        specification, current = wider, doubled
    return specification, current - loglik


def decoding(specification: Specification, coefficients: np.ndarray, series: Series) -> Specification:
    """New data may hold longer bouts than those fitted."""
    if specification.widened() is None:
        return specification
    arrays = specification.likelihood.pack(series.arrays)
    return fitting(specification, coefficients, arrays, _loglik(specification, coefficients, arrays))[0]


def simulating(specification: Specification, coefficients: np.ndarray, arrays: Any) -> Specification:
    while wider := specification.widened():
        if not compiled(Likelihood.overreaches, specification.likelihood)(coefficients, arrays):
            break
        specification = wider
    return specification


def _loglik(specification: Specification, coefficients: np.ndarray, arrays: Any) -> float:
    return float(compiled(Likelihood.__call__, specification.likelihood)(coefficients, arrays)[0])
