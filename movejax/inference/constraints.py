"""The ranges that parameters live in, each with a link that maps it onto the real line.

Links take NumPy or JAX arrays, so that tables are built without dispatching to JAX.
"""

from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from movejax.errors import InputError

# How far apart along their first axis two random effects of each declared structure may interact.
REACH = {"independent": 0, "chain": 1, "dense": np.inf}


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
        try:
            return Parameter(self, np.array(start, float), formula)
        except (TypeError, ValueError):
            raise InputError(f"A parameter's value is a number or an array of them, not {start!r}.") from None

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
    """Probabilities that sum to one along the last axis."""

    description = "probabilities that sum to 1"


@dataclass(frozen=True)
class Bounded(Unit):
    low: float
    high: float

    @property
    def description(self) -> str:
        return f"from {self.low:g} to {self.high:g}"

    def constrain(self, link: Any) -> Any:
        return self.low + (self.high - self.low) * super().constrain(link)

    def unconstrain(self, value: np.ndarray) -> np.ndarray:
        return np.log(value - self.low) - np.log(self.high - value)

    def slope(self, link: np.ndarray) -> np.ndarray:
        return (self.high - self.low) * super().slope(link)


@dataclass(frozen=True)
class HalfBounded(Positive):
    """Above `end` if `side` is 1, and below it if that is −1."""

    end: float
    side: int

    @property
    def description(self) -> str:
        return f"{'above' if self.side > 0 else 'below'} {self.end:g}"

    def constrain(self, link: Any) -> Any:
        return self.end + self.side * super().constrain(self.side * link)

    def unconstrain(self, value: np.ndarray) -> np.ndarray:
        return self.side * np.log(self.side * (value - self.end))

    def slope(self, link: np.ndarray) -> np.ndarray:
        return np.exp(self.side * link)


class Ordered(Constraint):
    """Numbers that rise along the last axis."""

    description = "rising numbers"


class Fixed(Constraint):
    """A value that is not estimated."""


@dataclass(frozen=True)
class Random(Constraint):
    structure: str | None = None


class Angle(Constraint):
    """Radians, reported in (−π, π]. An interval runs anticlockwise from its lower end to its upper."""

    def interval(self, link: np.ndarray, half_width: np.ndarray) -> np.ndarray:
        ends = wrap(super().interval(link, half_width))
        ends[1:, half_width >= np.pi] = [[-np.pi], [np.pi]]
        return ends


def wrap(angle: Any) -> Any:
    return np.pi - (np.pi - angle) % (2 * np.pi)


real, positive, unit, simplex, angle = Constraint(), Positive(), Unit(), Simplex(), Angle()
ordered, fixed = Ordered(), Fixed()


def bounded(start: ArrayLike, low: float = -np.inf, high: float = np.inf, formula: Any = None) -> Parameter:
    """A parameter between two numbers, either of which may be infinite."""
    if not (isinstance(low, Real) and isinstance(high, Real) and low < high):
        raise InputError(
            f"bounded takes a start, a lower end and a higher end; the ends are {low} and {high}."
        )
    if np.isfinite(low) and np.isfinite(high):
        return Bounded(float(low), float(high))(start, formula)
    if np.isfinite(low) or np.isfinite(high):
        return (HalfBounded(float(low), 1) if np.isfinite(low) else HalfBounded(float(high), -1))(
            start, formula
        )
    return real(start, formula)


def random(start: ArrayLike, structure: str | None = None) -> Parameter:
    """Random effects, which the Laplace approximation integrates out. How they interact is found for you.

    Args:
        structure: What you expect along the first axis: "independent", "chain" (only neighbours interact)
            or "dense". It is an error if the likelihood has more interactions than that.
    """
    if structure is not None and str(structure) not in REACH:
        raise InputError(f"structure is 'independent', 'chain' or 'dense', not {structure!r}.")
    return Random(structure)(start)
