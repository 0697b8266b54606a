"""The space that the optimiser moves in.

A model has *coefficients*: link-scale numbers in the user's units. The optimiser has a *point*, in
which fixed coefficients are gone, shared ones are one number, and a distance of 1 is a large but
not absurd change in any direction, whatever the units of data and covariates.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

# Combinations of covariates that vary less than this, relative to their size, are collinear.
COLLINEAR = 1e-9


class Chart(NamedTuple):
    """The map from a point to coefficients, as arrays for compiled code."""

    affine: np.ndarray  # [coefficient, (constant, point, angles, radii)]
    pairs: np.ndarray  # [cosine or sine, pair, point]

    def coefficients(self, point: Array) -> Array:
        across, up = (self.pairs * point).sum(-1)
        length = jnp.sqrt(across**2 + up**2)
        radius = length + jnp.log(-jnp.expm1(-length))
        return (self.affine * jnp.concatenate([jnp.ones(1), point, jnp.arctan2(up, across), radius])).sum(-1)


class Coordinates:
    """A chart and its inverse.

    Args:
        root: A square matrix; `root @ change` measures a change of coefficients in natural units.
        fixed: The value of each coefficient that is not estimated.
        shared: Disjoint groups of coefficients that are equal.
        polar: Pairs of an angle and a strength on the log or logit scale. Where both are free they are
            optimised as a point in the plane, which cannot get stuck at zero strength facing the wrong way.
    """

    def __init__(
        self,
        root: np.ndarray,
        fixed: Mapping[int, float],
        shared: Collection[Sequence[int]] = (),
        polar: Collection[tuple[int, int]] = (),
    ) -> None:
        bound = {*fixed, *(index for group in shared for index in group)}
        groups = [[index] for index in range(len(root)) if index not in bound] + [list(g) for g in shared]
        self.members = np.zeros((len(root), len(groups)))
        for column, group in enumerate(groups):
            self.members[group, column] = 1
        self.size = len(groups)
        self._offset = np.zeros(len(root))
        self._offset[list(fixed)] = list(fixed.values())
        whitening, self.rank = _whiten(root @ self.members)
        basis = self.members @ whitening
        self._encoder = (root @ basis).T @ root
        self._polar = np.array([pair for pair in polar if bound.isdisjoint(pair)], int).reshape(-1, 2).T
        polar_rows = self._polar.ravel()
        basis[polar_rows] = 0
        affine = np.column_stack([self._offset, basis, np.eye(len(root))[:, polar_rows]])
        self.chart = Chart(affine, self.members[self._polar])

    def point(self, coefficients: np.ndarray) -> np.ndarray:
        """The point whose coefficients are nearest to these; for a matrix, a point for each row."""
        planar = (coefficients - self._offset).T
        angles, radii = self._polar
        length = np.logaddexp(0, coefficients.T[radii])
        planar[angles], planar[radii] = length * np.cos(planar[angles]), length * np.sin(planar[angles])
        return planar.T @ self._encoder.T

    def mean(self, by_coefficient: np.ndarray) -> np.ndarray:
        """For each axis of the point, the mean over the coefficients that it stands for."""
        return by_coefficient @ self.members / self.members.sum(0)

    def admits(self, coefficients: np.ndarray) -> bool:
        """Whether these coefficients keep the fixed values and the sharing."""
        nearest = self._offset + self.members @ self.mean(coefficients)
        return bool((np.abs(nearest - coefficients) <= 1e-9 * (1 + np.abs(nearest))).all())


def _whiten(effects: np.ndarray) -> tuple[np.ndarray, int]:
    """A matrix that makes the columns orthonormal and mixes only those that overlap, and their rank."""
    lengths = np.sqrt((effects**2).sum(0))
    lengths[lengths == 0] = 1
    if np.count_nonzero(effects, axis=1).max(initial=0) <= 1:
        return np.diag(1 / lengths), int(effects.any(0).sum())
    _, spreads, directions = np.linalg.svd(effects / lengths, full_matrices=False)
    varies = spreads > COLLINEAR
    whitening = directions.T / np.where(varies, spreads, 1) @ directions
    return whitening / lengths[:, None], int(varies.sum())
