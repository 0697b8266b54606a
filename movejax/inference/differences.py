"""A surface whose Hessian comes from differences of its exact gradient, where those are accurate.

The gradients come from the program that climbs, so nothing more is compiled, and each costs a third
of an exact column.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from movejax.inference.batching import together
from movejax.inference.compiling import compiled
from movejax.inference.coordinates import Chart
from movejax.inference.curvature import CLEARLY_CURVED
from movejax.inference.optimisers import Descent
from movejax.inference.surface import Likelihood, Surface

STEP = 1e-6  # in natural units
LARGEST_ERROR = 1e-4  # a bound on that of the curvature in any direction, relative to it


class DifferencedSurface(Surface):
    """Any point that is not clearly a maximum gets the exact Hessian."""

    def derivatives(self, point: np.ndarray) -> np.ndarray:
        shifts = STEP * np.eye(1 + len(point), len(point), -1)
        gradients = np.array(together([partial(self._gradient, point + shift) for shift in shifts]))
        slopes = (gradients[1:] - gradients[0]) / STEP
        if not _is_trustworthy(slopes):
            return super().derivatives(point)
        others = compiled(with_slopes, self.likelihood)(point, self.coordinates.chart)
        return np.vstack([np.column_stack([gradients[0], (slopes + slopes.T) / 2]), others])

    def prepare(self) -> None:
        """The exact Hessian is seldom needed."""

    def _climbs_in_rounds(self) -> bool:
        return True

    def _gradient(self, point: np.ndarray) -> np.ndarray:
        """From a climb that is content with its start. Zero where the likelihood is not finite."""
        return np.asarray(self._round(Descent.begin(point, np.eye(len(point))), np.inf)[0].gradient)


def _is_trustworthy(hessian: np.ndarray) -> bool:
    """Each mixed derivative is found twice, and the gap between the two shows the size of the errors."""
    curvatures, directions = np.linalg.eigh((hessian + hessian.T) / 2)
    if not (curvatures > CLEARLY_CURVED).all():
        return False
    units = np.abs(directions) / np.sqrt(curvatures)
    return bool((units.T @ np.abs(hessian - hessian.T) @ units < LARGEST_ERROR).all())


def with_slopes(likelihood: Likelihood, point: Array, chart: Chart) -> Array:
    """Coefficients and reported quantities in the first column; their Jacobian in the rest."""

    def quantities(point: Array) -> Array:
        coefficients = chart.coefficients(point)
        return jnp.concatenate([coefficients, likelihood.reported(coefficients)])

    return jnp.column_stack([quantities(point), jax.jacfwd(quantities)(point)])
