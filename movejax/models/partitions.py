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

    def at_random(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Paths from a few rounds of k-means, on features that are randomly weighted and smoothed in time."""
        weights, each = rng.exponential(size=(count, len(self._raw), 1)), np.arange(count)
        points = weights.astype(np.float32) * self._smoothed[rng.choice([0, 0, 1, 2], count)]
        centres = [points[each, :, rng.integers(points.shape[-1], size=count)]]
        nearest = np.inf
        for _ in range(1, self._states):
            # Far rows are likelier to seed a state, which finds rare ones.
            nearest = np.minimum(nearest, ((points - centres[-1][..., None]) ** 2).sum(1))
            odds = np.sqrt(nearest).cumsum(1)
            centres.append(points[each, :, (odds < rng.random((count, 1), np.float32) * odds[:, -1:]).sum(1)])
        centres, rounds = np.stack(centres, 1), rng.integers(1, 4, (count, 1, 1))
        for done in range(rounds.max()):
            members = (
                _closest(points, centres)[:, None] == np.arange(self._states, dtype=np.int8)[:, None]
            ).astype(np.float32)
            means = (members @ points.mT + centres) / (members.sum(2, keepdims=True) + 1)
            centres = np.where(done < rounds, means, centres)
        return _closest(points, centres[each[:, None], centres[..., 0].argsort()]).astype(int)

    @cached_property
    def _smoothed(self) -> np.ndarray:
        """The features over windows of 1, 3 and 7 rows: standardised, with outliers drawn in."""
        seen = np.isfinite(self._raw)
        mean = np.where(seen, self._raw, 0).sum(1, keepdims=True) / np.maximum(seen.sum(1, keepdims=True), 1)
        centred = np.where(seen, self._raw - mean, 0)
        features = np.clip(centred / (np.abs(centred).mean(1, keepdims=True) + 1e-300), -6, 6)
        return np.array([[_running_mean(own, reach) for own in features] for reach in (0, 1, 3)], np.float32)


def _running_mean(feature: np.ndarray, reach: int) -> np.ndarray:
    return np.convolve(feature, np.full(2 * reach + 1, 1 / (2 * reach + 1)))[reach : reach + len(feature)]


def _closest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Of centres [path, state, feature] to points [path, feature, row]. `argmax` is slow on a short axis."""
    closeness = centres @ points - (centres**2).sum(2, keepdims=True) / 2
    states = np.arange(centres.shape[1], dtype=np.int8)[:, None]
    return ((closeness == closeness.max(1, keepdims=True)) * states).max(1)
