"""What the gradient and the Hessian say: whether a point is a maximum, and how well it is determined."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from movejax.inference.constraints import Constraint

Z_95 = 1.959963984540054

# A curvature below this means a standard error above 100 natural units: the data say nothing.
FLAT = 1e-4
# Between the two, a closer approach might show a direction to be flat.
CLEARLY_CURVED = 0.05
# The log-likelihood that a Newton step may still promise at a maximum.
NEGLIGIBLE_GAIN = 1e-5


class Curvature:
    """The shape of the negative log-likelihood around a point, or with leading axes around each of many."""

    def __init__(self, gradient: np.ndarray, hessian: np.ndarray) -> None:
        finite = np.isfinite(hessian.sum((-2, -1)) + gradient.sum(-1))
        if not finite.all():
            gradient, hessian = (
                np.where(finite[..., None], gradient, 0),
                np.where(finite[..., None, None], hessian, 0),
            )
        self.values, self.directions = np.linalg.eigh(hessian)
        self._sizes = np.maximum(np.abs(self.values), FLAT)
        gain = np.vecdot((gradient[..., None, :] @ self.directions)[..., 0, :] ** 2, 0.5 / self._sizes)
        concave = self.values.min(-1, initial=0) < -FLAT
        self.finite, self.gain, self.concave = _plain(finite), _plain(gain), _plain(concave)
        self.is_maximum = _plain(finite & ~concave & (gain < NEGLIGIBLE_GAIN))

    @property
    def is_clear(self) -> bool:
        """False if a direction is so nearly flat that a closer approach might show it to be flat."""
        return not ((self.values > FLAT) & (self.values < CLEARLY_CURVED)).any()

    @property
    def inverse(self) -> np.ndarray:
        """A positive definite stand-in for the inverse Hessian."""
        return self.directions / self._sizes @ self.directions.T

    def spread(self, jacobian: np.ndarray) -> "Spread":
        """The uncertainty of quantities with these derivatives by the point."""
        return Spread(jacobian @ self.directions, self.values)


class Spread(NamedTuple):
    """How some quantities move along the principal directions of the Hessian."""

    moves: np.ndarray  # [quantity, direction], for a step of one natural unit
    curvatures: np.ndarray  # [direction]

    @property
    def undetermined(self) -> np.ndarray:
        """True for quantities that move along a flat direction, or whose moves are NaN."""
        squares = self.moves**2
        return ~(np.vecdot(squares, self.curvatures[..., None, :] <= FLAT) <= 1e-6 * squares.sum(-1))

    @property
    def standard_errors(self) -> np.ndarray:
        """By the delta method; NaN where undetermined."""
        curved = self.curvatures > FLAT
        errors = np.sqrt(
            np.vecdot(self.moves**2, 1 / np.where(curved, self.curvatures, np.inf)[..., None, :])
        )
        return errors if curved.all() else np.where(self.undetermined, np.nan, errors)


def _plain(value: np.ndarray) -> Any:
    """A Python number, unless there are many."""
    return value if value.ndim else value.item()


def wald_table(
    links: np.ndarray, errors: np.ndarray, ranges: Sequence[tuple[Constraint, np.ndarray | slice]]
) -> np.ndarray:
    """Rows of estimate, standard error and 95% interval, from values and errors on the link scale.

    `ranges` gives the positions of the quantities that each constraint applies to.
    """
    table = np.empty((4, len(links)))
    with np.errstate(over="ignore", invalid="ignore"):
        for constraint, where in ranges:
            link, error = links[where], errors[where]
            table[0, where], table[2, where], table[3, where] = constraint.interval(link, Z_95 * error)
            table[1, where] = constraint.slope(link) * error
    return table.T
