"""The ranges that parameters live in, each with a link that maps it onto the real line.

Links take NumPy or JAX arrays, so that tables are built without dispatching to JAX.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Parameter(NamedTuple):
    """A parameter of a user's own function, such as `positive(1.0)`."""

    constraint: "Constraint"
    start: np.ndarray
    formula: Any = None


@dataclass(frozen=True)
class Constraint:
    """The real line, and the base of every other range."""

    description = "a finite number"
    has_boundary = False

    def __call__(self, start: ArrayLike, formula: Any = None) -> Parameter:
        return Parameter(self, np.asarray(start, float), formula)

    def constrain(self, link: Any) -> Any:
        return link

    def unconstrain(self, value: np.ndarray) -> np.ndarray:
        """Not finite for a value outside the range."""
        return value

    def slope(self, link: np.ndarray) -> np.ndarray:
        """The derivative of `constrain`."""
        return np.ones_like(link)

    def interval(self, link: np.ndarray, half_width: np.ndarray) -> np.ndarray:
        """The estimate, the lower end and the upper end, stacked."""
        return self.constrain(np.array([link, link - half_width, link + half_width]))


class Positive(Constraint):
    description = "positive"
    has_boundary = True

    def constrain(self, link: Any) -> Any:
        # The cap keeps derivatives finite where a parameter runs off to infinity.
        xp = link.__array_namespace__()
        return xp.exp(xp.minimum(link, 100))

    def unconstrain(self, value: np.ndarray) -> np.ndarray:
        return np.log(value)

    def slope(self, link: np.ndarray) -> np.ndarray:
        return np.exp(link)


class AboveOne(Positive):
    description = "above 1"

    def constrain(self, link: Any) -> Any:
        return 1 + super().constrain(link)

    def unconstrain(self, value: np.ndarray) -> np.ndarray:
        return np.log(value - 1)


class Unit(Constraint):
    description = "from 0 to 1"
    has_boundary = True

    def constrain(self, link: Any) -> Any:
        xp = link.__array_namespace__()
        return xp.where(link < -300, 0, 1 / (1 + xp.exp(-xp.maximum(link, -300))))

    def unconstrain(self, value: np.ndarray) -> np.ndarray:
        return np.log(value) - np.log1p(-value)

    def slope(self, link: np.ndarray) -> np.ndarray:
        return 0.5 / (1 + np.cosh(link))


class Simplex(Unit):
    """Probabilities that sum to one."""


class Angle(Constraint):
    """Radians, reported in (−π, π]. An interval runs anticlockwise from its lower end to its upper."""

    def interval(self, link: np.ndarray, half_width: np.ndarray) -> np.ndarray:
        ends = wrap(super().interval(link, half_width))
        ends[1:, half_width >= np.pi] = [[-np.pi], [np.pi]]
        return ends


def wrap(angle: np.ndarray) -> np.ndarray:
    return np.pi - (np.pi - angle) % (2 * np.pi)


real, positive, unit, simplex, angle = Constraint(), Positive(), Unit(), Simplex(), Angle()
