"""How far pseudo-residuals are from independent and standard normal."""

from typing import NamedTuple

import numpy as np

from movejax.distributions.special import scipy_special

QUANTILES = 240
LONGEST_LAG = 30


class ResidualCheck(NamedTuple):
    name: str
    count: int
    theoretical: np.ndarray  # quantiles, which include the extremes
    observed: np.ndarray
    distance: float  # the largest difference from the normal CDF, as Kolmogorov's
    autocorrelation: np.ndarray  # at lags 1, 2, …, within segments
    pairs: np.ndarray  # on which each of those rests


def check_residuals(name: str, residuals: np.ndarray, starts: np.ndarray) -> ResidualCheck:
    special, known = scipy_special(), ~np.isnan(residuals)
    ordered = np.sort(residuals[known])
    count = len(ordered)
    levels = (np.arange(count) + 0.5) / count
    reach = -special.ndtri(levels[0])
    picks = np.unique((special.ndtr(np.linspace(-reach, reach, QUANTILES)) * count).astype(int))
    distance = float(np.abs(special.ndtr(ordered) - levels).max() + 0.5 / count)
    centred, segment = np.where(known, residuals - ordered.mean(), 0), starts.cumsum()
    lags = range(1, min(LONGEST_LAG, max(count // 4, 1)) + 1)
    # With the segments moved apart, no lag reaches from one into the next.
    spaced = np.zeros((2, len(starts) + segment[-1] * len(lags)))
    spaced[:, np.arange(len(starts)) + segment * len(lags)] = centred, known
    products, pairs = (np.array([own[lag:] @ own[:-lag] for lag in lags]) for own in spaced)
    correlations = products / np.where(pairs >= max(10, count / 4), pairs, np.nan) / ordered.var()
    quantiles = special.ndtri(levels[picks]), ordered[picks]
    return ResidualCheck(name, count, *quantiles, distance, correlations, pairs)
