"""Rough guesses at which rows belong to which state, from which starting values are estimated."""

from functools import cached_property

import numpy as np


class Partitions:
    """Guesses from features shaped [features, rows], with states in rising order of the first feature."""

    def __init__(self, features: np.ndarray, states: int) -> None:
        self._raw, self._states = features, states

    def by_quantiles(self) -> np.ndarray:
        """Equal shares of the first feature. Where it is missing, a row has the state of the row before."""
        first = self._raw[0]
        missing, path = np.isnan(first), np.zeros(len(first), int)
        seen = len(first) - np.count_nonzero(missing)
        ranked = first.argsort()[:seen]
        for state in range(1, self._states):
            path[ranked[-(-state * seen // self._states) :]] = state
        return path if seen == len(first) else path[np.maximum.accumulate(np.arange(len(first)) * ~missing)]

    def at_random(self, rng: np.random.Generator) -> np.ndarray:
        """A few rounds of k-means, on features that are randomly weighted and smoothed over time."""
        weights = rng.exponential(size=(len(self._features), 1))
        points = weights * _smoothed(self._features, int(rng.choice([0, 0, 1, 3])))
        centres = points[:, rng.integers(points.shape[1], size=1)]
        for _ in range(1, self._states):
            # Far rows are likelier to seed a state, which finds rare ones.
            odds = np.sqrt(_distances(points, centres).min(0)).cumsum()
            centres = np.column_stack([centres, points[:, odds.searchsorted(rng.random() * odds[-1])]])
        for _ in range(rng.integers(1, 4)):
            members = _distances(points, centres).argmin(0) == np.arange(self._states)[:, None]
            centres = (points @ members.T + centres) / (members.sum(1) + 1)
        return _distances(points, centres[:, np.argsort(centres[0])]).argmin(0)

    @cached_property
    def _features(self) -> np.ndarray:
        """Standardised, with outliers drawn in and missing values at the mean."""
        masked = np.ma.masked_invalid(self._raw)
        centred = (masked - masked.mean(1, keepdims=True)).filled(0)
        return np.clip(centred / (np.abs(centred).mean(1, keepdims=True) + 1e-300), -6, 6)


def _smoothed(features: np.ndarray, reach: int) -> np.ndarray:
    window = np.full(2 * reach + 1, 1 / (2 * reach + 1))
    return np.array([np.convolve(feature, window)[reach : reach + len(feature)] for feature in features])


def _distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Squared, shaped [centres, rows]."""
    return ((points[:, None] - centres[..., None]) ** 2).sum(0)
