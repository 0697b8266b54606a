"""Coordinates in which a posterior is nearly standard normal: from its Hessian, then from the warm-up."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from movejax.inference.sampling.density import WALL

Slope = Callable[[np.ndarray], tuple[np.float64, np.ndarray]]  # a log density and its gradient

MOST_DENSE = 200  # noise up to this size gets a full covariance with the parameters
MOST_NEWTON_STEPS = 40
NEAR_ENOUGH = 0.05  # in log density
DIFFERENCE = 1e-6
# No direction starts out wider than 5 natural units.
FLATTEST = 0.04


class Whitening(NamedTuple):
    """The first axes mix freely. Each of the rest has its own scale, and follows the first linearly."""

    centre: np.ndarray
    root: np.ndarray  # [first, first]
    coupling: np.ndarray  # [first, rest]
    scales: np.ndarray  # [rest]

    @property
    def size(self) -> int:
        return len(self.centre)

    def point(self, position: Any) -> Any:
        """In NumPy or JAX."""
        first, rest = position[: len(self.root)], position[len(self.root) :]
        parts = [(self.root * first).sum(1), first @ self.coupling + self.scales * rest]
        return self.centre + position.__array_namespace__().concatenate(parts)

    def position(self, point: np.ndarray) -> np.ndarray:
        first, rest = np.split(point - self.centre, [len(self.root)])
        first = np.linalg.solve(self.root, first)
        return np.concatenate([first, (rest - first @ self.coupling) / self.scales])

    def gradient(self, by_point: np.ndarray) -> np.ndarray:
        first, rest = np.split(by_point, [len(self.root)])
        return np.concatenate([first @ self.root + self.coupling @ rest, self.scales * rest])

    def refined(self, positions: np.ndarray, gradients: np.ndarray) -> Self:
        """The geometric mean of the draws' covariance and the inverse of their gradients' covariance.

        For a normal posterior that is exact from very few draws. Both lean towards what was known.
        """
        size, lean = len(self.root), 5 + len(self.root) / 10
        centred = [each - each.mean(0) for each in (positions, gradients)]
        spread, steepness = (each[:, :size].T @ each[:, :size] + lean * np.eye(size) for each in centred)
        outer = _power(steepness, 0.5)
        change = _power(steepness, -0.5) @ _power(outer @ spread @ outer, 0.25)
        spread, steepness = ((each[:, size:] ** 2).sum(0) + 5 for each in centred)
        return self._replace(
            root=self.root @ change,
            coupling=change.T @ self.coupling,
            scales=self.scales * (spread / steepness) ** 0.25,
        )


def at_mode(slope: Slope, start: np.ndarray, noise: np.ndarray) -> Whitening:
    """From the Hessian at the parameters' mode, given one draw of the noise.

    The prior draws an optimum on a boundary inside, and gives curvature where the data give none.
    """
    point, size = np.concatenate([start, noise]), len(start)
    for _ in range(MOST_NEWTON_STEPS * bool(size)):
        value, gradient = slope(point)
        step = _power(_hessian(slope, point, size)[:, :size], -1, FLATTEST) @ gradient[:size]
        if step @ gradient[:size] / 2 < NEAR_ENOUGH:
            break
        step = np.pad(step / max(1, np.abs(step).max() / 2), (0, len(noise)))
        trials = (point + length * step for length in 0.5 ** np.arange(12))
        point = next((trial for trial in trials if slope(trial)[0] > value), point)
        if slope(point)[0] < value + NEAR_ENOUGH / 10:
            break
    dense = len(point) if len(noise) <= MOST_DENSE else size
    own, across = np.split(_hessian(slope, point, dense), [dense], axis=1)
    root = _power(own - across @ across.T, -0.5, FLATTEST)
    centre = np.concatenate([point[:size], 0 * noise])
    return Whitening(centre, root, -root.T @ across, np.ones(len(point) - dense))


def inside(slope: Slope, start: np.ndarray, noise: np.ndarray) -> np.ndarray | None:
    """The start, moved along its axes until no prior is zero; None if that fails."""

    def height(point: np.ndarray) -> float:
        value, gradient = slope(np.concatenate([point, noise]))
        return value if np.isfinite(value + gradient.sum()) else -np.inf

    lengths = np.geomspace(1e-3, 30, 300)
    while (current := height(start)) < -WALL / 2:
        moves = (
            sign * length * axis for axis in np.eye(len(start)) for sign in (1, -1) for length in lengths
        )
        best = max((start + move for move in moves), key=height)
        if not height(best) > current + WALL / 2:
            return None
        start = best
    return start


def _hessian(slope: Slope, point: np.ndarray, rows: int) -> np.ndarray:
    """Its first rows, negated. Differences of the gradient are exact enough, and compile nothing."""
    gradient = slope(point)[1]
    shifted = [slope(point + DIFFERENCE * np.eye(1, len(point), row)[0])[1] for row in range(rows)]
    hessian = (gradient - np.reshape(shifted, (rows, len(point)))) / DIFFERENCE
    return np.where(np.isfinite(hessian), hessian, 0)


def _power(matrix: np.ndarray, exponent: float, least: float = 1e-12) -> np.ndarray:
    values, directions = np.linalg.eigh((matrix + matrix.T) / 2)
    return directions * np.maximum(np.abs(values), least) ** exponent @ directions.T
